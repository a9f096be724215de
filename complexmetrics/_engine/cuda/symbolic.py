"""An `xp` whose arrays are C expressions, so that running a formula on it writes the formula down.

Every value is one real double; a truth value is 0 or 1, and a complex value is `Parts`.
"""

import functools
import math
import struct
from collections.abc import Callable
from typing import Any, NamedTuple

from ..._arrays.library import Kind
from ..._arrays.namespace import Namespace
from ..._arrays.types import Array, Axes, DType, Parts, arrays_in, each_part
from .. import eager
from ..block import CAREFUL, MASKED, attempt, measure
from ..job import Formula, Job, Operands

# Any job is traced as items by elements. No length is 1, so nothing counts as broadcast.
_SHAPE, _AXES = (2, 2), (1,)


class Node(NamedTuple):
    code: str
    """C, with `{0}`, `{1}` … for the inputs. For a reduction, the function that joins two values."""

    inputs: tuple[int, ...] = ()

    varies: bool = False
    """It has a value for each element, and not only one for each item."""

    passes: int = 0
    """How many passes over the elements it takes to know it."""

    reduces: bool = False


def _literal(number: float) -> str:
    if math.isfinite(number):
        return repr(number)
    return f"__longlong_as_double({struct.unpack('q', struct.pack('d', number))[0]}LL)"


def _operator(code: str) -> Callable[..., Any]:
    return lambda self, *others: self.xp.apply(code, self, *others)


def _function(code: str) -> Callable[..., Any]:
    return lambda self, *inputs: self.apply(code, *inputs)


class Value:
    """The array of `Symbolic`: the number of a node."""

    __slots__ = ("index", "xp")
    shape, ndim, dtype = _SHAPE, len(_SHAPE), "float64"

    def __init__(self, xp: "Symbolic", index: int) -> None:
        self.xp = xp
        self.index = index

    __add__ = __radd__ = _operator("{0} + {1}")
    __mul__ = __rmul__ = _operator("{0} * {1}")
    __sub__, __rsub__ = _operator("{0} - {1}"), _operator("{1} - {0}")
    __truediv__, __rtruediv__ = _operator("{0} / {1}"), _operator("{1} / {0}")
    __neg__, __abs__ = _operator("-{0}"), _operator("fabs({0})")
    __eq__, __ne__ = _operator("{0} == {1}"), _operator("{0} != {1}")
    __lt__, __le__ = _operator("{0} < {1}"), _operator("{0} <= {1}")
    __gt__, __ge__ = _operator("{0} > {1}"), _operator("{0} >= {1}")
    __and__, __or__, __invert__ = _operator("{0} && {1}"), _operator("{0} || {1}"), _operator("!{0}")

    def __pow__(self, exponent: float) -> "Value":
        exact = {0.5: "sqrt({0})", 1: "{0}", 2: "{0} * {0}"}.get(exponent)
        return self.xp.apply(exact, self) if exact else self.xp.apply("pow({0}, {1})", self, exponent)

    def __bool__(self) -> bool:
        raise TypeError("A formula cannot branch on a value that only the kernel will know.")


