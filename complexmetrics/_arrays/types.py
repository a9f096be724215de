"""Names for the types that signatures share, and a way to walk nests of arrays."""

from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

Array: TypeAlias = Any
"""An array of any library. On the way in, also anything that `numpy.asarray` takes."""

Axis: TypeAlias = int | Sequence[int] | None
Axes: TypeAlias = tuple[int, ...]
Shape: TypeAlias = tuple[int, ...]
DType: TypeAlias = Any


class Parts:
    """A complex array held as two real ones.

    Pair layouts need no copy this way, and compilers that lack complex arithmetic never meet any.
    """

    __slots__ = ("imag", "real")
    __array_ufunc__ = None

    def __init__(self, real: Array, imag: Array) -> None:
        self.real = real
        self.imag = imag

    @property
    def shape(self) -> Shape:
        return self.real.shape

    @property
    def ndim(self) -> int:
        return len(self.real.shape)

    def map(self, function: Callable[[Array], Array]) -> "Parts":
        return Parts(function(self.real), function(self.imag))

    def __getitem__(self, index: Any) -> "Parts":
        return Parts(self.real[index], self.imag[index])

    def __add__(self, other: "Parts") -> "Parts":
        return Parts(self.real + other.real, self.imag + other.imag)

    def __sub__(self, other: "Parts") -> "Parts":
        return Parts(self.real - other.real, self.imag - other.imag)


def times(z: Array, factor: Array) -> Array:
    """z·factor. For `Parts`, the factor is `Parts` or real. torch.compile could not follow `*` here."""
    if not isinstance(z, Parts):
        return z * factor
    if not isinstance(factor, Parts):
        return Parts(z.real * factor, z.imag * factor)
    return Parts(z.real * factor.real - z.imag * factor.imag, z.real * factor.imag + z.imag * factor.real)


class Fixed:
    """A value in a nest that is not one of its arrays."""

    __slots__ = ("value",)

    def __init__(self, value: Any) -> None:
        self.value = value


def each_part(function: Callable[[Array], Array], z: Array) -> Array:
    """Apply `function` to an array, or to both halves of `Parts`."""
    return z.map(function) if isinstance(z, Parts) else function(z)


_CONSTANTS = frozenset({type(None), float, int, bool, Fixed})


def is_constant(value: Any) -> bool:
    """Whether `value` is None, a Python number or `Fixed`, and so the same for every block."""
    return type(value) in _CONSTANTS


def each_array(function: Callable[[Array], Any], nest: Any) -> Any:
    """Apply `function` to every array or `Parts` in a nest of tuples, keeping the constants."""
    if not isinstance(nest, tuple):
        return nest if type(nest) in _CONSTANTS else function(nest)
    return rebuilt(nest, [x if type(x) in _CONSTANTS else each_array(function, x) for x in nest])


def rebuilt(nest: tuple[Any, ...], branches: list[Any]) -> Any:
    """A tuple of the same class as `nest`, named or not, with other contents."""
    return tuple(branches) if type(nest) is tuple else type(nest)(*branches)


def arrays_in(nest: Any) -> list[Array]:
    """The arrays in a nest of tuples and `Parts`."""
    if isinstance(nest, tuple):
        return [array for branch in nest for array in arrays_in(branch)]
    if isinstance(nest, Parts):
        return [nest.real, nest.imag]
    return [] if is_constant(nest) else [nest]


def first_array(nest: Any) -> Array:
    """The first of `arrays_in`, or None."""
    for x in nest if isinstance(nest, tuple) else (nest,):
        found = None if type(x) in _CONSTANTS else first_array(x) if isinstance(x, tuple) else x
        if found is not None:
            return found.real if isinstance(found, Parts) else found
    return None
