"""How the blocked runner loads a job's blocks, and how large they may be."""

import math

import numpy as np

from .._arrays._numpy import NUMPY
from .._arrays._numpy_sums import SHORT
from .._arrays.types import DType, Parts
from .job import Job

BLOCK_BYTES = 1 << 21
"""One operand's block, at the working precision. Threads with much smaller ones fight over the GIL."""

MOST_ITEMS = 1 << 16
"""In one tile, as each item has several statistics. Weights halve it; else a simple formula doubles it."""

_SHORT_ROW = 20
"""From this length on, multiplying rows by a value for each costs less than transposing them."""

_LONG_ROW = 1024
"""From this length on, a sum of products along a row surely makes no temporary."""


def _only_signals(job: Job) -> bool:
    """Whether the operands are signals alone, each in one array."""
    operands = job.operands
    return not (operands.weighted or operands.others or Parts in map(type, operands.signals))


def narrow_dtype(job: Job) -> DType | None:
    """The dtype to load 8-bit signals in, if the terms fit it."""
    if not (job.integers and job.formula.simple and _only_signals(job)):
        return None
    first, last = job.operands.signals[0], job.operands.signals[-1]
    if first.itemsize > 1 or first.dtype != last.dtype:
        return None
    return np.dtype(np.uint8) if first.dtype.kind == "b" else first.dtype


def _in_rows(job: Job) -> bool:
    """Whether each item is one run of memory, and the next item follows it."""
    kept = len(job.shape) - len(job.axes)
    if not (job.axes and job.axes[0] == kept and _only_signals(job)):
        return False
    return all(z.flags.c_contiguous or (z.flags.f_contiguous and not kept) for z in job.operands.signals)


def _in_columns(job: Job) -> bool:
    """Whether the items are interleaved in one run of memory, as the channels of an image are."""
    leading = bool(job.axes) and job.axes[-1] == len(job.axes) - 1 and _only_signals(job)
    return leading and all(z.flags.c_contiguous for z in job.operands.signals)


def shortest_run(job: Job) -> int:
    """A block with shorter runs is transposed as it is loaded. Plain sums need that least."""
    if job.formula.simple and _in_columns(job):
        return 0
    if job.formula.finish is None or not _in_rows(job):
        return SHORT
    return 0 if job.formula.simple else _SHORT_ROW


def budget(job: Job) -> int:
    """The most elements in a block."""
    signals, weighted, bulk = job.operands.signals, job.operands.weighted, job.formula.bulk
    parts = 2 if any(isinstance(z, Parts) or NUMPY.kind(z).complex for z in signals) else 1
    real = job.dtype if job.narrow is None else NUMPY.float32  # in which narrow terms are summed
    loaded = real if parts == 1 else np.promote_types(real, np.complex64)
    item = math.prod([job.shape[axis] for axis in job.axes])
    if not (item >= _LONG_ROW and _in_rows(job) and all(z.dtype == loaded for z in signals)):
        bulk = max(bulk, 1)  # loading makes a copy, or short items a temporary
    elif len(signals) == 1 and bulk == 1:
        bulk /= parts  # the terms of one signal are real
    if job.operands.weights is not None and job.operands.weights.itemsize > job.dtype.itemsize:
        bulk *= 1.5  # products with the weights are in double precision
    most = int(BLOCK_BYTES / loaded.itemsize / bulk)
    if job.formula.finish is not None or job.axes:
        items = MOST_ITEMS // 2 if weighted else MOST_ITEMS * 2 if job.formula.simple else MOST_ITEMS
        most = min(most, items * item)
    return max(most, job.least_block, 1)


def careful_budget(job: Job, usual: int) -> int:
    """The most elements in a block of a second attempt, which copies its signals to double precision."""
    lean = _only_signals(job) and math.prod([job.shape[axis] for axis in job.axes]) >= _LONG_ROW
    return max(int(usual * min(job.formula.bulk, 1)) // (2 if lean else 4), job.least_block, 1)
