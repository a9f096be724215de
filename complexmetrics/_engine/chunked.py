"""The chunked runner: each Dask chunk through its own library's runner, then a tree of merges.

States and pools travel through the graph in boxes: object arrays with one element per chunk.
"""

import dataclasses
import functools
import itertools
from collections.abc import Callable
from typing import Any

import dask
import dask.array as da
import numpy as np
from dask.graph_manipulation import bind

from .._arrays._numpy import NUMPY
from .._arrays.intake import Inputs, namespace_of
from .._arrays.types import Array, Axes, arrays_in, each_array, first_array, rebuilt
from . import eager
from . import run as engine
from .block import Over
from .job import Job, Operands, Stage
from .threads import alone

Chunks = tuple[tuple[int, ...], ...]


def _hollow(job: Job) -> Job:
    """What a task needs of `job`: all but its arrays, whose places are marked."""
    operands, extras = each_array(lambda _: ..., (job.operands, job.extras))
    gone: dict[str, Any] = {"xp": None, "padded": False, "refusal": None, "vet": None}
    return dataclasses.replace(job, operands=operands, extras=extras, **gone)


def _filled(hollow: Job, blocks: tuple[Array, ...]) -> Job:
    """The job of one chunk."""
    inputs = Inputs({f"chunk {k}": block for k, block in enumerate(blocks)}, text=True)
    arrays = iter(inputs.arrays.values())
    operands, extras = each_array(lambda _: next(arrays), (hollow.operands, hollow.extras))
    shape = list(np.broadcast_shapes(*[block.shape for block in blocks]))
    for axis, width in hollow.window:
        shape[axis] -= width - 1
    return dataclasses.replace(hollow, xp=inputs.xp, operands=operands, extras=extras, shape=tuple(shape))


def _box(value: Any, ndim: int) -> Array:
    box = np.empty((1,) * ndim, object)
    box[(0,) * ndim] = value
    return box


def _measure(hollow: Job, stage: Stage, *blocks: Array) -> Array:
    job = _filled(hollow, blocks)
    with alone():  # Dask has threads of its own
        return _box(engine.run(job, stage), len(job.shape))


def _merge(boxes: Array, **_: Any) -> Array:
    values = boxes.ravel().tolist()
    xp = namespace_of(first_array(values[0]))
    with np.errstate(all="ignore"):
        return _box(functools.reduce(lambda a, b: a.merge(xp, b), values), boxes.ndim)


def _finish(hollow: Job, box: Array, *extras: Array) -> Array:
    state = box.item()
    inputs = Inputs({f"chunk {k}": x for k, x in enumerate((first_array(state), *extras))})
    arrays = iter(list(inputs.arrays.values())[1:])
    job = dataclasses.replace(hollow, xp=inputs.xp, extras=each_array(lambda _: next(arrays), hollow.extras))
    return _box(engine.quietly(job.xp, eager.advance, job, state, Stage.ITEMS), box.ndim)


def _unbox(hollow: Job, field: int | None, box: Array) -> Array:
    items = box.item()
    job = dataclasses.replace(hollow, xp=namespace_of(first_array(items)))
    result = engine.quietly(job.xp, eager.conclude, job, items)
    return result if field is None else result[field]


def _common_chunks(job: Job, arrays: list[Array]) -> Chunks:
    """Cuts wherever any operand has one, with no empty chunk, and none in an item that must stay whole."""
    chunks, widths = [], dict(job.window)
    for axis, length in enumerate(np.broadcast_shapes(*[x.shape for x in arrays])):
        ends = {
            end for x in arrays if x.shape[axis] == length for end in itertools.accumulate(x.chunks[axis])
        }
        cuts = tuple(np.diff(sorted(ends | {0})).tolist())
        if not cuts or (axis in job.axes and job.formula.finish is None):
            cuts = (length,)
        chunks.append(da.overlap.ensure_minimum_chunksize(widths[axis], cuts) if axis in widths else cuts)
    return tuple(chunks)


def _rechunked(x: Array, chunks: Chunks) -> Array:
    if not x.size:  # Dask would leave the empty chunks of such an array as they are
        x = da.empty_like(x, chunks=x.shape)
    return x.rechunk(
        tuple([cuts if sum(cuts) == n else (n,) for cuts, n in zip(chunks, x.shape, strict=True)])
    )


def _over_chunks(name: str, function: Callable[..., Array], arrays: list[Array]) -> Array:
    """`function` of the arrays' chunks, as an array of boxes."""
    every = tuple(range(arrays[0].ndim))
    return da.blockwise(
        function,
        every,
        *itertools.chain.from_iterable((x, every) for x in arrays),
        token=name,
        adjust_chunks=dict.fromkeys(every, 1),
        align_arrays=False,
        meta=np.empty((0,) * len(every), object),
    )


def _merged(boxes: Array, axes: Axes) -> Array:
    if all(boxes.numblocks[axis] == 1 for axis in axes):
        return boxes
    return da.reduction(
        boxes, _merge, _merge, axes, keepdims=True, dtype=object, name="merge", meta=boxes._meta
    )


def _with_known_prior(statistics: Callable[..., Any], place: int, over: Over, *operands: Any) -> Any:
    over.prior = operands[place]
    return statistics(over, *operands[:place], *operands[place + 1 :])


