"""Losses for training. `axis` is the class or feature axis, and every other position is a sample."""

from typing import Any

from .._arrays import layout
from .._arrays.intake import Inputs
from .._arrays.options import integer, number, reduction_word
from .._arrays.types import Array, Axes, Axis, Parts, times
from .._engine.block import PLAIN, Over
from .._engine.job import Formula, Job, Operands
from .._engine.pooling import Counted, LossTally
from .._engine.run import metric
from .._engine.statistics import Sum
from . import labels
from .errors import mean
from .planning import working_dtype

_CLIP = 1e-7  # Keras' epsilon


def _take(pred: Array, target: Array, caxis: int | None, **optional: Array | None) -> tuple[Inputs, Any, Any]:
    named = {"pred": pred, "target": target}
    for name, value in optional.items():
        if value is not None:
            named[name] = value
    inputs = Inputs(named)
    return inputs, *layout.pred_and_target(inputs, caxis)


def _job(
    formula: Formula,
    inputs: Inputs,
    signals: tuple[Array, ...],
    others: Any,
    axes: Axes,
    reduction: str | None,
) -> Job:
    """A loss's job. Its last operand is the sample weights, or None."""
    xp, arrays, shape = inputs.xp, inputs.arrays, tuple(signals[0].shape)
    kinds = [layout.kind_of_signal(xp, arrays["pred"]), layout.kind_of_signal(xp, arrays["target"])]
    dtype = working_dtype(inputs, signals[0], kinds if kinds[1].code == "f" else kinds[:1])
    weights = arrays.get("sample_weight")
    if weights is not None:
        formula = formula._replace(pools=None)
        weights = layout.per_item(xp, "sample_weight", weights, shape, axes, "the shape of the samples")
    operands = Operands(signals, (*others, weights))
    return Job(xp, inputs.like, formula, operands, shape, axes, reduction_word(reduction), dtype)


def _sample_weights(over: Over, given: Array | None) -> tuple[Array | None, Array | None]:
    """The weights, and the mask of those that are not 0."""
    if given is None:
        return None, None
    weights = over.factor("sample_weight", given)
    return over.xp.cast(weights, over.dtype), weights != 0


class _Labels:
    """A target of class indices."""

    def __init__(
        self, over: Over, target: Array, classes: int, keep: Array | None, ignore: int | None
    ) -> None:
        self.over, xp = over, over.xp
        index, fractional = labels.as_indices(xp, "target", target, keep)
        self.labelled = None if ignore is None else index != ignore
        self.index, outside = labels.in_range(xp, "target", index, classes, labels.both(keep, self.labelled))
        self.bad = labels.either(fractional, outside)

    def select(self, z: Array) -> Array:
        """The entries of `z` that the loss needs."""
        return self.over.xp.pick(z, self.index, self.over.job.axes[0])

    def weigh(self, selected: Array) -> Array:
        """Σ y·x, from `select(x)`."""
        return selected


class _Distribution:
    """A one-hot or soft target."""

    bad = None

    def __init__(
        self, over: Over, target: Array, keep: Array | None, ignore: int | None, ignore_unlabeled: bool
    ) -> None:
        self.over, xp = over, over.xp
        target = xp.real_arrays(over.load(target))[0]
        message = "target must be one-hot or soft, but has a negative value."
        self.shares = over.nonnegative(over.masked(target, keep), keep, message)
        self.index = None
        if found := xp.single_entries(self.shares, over.job.axes[0]):
            self.index, self.shares = found
        self.labelled = over.energy(target) != 0 if ignore_unlabeled else None
        if ignore is not None:
            label, top = xp.first_largest(target, over.job.axes[0])
            self.labelled = labels.both(self.labelled, xp.or_nan((label != ignore) | (top <= 0), top))

    def select(self, z: Array) -> Array:
        return z if self.index is None else self.over.xp.pick(z, self.index, self.over.job.axes[0])

    def weigh(self, selected: Array) -> Array:
        return self.over.xp.weighted(self.shares, selected, self.over.job.axes if self.index is None else ())


def _from_logits(over: Over, pred: Array, truth: _Labels | _Distribution, gamma: float) -> Array:
    xp, scores = over.xp, []
    for part in xp.real_arrays(pred):
        log_q = truth.select(xp.log_softmax(part, over.job.axes[0]))
        if isinstance(truth, _Distribution):  # a class may be ruled out with a logit of −inf
            log_q = over.masked(log_q, (truth.shares != 0) | xp.isfinite(log_q))
        scores.append(truth.weigh(log_q * xp.raised(-xp.expm1(log_q), gamma) if gamma else log_q))
    return -scores[0] if len(scores) == 1 else (scores[0] + scores[1]) * -0.5


