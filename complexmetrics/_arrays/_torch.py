"""PyTorch's spelling of the primitives, and the test of whether a tensor is only its values."""

from collections.abc import Sequence
from typing import Any

import array_api_compat.torch
import numpy as np
import torch
from torch.autograd import forward_ad

from . import _torch_autograd as fast
from ._numpy import NUMPY
from .library import Kind
from .namespace import Namespace
from .types import Array, Axes, DType, Parts, each_part

_NOT_IN_NUMPY = (torch.bfloat16, torch.complex32)

# Below this many elements, an autograd function written in Python costs more than it saves.
_WORTH_A_FUNCTION = 1 << 12


def _kind(dtype: DType) -> Kind:
    if dtype.is_complex:
        return Kind("f", 4 * dtype.itemsize, True)
    code = (
        "f"
        if dtype.is_floating_point
        else "b"
        if dtype == torch.bool
        else "u"
        if "uint" in str(dtype)
        else "i"
    )
    return Kind(code, 8 * dtype.itemsize)


_KINDS = {dtype: _kind(dtype) for dtype in vars(torch).values() if isinstance(dtype, torch.dtype)}


def _recording() -> bool:
    return bool(
        torch.compiler.is_compiling()
        or torch._C._len_torch_dispatch_stack()
        or torch._C._are_functorch_transforms_active()
        or torch._C._get_tracing_state()
    )


class Torch(Namespace):
    """Safe under every transformation, and on every device."""

    readable = False
    traced = True
    differentiable = True
    splits = True

    def device_of(self, x: Array) -> Any:
        return x.device

    def to_host(self, x: Array) -> Array:
        return (self.at_precision(x, torch.float32) if x.dtype in _NOT_IN_NUMPY else x).numpy(force=True)

    def concrete(self, x: Array) -> bool:
        return not (x.is_meta or _recording())

    def constant(self, x: Array) -> Array:
        return x.detach()

    def kind(self, x: Array) -> Kind:
        return _KINDS[x.dtype]

    def is_complex(self, z: Array) -> bool:
        return isinstance(z, Parts) or z.dtype.is_complex

    def wide(self, like: Array) -> DType:
        return torch.float32 if like.is_mps else torch.float64

    def index_dtype(self, like: Array) -> DType:
        return torch.int64

    def cast(self, x: Array, dtype: DType) -> Array:
        return x if x.dtype == dtype else x.to(dtype)

    def split(self, x: Array, axis: int) -> Array:
        return Parts(*x.unbind(axis))

    def parts(self, z: Array) -> Parts:
        if isinstance(z, Parts) or not z.is_complex():
            return super().parts(z)
        # The backward of .real and of .imag each fills a whole complex array.
        return Parts(*torch.view_as_real(z.resolve_conj()).unbind(-1))

    def join(self, z: Array) -> Array:
        return torch.complex(z.real, z.imag) if isinstance(z, Parts) else z

    def clamp(self, x: Array, low: float | None, high: float | None) -> Array:
        return torch.clamp(x, low, high)

    def sign(self, x: Array) -> Array:
        return torch.where(x.isnan(), x, x.sign())

    def guard(self, x: Array) -> Array:
        return (x or 1.0) if type(x) is float else x + (x == 0)

    def keep(self, z: Array, mask: Array) -> Array:
        return each_part(lambda part: torch.where(mask, part, 0), z)

    def magnitude(self, z: Array) -> Array:
        if not isinstance(z, Parts):
            return z.abs()
        zero = (z.real == 0) & (z.imag == 0)
        return torch.where(zero, 0.0, torch.hypot(z.real + zero, z.imag))

    def exact_sum(self, x: Array, axes: Axes, keepdims: bool) -> Array:
        return x.sum(axes, keepdim=True) if keepdims else x.sum()  # torch sums in a cascade

    def largest(self, x: Array, axes: Axes) -> Array:
        if not axes or x.numel() == 0:
            return self.total(x, axes)
        return x.amax(axes, keepdim=len(axes) < x.ndim)

    def pick(self, z: Array, index: Array, axis: int) -> Array:
        shape = (*index.shape[:axis], z.shape[axis], *index.shape[axis + 1 :])
        return each_part(lambda x: (x if x.shape == shape else x.expand(shape)).gather(axis, index), z)

    def first_largest(self, x: Array, axis: int) -> tuple[Array, Array]:
        top, index = x.max(axis, keepdim=True)
        return index, top

    def log_softmax(self, x: Array, axis: int) -> Array:
        return torch.log_softmax(x, axis)

    def count(self, index: Array, weights: Array | None, length: int) -> Array:
        # bincount reads the largest index back to the host.
        weights = torch.ones_like(index) if weights is None else weights
        return weights.new_zeros(length).index_add(0, index, weights)


