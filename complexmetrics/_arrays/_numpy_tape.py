"""Recording what a function does to NumPy arrays, as a flat function that does that and nothing else.

Shapes, strides and dtypes are taken as fixed, so all the Python that looks at them drops out. A
branch on a value becomes a test, and the flat function returns None if it would go the other way.
A temporary is freed after its last use, or written over by it. The arithmetic stays the same, bit for bit.
"""

import functools
import operator
from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

import numpy as np

from .types import Parts, each_array, each_part, rebuilt

F = TypeVar("F", bound=Callable[..., Any])

Flat = Callable[..., tuple[Any] | None]
"""Takes the arrays of a nest one by one, and returns `(result,)`, or None."""

_LARGEST_CONSTANT = 1 << 16  # in bytes, as a tape keeps its constants alive

_FIXED = {"shape", "strides", "ndim", "size", "dtype", "itemsize", "flags"}

# These change no argument, and the shapes of their results do not depend on values.
_METHODS = {"any", "argmax", "astype", "clip", "conj", "dot", "item", "max", "min"}
_METHODS |= {"ravel", "reshape", "squeeze", "take", "view"}
_FUNCTIONS = {np.any, np.broadcast_to, np.concat, np.einsum, np.ones_like, np.reshape, np.vdot, np.zeros_like}


class Unrecordable(Exception):
    """The function did something that a tape cannot repeat."""


class _Step(NamedTuple):
    line: str
    reads: set[str]

    rewrites: tuple[tuple[str, str], ...] = ()
    """(an argument that could hold the result, the line that puts it there)"""


def _operator(name: str, code: str | None, ufunc: Any = None, swap: bool = False) -> Callable[..., Any]:
    function = getattr(operator, name)
    return lambda x, *more: x.tape.apply(function, (*more, x) if swap else (x, *more), {}, code, ufunc)


class Recorded:
    """An array or a number, which notes all that is done to it. NumPy itself cannot convert it."""

    __slots__ = ("name", "tape", "value")

    def __init__(self, tape: "_Tape", value: Any, name: str) -> None:
        self.tape, self.value, self.name = tape, value, name

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        """`isinstance` then tells arrays from scalars as it would without a tape."""
        return type(self.value)

    def __getattr__(self, name: str) -> Any:
        if name in _FIXED:
            return getattr(self.value, name)
        if name in ("real", "imag"):
            return self.tape.apply(operator.attrgetter(name), (self,), {}, f"{{}}.{name}")
        if name in _METHODS:
            return functools.partial(self._call, getattr(type(self.value), name))
        raise Unrecordable(name)

    def _call(self, method: Callable[..., Any], /, *args: Any, **kwargs: Any) -> "Recorded":
        result = self.tape.apply(method, (self, *args), kwargs)
        if result.value is not self.value:
            return result
        self.tape.steps.pop()  # a conversion that had nothing to do
        return self

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *args: Any, **kwargs: Any) -> Any:
        if method == "at" or any(type(x) is not Recorded for x in kwargs.get("out", ())):
            raise Unrecordable(ufunc)
        if method != "__call__":
            return self.tape.apply(getattr(ufunc, method), args, kwargs)
        return self.tape.apply(ufunc, args, kwargs, None, None if kwargs or ufunc.signature else ufunc)

    def __array_function__(self, function: Any, types: Any, args: Any, kwargs: Any) -> Any:
        if function not in _FUNCTIONS and not (function is np.where and len(args) == 3):
            raise Unrecordable(function)
        return self.tape.apply(function, args, kwargs)

    def __getitem__(self, index: Any) -> Any:
        if any(type(x) is Recorded for x in (index if type(index) is tuple else (index,))):
            raise Unrecordable(index)
        return self.tape.apply(operator.getitem, (self, index), {}, "{}[{}]")

    def __bool__(self) -> bool:
        self.tape.steps.append(_Step(f"if {'not ' * bool(self.value)}{self.name}: return", {self.name}))
        return bool(self.value)

    __neg__, __abs__ = _operator("neg", "-{}", np.negative), _operator("abs", "abs({})", np.abs)
    __invert__ = _operator("invert", "~{}", np.invert)


# Operators stay operators, as NumPy's scalars have a short cut for those.
for _name, _sign, _ufunc in (
    ("add", "+", np.add),
    ("sub", "-", np.subtract),
    ("mul", "*", np.multiply),
    ("truediv", "/", np.divide),
    ("pow", "**", None),
    ("__and__", "&", np.bitwise_and),
    ("__or__", "|", np.bitwise_or),
):
    _bare, _code = _name.strip("_"), f"{{}} {_sign} {{}}"
    setattr(Recorded, f"__{_bare}__", _operator(_name, _code, _ufunc))
    setattr(Recorded, f"__r{_bare}__", _operator(_name, _code, _ufunc, swap=True))
    setattr(Recorded, f"__i{_bare}__", _operator(f"i{_bare}", None))