def _from_probabilities(
    over: Over, pred: Array, truth: _Labels | _Distribution, keep: Array | None, gamma: float
) -> Array:
    xp, scores = over.xp, []
    message = "pred has a negative probability. If it holds logits, give from_logits=True."
    sums = xp.real_arrays(over.like(over.sum(over.nonnegative(pred, keep, message)), pred))
    hopeful = over.care == PLAIN  # a part that sums to 0 then gives NaN, and so a second attempt
    for part, whole in zip(xp.real_arrays(truth.select(pred)), sums, strict=True):
        q = xp.clamp(part / (whole if hopeful else xp.guard(whole)), _CLIP, 1 - _CLIP)
        scores.append(truth.weigh(xp.log(q) * (1 - q) ** gamma if gamma else xp.log(q)))
    if len(scores) == 1:
        return -scores[0]
    return (scores[0] + (scores[1] if hopeful else xp.where(sums[1] == 0, scores[0], scores[1]))) * -0.5


def _cross_entropy(
    over: Over,
    pred: Array,
    target: Array,
    class_weights: Array | None,
    sample_weight: Array | None,
    sparse: bool,
    ignore_unlabeled: bool,
    ignore_index: int | None,
    from_logits: bool,
    gamma: float,
) -> Any:
    xp = over.xp
    weights, keep = _sample_weights(over, sample_weight)
    truth: _Labels | _Distribution
    if sparse:
        truth = _Labels(over, target, pred.shape[over.job.axes[0]], keep, ignore_index)
    else:
        truth = _Distribution(over, target, keep, ignore_index, ignore_unlabeled)
    keep = labels.both(keep, truth.labelled)
    pred = over.masked(pred, keep)
    if from_logits:
        loss = _from_logits(over, pred, truth, gamma)
    else:
        loss = _from_probabilities(over, pred, truth, keep, gamma)
    bad, factors = truth.bad, [] if weights is None else [weights]
    if class_weights is not None:
        by_class = xp.cast(over.factor("class_weights", class_weights), over.dtype)
        factors.append(truth.weigh(truth.select(by_class)))
        bad = bad if xp.readable else labels.either(bad, xp.any(xp.isnan(by_class)))
    if truth.labelled is not None:
        factors.append(xp.cast(truth.labelled, over.dtype))
    factor = None
    for more in factors:
        factor = more if factor is None else factor * more
    loss = loss if factor is None else loss * factor
    if over.margins is not None:
        _expect_digits(over, xp.constant(loss), factor, pred.shape[over.job.axes[0]])
    if bad is not None:
        loss = xp.undefined(loss, bad)
    return loss if truth.labelled is None else Counted(loss, factors[-1])


def _expect_digits(over: Over, loss: Array, factor: Array | None, classes: int) -> None:
    """The logarithm of a probability near 1 has few digits. A reduced loss needs them only in its sum."""
    xp, every = over.xp, tuple(range(len(loss.shape)))
    roundings = min(max(classes, 8), 128) / 8  # those of a row's sum add up
    if over.job.reduction is None:
        over.expect_digits(loss, roundings if factor is None else xp.constant(factor) * roundings, 1)
    else:
        whole = xp.size_along(loss, every) if factor is None else xp.total(xp.spread(factor, loss), every)
        over.expect_digits(xp.total(loss, every), whole * roundings, 1)


@metric
def average_cross_entropy(
    pred: Array,
    target: Array,
    *,
    class_weights: Array | None = None,
    ignore_unlabeled: bool = False,
    ignore_index: int | None = None,
    from_logits: bool = False,
    gamma: float = 0,
    axis: int = -1,
    reduction: str | None = "mean",
    sample_weight: Array | None = None,
    caxis: int | None = None,
) -> Job:
    """The average cross entropy ½·[CCE(Re p, y) + CCE(Im p, y)] (Cao et al. 2019, arXiv:1909.13299).

    CCE is Keras': divide the row by its sum, clip to [1e-7, 1 − 1e-7], and take −Σ y·ln q. A real
    prediction, or a row of probabilities whose imaginary part is all zero, gets CCE(Re p, y).

    Args:
        pred: Probabilities along `axis`, or logits.
        target: One-hot or soft (of a complex one, the real part), or labels without the class axis.
        class_weights: One per class. A sample's loss is multiplied by Σ w·y.
        ignore_unlabeled: Leave all-zero target rows out of the sum and of the count.
        ignore_index: Leave out this label likewise. If nothing is labelled, the loss is 0.
        from_logits: Take a log-softmax of each part, with no clip.
        gamma: Multiply each term by (1 − q)^gamma: the focal loss.
        axis: The class axis.
        reduction: "mean" divides by the number of labelled samples, whatever their weights.
        sample_weight: Multiplies each sample's loss. It broadcasts to the shape without `axis`.
        caxis: The axis of (real, imaginary) pairs. A target that lacks it is real.

    Examples:
        >>> print(cm.losses.average_cross_entropy([[0.5 + 0.25j, 0.5 + 0.75j]], [0]).round(4))
        1.0397
    """
    inputs, pred, target = _take(
        pred, target, caxis, class_weights=class_weights, sample_weight=sample_weight
    )
    xp, shape = inputs.xp, tuple(pred.shape)
    axis = layout.one_axis("axis", axis, len(shape), "pred")
    target, sparse = labels.beside_scores(xp, target, shape, axis)
    if class_weights is not None:
        class_weights = inputs.arrays["class_weights"]
        if not layout.same_shape(class_weights.shape, (shape[axis],)):
            raise ValueError(
                f"class_weights must have one entry for each of the {shape[axis]} classes along "
                f"axis {axis} of pred, but has shape {tuple(class_weights.shape)}."
            )
        others = tuple([other for other in range(len(shape)) if other != axis])
        class_weights = layout.per_item(xp, "class_weights", class_weights, shape, others, "the classes")
    options = (
        sparse,
        bool(ignore_unlabeled),
        None if ignore_index is None else integer("ignore_index", ignore_index),
        bool(from_logits),
        number("gamma", gamma, zero=True),
    )
    formula = Formula(_cross_entropy, None, options, delicate=False, pool=LossTally)
    return _job(formula, inputs, (pred,), (target, class_weights), (axis,), reduction)


