"""Reading a classifier's output and its target as one pair of labels for each sample."""

import functools
from typing import Any, NamedTuple

import numpy as np

from .._arrays import layout
from .._arrays.intake import Inputs
from .._arrays.namespace import Namespace
from .._arrays.options import integer, word
from .._arrays.types import Array, first_array
from .._engine.block import Over
from .._engine.job import Formula, Job, Operands
from . import labels
from .planning import working_dtype

NEEDS_AXIS = " If it holds scores or is one-hot, give axis."
_NAN_SCORE = "{} has a score that is NaN, so no class is the largest. Leave that sample out."
_ONE_HOT = (
    "target is one-hot along an axis, so give that axis as `axis`. "
    "If its entries really are labels, flatten pred and target."
)


class Reading(NamedTuple):
    score: str | None
    """How complex scores rank; None if the prediction holds labels."""

    one_hot: bool
    ignore: int | None

    classes: int | None
    """If not None, labels must be in offset … offset + classes − 1, and come back less the offset."""

    offset: int = 0


class Samples(NamedTuple):
    pred: Array
    target: Array
    classes: Any

    keep: Array | None
    """The samples that count."""

    weights: Array | None
    """None if they are boolean, and so are all in `keep`."""

    bad: Array | None
    """The samples for which it was not possible to raise."""


def ranked(xp: Namespace, scores: Array, score: str) -> Array:
    """Real values that order the classes."""
    kind = layout.kind_of_signal(xp, scores)
    if not kind.complex and kind.code == "i":
        return scores
    single = kind.bits <= (32 if kind.code == "f" else 16)
    scores = xp.load(scores, xp.float32 if single else xp.wide(first_array(scores)))
    if not kind.complex:
        return scores
    if score == "abs":
        return xp.magnitude(scores)
    scores = xp.parts(scores)
    return scores.real + scores.imag if score == "mean" else scores.real


def best_class(xp: Namespace, name: str, scores: Array, axis: int, keep: Array | None) -> tuple[Array, Any]:
    """The index of the first largest score, and the flags of the samples that have a NaN."""
    index, top = xp.first_largest(scores, axis)
    return index, labels.flagged(xp, top != top, keep, _NAN_SCORE.format(name))


def _read(over: Over, pred: Array, target: Array, weights: Array | None, reading: Reading) -> Samples:
    xp, keep, bad = over.xp, None, None
    if weights is not None and xp.kind(weights).code == "b":
        keep, weights = weights, None
    elif weights is not None:
        weights = over.factor("weights", weights)
        keep, bad = weights != 0, None if xp.readable else xp.isnan(weights)

    if reading.one_hot:
        shares, axis = ranked(xp, target, "real"), over.job.axes[0]
        if not (xp.readable and xp.least(shares) >= 0):
            message = "target must be one-hot, but has a negative value or NaN."
            odd = xp.any(xp.or_nan(shares < 0, shares), axis=axis, keepdims=True)
            bad = labels.either(bad, labels.flagged(xp, odd, keep, message))
        target, top = xp.first_largest(shares, axis)
        keep = labels.both(keep, top != 0)
    target, flags = _indices(xp, "target", target, pred, keep, reading)
    bad = labels.either(bad, flags)
    if reading.ignore is not None:
        keep = labels.both(keep, target != reading.ignore)

    if reading.score is None:
        pred, flags = _indices(xp, "pred", pred, target, keep, reading)
    else:
        pred, flags = best_class(xp, "pred", ranked(xp, pred, reading.score), over.job.axes[0], keep)
        pred = xp.cast(pred, target.dtype)
    bad = labels.either(bad, flags)

    if reading.classes is not None:
        if reading.offset:
            pred, target = pred - reading.offset, target - reading.offset
        target, flags = labels.in_range(xp, "target", target, reading.classes, keep)
        pred, more_flags = labels.in_range(xp, "pred", pred, reading.classes, keep)
        bad = labels.either(bad, labels.either(flags, more_flags))
    return Samples(pred, target, reading.classes, keep, weights, bad)


def _indices(
    xp: Namespace, name: str, x: Array, other: Array, keep: Array | None, reading: Reading
) -> tuple[Array, Array | None]:
    only_compared = reading.classes is None and reading.ignore is None
    if only_compared and x.dtype == other.dtype and xp.kind(x).code != "f":
        return x, None
    return labels.as_indices(xp, name, x, keep, NEEDS_AXIS if reading.score is None else "")


