"""The blocked runner: NumPy arrays in cache-sized blocks, on threads, merged in double precision.

The items are cut into tiles, and each tile's elements into blocks. The cuts and the order of the
merges follow from shapes and strides alone, so the number of threads cannot change a result.
"""

import dataclasses
import functools
import math
import operator
from typing import Any

import numpy as np

from .._arrays._numpy import NUMPY
from .._arrays.types import Array, Parts, arrays_in, each_array, each_part, is_constant, rebuilt
from . import eager, sizing, tiling
from .block import CAREFUL, Pads, State, attempt, measure, quick_state, trusted_range, widened
from .job import Formula, Job, Operands, Stage
from .replay import BLOCK, replayed
from .settings import thread_count
from .threads import fold

SMALL = 1 << 12
"""Planning pays only beyond this many elements; with no need to transpose, only beyond one block."""

Index = tuple[slice, ...]
_ALL = slice(None)


@functools.cache
def _keep_freed_memory() -> None:
    """Make glibc keep the blocks' temporaries, which it would map and unmap at five times the cost.

    Freeing one large allocation raises both its thresholds for that.
    """
    np.empty(1 << 24, np.uint8)


def _cut(index: Index, z: Array) -> Array:
    if 1 not in z.shape:
        return z[index]
    return z[tuple([_ALL if n == 1 else cut for n, cut in zip(z.shape, index, strict=True)])]


def _merge_blocks(a: tuple[State, Any], b: tuple[State, Any]) -> tuple[State, Any]:
    return a[0].merge(NUMPY, b[0]), a[1] and list(map(operator.add, a[1], b[1]))


def _widen(value: Any) -> Any:
    return widened(NUMPY, value)


def _measure(job: Job, arrays: Any, formula: Formula, care: int, watching: bool, pads: Pads) -> Any:
    return measure(job, formula, arrays[0], care, watching, arrays[1], pads)


def _finish(job: Job, arrays: Any) -> Any:
    return eager.item_values(job, *arrays)


def _as_one_block(job: Job, arrays: Any, stage: Stage) -> Any:
    if arrays[0] is not job.operands:  # it is being recorded
        job = dataclasses.replace(job, operands=arrays[0], extras=arrays[1])
    return eager.run(job, stage)


class _GivenUp(Exception):
    """The first of many blocks has failed its margins, and the others will most likely do no better."""


