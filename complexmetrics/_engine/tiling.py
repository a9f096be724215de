"""How the blocked runner cuts a job: axes in memory order, joined where they can be, then tiled."""

import functools
import math
from typing import NamedTuple

from .._arrays.types import Array, Axes, Parts, Shape

# A block takes this many neighbours in memory before it takes more of its items' elements.
_RUN = 2048
_WINDOW_RUN = 1024

Steps = list[int | None]
"""An operand's stride along each axis, or None where its length is 1."""


class Cuts(NamedTuple):
    """The tiles along some of the axes."""

    steps: tuple[tuple[int, int, int], ...]
    """(axis, number of tiles, their length), innermost first."""

    total: int

    def slices(self, number: int, within: tuple[slice, ...]) -> tuple[slice, ...]:
        """The slices of tile `number`, with those of `within` along the other axes."""
        index = list(within)
        for axis, count, length in self.steps:
            number, place = divmod(number, count)
            index[axis] = slice(place * length, (place + 1) * length)
        return tuple(index)


class Tiling(NamedTuple):
    """Axes and shapes here are those of an operand after `arrange`."""

    order: Axes
    """The job's axes, outermost in memory first."""

    groups: tuple[Axes, ...]
    """The job's axes that make up each axis, before `turn`."""

    turn: Axes
    """The last reordering, which puts a long axis at the end."""

    shape: Shape
    axes: Axes
    window: tuple[tuple[int, int], ...]
    tile: Shape

    tiles: Cuts
    """Across the items."""

    blocks: Cuts
    """Within them."""

    def arrange(self, z: Array) -> Array:
        """A view of an operand."""
        if isinstance(z, Parts):
            return z.map(self.arrange)
        joined = [math.prod(map(z.shape.__getitem__, group)) for group in self.groups]
        return z.transpose(self.order).reshape(joined).transpose(self.turn)

    def restore(self, x: Array, shape: Shape) -> Array:
        """The inverse of `arrange`, for an array that had `shape`."""
        x = x.transpose(self.memory_order()).reshape([shape[axis] for axis in self.order])
        return x.transpose(_inverse(self.order))

    def memory_order(self) -> list[int]:
        return _inverse(self.turn)


def _inverse(order: Axes | list[int]) -> list[int]:
    return sorted(range(len(order)), key=order.__getitem__)


def _groups(shape: Shape, operands: list[Steps], axes: Axes, windowed: set[int]) -> list[list[int]]:
    """The axes that matter, outermost first, with those that every operand steps through evenly joined."""
    order = [axis for axis, length in enumerate(shape) if length > 1 or axis in windowed]
    order += [axis for axis in axes[:1] if not any(other in order for other in axes)]
    order = order or [0]
    for steps in operands:
        if all(steps[axis] or shape[axis] == 1 for axis in order):
            order.sort(key=lambda axis: -abs(steps[axis] or math.inf))
            break

    def joins(outer: int, inner: int) -> bool:
        if (outer in axes) != (inner in axes) or outer in windowed or inner in windowed:
            return False
        wanted = (None if steps[inner] is None else (steps[inner] or 0) * shape[inner] for steps in operands)
        return all(steps[outer] == step for steps, step in zip(operands, wanted, strict=True))

    groups: list[list[int]] = []
    for axis in order:
        if groups and joins(groups[-1][-1], axis):
            groups[-1].append(axis)
        else:
            groups.append([axis])
    return groups


def _tile(shape: list[int], axes: list[int], windowed: list[int], whole: bool, budget: int) -> list[int]:
    tile = [length if whole and axis in axes else 1 for axis, length in enumerate(shape)]

    def grow(axis: int, most: int) -> None:
        room = budget // (math.prod(tile) // tile[axis])
        tile[axis] = max(tile[axis], min(shape[axis], room, most))

    inward = range(len(shape) - 1, -1, -1)
    for axis in inward:
        run = (_WINDOW_RUN if windowed else _RUN) // math.prod(tile[axis + 1 :])
        grow(axis, -(-shape[axis] // -(-shape[axis] // max(run, 1))) if windowed else run)
        if tile[axis] < shape[axis]:
            break
    for axis in sorted(inward, key=lambda axis: axis not in axes and axis not in windowed):
        grow(axis, budget)
    return tile


@functools.lru_cache(maxsize=256)
def plan(
    shape: Shape,
    layouts: tuple[tuple[Shape, Shape], ...],
    axes: Axes,
    window: tuple[tuple[int, int], ...],
    whole: bool,
    budget: int,
    shortest: int,
) -> Tiling:
    """Tiles of at most `budget` elements, unless `whole` items must be larger.

    `layouts` has each operand's shape and strides. A tile with runs below `shortest` is transposed.
    """
    operands = [[None if n == 1 else step for n, step in zip(*both, strict=True)] for both in layouts]
    widths = dict(window)
    groups = _groups(shape, operands, axes, set(widths))
    lengths = [math.prod([shape[axis] for axis in group]) for group in groups]
    reduced = [place for place, group in enumerate(groups) if group[0] in axes]
    windowed = [place for place, group in enumerate(groups) if group[0] in widths]
    tile = _tile(lengths, reduced, windowed, whole, budget)
    turn = list(range(len(groups)))
    if tile[-1] < shortest:
        turn.append(turn.pop(max(turn[::-1], key=tile.__getitem__)))

    def cuts(within_items: bool) -> Cuts:
        places = [place for place in range(len(groups))[::-1] if (place in reduced) == within_items]
        steps = [(turn.index(place), -(-lengths[place] // tile[place]), tile[place]) for place in places]
        return Cuts(tuple(steps), math.prod([count for _, count, _ in steps]))

    order = [axis for group in groups for axis in group]
    return Tiling(
        (*order, *[axis for axis in range(len(shape)) if axis not in order]),
        tuple(map(tuple, groups)),
        tuple(turn),
        tuple(lengths[place] for place in turn),
        tuple(sorted(turn.index(place) for place in reduced)),
        tuple((turn.index(groups.index([axis])), width) for axis, width in window),
        tuple(tile[place] for place in turn),
        cuts(False),
        cuts(True),
    )