def _refuse_one_hot(xp: Namespace, target: Array, first_axis: int) -> tuple[Array, str] | None:
    """Raise if labels of two or more dimensions look one-hot, or return that flag if it cannot be read."""
    shape = tuple(target.shape)
    if len(shape) < 2 or 0 in shape or xp.kind(target).code == "s":
        return None
    axes = [axis for axis, n in enumerate(shape) if axis >= first_axis and (n is None or n > 1)]
    if xp.readable:  # most targets are ruled out by their first line along each axis
        lines = {
            axis: target[tuple([slice(None) if other == axis else 0 for other in range(len(shape))])]
            for axis in axes
        }
        axes = [axis for axis, line in lines.items() if xp.how_many(xp.cast(line, xp.bool)) == 1]
    flag = labels.flagged(xp, xp.one_hot_along(target, tuple(axes)), None, _ONE_HOT) if axes else None
    return None if flag is None else (flag, _ONE_HOT)


def _plain_labels(inputs: Inputs) -> tuple[Array, Array]:
    xp, pred, target = inputs.xp, inputs.arrays["pred"], inputs.arrays["target"]
    kinds = [layout.kind_of_signal(xp, x) for x in (pred, target)]
    if kinds[0].complex or kinds[1].complex:
        raise ValueError(f"Labels cannot be complex, but pred or target is.{NEEDS_AXIS}")
    if not layout.same_shape(pred.shape, target.shape):
        raise ValueError(
            f"pred has shape {tuple(pred.shape)} but target has shape {tuple(target.shape)}. "
            "Labels must have equal shapes. If pred holds scores, give axis."
        )
    if (kinds[0].code == "s") != (kinds[1].code == "s"):
        raise TypeError("One of pred and target holds text and the other numbers, so no label could match.")
    if kinds[0].code == "s":  # HDF5 files hold text as bytes
        pred, target = (np.strings.decode(x, "utf-8") if x.dtype.kind == "S" else x for x in (pred, target))
        if pred.dtype.kind != target.dtype.kind:
            pred, target = pred.astype("T"), target.astype("T")
    return pred, target


def plan_samples(
    pool: Any,
    pred: Array,
    target: Array,
    axis: int | None,
    nclass: int | None,
    score: str,
    weights: Array | None,
    ignore_index: Any,
    caxis: int | None,
) -> Job:
    """The job that hands `Samples` to `pool`."""
    named = {"pred": pred, "target": target} | ({} if weights is None else {"weights": weights})
    inputs = Inputs(named, maskable=True, text=axis is None and nclass is None)
    xp, score = inputs.xp, word("score", score, ("mean", "abs", "real"))
    if axis is None:
        if caxis is not None:
            raise ValueError("caxis is for complex scores, which also need axis.")
        (pred, target), axes, sparse = _plain_labels(inputs), (), True
    else:
        pred, target = layout.pred_and_target(inputs, caxis)
        axis = layout.one_axis("axis", axis, len(pred.shape), "pred")
        axes = (axis,)  # type: ignore[assignment]
        target, sparse = labels.beside_scores(xp, target, tuple(pred.shape), axis)
        if nclass is not None and nclass < pred.shape[axis]:
            raise ValueError(f"nclass={nclass} is less than the {pred.shape[axis]} scores along axis {axis}.")
        nclass = nclass or pred.shape[axis]
    shape = tuple(pred.shape)
    kinds = [layout.kind_of_signal(xp, inputs.arrays[name]) for name in ("pred", "target")]
    if kinds[1].code == "s" and isinstance(ignore_index, (str, bytes)):
        ignore_index = ignore_index.decode() if isinstance(ignore_index, bytes) else ignore_index
    elif ignore_index is not None:
        ignore_index = integer("ignore_index", ignore_index)
    reading = Reading(None if axis is None else score, not sparse, ignore_index, nclass)
    operands = Operands((), (pred, target, _sample_weights(inputs, shape, axes, caxis)))
    formula = Formula(_read, None, (reading,), delicate=False, pool=pool)
    job = Job(xp, inputs.like, formula, operands, shape, axes, "mean", working_dtype(inputs, pred, kinds))
    if axis is None:
        job.vet = functools.partial(_refuse_one_hot, xp, target)
    elif sparse and not kinds[0].complex and xp.in_memory:  # the scores are only read
        job.least_block = min(1 << 20, shape[axis] << 16)
    return job


def _sample_weights(inputs: Inputs, shape: Any, axes: Any, caxis: int | None) -> Array | None:
    """The weights, with 0 for each sample that has a masked entry."""
    xp, weights, of = inputs.xp, inputs.arrays.get("weights"), "the shape of the samples"
    if weights is not None:
        if xp.kind(weights).code == "s":
            raise TypeError("weights must hold numbers, but got text.")
        weights = layout.per_item(xp, "weights", weights, shape, axes, of)
    for name in inputs.masks:
        paired = caxis if len(inputs.arrays[name].shape) > len(shape) else None
        for mask in layout.masks(inputs, name, paired):
            if axes and name != "weights" and len(mask.shape) == len(shape):
                mask = xp.any(mask, axis=axes)
            weights = layout.unmasked(xp, weights, [layout.per_item(xp, name, mask, shape, axes, of)])
    return weights