class CompiledTorch(Torch):
    compiled = True

    def adopt(self, x: Array, like: Array) -> Array:
        return torch.as_tensor(np.asarray(x), device=like.device)


class EagerTorch(Torch):
    """For tensors that nothing but reverse-mode autograd is watching."""

    traced = False
    autograd = True
    splits = False

    def load(self, z: Array, dtype: DType) -> Array:
        if isinstance(z, Parts):
            return self.at_precision(z, dtype)
        dtype = dtype.to_complex() if z.dtype.is_complex else dtype
        return z if z.dtype == dtype else z.to(dtype)

    def split(self, x: Array, axis: int) -> Array:
        moved = x.movedim(axis, -1)
        *outer, inner = moved.stride()
        even = not any(step % 2 for step in (*outer, x.storage_offset()))
        if x.dtype in (torch.float32, torch.float64) and inner == 1 and even:
            return torch.view_as_complex(moved)
        return super().split(x, axis)

    def energy(self, z: Array, axes: Axes) -> Array:
        if isinstance(z, Parts):
            return self.energy(z.real, axes) + self.energy(z.imag, axes)
        if z.numel() >= _WORTH_A_FUNCTION and axes:
            return fast.Energy.apply(z, axes)
        if len(axes) < z.ndim:
            return self.total(self.abs2(z), axes)
        return fast.real_view(z).square().sum()

    def abs2(self, z: Array) -> Array:
        if isinstance(z, Parts):
            return self.abs2(z.real) + self.abs2(z.imag)
        if z.numel() >= _WORTH_A_FUNCTION:
            return fast.Energy.apply(z, ())
        return fast.real_view(z).square().sum(-1) if z.is_complex() else z.square()

    def magnitude(self, z: Array) -> Array:
        z = self.join(z)
        return fast.Magnitude.apply(z) if z.is_complex() and z.numel() >= _WORTH_A_FUNCTION else z.abs()

    def window_sum(self, z: Array, axis: int, taps: int | tuple[float, ...]) -> Array:
        return each_part(lambda x: fast.WindowSum.apply(x, axis, taps), z)


class CudaTorch(EagerTorch):
    runner = "fused"


class CpuTorch(EagerTorch):
    readable = True

    def adopt(self, x: Array, like: Array) -> Array:
        return torch.from_numpy(np.asarray(x))

    def host_view(self, x: Array) -> Array | None:
        if x.requires_grad and torch.is_grad_enabled():
            return None
        if x.dtype in _NOT_IN_NUMPY:
            return None
        return x.numpy(force=x.requires_grad or x.is_conj() or x.is_neg())

    def inner(self, a: Array, b: Array, axes: Axes) -> Array:
        alike = not isinstance(a, Parts) and a.shape == b.shape and a.dtype == b.dtype
        if alike and axes and a.numel() >= _WORTH_A_FUNCTION:
            return fast.Inner.apply(a, b, axes)
        return super().inner(a, b, axes)

    def single_entries(self, x: Array, axis: int) -> tuple[Array, Array] | None:
        if x.requires_grad or x.numel() < _WORTH_A_FUNCTION:
            return None
        index, top = NUMPY.first_largest(values := x.numpy(force=True), axis)
        if np.count_nonzero(values != 0) != np.count_nonzero(top != 0):
            return None
        return torch.from_numpy(index), torch.from_numpy(top)

    def bounds(self, z: Array) -> tuple[Any, Any]:
        if isinstance(z, Parts) or z.numel() == 0:
            return super().bounds(z)
        if z.ndim == 0 and not z.is_complex():
            value = z.item()
            return value, value
        low, high = torch.aminmax(fast.real_view(z.detach()))
        return low.item(), high.item()


_TRANSFORMED, _COMPILED, _DEVICE, _CUDA, _CPU = (
    cls(array_api_compat.torch) for cls in (Torch, CompiledTorch, EagerTorch, CudaTorch, CpuTorch)
)


def namespace(arrays: Sequence[Array]) -> Namespace:
    if torch.compiler.is_dynamo_compiling():
        return _COMPILED
    # `.numpy()` succeeds in most of these cases, and would lose the work that is being recorded.
    if _recording() or torch.overrides.has_torch_function(arrays) or forward_ad._current_level >= 0:
        return _TRANSFORMED
    chosen = _CPU
    for x in arrays:
        if type(x) not in (torch.Tensor, torch.nn.Parameter) or torch._is_functional_tensor(x):
            return _TRANSFORMED
        if not x.is_cpu:
            chosen = _CUDA if x.is_cuda else _DEVICE
    return chosen
