"""The blocked runner: NumPy arrays in cache-sized blocks, on threads, merged in double precision.

The items are cut into tiles, and each tile's elements into blocks. The cuts and the order of the
merges follow from shapes and strides alone, so the number of threads cannot change a result.
"""

import dataclasses
import functools
import math
from typing import Any

import numpy as np

from .._arrays._numpy import NUMPY
from .._arrays.types import Array, Parts, arrays_in, each_array, each_part, is_constant, rebuilt
from . import eager, tiling
from .block import Pads, State, measure, settle, widened
from .job import Formula, Job, Operands, Stage
from .settings import thread_count
from .threads import fold

BLOCK_BYTES = 1 << 19
"""The size of one operand's block at the working precision."""

SMALL = 1 << 12
"""Up to this many elements, planning would take longer than the work."""

Index = tuple[slice, ...]
_ALL = slice(None)


@functools.cache
def _keep_freed_memory() -> None:
    """Make glibc keep the blocks' temporaries, which it would map and unmap at five times the cost.

    Freeing one large allocation raises both its thresholds for that.
    """
    np.empty(1 << 24, np.uint8)


def _cut(z: Array, index: Index) -> Array:
    shape = z.shape
    return z[
        tuple([_ALL if n == 1 else cut for n, cut in zip(shape, index, strict=True)]) if 1 in shape else index
    ]


def _merge_blocks(a: tuple[State, Any], b: tuple[State, Any]) -> tuple[State, Any]:
    margins = a[1] and [mine + theirs for mine, theirs in zip(a[1], b[1], strict=True)]
    return a[0].merge(NUMPY, b[0]), margins


