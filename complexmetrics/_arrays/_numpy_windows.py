"""Window sums of NumPy images as products with small band matrices, which BLAS does in one pass."""

import functools

import numpy as np

from ._numpy_tape import one_step
from .types import Array, DType

# How many rows, or columns, one product gives. With more, the band's zeros would be most of the work.
ROWS, COLUMNS = 8, 16


@functools.lru_cache(maxsize=64)
def _band(taps: tuple[float, ...], outputs: int, parts: int, dtype: DType) -> Array:
    """The matrix whose column j sums the window that starts at j. Complex parts lie side by side."""
    band = np.zeros((outputs + len(taps) - 1, outputs), dtype)
    for start in range(outputs):
        band[start : start + len(taps), start] = taps
    return np.kron(band, np.eye(parts, dtype=dtype))


def _tiles(x: Array, axis: int, count: int, step: int, length: int) -> Array:
    """A view of `count` pieces of a contiguous array along one of its last two axes, stacked before those."""
    shape = (*x.shape[:-2], count, *((length, x.shape[-1]) if axis == -2 else (x.shape[-2], length)))
    return np.ndarray(shape, x.dtype, x, 0, (*x.strides[:-2], step * x.strides[axis], *x.strides[-2:]))


@one_step
def banded_sum(z: Array, along_rows: bool, taps: tuple[float, ...]) -> Array:
    """Window sums along the last axis, or the one before it, of a contiguous array of finite values."""
    x = z.view(z.real.dtype)
    parts = z.itemsize // x.itemsize if along_rows else 1
    axis, outputs = (-1, COLUMNS) if along_rows else (-2, ROWS)
    band = _band(taps, outputs, parts, x.dtype)
    reach, step = band.shape
    shape = list(x.shape)
    shape[axis] -= reach - step
    result = np.empty(shape, x.dtype)
    count, rest = divmod(shape[axis], step)
    pieces, room = _tiles(x, axis, count, step, reach), _tiles(result, axis, count, step, step)
    if along_rows:
        np.matmul(pieces, band, out=room)
        if rest:
            np.matmul(x[..., -reach:], band, out=result[..., -step:])
    else:
        np.matmul(band.T, pieces, out=room)
        if rest:
            np.matmul(band.T, x[..., -reach:, :], out=result[..., -step:, :])
    return result.view(z.dtype)
