"""Train a complex network in Keras 3: KERAS_BACKEND=jax (or torch, or tensorflow) python train_keras.py"""

from collections.abc import Callable
from typing import Any

import keras
from gaussians import correlated_gaussians, optimal_accuracy
from keras import ops

from complexmetrics.keras import ComplexAccuracy, ComplexAverageCrossEntropy, ComplexCohenKappa


class ComplexDense(keras.layers.Layer):
    """Activates each part. The weights are real pairs: complex ones diverge on the JAX backend."""

    def __init__(self, units: int, activation: Callable[[Any], Any]) -> None:
        super().__init__()
        self.a, self.b = keras.layers.Dense(units), keras.layers.Dense(units)
        self.activation = activation

    def build(self, shape: tuple[int, ...]) -> None:
        self.a.build(shape)
        self.b.build(shape)

    def call(self, z: Any) -> Any:
        x, y = ops.real(z), ops.imag(z)
        parts = self.a(x) - self.b(y), self.a(y) + self.b(x)
        return ops.view_as_complex(ops.stack([self.activation(part) for part in parts], axis=-1))


def main(per_class: int = 10_000, length: int = 128, epochs: int = 6) -> tuple[float, float]:
    keras.utils.set_random_seed(0)
    train, held_out = (correlated_gaussians(per_class, length, seed) for seed in (0, 1))
    model = keras.Sequential(
        [keras.Input((length,), dtype="complex64"), ComplexDense(50, ops.relu), ComplexDense(2, ops.softmax)]
    )
    model.compile(
        optimizer=keras.optimizers.SGD(0.1),
        loss=ComplexAverageCrossEntropy(),
        metrics=[ComplexAccuracy(), ComplexCohenKappa()],
    )
    model.fit(*train, batch_size=100, epochs=epochs, verbose=2)
    logs = model.evaluate(*held_out, batch_size=100, return_dict=True, verbose=0)
    return logs["complex_accuracy"], optimal_accuracy(*held_out)


if __name__ == "__main__":
    print("Held-out accuracy {:.4f}; the optimal rule has {:.4f}".format(*main()))