class Symbolic(Namespace):
    readable = False
    traced = True
    splits = True
    float32, float64 = "float32", "float64"

    def __init__(self) -> None:
        self.name = "symbolic"
        self.nodes: list[Node] = []
        self.item_size = self._value(Node("size"))

    def _value(self, node: Node) -> Value:
        if node not in self.nodes:
            self.nodes.append(node)
        return Value(self, self.nodes.index(node))

    def element(self, number: int) -> Value:
        """One of the real numbers that the operands hold at each position."""
        return self._value(Node(f"element{number}", varies=True))

    def _index(self, x: Any) -> int:
        return (x if isinstance(x, Value) else self._value(Node(_literal(float(x))))).index

    def apply(self, code: str, *inputs: Any) -> Value:
        indices = tuple(map(self._index, inputs))
        nodes = [self.nodes[index] for index in indices]
        return self._value(Node(code, indices, any(n.varies for n in nodes), max(n.passes for n in nodes)))

    def _reduce(self, join: str, x: Value, axes: Axes) -> Value:
        return self._value(Node(join, (x.index,), False, self.nodes[x.index].passes + 1, True)) if axes else x

    where = _function("{0} ? {1} : {2}")
    abs, sqrt, exp = _function("fabs({0})"), _function("sqrt({0})"), _function("exp({0})")
    log, log2, log10 = _function("log({0})"), _function("log2({0})"), _function("log10({0})")
    atan2 = _function("atan2({0}, {1})")
    maximum, minimum = _function("larger({0}, {1})"), _function("-larger(-{0}, -{1})")
    sign = _function("{0} > 0 ? 1.0 : {0} < 0 ? -1.0 : {0}")
    isnan, isfinite = _function("{0} != {0}"), _function("{0} - {0} == 0")

    def zeros_like(self, x: Value) -> Value:
        return Value(self, self._index(0))

    def ones_like(self, x: Value) -> Value:
        return Value(self, self._index(1))

    def clamp(self, x: Array, low: float | None, high: float | None) -> Array:
        x = x if low is None else self.maximum(x, low)
        return x if high is None else self.minimum(x, high)

    def kind(self, x: Array) -> Kind:
        return Kind("f", 64)

    def is_complex(self, z: Array) -> bool:
        return isinstance(z, Parts)

    def wide(self, like: Array) -> DType:
        return self.float64

    def cast(self, x: Array, dtype: DType) -> Array:
        return x

    def join(self, z: Array) -> Array:
        return z

    def magnitude(self, z: Array) -> Array:
        return self.apply("hypot({0}, {1})", z.real, z.imag) if isinstance(z, Parts) else self.abs(z)

    def size_along(self, z: Array, axes: Axes) -> Any:
        return self.item_size if axes else 1.0

    def total(self, z: Array, axes: Axes) -> Array:
        return each_part(lambda x: self._reduce("plus", x, axes), z)

    def largest(self, x: Array, axes: Axes) -> Array:
        return self._reduce("larger", x, axes)


class Question(NamedTuple):
    """All that a trace depends on. Shapes, strides and the operands' dtypes are not in it."""

    formula: Formula
    complex: tuple[bool, ...]
    """For each signal."""

    others: int
    """How many other operands the formula takes. Each is None."""

    weighted: bool
    masks: int
    single: bool
    integers: bool

    finished: bool
    """The answer is the items' values, and not their state."""


class Trace(NamedTuple):
    nodes: tuple[Node, ...]
    """Each comes after its inputs."""

    answer: Any
    """A nest of `Value`s and constants."""

    outputs: tuple[int, ...]
    """The nodes in the answer, except for the size of an item, which the host knows."""


@functools.lru_cache(maxsize=256)
def trace(question: Question) -> Trace:
    xp, formula = Symbolic(), question.formula
    count = len(question.complex) + sum(question.complex) + question.weighted + question.masks
    elements = iter([xp.element(number) for number in range(count)])
    signals = tuple(
        [Parts(next(elements), next(elements)) if c else next(elements) for c in question.complex]
    )
    weights = next(elements) if question.weighted else None
    operands = Operands(signals, (None,) * question.others, weights, tuple(elements))
    dtype = xp.float32 if question.single else xp.float64
    job = Job(xp, None, formula, operands, _SHAPE, _AXES, None, dtype, question.integers)
    # Care widens single precision, which is free here. For double precision it is a pass that finds a scale.
    care = CAREFUL if question.single or formula.delicate else MASKED
    state, _ = attempt(job, measure, operands, care, False)
    answer = eager.item_values(job, state, ()) if question.finished else state
    outputs = {value.index for value in arrays_in(answer)}
    return Trace(tuple(xp.nodes), answer, tuple(sorted(outputs - {xp.item_size.index})))
