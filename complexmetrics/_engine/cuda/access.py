"""How a kernel walks its operands: axes joined where they can be, and loads as wide as is safe."""

import functools
import math
from typing import NamedTuple

from ..._arrays.types import Axes, Shape

WIDEST_LOAD = 16
"""In bytes."""

_MOST_ELEMENTS_A_LOAD = 4


class Format(NamedTuple):
    """How one element is stored."""

    ctype: str
    size: int
    """The bytes of one part."""

    signs: tuple[str, ...] = ("",)
    """For each part, "-" if the stored number is the negative of the true one."""

    @property
    def bytes(self) -> int:
        return self.size * len(self.signs)


_REAL = {
    "bool": Format("Bool", 1),
    "float16": Format("Half", 2),
    "bfloat16": Format("BFloat", 2),
    "float32": Format("float", 4),
    "float64": Format("double", 8),
    **{
        f"{prefix}int{8 * size}": Format(f"{sign} {ctype}", size)
        for prefix, sign in (("", "signed"), ("u", "unsigned"))
        for ctype, size in (("char", 1), ("short", 2), ("int", 4), ("long long", 8))
    },
}
FORMATS = _REAL | {f"complex{2 * n}": _REAL[f"float{n}"]._replace(signs=("", "")) for n in (16, 32, 64)}


class Source(NamedTuple):
    """An array that a kernel reads."""

    format: Format

    strides: tuple[int, ...]
    """In bytes, and 0 along an axis of length 1."""

    offset: int
    """Its address, modulo `WIDEST_LOAD`."""


class Pattern(NamedTuple):
    """What a kernel's text depends on. Lengths and strides are its arguments."""

    formats: tuple[Format, ...]
    item_axes: int
    element_axes: int

    width: int
    """A thread takes this many neighbours along the last axis at a time: a pack."""

    packed: tuple[bool, ...]
    """For each source, whether one aligned load fetches a pack."""


class Walk(NamedTuple):
    pattern: Pattern
    items: int
    size: int

    numbers: tuple[int, ...]
    """The length of each axis, the last in packs; then each source's stride along each axis."""


def _joined(axes: list[int], shape: Shape, sources: tuple[Source, ...]) -> list[tuple[int, int]]:
    """(length, innermost axis) for each run of `axes` that every source steps through evenly."""
    runs: list[tuple[int, int]] = []
    for axis in axes:
        if runs and all(s.strides[runs[-1][1]] == s.strides[axis] * shape[axis] for s in sources):
            runs[-1] = (runs[-1][0] * shape[axis], axis)
        else:
            runs.append((shape[axis], axis))
    return runs


def _is_packed(source: Source, axes: list[int], width: int) -> bool:
    *outer, step = [source.strides[axis] for axis in axes]
    pack = width * source.format.bytes
    neighbours = width == 1 or step == source.format.bytes
    return neighbours and not any(n % pack for n in (source.offset, *outer, step * width))


def _width(sources: tuple[Source, ...], axes: list[int], length: int) -> int:
    dense = [source for source in sources if source.strides[axes[-1]] == source.format.bytes]
    widest = max([source.format.bytes for source in dense], default=WIDEST_LOAD)
    width = min(WIDEST_LOAD // widest, _MOST_ELEMENTS_A_LOAD)
    while width > 1 and (length % width or not all(_is_packed(source, axes, width) for source in dense)):
        width //= 2
    return width


@functools.lru_cache(maxsize=1024)
def walk(shape: Shape, axes: Axes, sources: tuple[Source, ...]) -> Walk:
    """Items in the order of the result, and their elements in the first source's order in memory."""
    outer = [axis for axis, length in enumerate(shape) if length > 1 and axis not in axes]
    inner = [axis for axis in axes if shape[axis] > 1] or [axes[-1]]
    inner.sort(key=lambda axis: -abs(sources[0].strides[axis]))
    items, elements = _joined(outer, shape, sources), _joined(inner, shape, sources)
    lengths, walked = map(list, zip(*items, *elements, strict=True))
    width = _width(sources, walked, lengths[-1])
    lengths[-1] //= width
    packed = tuple([_is_packed(source, walked, width) for source in sources])
    return Walk(
        Pattern(tuple([source.format for source in sources]), len(items), len(elements), width, packed),
        math.prod([shape[axis] for axis in outer]),
        math.prod([shape[axis] for axis in axes]),
        (*lengths, *[source.strides[axis] for source in sources for axis in walked]),
    )
