"""Primitives whose backward pass, as autograd would derive it, makes several needless copies.

Each backward is itself differentiable.
"""

from typing import Any

import array_api_compat.torch
import numpy as np
import torch

from ._numpy import NUMPY
from .namespace import Namespace
from .types import Array, Axes

_PLAIN = Namespace(array_api_compat.torch)


def real_view(z: Array) -> Array:
    return torch.view_as_real(z.resolve_conj() if z.is_conj() else z) if z.is_complex() else z


def scaled(z: Array, factor: Array) -> Array:
    """z·factor, without the complex copy that torch would make of a real factor for each element."""
    if not z.is_complex() or factor.shape != z.shape:
        return z * factor
    return torch.view_as_complex((real_view(z) * factor.unsqueeze(-1)).contiguous())


class Energy(torch.autograd.Function):
    """Σ |z|² over `axes`, which may be empty."""

    @staticmethod
    def forward(ctx: Any, z: Array, axes: Axes) -> Array:
        ctx.save_for_backward(z)
        if not z.is_cpu:
            squares = _PLAIN.abs2(z)
            return squares.sum(axes, keepdim=len(axes) < z.ndim) if axes else squares
        with np.errstate(all="ignore"):
            values = z.numpy(force=True)
            sums = NUMPY.energy(values, axes) if axes else NUMPY.abs2(values)
            return torch.from_numpy(np.asarray(sums, values.real.dtype))

    @staticmethod
    def backward(ctx: Any, grad: Array) -> tuple[Array, None]:
        (z,) = ctx.saved_tensors
        return scaled(z, 2 * grad), None


class Inner(torch.autograd.Function):
    """Σ conj(a)·b over some axes, for CPU tensors of one shape and dtype."""

    @staticmethod
    def forward(ctx: Any, a: Array, b: Array, axes: Axes) -> Array:
        ctx.save_for_backward(a, b)
        with np.errstate(all="ignore"):
            first, second = a.numpy(force=True), b.numpy(force=True)
            return torch.from_numpy(np.asarray(NUMPY.inner(first, second, axes), first.dtype))

    @staticmethod
    def backward(ctx: Any, grad: Array) -> tuple[Array | None, Array | None, None]:
        (a, b), (for_a, for_b, _) = ctx.saved_tensors, ctx.needs_input_grad
        return b * grad.conj() if for_a else None, a * grad if for_b else None, None


class Magnitude(torch.autograd.Function):
    """|z| of a complex tensor."""

    @staticmethod
    def forward(ctx: Any, z: Array) -> Array:
        with np.errstate(all="ignore"):
            sizes = torch.from_numpy(np.abs(z.numpy(force=True))) if z.is_cpu else z.abs()
        ctx.save_for_backward(z, sizes)
        return sizes

    @staticmethod
    def backward(ctx: Any, grad: Array) -> Array:
        z, sizes = ctx.saved_tensors
        if torch.is_grad_enabled() or not z.is_cpu:
            return z.sgn() * grad
        # Twice as fast as sgn. The quotient is kept finite where z is 0.
        most = torch.finfo(sizes.dtype).max
        return scaled(z, (grad / sizes.clamp(min=1 / most)).clamp(-most, most))


class WindowSum(torch.autograd.Function):
    """`Namespace.window_sum`. Its adjoint is the same sum over the padded gradient."""

    @staticmethod
    def forward(ctx: Any, x: Array, axis: int, taps: int | tuple[float, ...]) -> Array:
        ctx.axis, ctx.taps = axis, taps
        return _PLAIN.window_sum(x, axis, taps)

    @staticmethod
    def backward(ctx: Any, grad: Array) -> tuple[Array, None, None]:
        reach = (len(ctx.taps) if isinstance(ctx.taps, tuple) else ctx.taps) - 1
        return WindowSum.apply(_PLAIN.padded(grad, ctx.axis, reach, reach), ctx.axis, ctx.taps), None, None
