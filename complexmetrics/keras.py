"""Losses and metrics for Keras 3 that keep the imaginary part, on JAX, PyTorch and TensorFlow.

They take `(y_true, y_pred)`, as Keras requires. Import this module before `load_model`: it
registers each class as "complexmetrics>" and its name.
"""

try:
    import keras  # noqa: F401
except ModuleNotFoundError as error:
    raise ModuleNotFoundError(
        f"complexmetrics.keras needs Keras 3 and its backend, but {error.name} is missing: "
        "pip install 'complexmetrics[keras]', and the one of tensorflow, jax and torch that "
        "KERAS_BACKEND names.",
        name=error.name,
    ) from error

from ._keras.losses import (
    ComplexAverageCrossEntropy,
    ComplexAverageCrossEntropyIgnoreUnlabeled,
    ComplexMeanSquareError,
    ComplexWeightedAverageCrossEntropy,
    ComplexWeightedAverageCrossEntropyIgnoreUnlabeled,
    Loss,
)
from ._keras.metrics import (
    ComplexAccuracy,
    ComplexAverageAccuracy,
    ComplexCategoricalAccuracy,
    ComplexCohenKappa,
    ComplexF1Score,
    ComplexPrecision,
    ComplexRecall,
    Metric,
)

__all__ = [
    "ComplexAccuracy",
    "ComplexAverageAccuracy",
    "ComplexAverageCrossEntropy",
    "ComplexAverageCrossEntropyIgnoreUnlabeled",
    "ComplexCategoricalAccuracy",
    "ComplexCohenKappa",
    "ComplexF1Score",
    "ComplexMeanSquareError",
    "ComplexPrecision",
    "ComplexRecall",
    "ComplexWeightedAverageCrossEntropy",
    "ComplexWeightedAverageCrossEntropyIgnoreUnlabeled",
    "Loss",
    "Metric",
]