def _after_prior(job: Job) -> Job:
    """`job` with its prior as one more operand, for items that span several chunks."""
    formula, (signals, others, weights, masks) = job.formula, job.operands
    # In double precision, as no chunk could ask for a more careful second attempt.
    first = dataclasses.replace(job, formula=formula.prior, reduction=None, dtype=NUMPY.float64, extras=())  # type: ignore[arg-type]
    prior = da.expand_dims(run(first, Stage.RESULT), job.axes)
    # The second pass makes its chunks anew, so that the first need not keep them all in memory.
    signals, weights, masks = bind((signals, weights, masks), prior, assume_layers=False)
    statistics = functools.partial(_with_known_prior, formula.statistics, len(signals) + len(others))
    return dataclasses.replace(
        job,
        formula=formula._replace(statistics=statistics, prior=None),
        operands=Operands(signals, (*others, prior), weights, masks),
    )


def _boxes(job: Job, stage: Stage) -> tuple[Array, Chunks]:
    """Boxes of `STATE` or of `ITEMS`, one for each chunk of items, and those chunks."""
    chunks = _common_chunks(job, arrays_in(job.operands))
    if stage is Stage.STATE:
        chunks = tuple([cuts if axis in job.axes else (sum(cuts),) for axis, cuts in enumerate(chunks)])
    items_are_cut = any(len(chunks[axis]) > 1 for axis in job.axes)
    if items_are_cut and job.formula.prior is not None:
        job = _after_prior(job)
    operands, extras = each_array(lambda x: _rechunked(x, chunks), (job.operands, job.extras))
    if job.window:
        depth = {axis: width // 2 for axis, width in job.window}
        edge = dict.fromkeys(depth, 0 if job.padded else "none")
        signals = [
            da.overlap.overlap(z, depth, edge, allow_rechunk=False)
            for z in each_array(_numeric, operands.signals)
        ]
        operands = operands._replace(signals=tuple(signals))
    hollow, name = _hollow(job), getattr(job.formula.statistics, "__name__", "aligned").strip("_")
    if stage is not Stage.STATE and not items_are_cut:
        return _over_chunks(
            name, functools.partial(_measure, hollow, stage), arrays_in((operands, extras))
        ), chunks
    measure = functools.partial(_measure, dataclasses.replace(hollow, extras=()), Stage.STATE)
    boxes = _merged(_over_chunks(name, measure, arrays_in(operands)), job.axes)
    if stage is not Stage.STATE:
        boxes = _over_chunks("finish", functools.partial(_finish, hollow), [boxes, *arrays_in(extras)])
    return boxes, chunks


def _numeric(z: Array) -> Array:
    """Records as complex numbers, which can be padded."""
    return namespace_of(z).load(z, NUMPY.float64) if z.dtype.names else z


def _sample(job: Job) -> Any:
    """The result for no items at all, which shows the fields, dtypes and any shape of the real one."""
    empty = [
        np.empty(
            (
                0,
                *[
                    n if axis in job.axes and job.formula.finish is None else min(n, 16)
                    for axis, n in enumerate(x.shape)
                ],
            ),
            x.dtype,
        )
        for x in arrays_in((job.operands, job.extras))
    ]
    window = tuple([(axis + 1, 1 if job.padded else width) for axis, width in job.window])
    hollow = dataclasses.replace(_hollow(job), axes=tuple([axis + 1 for axis in job.axes]), window=window)
    return engine.run(_filled(hollow, tuple(empty)), Stage.RESULT)


def _lazy(job: Job, boxes: Array, chunks: Chunks) -> Any:
    sample, hollow, like = _sample(job), _hollow(job), first_array(job.operands)._meta
    every = tuple(range(boxes.ndim))

    def unboxed(field: int | None, sample: Array) -> Array:
        kept = tuple([axis for axis in every if axis not in job.axes and job.reduction is None])
        new = {} if job.reduction is None else dict(enumerate(sample.shape, boxes.ndim))
        result = da.blockwise(
            functools.partial(_unbox, hollow, field),
            (*kept, *new),
            boxes,
            every,
            token="result",
            adjust_chunks={axis: chunks[axis] for axis in kept},
            new_axes=new,
            concatenate=True,
            meta=np.empty_like(like, sample.dtype, shape=(0,) * (len(kept) + len(new))),
        )
        return result if job.refusal is None else job.xp.checked(result, *job.refusal)

    if isinstance(sample, tuple):
        return rebuilt(sample, [unboxed(field, value) for field, value in enumerate(sample)])
    return unboxed(None, sample)


def run(job: Job, stage: Stage) -> Any:
    """A lazy `RESULT`. The earlier stages are computed now, as they are for an accumulator to keep."""
    boxes, chunks = _boxes(job, Stage.STATE if stage is Stage.STATE else Stage.ITEMS)
    if job.reduction is not None:
        boxes = _merged(boxes, tuple(range(boxes.ndim)))
    if stage is Stage.RESULT:
        return _lazy(job, boxes, chunks)
    bad, message = job.refusal or (False, "")
    box, bad = dask.compute(boxes, bad)
    if bad:
        raise ValueError(message)
    return box.item()
