"""CuPy's spelling of the primitives. None of them waits for the GPU."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import array_api_compat.cupy
import cupy

from ._numpy import NUMPY
from .library import Kind
from .namespace import Namespace
from .types import Array, DType, Parts


class CuPy(Namespace):
    """For the arrays of one GPU."""

    readable = False
    runner = "fused"

    def __init__(self, device_id: int) -> None:
        super().__init__(array_api_compat.cupy)
        self.device_id = device_id

    def call(self, function: Callable[..., Any], *args: Any) -> Any:
        # CuPy computes and allocates on the current device, wherever the operands are.
        with cupy.cuda.Device(self.device_id):
            return super().call(function, *args)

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

    def sign(self, x: Array) -> Array:
        # array-api-compat's assigns through a boolean mask, whose count CuPy reads back to the host.
        return cupy.sign(x)

    def clamp(self, x: Array, low: float | None, high: float | None) -> Array:
        return cupy.clip(x, low, high)

    def count(self, index: Array, weights: Array | None, length: int) -> Array:
        # bincount reads the range of the indices back to the host, and add.at would upload a plain 1.
        weights = cupy.ones((), cupy.int64) if weights is None else weights
        counts = cupy.zeros(length, weights.dtype)
        cupy.add.at(counts, index, weights)
        return counts


_on_device = functools.cache(CuPy)


def namespace(arrays: Sequence[Array]) -> Namespace:
    return _on_device(arrays[0].device.id)