def _budget(job: Job) -> int:
    signals = job.operands.signals
    parts = 2 if any(isinstance(z, Parts) or NUMPY.kind(z).complex for z in signals) else 1
    return max(BLOCK_BYTES // (parts * job.dtype.itemsize), job.least_block, 1)


class _Blocked:
    def __init__(self, job: Job, budget: int) -> None:
        steps = tuple(
            tuple([None if n == 1 else step for n, step in zip(x.shape, x.strides, strict=True)])
            for x in arrays_in((job.operands, job.extras))
        )
        self.tiling = plan = tiling.plan(
            job.shape, steps, job.axes, job.window, job.formula.finish is None, budget
        )
        operands, extras = each_array(lambda z: each_part(plan.arrange, z), (job.operands, job.extras))
        self.job = dataclasses.replace(
            job, operands=operands, extras=extras, shape=plan.shape, axes=plan.axes, window=plan.window
        )
        self.everything = (_ALL,) * len(plan.shape)
        self.tiles = plan.cuts(tuple([axis for axis in plan.memory_order() if axis not in plan.axes]))
        self.blocks = plan.cuts(tuple([axis for axis in plan.memory_order() if axis in plan.axes]))
        self.across_tiles = self.blocks.total == 1 or self.tiles.total >= 4 * thread_count()
        self.one_item = len(job.axes) == len(job.shape)
        self.items_shape = tuple([1 if axis in job.axes else n for axis, n in enumerate(job.shape)])

    def _with_halo(self, index: Index) -> tuple[Index, Pads]:
        job, wider, pads = self.job, list(index), []
        for axis, width in job.window:
            shift, length = width // 2 if job.padded else 0, job.operands.signals[0].shape[axis]
            start, stop = (
                index[axis].start - shift,
                min(index[axis].stop, job.shape[axis]) + width - 1 - shift,
            )
            wider[axis] = slice(max(start, 0), stop)
            if start < 0 or stop > length:
                pads.append((axis, max(-start, 0), max(stop - length, 0)))
        return tuple(wider), tuple(pads)

    def _pass(
        self, job: Job, formula: Formula, tile: Index, care: int, watching: bool, prior: Array, _: Pads
    ) -> tuple[State, Any]:
        signals, others, weights, masks = job.operands
        blocks = self.blocks

        def block(number: int) -> tuple[State, Any]:
            index, pads = blocks.slices(number, tile), ()
            if job.window:
                index, pads = self._with_halo(index)  # type: ignore[assignment]
            operands = Operands(
                tuple([_cut(z, index) for z in signals]),
                others and tuple([x if is_constant(x) else _cut(x, index) for x in others]),
                None if weights is None else _cut(weights, index),
                masks and tuple([_cut(mask, index) for mask in masks]),
            )
            state, margins = measure(job, formula, operands, care, watching, prior, pads)
            return widened(NUMPY, state) if blocks.total > 1 else state, margins

        return fold(block, blocks.total, _merge_blocks, not self.across_tiles)

    def _state(self, number: int) -> tuple[Index, State]:
        tile = self.tiles.slices(number, self.everything)
        return tile, settle(self.job, self._pass, tile)

    def _items(self, number: int) -> tuple[Index, Any]:
        tile, state = self._state(number)
        extras = each_array(lambda x: _cut(x, tile), self.job.extras)
        return tile, eager.gathered(self.job, eager.item_values(self.job, state, extras))

    def _empty(self, dtype: Any) -> Array:
        """Room for a value per item, arranged like the operands and in their memory order."""
        plan = self.tiling
        shape = [1 if axis in plan.axes else plan.shape[axis] for axis in plan.memory_order()]
        return np.empty(shape, dtype).transpose(plan.turn)

    def _restored(self, nest: Any) -> Any:
        if self.one_item:
            return each_array(lambda x: x.reshape(())[()], nest)
        return each_array(lambda x: self.tiling.restore(x, self.items_shape), nest)

    def pool(self) -> Any:
        def merge(a: Any, b: Any) -> Any:
            return a.merge(NUMPY, b)

        return fold(lambda k: widened(NUMPY, self._items(k)[1]), self.tiles.total, merge, self.across_tiles)

    def values(self) -> Any:
        dtype = self.job.dtype
        tile, first = self._items(0)
        joined = np.result_type(dtype, np.complex64)
        result = each_array(lambda z: self._empty(joined if NUMPY.is_complex(z) else dtype), first)

        def store(tile: Index, values: Any) -> None:
            pairs = zip(result, values, strict=True) if isinstance(values, tuple) else [(result, values)]
            for whole, z in pairs:
                room = whole[tile]
                if isinstance(z, Parts):
                    room.real, room.imag = z.real, z.imag
                else:
                    room[...] = z

        store(tile, first)
        if self.tiles.total > 1:
            fold(
                lambda k: store(*self._items(k + 1)), self.tiles.total - 1, lambda *_: None, self.across_tiles
            )
        return self._restored(result)

    def state(self) -> State:
        def work(number: int) -> list[tuple[Index, State]]:
            tile, state = self._state(number)
            return [(tile, widened(NUMPY, state))]

        tiles, states = zip(*fold(work, self.tiles.total, list.__iadd__, self.across_tiles), strict=True)

        def join(pieces: Any) -> Any:
            if isinstance(pieces[0], tuple):
                return rebuilt(pieces[0], [join(branch) for branch in zip(*pieces, strict=True)])
            if all(map(is_constant, pieces)):
                return pieces[0]
            whole = self._empty(np.result_type(*pieces))
            for tile, piece in zip(tiles, pieces, strict=True):
                whole[tile] = piece
            return whole

        return self._restored(join(states))


def run(job: Job, stage: Stage) -> Any:
    size = math.prod(job.shape)
    if size <= SMALL:
        return eager.run(job, stage)
    _keep_freed_memory()
    budget = _budget(job)
    if size <= budget and len(job.axes) == len(job.shape):
        return eager.run(job, stage)
    blocked = _Blocked(job, budget)
    if stage is Stage.STATE:
        return blocked.state()
    items = blocked.values() if job.reduction is None else blocked.pool()
    return items if stage is Stage.ITEMS else eager.conclude(job, items)
