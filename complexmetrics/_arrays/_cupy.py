"""CuPy's spelling of the primitives. None of them waits for the GPU."""

from collections.abc import Sequence

import array_api_compat.cupy
import cupy

from ._numpy import NUMPY
from .namespace import Kind, Namespace
from .types import Array, DType, Parts


class CuPy(Namespace):
    readable = False
    runner = "fused"

    def to_host(self, x: Array) -> Array:
        return cupy.asnumpy(x)

    def kind(self, x: Array) -> Kind:
        return NUMPY.kind(x)

    def wide(self, like: Array) -> DType:
        return cupy.float64

    def index_dtype(self, like: Array) -> DType:
        return cupy.int64

    def join(self, z: Array) -> Array:
        if not isinstance(z, Parts):
            return z
        joined = cupy.empty(z.shape, cupy.result_type(z.real.dtype, cupy.complex64))
        joined.real, joined.imag = z.real, z.imag
        return joined

    def clamp(self, x: Array, low: float | None, high: float | None) -> Array:
        return cupy.clip(x, low, high)

    def count(self, index: Array, weights: Array | None, length: int) -> Array:
        # bincount reads the range of the indices back to the host.
        counts = cupy.zeros(length, cupy.int64 if weights is None else weights.dtype)
        cupy.add.at(counts, index, 1 if weights is None else weights)
        return counts


CUPY = CuPy(array_api_compat.cupy)


def namespace(arrays: Sequence[Array]) -> Namespace:
    return CUPY
