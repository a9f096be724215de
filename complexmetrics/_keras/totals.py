"""The state of a Keras metric: sums that keep their digits over an epoch."""

from typing import Any

import keras

from .._arrays.intake import namespace_of
from .._arrays.types import Array, Shape
from .batch import as_written


class Totalling(keras.metrics.Metric):
    """A metric whose state is one array of sums.

    JAX has no double precision by default, and single precision stops counting at 2²⁴. So a second
    variable holds what rounding took from each sum, and gives it back with the next batch.
    """

    def __init__(self, name: str, dtype: Any) -> None:
        super().__init__(name=name, dtype=dtype)
        self._sums: Any = None
        self._remainders: Any = None

    def _allocate(self, shape: Shape) -> None:
        dtype = "float64" if self.dtype == "float64" else "float32"
        self._sums = self.add_variable(shape, "zeros", dtype, name="sums")
        self._remainders = self.add_variable(shape, "zeros", dtype, name="remainders")

    def _add(self, batch: Array) -> None:
        if self._sums is None:
            self._allocate(tuple(batch.shape))
        if tuple(batch.shape) != tuple(self._sums.shape):
            raise ValueError(
                f"{self.name} has counted {self._sums.shape[0]} classes so far, but this batch has "
                f"{batch.shape[0]}. Make a metric for each output."
            )
        xp, sums = namespace_of(batch), _read(self._sums)
        step = xp.cast(xp.constant(batch), sums.dtype) + _read(self._remainders)
        new = sums + step
        taken = new - sums
        remainders = (sums - (new - taken)) + (step - taken)  # Knuth's error-free sum
        self._sums.assign(new)
        self._remainders.assign(xp.keep(remainders, xp.isfinite(new)))

    @as_written
    def result(self) -> Any:
        if self._sums is None:
            return keras.ops.convert_to_tensor(float("nan"), self.dtype)
        value = self._finish(_read(self._sums) + _read(self._remainders))
        if isinstance(value, dict):
            return {name: keras.ops.cast(x, self.dtype) for name, x in value.items()}
        return keras.ops.cast(value, self.dtype)

    def _finish(self, sums: Array) -> Any:
        raise NotImplementedError


def _read(variable: Any) -> Array:
    return keras.ops.convert_to_tensor(variable, variable.dtype)