for _name, _sign in {"eq": "==", "ne": "!=", "lt": "<", "le": "<=", "gt": ">", "ge": ">="}.items():
    setattr(Recorded, f"__{_name}__", _operator(_name, f"{{}} {_sign} {{}}"))


def _values(nest: Any) -> Any:
    if type(nest) is Recorded:
        return nest.value
    if isinstance(nest, Parts):
        return nest.map(_values)
    if isinstance(nest, tuple):
        return rebuilt(nest, list(map(_values, nest)))
    return list(map(_values, nest)) if isinstance(nest, list) else nest


def _same_room(a: Any, b: np.ndarray) -> bool:
    alike = type(a) is np.ndarray and (a.shape, a.strides, a.dtype) == (b.shape, b.strides, b.dtype)
    # NumPy takes one element, written over itself, for a reduction, which rounds otherwise.
    return alike and a.flags.writeable and a.size > 1


class _Tape:
    def __init__(self) -> None:
        self.steps: list[_Step] = []
        self.constants: dict[str, Any] = {}
        # For each name, that of the temporary which it is or views; None for an input's memory.
        self.memories: dict[str, str | None] = {}

    def named(self, value: Any, memory: str | None = None, fresh: bool = False) -> Recorded:
        name = f"t{len(self.memories)}"
        self.memories[name] = name if fresh else memory
        return Recorded(self, value, name)

    def spell(self, nest: Any, reads: list[Recorded]) -> str:
        """The source of `nest`, whose recorded values are added to `reads`."""
        if type(nest) is Recorded:
            reads.append(nest)
            return nest.name
        if isinstance(nest, (tuple, list, Parts)):
            before = len(reads)
            branches = (nest.real, nest.imag) if isinstance(nest, Parts) else nest
            source = "".join([f"{self.spell(x, reads)}, " for x in branches])
            if type(nest) is list:
                return f"[{source}]"
            if len(reads) > before:
                return f"{'' if type(nest) is tuple else self.spell(type(nest), reads)}({source})"
        elif type(nest) is np.ndarray and nest.nbytes > _LARGEST_CONSTANT:
            raise Unrecordable(nest.shape)
        self.constants[name := f"c{len(self.constants)}"] = nest
        return name

    def apply(
        self,
        function: Callable[..., Any],
        args: tuple[Any, ...],
        kwargs: dict[str, Any],
        code: str | None = None,
        ufunc: np.ufunc | None = None,
    ) -> Recorded:
        """Call `function`, and note that as `code`, or as a call. `ufunc` could do it in place."""
        value = function(*_values(args), **{key: _values(x) for key, x in kwargs.items()})
        reads: list[Recorded] = []
        spelt = [self.spell(x, reads) for x in args]
        spelt += [f"{key}={self.spell(x, reads)}" for key, x in kwargs.items()]
        is_array = type(value) is np.ndarray
        viewed = [self.memories[x.name] for x in reads if is_array and np.may_share_memory(value, x.value)]
        result = self.named(value, viewed[0]) if viewed else self.named(value, fresh=True)
        call = code.format(*spelt) if code else f"{self.spell(function, reads)}({', '.join(spelt)})"
        rewrites = [
            (x.name, f"{result.name} = {self.spell(ufunc, [])}({', '.join(spelt)}, out={x.name})")
            for x in reads
            if ufunc and is_array and self.memories[x.name] and _same_room(x.value, value)
        ]
        self.steps.append(_Step(f"{result.name} = {call}", {x.name for x in reads}, tuple(rewrites)))
        return result

    def lines(self) -> list[str]:
        last = {name: number for number, step in enumerate(self.steps) for name in step.reads}
        busy_until = {self.memories[name]: last[name] for name in sorted(last, key=last.__getitem__)}
        lines = []
        for number, (line, reads, rewrites) in enumerate(self.steps):
            free = (other for name, other in rewrites if busy_until[self.memories[name]] == number)
            lines.append(next(free, line))
            lines += [f"del {name}" for name in sorted(reads) if last[name] == number]
        return lines


def record(function: Callable[[Any], Any], arrays: Any) -> tuple[Any, Flat]:
    """The result of `function` for a nest of arrays, and the flat function that repeats it."""
    tape = _Tape()
    inputs = each_array(lambda z: each_part(tape.named, z), arrays)
    parameters = ", ".join(tape.memories)
    reads: list[Recorded] = []
    result = function(inputs)
    known = len(tape.constants)
    source = tape.spell(result, reads)
    if any(type(x) is np.ndarray for x in list(tape.constants.values())[known:]):
        raise Unrecordable("an array that every call would share")
    tape.steps.append(_Step(f"return ({source},)", {x.name for x in reads}))
    exec("\n ".join([f"def flat({parameters}):", *tape.lines()]), tape.constants)
    return _values(result), tape.constants.pop("flat")


def one_step(function: F) -> F:
    """Have a tape note a function as one call. Its result must be new, and of a fixed layout."""

    @functools.wraps(function)
    def either(*args: Any) -> Any:
        for x in args:
            if type(x) is Recorded:
                return x.tape.apply(function, args, {})
        return function(*args)

    return either  # type: ignore[return-value]
