"""Dask's spelling of the primitives. None of them computes anything."""

from collections.abc import Callable, Sequence
from typing import Any

import array_api_compat.dask.array
import dask.array as da
import numpy as np

from ._numpy import NUMPY
from .intake import namespace_of
from .library import Kind
from .namespace import Namespace
from .types import Array, DType, Parts


def _precision(x: Array) -> Any:
    kind = NUMPY.kind(x)
    return np.dtype(np.float32 if kind.code == "f" and kind.bits <= 32 else np.float64)


def _load(chunk: Array, dtype: DType, axis: int | None = None) -> Array:
    xp = namespace_of(chunk)
    return xp.join(xp.load(chunk if axis is None else xp.split(chunk, axis), dtype))


def _join(real: Array, imag: Array) -> Array:
    return namespace_of(real).join(Parts(real, imag))


def _check(chunk: Array, bad: Array, message: str) -> Array:
    return namespace_of(chunk).checked(chunk, bad, message)


def _at_once(chunk: Array, function: Callable[[Namespace, Array], Array]) -> Array:
    return namespace_of(chunk).at_once(function, chunk)


def _meta(x: Array, ndim: int, dtype: DType) -> Array:
    return np.empty_like(x._meta, dtype, shape=(0,) * ndim)


class Dask(Namespace):
    readable = False
    lazy = True
    runner = "chunked"
    float32, float64 = NUMPY.float32, NUMPY.float64

    def device_of(self, x: Array) -> Any:
        return None

    def adopt(self, x: Array, like: Array) -> Array:
        chunks = like.chunks if np.shape(x) == like.shape else "auto"
        return da.from_array(np.asarray(x), chunks=chunks, name=False)

    def to_host(self, x: Array) -> Array:
        values = x.compute()
        return namespace_of(values).to_host(values)

    def computed(self, x: Array) -> Array:
        return x.compute()

    def concrete(self, x: Array) -> bool:
        return False

    def at_once(self, function: Callable[[Namespace, Array], Array], matrix: Array) -> Array:
        sample = _at_once(np.zeros((1, 1), matrix.dtype), function)
        meta, dropped = _meta(matrix, sample.ndim, sample.dtype), tuple(range(sample.ndim, 2))
        return matrix.rechunk(-1).map_blocks(_at_once, function, drop_axis=dropped, meta=meta)

    def kind(self, x: Array) -> Kind:
        return NUMPY.kind(x)

    def wide(self, like: Array) -> DType:
        return self.float64

    def index_dtype(self, like: Array) -> DType:
        return np.dtype(np.int64)

    def load(self, z: Array, dtype: DType) -> Array:
        if isinstance(z, Parts) or not z.dtype.names:
            return self.at_precision(z, dtype)
        return z.map_blocks(_load, dtype, meta=_meta(z, z.ndim, np.result_type(dtype, np.complex64)))

    def split(self, x: Array, axis: int) -> Array:
        dtype = _precision(x)
        meta = _meta(x, x.ndim - 1, np.result_type(dtype, np.complex64))
        return x.rechunk({axis: -1}).map_blocks(_load, dtype, axis, drop_axis=axis, meta=meta)

    def join(self, z: Array) -> Array:
        if not isinstance(z, Parts):
            return z
        return da.core.elemwise(_join, z.real, z.imag, dtype=np.result_type(z.real.dtype, np.complex64))

    def clamp(self, x: Array, low: float | None, high: float | None) -> Array:
        return da.clip(x, low, high)

    def checked(self, z: Array, bad: Array, message: str) -> Array:
        return z.map_blocks(_check, da.any(bad), message, meta=z._meta)


DASK = Dask(array_api_compat.dask.array)


def namespace(arrays: Sequence[Array]) -> Namespace:
    for x in arrays:
        if np.isnan(x.size):
            raise ValueError("A Dask array has chunks of unknown size. Call its compute_chunk_sizes() first.")
    return DASK
