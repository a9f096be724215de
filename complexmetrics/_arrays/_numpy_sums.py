"""Sums and dot products of NumPy arrays along any axes: vectorised, and exact enough in single precision."""

import functools

import numpy as np

from .types import Array, Axes

# Single-precision sums stay within 4e-6 if they are carried on in double after this many
# terms. Along the last axis NumPy sums in at least 16 lanes, along the others in one.
_ROW_RUN = 1024
_COLUMN_RUN = 128


def dense(x: Array) -> Array:
    """`x` with a contiguous last axis, which views and BLAS need."""
    return x if x.strides[-1:] == (x.itemsize,) else np.asarray(x, order="C")


def _short_sum(a: Array, b: Array | None, axis: int) -> Array:
    if axis == a.ndim - 1:
        return np.einsum("...i->...", a) if b is None else np.vecdot(a, b)
    if b is None:
        return np.add.reduce(a, axis)
    if a.dtype.kind == "c":
        return np.add.reduce(a.conj() * b, axis)
    labels = list(range(a.ndim))
    return np.einsum(a, labels, b, labels, labels[:axis] + labels[axis + 1 :])


@functools.lru_cache(maxsize=256)
def _run(length: int, most: int) -> int:
    """A run of about `most` terms: if possible, one that leaves no remainder, and fills whole vectors."""
    even = [run for run in range(most, most // 3, -1) if length % run == 0]
    return min(even, key=lambda run: run % 32 != 0, default=most - most % 32)


def _long_sum(a: Array, b: Array | None, axis: int) -> Array:
    """Σ conj(a)·b, or Σ a, along one axis, which is dropped."""
    length = a.shape[axis]
    if length <= (_ROW_RUN if axis == a.ndim - 1 else _COLUMN_RUN):
        return _short_sum(a, b, axis)
    # vecdot lets go of the GIL only for over 500 rows.
    run = _run(length, min(max(a.size >> 9, 256), _ROW_RUN) if axis == a.ndim - 1 else _COLUMN_RUN)
    runs, rest = divmod(length, run)
    if rest:
        head, tail = ((*[slice(None)] * axis, cut) for cut in (slice(-rest), slice(-rest, None)))
        if b is None:
            return _long_sum(a[head], None, axis) + _short_sum(a[tail], None, axis)
        return _long_sum(a[head], b[head], axis) + _short_sum(a[tail], b[tail], axis)
    a = a.reshape((*a.shape[:axis], runs, run, *a.shape[axis + 1 :]))
    if b is not None:
        b = b.reshape((*b.shape[:axis], runs, run, *b.shape[axis + 1 :]))
    sums = _short_sum(a, b, axis + 1)
    return np.add.reduce(sums, axis, np.complex128 if sums.dtype.kind == "c" else np.float64)


def dot(a: Array, b: Array | None, axes: Axes) -> Array:
    """Σ conj(a)·b, or Σ a, over `axes`. `b` broadcasts to `a`."""
    if len(axes) == a.ndim and (a.ndim < 2 or a.flags.c_contiguous or a.size <= _ROW_RUN):
        if b is None:
            return np.add.reduce(a, None) if a.size <= 8 * _ROW_RUN else _long_sum(a.ravel(), None, 0)
        if b.shape != a.shape:
            b = np.broadcast_to(b, a.shape)
        if a.size <= 2 * _ROW_RUN:
            return a.ravel().dot(b.ravel()) if a.dtype.kind == "f" else np.vdot(a.ravel(), b.ravel())
        return _long_sum(a.ravel(), b.ravel(), 0)
    if not axes:
        return a if b is None else a.conj() * b
    last = a.ndim - 1
    axis = last if axes[-1] == last and a.shape[last] >= 16 else max(axes, key=a.shape.__getitem__)
    if b is not None:
        if b.shape[axis] != a.shape[axis]:
            b = np.broadcast_to(b, (*b.shape[:axis], a.shape[axis], *b.shape[axis + 1 :]))
        a, b = dense(a), dense(b)
    sums = _long_sum(a, b, axis).reshape((*a.shape[:axis], 1, *a.shape[axis + 1 :]))
    if len(axes) == 1:
        return sums
    return np.add.reduce(sums, axes, np.result_type(sums, np.float64), keepdims=len(axes) < a.ndim)
