"""What a generated kernel needs from CuPy and PyTorch: addresses, memory, a stream and a launch.

These are the fused runner's only lines that need a GPU.
"""

import contextlib
import functools
import importlib.util
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from .namespace import Namespace
from .types import Array, DType, Shape


class Memory(NamedTuple):
    """Where an array's elements are. Strides are in bytes."""

    address: int
    shape: Shape
    strides: tuple[int, ...]
    dtype: str
    negated: bool = False
    conjugated: bool = False


@functools.cache
def _name(dtype: DType) -> str:
    return str(dtype).removeprefix("torch.")


@functools.lru_cache(maxsize=1024)
def _compiled(prelude: str, text: str, name: str, options: tuple[str, ...]) -> Any:
    import cupy

    return cupy.RawKernel(prelude + text, name, options)


class Device:
    """The GPU of some CuPy arrays."""

    def __init__(self, xp: Namespace, device: Any) -> None:
        self.xp = xp
        self.device = device

    def address(self, x: Array) -> int:
        return x.data.ptr

    def memory(self, x: Array) -> Memory:
        return Memory(self.address(x), x.shape, x.strides, _name(x.dtype))

    def current(self) -> contextlib.AbstractContextManager[Any]:
        """The context in which CuPy launches on this device, on the caller's stream."""
        return contextlib.nullcontext()  # every job runs inside `xp.call`, which enters the device

    def empty(self, shape: Shape) -> Array:
        """Doubles. Once they are freed, the library's pool gives them only to later work on this stream."""
        return self.xp.empty(shape, dtype=self.xp.float64)

    def launch(
        self,
        prelude: str,
        text: str,
        name: str,
        options: tuple[str, ...],
        blocks: int,
        threads: int,
        arguments: tuple[int, ...],
    ) -> None:
        _compiled(prelude, text, name, options)((blocks,), (threads,), tuple(map(np.int64, arguments)))


class TorchDevice(Device):
    """The GPU of some tensors. CuPy only compiles and launches; the memory and the stream are torch's."""

    def address(self, x: Array) -> int:
        return x.data_ptr()

    def memory(self, x: Array) -> Memory:
        strides = tuple([step * x.itemsize for step in x.stride()])
        return Memory(self.address(x), tuple(x.shape), strides, _name(x.dtype), x.is_neg(), x.is_conj())

    @contextlib.contextmanager
    def current(self) -> Iterator[None]:
        import cupy
        import torch

        stream = torch.cuda.current_stream(self.device)
        with cupy.cuda.Device(self.device.index), cupy.cuda.Stream.from_external(stream):
            yield

    def empty(self, shape: Shape) -> Array:
        return self.xp.empty(shape, dtype=self.xp.float64, device=self.device)


@functools.cache
def _has_cupy() -> bool:
    return importlib.util.find_spec("cupy") is not None


def device_for(xp: Namespace, arrays: Sequence[Array]) -> Device | None:
    """The one device of `arrays`, if kernels can stand in for the library's own operations on them."""
    device = arrays[0].device
    if any(x.device != device for x in arrays[1:]):
        return None
    if xp.name == "cupy":
        return Device(xp, device)
    import torch

    recorded = torch.is_grad_enabled() and any(x.requires_grad for x in arrays)
    return TorchDevice(xp, device) if _has_cupy() and not recorded else None
