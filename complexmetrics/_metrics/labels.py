"""Class labels, as the losses and the classification metrics read them."""

from .._arrays import layout
from .._arrays.namespace import Namespace
from .._arrays.types import Array, Shape


def both(a: Array | None, b: Array | None) -> Array:
    """The conjunction of two masks, where None is true everywhere."""
    return b if a is None else a if b is None else a & b


def either(a: Array | None, b: Array | None) -> Array | None:
    """The disjunction of two flags, where None is false everywhere."""
    return b if a is None else a if b is None else a | b


def flagged(xp: Namespace, bad: Array, keep: Array | None, message: str) -> Array | None:
    """Raise if a kept entry is `bad`. Where that is not possible, return those entries' flags."""
    bad = both(bad, keep)
    if not xp.readable:
        return bad
    if xp.how_many(bad):
        raise ValueError(message)
    return None


def as_indices(
    xp: Namespace, name: str, labels: Array, keep: Array | None, remedy: str = ""
) -> tuple[Array, Array | None]:
    """Labels as the library's indices, and the flags of those that are no whole numbers."""
    code, bits, _ = xp.kind(labels)
    indices = labels if code == "s" else xp.cast(labels, xp.index_dtype(labels))
    if code == "u" and bits == xp.kind(indices).bits:
        message = f"{name} has a label of 2^{bits - 1} or more, which no index can hold. Renumber the labels."
        return indices, flagged(xp, indices < 0, keep, message)
    if code != "f":
        return indices, None
    message = f"{name} must hold whole-numbered labels, but has a fractional value or NaN.{remedy}"
    return indices, flagged(xp, xp.cast(indices, labels.dtype) != labels, keep, message)


def in_range(
    xp: Namespace, name: str, indices: Array, classes: int, keep: Array | None, offset: int = 0
) -> tuple[Array, Array | None]:
    """Indices that are all in 0 … classes − 1, and the flags of the kept ones that were not."""
    if xp.readable and xp.are_indices(indices, classes):
        return indices, None
    inside = (indices >= 0) & (indices < classes)
    bad = both(~inside, keep)
    if xp.readable and xp.any(bad):
        label = next(end for end in xp.bounds(xp.keep(indices, bad)) if end or not classes)
        remedy = ", or leave that one out with ignore_index" if name == "target" else ", or raise nclass"
        raise ValueError(
            f"{name} has the label {label + offset}, but the {classes} classes are {offset} to "
            f"{offset + classes - 1}. Renumber the labels{remedy}."
        )
    return xp.keep(indices, inside), None if xp.readable else bad


def beside_scores(xp: Namespace, target: Array, shape: Shape, axis: int) -> tuple[Array, bool]:
    """The target of scores of `shape`, with a class axis, and whether it holds labels."""
    samples = (*shape[:axis], *shape[axis + 1 :])
    if shape[axis] == 0:
        raise ValueError(f"pred has shape {shape}, with no classes along axis {axis}.")
    if shape[axis] == 1:
        raise ValueError(
            f"pred has shape {shape}, with one class along axis {axis}, which would always be right. "
            "Give a binary task two outputs, a score for each class."
        )
    if layout.same_shape(target.shape, shape):
        return target, False
    if not layout.same_shape(target.shape, samples):
        raise ValueError(
            f"target has shape {tuple(target.shape)}, but pred has shape {shape} with classes along axis "
            f"{axis}. Give a one-hot target of shape {shape}, or labels of shape {samples}."
        )
    return layout.per_item(xp, "target, as labels,", target, shape, (axis,), "the samples"), True
