"""Sums, dot products and maxima along any axes of NumPy arrays: vectorised, and exact enough in float32."""

import functools
from typing import Any

import numpy as np

from ._numpy_tape import one_step
from .types import Array, Axes, Parts

# Single-precision sums stay within 4e-6 if they are carried on in double after this many
# terms. Along the last axis NumPy sums in at least 16 lanes, along the others in one.
_ROW_RUN = 1024
_COLUMN_RUN = 64

SHORT = 48
"""NumPy pays so much for each run of the last axis that shorter ones need a way around it."""

_BATCH = 256

# Single precision adds this many squares of up to 255 with no rounding at all.
_EXACT_RUN = 256


def dense(x: Array) -> Array:
    """`x` with a contiguous last axis, which views and BLAS need."""
    return x if x.strides[-1:] == (x.itemsize,) else x.astype(x.dtype, "C", copy=False)


@one_step
def _row_sums(x: Array) -> Array:
    """Sums of many short rows, as products that are each too small for BLAS to start its own threads."""
    rows, ones = x.reshape(-1, x.shape[-1]), np.ones(x.shape[-1], x.dtype)
    sums, even = np.empty(len(rows), x.dtype), len(rows) - len(rows) % _BATCH
    np.matmul(rows[:even].reshape(-1, _BATCH, len(ones)), ones, out=sums[:even].reshape(-1, _BATCH))
    np.matmul(rows[even:], ones, out=sums[even:])
    return sums.reshape(x.shape[:-1])


def _short_sum(a: Array, b: Array | None, axis: int) -> Array:
    if axis == a.ndim - 1:
        if 0 < a.shape[-1] < SHORT and a.size >= _BATCH * a.shape[-1]:
            return _row_sums(a if b is None else a.conj() * b)
        return np.einsum("...i->...", a) if b is None else np.vecdot(a, b)
    return np.add.reduce(a if b is None else a.conj() * b, axis)


