"""The Keras losses."""

from collections.abc import Callable
from typing import Any

import keras
from keras.src.losses.loss import scale_loss_for_distribution

from .. import losses
from .._arrays.intake import namespace_of
from .._arrays.options import word
from .._arrays.types import Array
from .batch import as_written, take_batch
from .samplewise import Samplewise, Values

registered = keras.saving.register_keras_serializable("complexmetrics")

_REDUCTIONS = ("sum_over_batch_size", "mean", "mean_with_sample_weight", "sum", None)


@as_written
class _Loss(keras.losses.Loss):
    def __init__(
        self,
        fn: Callable[..., Array] | str,
        *,
        name: str | None = None,
        reduction: str | None = "sum_over_batch_size",
        dtype: Any = None,
        **options: Any,
    ) -> None:
        super().__init__(name=name, reduction=word("reduction", reduction, _REDUCTIONS), dtype=dtype)
        self._samplewise = Samplewise(type(self).__name__, fn, options)

    def __call__(self, y_true: Array, y_pred: Array, sample_weight: Array | None = None) -> Array:
        # Keras' own method would cast both arguments to a real dtype, and count unlabelled samples.
        values = self._values(y_true, y_pred, sample_weight)
        loss, xp = values.value, namespace_of(values.value)
        if self.reduction not in (None, "none"):
            loss = xp.sum(loss)
            if self.reduction != "sum":
                count = values.count(weighted=self.reduction == "mean_with_sample_weight")
                loss = scale_loss_for_distribution(loss / xp.guard(count))
        return keras.ops.cast(loss, self.dtype)

    @as_written
    def call(self, y_true: Array, y_pred: Array) -> Array:
        """The loss of each sample, and 0 for one that is masked or left out as unlabelled."""
        return keras.ops.cast(self._values(y_true, y_pred, None).value, self.dtype)

    def _values(self, y_true: Array, y_pred: Array, sample_weight: Array | None) -> Values:
        values = self._samplewise(take_batch(y_true, y_pred, sample_weight))
        if isinstance(values.value, tuple):
            raise ValueError(
                f"A loss is one number, but {self._samplewise.name} gives two. Use it in Metric."
            )
        return values

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), **self._samplewise.config()}


@registered
class Loss(_Loss):
    """An error metric or a loss of ours, applied to each sample, as a Keras loss.

    Args:
        fn: A function of (pred, target), such as `cm.nmse`, or its name.
        **options: The function's options, and Keras' `name`, `reduction` and `dtype`. Unless `axis`
            is given, a metric takes each entry of the batch whole, and a loss takes the last axis.

    Examples:
        >>> print(float(Loss(cm.mae)(np.array([[0j, 0j]]), np.array([[3 + 4j, 1j]]))))
        3.0
    """

    def __init__(self, fn: Callable[..., Array] | str, **options: Any) -> None:
        super().__init__(fn, **options)

    def get_config(self) -> dict[str, Any]:
        return {"fn": self._samplewise.name, **super().get_config()}


@registered
class ComplexAverageCrossEntropy(_Loss):
    """½·[CCE(Re p, y) + CCE(Im p, y)].

    It takes the options of `losses.average_cross_entropy`, and Keras' `name`, `reduction` and `dtype`.

    Examples:
        >>> print(f"{ComplexAverageCrossEntropy()([0], np.array([[0.5 + 0.25j, 0.5 + 0.75j]])):.4f}")
        1.0397
    """

    def __init__(self, **options: Any) -> None:
        super().__init__(losses.average_cross_entropy, **options)


@registered
class ComplexWeightedAverageCrossEntropy(ComplexAverageCrossEntropy):
    """The average cross entropy of each sample, times Σ w·y for one weight w per class.

    Examples:
        >>> print(f"{ComplexWeightedAverageCrossEntropy([10, 1])([0], [[0.5, 0.5]]):.4f}")
        6.9315
    """

    def __init__(self, weights: Array, **options: Any) -> None:
        super().__init__(class_weights=weights, **options)

    def get_config(self) -> dict[str, Any]:
        config = super().get_config()
        config["weights"] = config.pop("class_weights")
        return config


@registered
class ComplexAverageCrossEntropyIgnoreUnlabeled(ComplexAverageCrossEntropy):
    """The average cross entropy, with all-zero target rows left out of the sum and of the count.

    Examples:
        >>> print(f"{ComplexAverageCrossEntropyIgnoreUnlabeled()([[1, 0], [0, 0]], [[0.5, 0.5]] * 2):.4f}")
        0.6931
    """

    def __init__(self, **options: Any) -> None:
        super().__init__(**{"ignore_unlabeled": True, **options})


@registered
class ComplexWeightedAverageCrossEntropyIgnoreUnlabeled(ComplexWeightedAverageCrossEntropy):
    """The average cross entropy times Σ w·y, over the samples that are labelled.

    Examples:
        >>> loss = ComplexWeightedAverageCrossEntropyIgnoreUnlabeled([10, 1])
        >>> print(f"{loss([[1, 0], [0, 0]], [[0.5, 0.5]] * 2):.4f}")
        6.9315
    """

    def __init__(self, weights: Array, **options: Any) -> None:
        super().__init__(weights, **{"ignore_unlabeled": True, **options})


@registered
class ComplexMeanSquareError(_Loss):
    """The mean of |p − y|² over the last axis, with the options of `losses.mean_square_error`.

    **A real target beside a complex prediction becomes y + iy.** `Loss(cm.mse)` does not do this.

    Examples:
        >>> print(float(ComplexMeanSquareError()([[1, 0]], np.array([[1 + 1j, 1j]]))))
        0.5
    """

    def __init__(self, **options: Any) -> None:
        super().__init__(losses.mean_square_error, **options)
