"""A batch as Keras hands it over, brought to the shapes that our functions take."""

from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

import keras
import numpy as np
from keras.src.backend.common.masking import get_keras_mask

from .._arrays import layout
from .._arrays.holders import as_numpy, is_masked
from .._arrays.intake import namespace_of, portable
from .._arrays.types import Array, Shape

Called = TypeVar("Called", bound=Callable[..., Any])


def as_written(called: Called) -> Called:
    """Keep TensorFlow's AutoGraph from rewriting a method, or an instance's call, and all beneath it."""
    called.autograph_info__ = None  # type: ignore[attr-defined]
    return called


class Batch(NamedTuple):
    pred: Array
    target: Array
    weights: Array | None
    mask: Array | None


def _tensor(name: str, x: Array) -> Array:
    if is_masked(x):
        raise TypeError(f"{name} is a masked array, whose mask Keras would drop. Give sample_weight instead.")
    return keras.ops.convert_to_tensor(portable(as_numpy(name, x)) if isinstance(x, np.ndarray) else x)


def take_batch(y_true: Array, y_pred: Array, sample_weight: Array | None) -> Batch:
    """The arguments as the backend's tensors, of their own dtypes, and the mask that the model set."""
    given = {
        "y_pred": y_pred,
        "y_true": y_true,
        "sample_weight": sample_weight,
        "mask": get_keras_mask(y_pred),
    }
    pred, target, weights, mask = [x if x is None else _tensor(name, x) for name, x in given.items()]
    return Batch(pred, target, weights, mask if mask is None else keras.ops.cast(mask, "bool"))


def complex_shape(x: Array, caxis: int | None, keepcaxis: bool = False) -> Shape:
    """The shape of the complex array that `caxis` makes of `x`."""
    shape = tuple(x.shape)
    if caxis is None or namespace_of(x).kind(x).complex:
        return shape
    axis = layout.one_axis("caxis", caxis, len(shape), "y_pred")
    return (*shape[:axis], *[1] * keepcaxis, *shape[axis + 1 :])


def without_label_axis(target: Array, scores: Shape, axis: int) -> Array:
    """Labels held as a column, such as (N, 1) beside scores (N, C), without that axis."""
    axis = layout.one_axis("axis", axis, len(scores), "y_pred")
    if len(target.shape) == len(scores) and target.shape[axis] == 1 and scores[axis] != 1:
        return namespace_of(target).squeeze(target, axis=axis)
    return target


def of_equal_rank(pred: Array, target: Array) -> tuple[Array, Array]:
    """Both, where one alone ends in an axis of length 1: Keras lets (N,) stand beside (N, 1)."""
    if len(pred.shape) == len(target.shape) + 1 and pred.shape[-1] == 1:
        return pred, target[..., None]
    if len(target.shape) == len(pred.shape) + 1 and target.shape[-1] == 1:
        return pred[..., None], target
    return pred, target


def leading(x: Array, ndim: int) -> Array:
    """`x` lined up with the first of `ndim` axes, as Keras' weights and masks are."""
    while len(x.shape) > ndim and x.shape[-1] == 1:
        x = x[..., 0]
    missing = ndim - len(x.shape)
    return x[(..., *[None] * missing)] if missing > 0 else x


def per_sample(name: str, x: Array | None, samples: Shape) -> Array | None:
    """Weights or a mask that broadcast to the samples. One per image serves each of its pixels."""
    if x is None:
        return None
    of = "the shape of the samples, which are all the positions outside `axis`"
    return layout.broadcastable(namespace_of(x), name, leading(x, len(samples)), samples, of)