@functools.lru_cache(maxsize=256)
def _run(length: int, most: int) -> int:
    """A run of about `most` terms: if possible, one that leaves no remainder, and fills whole vectors."""
    even = [run for run in range(most, most // 3, -1) if length % run == 0]
    return min(even, key=lambda run: run % 32 != 0, default=most - most % 32)


def _long_sum(a: Array, b: Array | None, axis: int, row_run: int) -> Array:
    """Σ conj(a)·b, or Σ a, along one axis, which is dropped."""
    length = a.shape[axis]
    if length <= (row_run if axis == a.ndim - 1 else _COLUMN_RUN):
        return _short_sum(a, b, axis)
    # vecdot lets go of the GIL only for over 500 rows.
    run = _run(length, min(max(a.size >> 9, 256), row_run) if axis == a.ndim - 1 else _COLUMN_RUN)
    runs, rest = divmod(length, run)
    wide = np.complex128 if a.dtype.kind == "c" else np.float64
    if rest:
        head, tail = ((*[slice(None)] * axis, cut) for cut in (slice(-rest), slice(-rest, None)))
        sums = [_long_sum(a[cut], None if b is None else b[cut], axis, row_run) for cut in (head, tail)]
        return np.add(*sums, dtype=wide)
    # A run down the columns takes every so many rows, so that NumPy adds all those between them at once.
    cut, along = ((runs, run), axis + 1) if axis == a.ndim - 1 else ((run, runs), axis)
    first = a.reshape((*a.shape[:axis], *cut, *a.shape[axis + 1 :]))
    if b is not None:
        b = first if b is a else b.reshape((*b.shape[:axis], *cut, *b.shape[axis + 1 :]))
    return np.add.reduce(_short_sum(first, b, along), axis, wide)


def _joinable(a: Array, b: Array | None) -> bool:
    """Whether the rows are short, and follow each other in memory."""
    alike = b is None or (b.flags.c_contiguous and b.shape == a.shape)
    return a.shape[-1] < 256 and a.flags.c_contiguous and alike


@one_step
def _row_maxima(x: Array) -> Array:
    """The maxima of short rows, at a fraction of reduce's cost for each."""
    flat, starts = x.ravel(), np.arange(0, x.size, x.shape[-1])
    if flat[: x.shape[-1]].min() >= 0:  # floats without a sign rank as their bits do, and those are quicker
        tops = np.maximum.reduceat(flat.view(f"u{x.itemsize}"), starts)
        if not tops.max() >> (8 * x.itemsize - 1):
            return tops.view(x.dtype)
    return np.maximum.reduceat(flat, starts)


def maxima(x: Array, axes: Axes) -> Array:
    """The maximum of a native array over `axes`, none of them empty."""
    if x.ndim > 1 and axes == (x.ndim - 1,) and x.shape[-1] < 256:
        return _row_maxima(x).reshape(*x.shape[:-1], 1)
    if axes[:1] == (0,) and x.ndim - 1 not in axes and x.shape[0] > _COLUMN_RUN:
        even = x.shape[0] - x.shape[0] % _COLUMN_RUN  # as in a sum down the columns
        tops = np.maximum.reduce(x[:even].reshape(_COLUMN_RUN, -1, *x.shape[1:]))
        x = np.concat([tops, x[even:]]) if even < x.shape[0] else tops
    return np.maximum.reduce(x, axes, keepdims=len(axes) < x.ndim)


def dot(a: Array, b: Array | None, axes: Axes, exact: bool = False) -> Array:
    """Σ conj(a)·b, or Σ a, over `axes`. `b` broadcasts to `a`.

    If `exact`, they hold whole numbers of at most 255 in size, as 8-bit arrays do.
    """
    if a.itemsize == 1:
        floats = a.astype(np.float32)
        if b is not None:
            b = floats if b is a else b.astype(np.float32)
        return dot(floats, b, axes, exact=True).astype(np.float64)
    row_run = _EXACT_RUN if exact else _ROW_RUN
    if len(axes) == a.ndim and (a.ndim < 2 or a.flags.c_contiguous or a.size <= _ROW_RUN):
        if b is not None and b.shape != a.shape:
            b = np.broadcast_to(b, a.shape)
        first = a.ravel() if a.ndim != 1 else dense(a)
        second = None if b is None else first if b is a else b.ravel()
        if exact or a.size > (8 if b is None else 2) * _ROW_RUN:
            return _long_sum(first, second, 0, row_run)
        if b is None:
            return np.add.reduce(first)
        return first.dot(second) if a.dtype.kind == "f" else np.vdot(first, second)
    if not axes:
        return a if b is None else a.conj() * b
    last = a.ndim - 1
    if axes[-2:] == (last - 1, last) and _joinable(a, b):
        rows = (*a.shape[:-2], 1, a.shape[-2] * a.shape[-1])
        a, b = a.reshape(rows), None if b is None else b.reshape(rows)
    axis = last if axes[-1] == last and a.shape[last] >= 16 else max(axes, key=a.shape.__getitem__)
    if b is not None:
        if b.shape[axis] != a.shape[axis]:
            b = np.broadcast_to(b, (*b.shape[:axis], a.shape[axis], *b.shape[axis + 1 :]))
        a, b = dense(a), dense(b)
    sums = _long_sum(a, b, axis, row_run).reshape((*a.shape[:axis], 1, *a.shape[axis + 1 :]))
    if len(axes) == 1:
        return sums
    return np.add.reduce(sums, axes, np.result_type(sums.dtype, np.float64), keepdims=len(axes) < a.ndim)


def _has_nonzero(z: Array, axes: Axes) -> Array:
    if isinstance(z, Parts):
        return _has_nonzero(z.real, axes) | _has_nonzero(z.imag, axes)
    if z.dtype.kind == "c":  # only real comparisons are vectorised
        return _has_nonzero((dense(z).view(z.real.dtype) != 0).view(np.uint16), axes)
    if z.shape[-1] >= 256:
        return (z != 0).any(axes, keepdims=len(axes) < z.ndim)
    return dot((z != 0).view(np.uint8), None, axes) != 0


@one_step
def excess(sums: Array, least: Any, z: Array, axes: Axes) -> Array:
    """`sums - least`, but 0 where the sum is of nothing but zeros in `z`."""
    if not z.shape or 0 in z.shape or (sums.min() if sums.ndim else sums) != 0:
        return sums - least
    return (sums - least) * _has_nonzero(z, axes)
