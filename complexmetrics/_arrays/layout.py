"""The two layouts of complex data, and the axes and shapes that go with them."""

import numbers
import operator
from collections.abc import Sequence
from typing import Any

import numpy as np

from .intake import Inputs
from .library import Kind
from .namespace import Namespace
from .types import Array, Axes, Axis, Parts, Shape, each_part


def one_axis(name: str, axis: Any, ndim: int, of: str = "the array") -> int:
    """`axis` as a non-negative index."""
    if type(axis) is not int and (isinstance(axis, bool) or not isinstance(axis, numbers.Integral)):
        raise ValueError(f"{name} must be an integer, but got {axis!r}.")
    axis = operator.index(axis)  # which also fixes an axis that torch.compile has left symbolic
    if not -ndim <= axis < ndim:
        allowed = f"use {-ndim} to {ndim - 1}" if ndim else "it has no axis to name"
        raise ValueError(f"{name}={axis} is out of range for {of}, which has {ndim} dimensions: {allowed}.")
    return axis % ndim


def item_axes(axis: Axis, ndim: int, of: str = "the array") -> Axes:
    """The sorted, non-negative axes that `axis` names."""
    if axis is None:
        return tuple(range(ndim))
    given = axis if isinstance(axis, (tuple, list, range)) else (axis,)
    if isinstance(axis, np.ndarray):
        raise ValueError(f"axis must be an integer, a tuple of them or None, but got the array {axis}.")
    named = [one_axis("axis", one, ndim, of) for one in given]
    axes = [one for one in range(ndim) if one in named]
    if len(axes) < len(named):
        raise ValueError(f"axis={axis} names an axis twice. Give each axis once.")
    return tuple(axes)


def kind_of_signal(xp: Namespace, z: Array) -> Kind:
    if isinstance(z, Parts):
        part = xp.kind(z.real)
        return Kind(part.code, part.bits, True)
    return xp.kind(z)


def signal(inputs: Inputs, name: str, caxis: int | None, keepcaxis: bool = False) -> Array:
    """An argument as the complex array that `caxis` makes of it, without a copy."""
    xp, x = inputs.xp, inputs.arrays[name]
    if caxis is None or kind_of_signal(xp, x).complex:
        return x
    axis = one_axis("caxis", caxis, len(x.shape), name)
    if x.shape[axis] != 2:
        raise ValueError(
            f"caxis={caxis} must name an axis of length 2 that holds (real, imaginary), but {name} "
            f"has shape {tuple(x.shape)}. Leave caxis out if {name} is real."
        )
    z = xp.split(x, axis)
    return each_part(lambda part: xp.expand_dims(part, axis=axis), z) if keepcaxis else z


def masks(inputs: Inputs, name: str, caxis: int | None, keepcaxis: bool = False) -> list[Array]:
    """The masks of `signal`: one, or one for each part."""
    xp, mask = inputs.xp, inputs.mask_of(name)
    if isinstance(mask, Parts):
        return [mask.real, mask.imag]
    if caxis is None or kind_of_signal(xp, inputs.arrays[name]).complex:
        return [mask]
    before = (slice(None),) * (caxis % mask.ndim)
    return [mask[(*before, slice(k, k + 1) if keepcaxis else k, ...)] for k in (0, 1)]


def same_shape(a: Shape, b: Shape) -> bool:
    """Equality, where a length may be unknown (None) in a TensorFlow graph."""
    return len(a) == len(b) and all(m is None or n is None or m == n for m, n in zip(a, b, strict=False))


def check_shapes(names: tuple[str, ...], a: Shape, b: Shape) -> None:
    if not same_shape(a, b):
        raise ValueError(
            f"{names[0]} has shape {tuple(a)} but {names[1]} has shape {tuple(b)}. They must be "
            "equal, as nothing is broadcast: reshape one, or give caxis for (real, imaginary) pairs."
        )


def broadcastable(xp: Namespace, name: str, x: Array, shape: Shape, of: str) -> Array:
    """A real `x` that broadcasts to `shape`, with as many dimensions."""
    if kind_of_signal(xp, x).complex:
        raise TypeError(f"{name} must be real, but it is complex.")
    missing = len(shape) - len(x.shape)
    lengths = zip(x.shape, shape[max(missing, 0) :], strict=False)
    if missing < 0 or any(m != 1 and m is not None and n is not None and m != n for m, n in lengths):
        raise ValueError(
            f"{name} has shape {tuple(x.shape)}, which does not broadcast to {of}, {tuple(shape)}."
        )
    return x[(*[None] * missing, ...)] if missing else x


def per_item(xp: Namespace, name: str, x: Array, shape: Shape, axes: Axes, of: str) -> Array:
    """`x`, which has one value per item, with an axis of length 1 for each of `axes`."""
    x = broadcastable(xp, name, x, tuple(n for axis, n in enumerate(shape) if axis not in axes), of)
    return x[(*[None if axis in axes else slice(None) for axis in range(len(shape))], ...)]


def weights(
    inputs: Inputs, shape: Shape, signals: tuple[str, ...], caxis: int | None = None, keepcaxis: bool = False
) -> tuple[Array | None, tuple[Array, ...]]:
    """The `weights` argument, if any, and the masks of it and of `signals`."""
    xp, of = inputs.xp, "the shape of the elements"
    found = [
        mask for name in signals if name in inputs.masks for mask in masks(inputs, name, caxis, keepcaxis)
    ]
    if "weights" not in inputs.arrays:
        return None, tuple(found)
    given = broadcastable(xp, "weights", inputs.arrays["weights"], shape, of)
    if "weights" in inputs.masks:
        found.append(broadcastable(xp, "weights", inputs.masks["weights"], shape, of))
    return given, tuple(found)


def unmasked(xp: Namespace, weights: Array | None, masks: Sequence[Array]) -> Array:
    """The weights, with 0 wherever one of the masks is true."""
    for mask in masks:
        weights = ~mask if weights is None else xp.where(mask, xp.zeros_like(weights), weights)
    return weights


def pred_and_target(inputs: Inputs, caxis: int | None) -> tuple[Array, Array]:
    """Both as `signal`s, where a target that lacks the axis `caxis` is real."""
    pred, target = signal(inputs, "pred", caxis), inputs.arrays["target"]
    return pred, signal(inputs, "target", caxis) if len(target.shape) > len(pred.shape) else target
