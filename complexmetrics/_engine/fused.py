"""The fused runner: CuPy arrays and plain CUDA tensors, reduced by kernels generated from the formula."""

import dataclasses
from typing import Any

from .._arrays._cuda import Device, Memory, device_for
from .._arrays.types import Array, Parts, arrays_in, each_array, each_part
from . import eager
from .block import State
from .cuda.access import FORMATS, WIDEST_LOAD, Source, Walk, walk
from .cuda.kernels import OPTIONS, PRELUDE, Kernel, Program, program
from .cuda.symbolic import Question, trace
from .job import Job, Stage

THREADS = 1 << 19
"""Enough to fill the largest cards twice. It is the same on each, and so is the order of the sums."""

LEAST_PACKS = 8
"""A thread reads at least this many, or its partial results would be a large share of the traffic."""

FOLD = 128
"""The most partial results that one thread joins."""

_BLOCK, _WARP = 256, 32


def covers(job: Job) -> bool:
    """Whether `job` reduces signals over the whole array or its trailing axes, and nothing else."""
    return (
        job.formula.finish is not None
        and not job.window
        and bool(job.operands.signals and job.axes)
        and all(other is None for other in job.operands.others)
        and 0 not in job.shape
        and all(axis in job.axes or job.shape[axis] == 1 for axis in range(job.axes[0], len(job.shape)))
    )


def _source(memory: Memory) -> Source:
    stored = FORMATS[memory.dtype]
    if memory.negated or memory.conjugated:
        flips = (memory.negated, memory.negated != memory.conjugated)[: len(stored.signs)]
        stored = stored._replace(signs=tuple(["-" if flip else "" for flip in flips]))
    strides = tuple([0 if n == 1 else step for n, step in zip(memory.shape, memory.strides, strict=True)])
    return Source(stored, strides, memory.address % WIDEST_LOAD)


def _sources(memories: list[Memory]) -> list[tuple[int, Source]]:
    """An operand's addresses and sources. Two parts that lie side by side are read as one."""
    found = [(memory.address, _source(memory)) for memory in memories]
    if len(found) == 2:
        (address, real), (next_address, imag) = found
        alike = real.format == imag.format and real.strides == imag.strides
        if alike and next_address == address + real.format.size:
            return [(address, real._replace(format=real.format._replace(signs=real.format.signs * 2)))]
    return found


def _lanes(plan: Walk) -> int:
    """How many threads share an item: whole warps, or a power of two, so that loads coalesce."""
    wanted = max(THREADS // plan.items, _WARP)
    lanes = max(min(wanted, plan.size // plan.pattern.width // LEAST_PACKS), 1)
    return lanes - lanes % _WARP if lanes >= _WARP else 1 << (lanes.bit_length() - 1)


def _execute(
    device: Device, kernels: Program, plan: Walk, addresses: list[int], outputs: list[Array]
) -> None:
    items = plan.items

    def launch(kernel: Kernel, lanes: int, *arguments: int) -> None:
        blocks = -(-items * lanes // _BLOCK)
        device.launch(PRELUDE, kernel.text, kernel.name, OPTIONS, blocks, _BLOCK, (items, lanes, *arguments))

    totals: list[Array] = []
    for step in kernels.passes:
        lanes = _lanes(plan)
        results = device.empty((step.reductions, items, lanes))
        known = map(device.address, totals)
        launch(step.read, lanes, device.address(results), plan.size, *known, *addresses, *plan.numbers)
        while lanes > 1:
            fewer = -(-lanes // FOLD)
            folded = device.empty((step.reductions, items, fewer))
            launch(step.fold, fewer, device.address(folded), lanes, device.address(results))
            results, lanes = folded, fewer
        totals.append(results)
    launch(kernels.finish, 1, plan.size, *map(device.address, totals + outputs))


def _answer(job: Job, device: Device, question: Question, operands: list[list[Memory]]) -> Any:
    """The answer of the trace, with the job's own arrays in it."""
    addresses, sources = zip(*[found for memories in operands for found in _sources(memories)], strict=True)
    plan, traced = walk(job.shape, job.axes, sources), trace(question)
    shape = job.items_shape
    outputs = {index: device.empty(shape if len(job.axes) < len(shape) else ()) for index in traced.outputs}
    _execute(device, program(question, plan.pattern), plan, list(addresses), list(outputs.values()))

    def filled(z: Array) -> Array:
        return job.xp.join(each_part(lambda value: outputs.get(value.index, float(plan.size)), z))

    return each_array(filled, traced.answer)


def run(job: Job, stage: Stage) -> Any:
    signals, others, weights, masks = job.operands
    device = device_for(job.xp, arrays_in((job.operands, job.extras))) if covers(job) else None
    if device is None:
        return eager.run(job, stage)
    operands = [list(map(device.memory, arrays_in(z))) for z in (*signals, weights, *masks)]
    if any(memory.dtype not in FORMATS for memories in operands for memory in memories):
        return eager.run(job, stage)
    question = Question(
        job.formula,
        tuple([isinstance(z, Parts) or job.xp.is_complex(z) for z in signals]),
        len(others),
        weights is not None,
        len(masks),
        job.dtype == job.xp.float32,
        job.integers,
        # An extra changes from call to call, and so must not become a part of the source.
        finished=stage is not Stage.STATE and not job.extras,
    )
    with device.current():
        answer = _answer(job, device, question, operands)
        if not question.finished:
            return eager.advance(job, answer, stage)
        done = dataclasses.replace(job, formula=job.formula._replace(finish=None))
        return eager.advance(done, State(None, answer), stage)