def _weighted(over: Over, total: Array, weights: Array | None) -> tuple[Sum]:
    return (Sum(over.expect(total if weights is None else total * weights)),)


def _squared_error(over: Over, pred: Array, target: Array, sample_weight: Array | None) -> tuple[Sum]:
    weights, keep = _sample_weights(over, sample_weight)
    return _weighted(over, over.energy(over.masked(pred - target, keep)), weights)


def _squared_error_of_each_part(
    over: Over, pred: Array, target: Array, sample_weight: Array | None
) -> tuple[Sum]:
    target = over.load(target)
    target = Parts(target, target) if isinstance(pred, Parts) else target * (1 + 1j)
    return _squared_error(over, pred, target, sample_weight)


_SQUARED_ERROR = Formula(_squared_error, mean, delicate=False, pools="mean")
_SQUARED_ERROR_OF_EACH_PART = Formula(_squared_error_of_each_part, mean, delicate=False, pools="mean")


def _take_pair(pred: Array, target: Array, caxis: int | None, axis: Axis, sample_weight: Array | None) -> Any:
    inputs, pred, target = _take(pred, target, caxis, sample_weight=sample_weight)
    layout.check_shapes(("pred", "target"), pred.shape, target.shape)
    return inputs, pred, target, layout.item_axes(axis, len(pred.shape), "pred")


@metric
def mean_square_error(
    pred: Array,
    target: Array,
    *,
    axis: Axis = -1,
    reduction: str | None = "mean",
    sample_weight: Array | None = None,
    caxis: int | None = None,
) -> Job:
    """The mean of |p − y|² over `axis`.

    **A real target beside a complex prediction becomes y + iy**, which is cvnn's rule for one-hot
    labels. `cm.mse` does not do this. The options are those of `average_cross_entropy`.

    Examples:
        >>> print(cm.losses.mean_square_error([[1 + 1j, 1j]], [[1, 0]]))
        0.5
    """
    inputs, pred, target, axes = _take_pair(pred, target, caxis, axis, sample_weight)
    if (
        layout.kind_of_signal(inputs.xp, pred).complex
        and not layout.kind_of_signal(inputs.xp, target).complex
    ):
        return _job(_SQUARED_ERROR_OF_EACH_PART, inputs, (pred,), (target,), axes, reduction)
    return _job(_SQUARED_ERROR, inputs, (pred, target), (), axes, reduction)


def _compressed_error(
    over: Over,
    pred: Array,
    target: Array,
    sample_weight: Array | None,
    power: float,
    share: float,
    floor: float,
) -> tuple[Sum]:
    xp = over.xp
    weights, keep = _sample_weights(over, sample_weight)

    def compress(z: Array) -> tuple[Array, Array]:
        z = over.masked(z, keep)
        size = xp.magnitude(z)
        factor = xp.clamp(size, floor, None) ** (power - 1)
        return times(z, factor), size * factor

    (pred, pred_size), (target, target_size) = compress(pred), compress(target)
    total = (1 - share) * over.energy(pred - target) + share * over.energy(pred_size - target_size)
    if over.margins is not None:
        over.expect_digits(total, over.energy(xp.constant(target_size)), 2)
    return _weighted(over, total, weights)


@metric
def compressed_spectral_error(
    pred: Array,
    target: Array,
    *,
    power: float = 0.3,
    magnitude_weight: float = 0.7,
    floor: float = 1e-6,
    axis: Axis = -1,
    reduction: str | None = "mean",
    sample_weight: Array | None = None,
    caxis: int | None = None,
) -> Job:
    """The error between power-compressed spectra, as speech enhancement uses it.

    With c(z) = z·max(|z|, floor)^(power − 1) and w the `magnitude_weight`, it is the mean over
    `axis` of (1 − w)·|c(p) − c(y)|² + w·(|c(p)| − |c(y)|)². The other options are those of
    `average_cross_entropy`.

    Examples:
        >>> print(cm.losses.compressed_spectral_error([[1j]], [[1]]).round(6))
        0.6
    """
    share = number("magnitude_weight", magnitude_weight, zero=True, at_most=1)
    options = number("power", power), share, number("floor", floor)
    formula = Formula(_compressed_error, mean, options, delicate=False, pools="mean", bulk=2)
    inputs, pred, target, axes = _take_pair(pred, target, caxis, axis, sample_weight)
    return _job(formula, inputs, (pred, target), (), axes, reduction)
