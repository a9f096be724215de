"""Arguments that hold an array for each image or label, joined into one array each."""

import itertools
import operator
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from .._arrays._numpy import NUMPY
from .._arrays.intake import Inputs, namespace_of, to_numpy
from .._arrays.namespace import Namespace
from .._arrays.types import Array, Shape

_SHAPE, _DTYPE, _FIRST = operator.attrgetter("shape"), operator.attrgetter("dtype"), operator.itemgetter(0)


class Ragged(NamedTuple):
    """One argument. There may be a great many entries, so they are only ever handled in bulk."""

    entries: list[Array]
    lengths: list[int]
    row: Shape


def listed(name: str, given: Iterable[Any], each: str) -> list[Any]:
    """The entries of an iterable, or of an array along its first axis."""
    xp = namespace_of(given)
    if xp is not NUMPY and given.shape:  # type: ignore[attr-defined]
        return list(xp.unstack(given))
    try:
        entries = iter(given)
    except TypeError:
        raise TypeError(
            f"{name} must be an iterable with an array for each {each}, but got {given!r}."
        ) from None
    return list(entries)


def _samples(entries: list[Any]) -> dict[type, Any]:
    """One entry of each class."""
    return dict(zip(map(type, entries), entries, strict=True))


def ragged(name: str, entries: list[Any], each: str, row: Shape = ()) -> Ragged:
    """Entries of shape (N, *row), for any N."""
    samples = _samples(entries)
    loose = {cls for cls, x in samples.items() if cls is not NUMPY.ndarray and namespace_of(x) is NUMPY}
    if loose:
        entries = [to_numpy(f"{name}[{k}]", x) if type(x) in loose else x for k, x in enumerate(entries)]
    shapes = list(map(_SHAPE, entries))
    if wrong := [shape for shape in set(shapes) if not shape or (shape[0] and shape[1:] != row)]:
        first = min(map(shapes.index, wrong))
        raise ValueError(
            f"{name} must hold an array of shape {'(N, 4)' if row else '(N,)'} for each {each}, but "
            f"{name}[{first}] has shape {tuple(shapes[first])}. Put a single {each}'s array in a list."
        )
    return Ragged(entries, list(map(_FIRST, shapes)), row)


def _runs(argument: Ragged) -> list[Array]:
    """The entries, with neighbours of one class and dtype joined. Empty ones tell only their library."""
    entries, lengths, _ = argument
    runs = [
        list(run)
        for _, alike in itertools.groupby(itertools.compress(entries, lengths), type)
        for _, run in itertools.groupby(alike, _DTYPE)
    ]
    runs = runs or [[x] for x in _samples(entries).values()]
    return [namespace_of(run[0]).chained(run) for run in runs]


def _detached(name: str, x: Array) -> Array:
    xp = namespace_of(x)
    if not xp.concrete(x):
        raise TypeError(
            f"{name} is traced or lazy, but the VOC functions are eager only, as their shapes depend on "
            "values. Call them outside jit, on plain tensors, and compute Dask arrays first."
        )
    return xp.constant(x)


def concatenated(xp: Namespace, arrays: Sequence[Array]) -> Array:
    """Arrays joined along their first axis, as the widest float if their dtypes differ."""
    if any(x.dtype != arrays[0].dtype for x in arrays):
        arrays = [xp.cast(x, xp.wide(x)) for x in arrays]
    return arrays[0] if len(arrays) == 1 else xp.concat(arrays)


def flattened(arguments: dict[str, Ragged]) -> Inputs:
    """Each argument as one new real array without a gradient, all in one library."""
    runs = {
        name: {
            f"{name} (part {k + 1})" if k else name: _detached(name, x) for k, x in enumerate(_runs(given))
        }
        for name, given in arguments.items()
    }
    inputs = Inputs({key: x for parts in runs.values() for key, x in parts.items()})
    xp, taken = inputs.xp, inputs.arrays
    device = xp.device_of(next(iter(taken.values()), None))
    inputs.arrays = {}
    for name, keys in runs.items():
        parts = [taken[key] for key in keys] if any(arguments[name].lengths) else []
        if any(xp.kind(x).complex for x in parts):
            raise TypeError(f"{name} must be real, but is complex.")
        nothing = xp.zeros((0, *arguments[name].row), dtype=xp.float32, device=device)
        inputs.arrays[name] = concatenated(xp, parts) if parts else nothing
    return inputs


def owners(xp: Namespace, lengths: list[int], like: Array) -> Array:
    """For each row of a flattened argument, the number of the entry that it came from."""
    return xp.adopt(NUMPY.repeat(NUMPY.arange(len(lengths)), NUMPY.asarray(lengths, dtype=int)), like)
