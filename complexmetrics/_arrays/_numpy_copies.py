"""Dense copies of NumPy blocks in another dtype, where `astype` is slow."""

import functools
import platform

import numpy as np

from ._numpy_tape import one_step
from .types import Array, DType

_SLAB = 1 << 18  # in bytes

# NumPy's x86 builds convert float16 bit by bit, which takes over twice as long as looking it up.
_SLOW_HALVES = platform.machine().lower() in ("x86_64", "amd64")


@functools.cache
def _halves(dtype: DType) -> Array:
    with np.errstate(invalid="ignore"):
        return np.arange(1 << 16, dtype=np.uint16).view(np.float16).astype(dtype)


@one_step
def _looked_up(x: Array, dtype: DType) -> Array:
    return _halves(dtype).take(x.view(np.uint16), mode="wrap")


@one_step
def _in_slabs(z: Array, dtype: DType) -> Array:
    """Each slab stays in the cache while its rows are gathered."""
    copy, step = np.empty(z.shape, dtype), max(z.shape[-1] * _SLAB // z.nbytes, 64)
    for start in range(0, z.shape[-1], step):
        copy[..., start : start + step] = z[..., start : start + step]
    return copy


def converted(z: Array, dtype: DType) -> Array:
    """`z` in C order, as `dtype`."""
    if z.size > 1 << 12 and _SLOW_HALVES and z.dtype == np.float16:
        return _looked_up(z, dtype)
    if z.ndim > 1 and z.size * z.itemsize > 2 * _SLAB and abs(z.strides[-1]) > 32:
        return _in_slabs(z, dtype)
    return z.astype(dtype, "C", copy=False)
