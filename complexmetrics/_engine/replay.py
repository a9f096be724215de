"""Steps that come up again and again on NumPy arrays of one layout are recorded, and then replayed.

Between NumPy's calls the engine's Python is a third of a block's time, as each block drives it out of
the caches, and most of a small job's.
"""

import dataclasses
import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from .._arrays._numpy_tape import record
from .._arrays.types import Parts, is_constant
from .job import Job, Operands

PATIENCE = 64
"""The small calls that a step must have had before it is recorded, which costs about as much as they did."""

BLOCK = 16
"""A call on a block counts as this many."""


@dataclasses.dataclass(slots=True)
class _Entry:
    flat: Callable[..., tuple[Any] | None] | None = None
    calls: int = 0
    attempts: int = 0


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


def replayed(step: Callable[..., Any], job: Job, arrays: tuple[Any, ...], worth: int, *options: Any) -> Any:
    """`step(job, arrays, *options)`. It must take its arrays, and their shapes, from `arrays` alone."""
    flat_arrays: list[Any] = []
    key = [job.formula, job.axes, job.reduction, job.dtype, job.integers, job.narrow, job.window, job.padded]
    _layout(arrays, flat_arrays, key)
    entry = _entry(step, options, *key)
    if (flat := entry.flat) is not None:
        if done := flat(*flat_arrays):
            return done[0]
        entry.flat = None  # these values take another branch
    result = step(job, arrays, *options)
    entry.calls += worth
    if entry.calls >= PATIENCE << entry.attempts:
        entry.calls, entry.attempts = 0, entry.attempts + 1
        hollow = dataclasses.replace(job, operands=Operands(()), extras=())
        try:
            entry.flat = record(lambda recorded: step(hollow, recorded, *options), arrays)
        except Exception:  # the step itself has just worked, so it does something that no tape can
            entry.attempts = 64
    return result
