"""Statistics across items. Each has `of`, `merge` and `result`."""

from typing import Any, NamedTuple

from .._arrays.namespace import Namespace
from .._arrays.types import Array, DType, each_array, each_part, rebuilt


def as_result(xp: Namespace, values: Any, dtype: DType) -> Any:
    """Values at the result's precision, with `Parts` joined."""
    if isinstance(values, tuple):
        return rebuilt(values, [as_result(xp, value, dtype) for value in values])
    return xp.join(xp.at_precision(values, dtype))


class Counted(NamedTuple):
    """A value per item, and how much each item counts in a mean."""

    value: Array
    weight: Array


class Tally(NamedTuple):
    """The sum of the items' values, and their number."""

    total: Any
    n: Any

    @classmethod
    def of(cls, xp: Namespace, values: Any) -> "Tally":
        sample = values[0] if isinstance(values, tuple) else values
        every = tuple(range(len(sample.shape)))
        if isinstance(values, Counted):
            return cls(xp.total(values.value, every), xp.total(xp.spread(values.weight, sample), every))
        return cls(each_array(lambda z: xp.total(z, every), values), xp.size_along(sample, every))

    def merge(self, xp: Namespace, other: "Tally") -> "Tally":
        if isinstance(self.total, tuple):
            total = rebuilt(self.total, [a + b for a, b in zip(self.total, other.total, strict=True)])
        else:
            total = self.total + other.total
        return type(self)(total, self.n + other.n)

    def divisor(self, xp: Namespace) -> Any:
        return self.n

    def result(self, xp: Namespace, reduction: str, dtype: DType) -> Any:
        if reduction == "sum":
            return as_result(xp, self.total, dtype)
        divisor = self.divisor(xp)
        return as_result(xp, each_array(lambda z: each_part(lambda x: x / divisor, z), self.total), dtype)


class LossTally(Tally):
    """A `Tally` whose mean of nothing is 0, so that an unlabelled batch leaves a model as it was."""

    __slots__ = ()

    def divisor(self, xp: Namespace) -> Any:
        return xp.guard(self.n)
