"""The Keras metrics. Each equals one call of its function on the whole epoch."""

from collections.abc import Callable
from typing import Any

from .._adapting import check_option_names
from .._arrays import layout
from .._arrays.intake import deliver, namespace_of
from .._arrays.options import word
from .._arrays.types import Array, is_constant
from .._engine.job import Stage
from .._engine.run import run
from .._metrics import scores
from .._metrics.counting import accuracy, confusion
from .._metrics.errors import AmplitudePhase
from .batch import Batch, as_written, complex_shape, of_equal_rank, per_sample, take_batch, without_label_axis
from .losses import registered
from .samplewise import Samplewise, kept
from .totals import Totalling

_RISING = ("coherence", "psnr", "si_sdr", "ssim")


@registered
class Metric(Totalling):
    """The mean of an error metric or a loss of ours over the samples of an epoch.

    With `sample_weight` it is Σ w·value / Σ w. Masked and unlabelled samples are in neither sum.
    `fn` and its options are as for `Loss`. `cm.ampphaerror` logs two values.

    Examples:
        >>> print(float(Metric(cm.mae)(np.array([[0j, 0j]]), np.array([[3 + 4j, 1j]]))))
        3.0
    """

    def __init__(
        self, fn: Callable[..., Array] | str, *, name: str | None = None, dtype: Any = None, **options: Any
    ) -> None:
        samplewise = Samplewise(type(self).__name__, fn, options)
        super().__init__(name or samplewise.name.removeprefix("losses."), dtype)
        self._samplewise = samplewise
        self._direction = "up" if samplewise.name in _RISING else "down"  # for callbacks with mode="auto"
        self._fields = AmplitudePhase._fields if samplewise.name == "ampphaerror" else ()
        self._allocate((1 + (len(self._fields) or 1),))

    @as_written
    def update_state(self, y_true: Array, y_pred: Array, sample_weight: Array | None = None) -> None:
        values = self._samplewise(take_batch(y_true, y_pred, sample_weight))
        fields = values.value if self._fields else (values.value,)
        xp = namespace_of(fields[0])
        self._add(xp.stack([values.count(weighted=True), *[xp.sum(field) for field in fields]]))

    def _finish(self, sums: Array) -> Any:
        means = sums[1:] / sums[0]
        return {f"{self.name}_{field}": means[k] for k, field in enumerate(self._fields)} or means[0]

    def get_config(self) -> dict[str, Any]:
        return {"fn": self._samplewise.name, **super().get_config(), **self._samplewise.config()}


class _Classification(Totalling):
    _function: Any
    _default_name: str

    def __init__(self, name: str | None = None, dtype: Any = None, **options: Any) -> None:
        check_option_names(type(self).__name__, self._function, options, without=("weights", "cmpmode"))
        super().__init__(name or self._default_name, dtype)
        self._direction = "up"
        self._options = {option: kept(option, value) for option, value in options.items()}

    def _class_axis(self, batch: Batch) -> int | None:
        return self._options.get("axis", -1)

    def _arguments(self, y_true: Array, y_pred: Array, sample_weight: Array | None) -> dict[str, Any]:
        """The function's arguments for a batch."""
        batch = take_batch(y_true, y_pred, sample_weight)
        pred, target, axis = batch.pred, batch.target, self._class_axis(batch)
        if axis is None:
            pred, target = of_equal_rank(pred, target)
            samples = tuple(pred.shape)
        else:
            shape = complex_shape(pred, self._options.get("caxis"))
            axis = layout.one_axis("axis", axis, len(shape), "y_pred")
            if axis == 0 or shape[axis] is None or shape[axis] < 2:
                raise ValueError(
                    f"{self.name} needs a score for each of two or more classes along an axis other than "
                    f"the batch's, but y_pred has shape {shape} and axis is {axis}. "
                    "If y_pred holds labels, give axis=None."
                )
            target, samples = without_label_axis(target, shape, axis), (*shape[:axis], *shape[axis + 1 :])
        weights = per_sample("sample_weight", batch.weights, samples)
        mask = per_sample("The mask of y_pred", batch.mask, samples)
        if mask is not None:
            xp = namespace_of(mask)
            weights = mask if weights is None else xp.where(mask, weights, xp.zeros_like(weights))
        if axis is None:  # flat, or a batch of labels that happens to look one-hot would be refused
            layout.check_shapes(("y_pred", "y_true"), pred.shape, target.shape)
            xp = namespace_of(pred)
            weights = None if weights is None else xp.reshape(xp.spread(weights, pred), (-1,))
            pred, target = xp.reshape(pred, (-1,)), xp.reshape(target, (-1,))
        return {**self._options, "pred": pred, "target": target, "axis": axis, "weights": weights}

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), **self._options}