class _Blocked:
    """A job with its operands arranged for cutting. If `careful`, it is a second attempt at part of one."""

    def __init__(self, job: Job, budget: int, careful: bool = False) -> None:
        layouts = tuple([(x.shape, x.strides) for x in arrays_in((job.operands, job.extras))])
        whole, shortest = job.formula.finish is None, sizing.shortest_run(job)
        self.tiling = plan = tiling.plan(job.shape, layouts, job.axes, job.window, whole, budget, shortest)
        operands, extras = job.operands.map(plan.arrange), job.extras and each_array(plan.arrange, job.extras)
        self.job = dataclasses.replace(
            job, operands=operands, extras=extras, shape=plan.shape, axes=plan.axes, window=plan.window
        )
        self.given, self.budget, self.careful = job, budget, careful
        self.tiles, self.blocks = plan.tiles, plan.blocks
        self.across_tiles = self.blocks.total == 1 or self.tiles.total >= 4 * thread_count()

    # One tile

    def _operands(self, index: Index) -> tuple[Operands, Pads]:
        """The operands of a block, with its halo, and the zeros that complete the halo at the edges."""
        job, pads = self.job, []
        for axis, width in job.window:
            start, stop, _ = index[axis].indices(job.shape[axis])
            shift, length = width // 2 if job.padded else 0, job.operands.signals[0].shape[axis]
            start, stop = start - shift, stop + width - 1 - shift
            index = (*index[:axis], slice(max(start, 0), stop), *index[axis + 1 :])
            if start < 0 or stop > length:
                pads.append((axis, max(-start, 0), max(stop - length, 0)))
        return job.operands.map(functools.partial(_cut, index)), tuple(pads)

    def _pass(
        self, job: Job, formula: Formula, tile: Index, care: int, watching: bool, prior: Array, _: Pads
    ) -> tuple[State, Any]:
        total = self.blocks.total
        # A window's margins depend on the scene, and so differ too much between blocks.
        hasty = watching and total > 2 and not job.window

        def block(number: int) -> tuple[State, Any]:
            # From the middle on, as the edges of users' data are often empty.
            operands, pads = self._operands(self.blocks.slices((number + total // 2) % total, tile))
            measured = replayed(_measure, job, (operands, prior), BLOCK, formula, care, watching, pads)
            if hasty and number == 0 and not NUMPY.within(measured[1], trusted_range(job)[1]):
                raise _GivenUp(measured)
            return measured

        if total == 1:
            return block(0)
        try:
            return fold(block, total, _merge_blocks, not self.across_tiles, lambda b: (_widen(b[0]), b[1]))
        except _GivenUp as stop:
            return stop.args[0]  # one block's state, which its failed margins keep from being used

    def _attempt(self, number: int) -> tuple[Index, State, list[Array]]:
        """A tile, its state, and its margins if they failed."""
        tile = self.tiles.slices(number, (_ALL,) * len(self.job.shape))
        if self.careful:
            return tile, attempt(self.job, self._pass, tile, CAREFUL, False)[0], []
        return tile, *quick_state(self.job, self._pass, tile)

    def _part(self, tile: Index) -> Job:
        """The job of one tile."""
        operands, pads = self._operands(tile)
        for axis, before, after in pads:
            signals = [NUMPY.padded(z, axis, before, after) for z in operands.signals]
            operands = operands._replace(signals=tuple(signals))
        shape = tuple([len(range(n)[cut]) for n, cut in zip(self.job.shape, tile, strict=True)])
        extras = each_array(functools.partial(_cut, tile), self.job.extras)
        return dataclasses.replace(self.job, operands=operands, extras=extras, shape=shape, padded=False)

    def _carefully(self, job: Job) -> "_Blocked":
        return _Blocked(job, sizing.careful_budget(job, self.budget), careful=True)

    def _mended(self, part: Job, values: Any, failed: Array) -> Any:
        """`values`, with those of the `failed` items computed again."""
        found = np.unravel_index(np.flatnonzero(failed), failed.shape)  # nonzero is slow beyond one axis
        # With every kept axis in front, the items that are picked come to lie along the first.
        order = sorted(range(len(part.shape)), key=lambda axis: axis in part.axes)
        kept = order[: len(order) - len(part.axes)]

        def pick(x: Array) -> Array:
            return x.transpose(order)[tuple([found[axis] % x.shape[axis] for axis in kept])]

        operands, extras = each_array(lambda z: each_part(pick, z), (part.operands, part.extras))
        shape = (len(found[0]), *[part.shape[axis] for axis in part.axes])
        job = dataclasses.replace(
            part,
            operands=operands,
            extras=extras,
            shape=shape,
            axes=tuple(range(1, len(shape))),
            reduction=None,
        )
        few = math.prod(shape) <= SMALL
        again = eager.unwatched(job, CAREFUL, Stage.RESULT) if few else self._carefully(job).values()
        values = each_array(NUMPY.join, values)
        for value, better in zip(arrays_in(values), arrays_in(again), strict=True):
            value[found] = better.ravel()
        return values

    def _items(self, number: int) -> tuple[Index, Any]:
        job = self.job
        tile, state, margins = self._attempt(number)
        extras = job.extras and each_array(functools.partial(_cut, tile), job.extras)
        values = replayed(_finish, job, (state, extras), BLOCK) if job.formula.finish else state.statistics
        if not margins:
            return tile, eager.gathered(job, values)
        part = self._part(tile)
        if self.blocks.total == 1 and not job.window and all(np.ndim(margin) for margin in margins):
            ceiling = trusted_range(job)[1]
            failed = ~functools.reduce(np.logical_and, [(m >= 0) & (m < ceiling) for m in margins])
            if 2 * np.count_nonzero(failed) < failed.size:
                values = eager.gathered(job, values) if job.reduction is None else values
                return tile, eager.gathered(job, self._mended(part, values, failed))
        del state, values
        again = self._carefully(part)
        return tile, again.values() if job.reduction is None else again.pool()

    # All tiles

    def _empty(self, dtype: Any) -> Array:
        """Room for a value per item, arranged like the operands and in their memory order."""
        plan = self.tiling
        shape = [1 if axis in plan.axes else plan.shape[axis] for axis in plan.memory_order()]
        # Aligned to 64 bytes, which lets JAX take a result over without a copy.
        size = math.prod(shape) * np.dtype(dtype).itemsize
        room = np.empty(size + 64, np.uint8)
        return np.ndarray(shape, dtype, room, -room.ctypes.data % 64).transpose(plan.turn)

    def _restored(self, nest: Any) -> Any:
        if len(self.given.axes) == len(self.given.shape):
            return each_array(lambda x: x.reshape(())[()], nest)
        return each_array(lambda x: self.tiling.restore(x, self.given.items_shape), nest)

    def pool(self) -> Any:
        return fold(
            lambda k: self._items(k)[1],
            self.tiles.total,
            lambda a, b: a.merge(NUMPY, b),
            self.across_tiles,
            _widen,
        )

    def values(self) -> Any:
        dtype, joined = self.job.dtype, np.result_type(self.job.dtype, np.complex64)
        made: dict[None, Any] = {}

        def store(number: int) -> None:
            tile, values = self._items(number)
            if not made:  # of threads that get here together, the first one's arrays are kept
                room = each_array(lambda z: self._empty(joined if NUMPY.is_complex(z) else dtype), values)
                made.setdefault(None, room)
            result = made[None]
            for whole, z in (
                zip(result, values, strict=True) if isinstance(values, tuple) else [(result, values)]
            ):
                if isinstance(z, Parts):
                    whole[tile].real, whole[tile].imag = z.real, z.imag
                else:
                    whole[tile] = z

        fold(store, self.tiles.total, lambda *_: None, self.across_tiles)
        return self._restored(made[None])

    def state(self) -> State:
        def work(number: int) -> list[tuple[Index, State]]:
            tile, state, margins = self._attempt(number)
            return [(tile, self._carefully(self._part(tile)).state() if margins else _widen(state))]

        tiles, states = zip(*fold(work, self.tiles.total, list.__iadd__, self.across_tiles), strict=True)

        return self._restored(self._joined(tiles, states))

    def _joined(self, tiles: Any, pieces: Any) -> Any:
        """One nest from those of the tiles."""
        if isinstance(pieces[0], tuple):
            return rebuilt(pieces[0], [self._joined(tiles, branch) for branch in zip(*pieces, strict=True)])
        if all(map(is_constant, pieces)):
            return pieces[0]
        whole = self._empty(np.result_type(*pieces))
        for tile, piece in zip(tiles, pieces, strict=True):
            whole[tile] = piece
        return whole


def _needs_no_cutting(job: Job, size: int) -> bool:
    """Whether the job fits one block, is too small to share between threads, and needs no transposing."""
    if size > 128 * SMALL or (size > 32 * SMALL and size > sizing.budget(job)):
        return False
    return len(job.axes) == len(job.shape) or job.shape[-1] >= sizing.shortest_run(job)


def run(job: Job, stage: Stage) -> Any:
    size = math.prod(job.shape)
    if size > SMALL:
        _keep_freed_memory()
    if size <= SMALL or _needs_no_cutting(job, size):
        return replayed(_as_one_block, job, (job.operands, job.extras), 1, stage)
    if (narrow := sizing.narrow_dtype(job)) is not None:
        job = dataclasses.replace(job, narrow=narrow)
    blocked = _Blocked(job, sizing.budget(job))
    with np.errstate():
        if 256 <= blocked.tiling.tile[-1] <= 4096:  # NumPy would copy such rows to join them in its buffer
            np.setbufsize(512)
        if stage is Stage.STATE:
            return blocked.state()
        items = blocked.values() if job.reduction is None else blocked.pool()
    return items if stage is Stage.ITEMS else eager.conclude(job, items)
