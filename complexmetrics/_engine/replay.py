"""Steps that come up again and again on NumPy arrays of one layout are recorded, and then replayed.

Between NumPy's calls the engine's Python is over a tenth of a block's time, as each block drives it out
of the caches, and most of a small job's.
"""

import contextlib
import dataclasses
import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from .._arrays._numpy_tape import Flat, record
from .._arrays.types import Parts, is_constant
from .job import Job, Operands

PATIENCE = 64
"""The small calls that a step must have had before it is recorded, which costs about as much as they did."""

BLOCK = 16
"""A call on a block counts as this many."""


@dataclasses.dataclass(slots=True)
class _Entry:
    flat: Flat | None = None
    calls: int = 0

    tapes: int = 0
    """How many it has had. Each doubles the wait for the next."""

    recordable: bool = True


@functools.lru_cache(maxsize=256)
def _entry(*key: Any) -> _Entry:
    return _Entry()


def _layout(nest: Any, arrays: list[Any], key: list[Any]) -> None:
    """Add the arrays in `nest` to `arrays`, and all else that a tape would depend on to `key`."""
    for x in nest:
        kind = type(x)
        if kind is np.ndarray:
            arrays.append(x)
            key += x.shape, x.strides, x.dtype
        elif isinstance(x, tuple):
            key += kind, len(x)
            if x:
                _layout(x, arrays, key)
        elif is_constant(x):
            key += kind, x
        elif kind is Parts:
            key.append(kind)
            _layout((x.real, x.imag), arrays, key)
        else:
            arrays.append(x)
            key.append(kind)


def replayed(step: Callable[..., Any], job: Job, arrays: tuple[Any, ...], calls: int, *options: Any) -> Any:
    """`step(job, arrays, *options)`, which counts as so many `calls`.

    The step must take its arrays, and their shapes, from `arrays` alone.
    """
    flat_arrays: list[Any] = []
    key = [job.formula, job.axes, job.reduction, job.dtype, job.integers, job.narrow, job.window, job.padded]
    _layout(arrays, flat_arrays, key)
    entry = _entry(step, options, *key)
    if (flat := entry.flat) is not None:
        if done := flat(*flat_arrays):
            return done[0]
        entry.flat = None  # these values take another branch
    entry.calls += calls
    if entry.calls < PATIENCE << entry.tapes or not entry.recordable:
        return step(job, arrays, *options)
    entry.calls, entry.tapes = 0, entry.tapes + 1
    without_arrays = dataclasses.replace(job, operands=Operands(()), extras=())
    with contextlib.suppress(Exception):
        result, entry.flat = record(lambda recorded: step(without_arrays, recorded, *options), arrays)
        return result
    result = step(job, arrays, *options)  # which raises if the fault was in the values, and not in the tape
    entry.recordable = False
    return result