@registered
class ComplexCategoricalAccuracy(_Classification):
    """The share of samples whose highest score is the target's class, with the options of `cm.accuracy`.

    The classes lie along `axis=-1`. The target is one-hot, or labels with or without an axis of
    length 1. Unlabelled rows are left out.

    Examples:
        >>> print(float(ComplexCategoricalAccuracy()([0, 1], np.array([[0.9 + 0.8j, 0.1 + 0.2j]] * 2))))
        0.5
    """

    _function: Any = staticmethod(accuracy)
    _default_name = "complex_categorical_accuracy"

    def __init__(self, name: str | None = None, dtype: Any = None, **options: Any) -> None:
        super().__init__(name, dtype, **options)
        self._allocate((2,))

    @as_written
    def update_state(self, y_true: Array, y_pred: Array, sample_weight: Array | None = None) -> None:
        job = self._function.planner(**self._arguments(y_true, y_pred, sample_weight))
        xp, (hits, n) = job.xp, run(job, Stage.ITEMS)
        hits = xp.cast(hits, xp.wide(hits))
        n = xp.ones_like(hits) * n if is_constant(n) else xp.cast(n, hits.dtype)
        self._add(deliver(xp.stack([hits, n]), job.like))

    def _finish(self, sums: Array) -> Array:
        return sums[0] / sums[1]


@registered
class ComplexAccuracy(ComplexCategoricalAccuracy):
    """`ComplexCategoricalAccuracy` that also takes one predicted label per sample, as (N,) or (N, 1).

    Examples:
        >>> print(float(ComplexAccuracy()([[1], [2], [3], [4]], [[0], [2], [3], [4]])))
        0.75
    """

    _default_name = "complex_accuracy"

    def _class_axis(self, batch: Batch) -> int | None:
        holds_labels = tuple(batch.pred.shape)[1:] in ((), (1,))
        return None if holds_labels and "axis" not in self._options else super()._class_axis(batch)


class _Confusion(_Classification):
    """A score of the epoch's confusion matrix."""

    _function = staticmethod(confusion)
    _score: Any

    def __init__(self, name: str | None = None, dtype: Any = None, **options: Any) -> None:
        super().__init__(name, dtype, **options)
        if options.get("axis", -1) is None and options.get("nclass") is None:
            raise ValueError("axis=None needs nclass, as a batch of labels may not show every class.")

    @as_written
    def update_state(self, y_true: Array, y_pred: Array, sample_weight: Array | None = None) -> None:
        counts = confusion(**self._arguments(y_true, y_pred, sample_weight))
        xp = namespace_of(counts)
        counts = xp.cast(counts, xp.wide(counts))
        self._add(xp.undefined(counts, counts < 0))  # the −1 of a bad batch must not be added away

    def _finish(self, sums: Array) -> Array:
        xp = namespace_of(sums)
        bad = xp.isnan(sums)
        return xp.undefined(self._score(xp.keep(sums, ~bad)), xp.any(bad))


@registered
class ComplexAverageAccuracy(_Confusion):
    """The mean recall of the classes in the target. It takes the options of `cm.confusion`.

    Examples:
        >>> print(float(ComplexAverageAccuracy()([0, 0, 1], np.array([[1j, 0], [0, 1j], [0, 1j]]))))
        0.75
    """

    _score = staticmethod(scores.average_accuracy)
    _default_name = "complex_average_accuracy"


@registered
class ComplexCohenKappa(_Confusion):
    """Cohen's kappa, (p₀ − pₑ)/(1 − pₑ). It takes the options of `cm.confusion`.

    Examples:
        >>> print(f"{ComplexCohenKappa()([0, 0, 1], np.array([[1j, 0], [0, 1j], [0, 1j]])):.4f}")
        0.4000
    """

    _score = staticmethod(scores.kappa)
    _default_name = "complex_cohen_kappa"


class _Averaged(_Confusion):
    _rate: Any

    def __init__(
        self, name: str | None = None, dtype: Any = None, *, average: str | None = "macro", **options: Any
    ) -> None:
        super().__init__(name, dtype, **options)
        self.average = word("average", average, ("macro", "weighted", "micro", None))

    def _score(self, counts: Array) -> Array:
        return self._rate(counts, self.average)

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "average": self.average}


@registered
class ComplexPrecision(_Averaged):
    """TP/(TP + FP), with `average="macro"` by default. It takes the options of `cm.confusion`.

    Examples:
        >>> print(float(ComplexPrecision()([0, 0, 1], np.array([[1j, 0], [0, 1j], [0, 1j]]))))
        0.75
    """

    _rate = staticmethod(scores.precision)
    _default_name = "complex_precision"


@registered
class ComplexRecall(_Averaged):
    """TP/(TP + FN), with `average="macro"` by default. It takes the options of `cm.confusion`.

    Examples:
        >>> print(float(ComplexRecall()([0, 0, 1], np.array([[1j, 0], [0, 1j], [0, 1j]]))))
        0.75
    """

    _rate = staticmethod(scores.recall)
    _default_name = "complex_recall"


@registered
class ComplexF1Score(_Averaged):
    """2·TP/(2·TP + FP + FN), with `average="macro"` by default. It takes the options of `cm.confusion`.

    Examples:
        >>> print(f"{ComplexF1Score()([0, 0, 1], np.array([[1j, 0], [0, 1j], [0, 1j]])):.4f}")
        0.6667
    """

    _rate = staticmethod(scores.f1)
    _default_name = "complex_f1_score"
