"""What a metric hands to the engine: a formula, and the arrays to apply it to."""

import dataclasses
import enum
from collections.abc import Callable
from typing import Any, NamedTuple

from .._arrays.namespace import Namespace
from .._arrays.types import Array, Axes, DType, Shape, is_constant
from .pooling import Tally


class Formula(NamedTuple):
    """A metric's arithmetic, for any block of any library.

    `statistics(over, *signals, *others, *options)` returns a tuple of statistics, and
    `finish(xp, count, *statistics, *extras)` turns them into one value per item. Without a
    `finish`, items are never cut, and `statistics` returns their values itself.
    """

    statistics: Callable[..., Any]
    finish: Callable[..., Any] | None = None
    options: tuple[Any, ...] = ()

    delicate: bool = True
    """The terms can leave the range, or lose the digits, that the result still has."""

    prior: "Formula | None" = None
    """A value per item that takes a pass of its own, and that `statistics` finds in `over.prior`."""

    pool: Any = Tally
    """The statistic across items."""

    pools: str | None = None
    """The reduction across unweighted items that gives the value of all of them taken as one."""

    bulk: float = 1
    """How many times smaller than usual a block must be for its temporaries; below 1 if they are few."""

    simple: bool = False
    """The statistics are `Sum`, `Correlation` or `Power` of squares, of the signals or their `gap`.

    So they work on 8-bit signals as they are, and on short runs of memory without transposing them.
    """


class Operands(NamedTuple):
    """The arrays that are cut into blocks. Each has the job's dimensions, and broadcasts to its shape."""

    signals: tuple[Array, ...]
    """Loaded at the working precision, and masked by the weights."""

    others: tuple[Any, ...] = ()
    """Passed on as they are."""

    weights: Array | None = None
    masks: tuple[Array, ...] = ()

    @property
    def weighted(self) -> bool:
        return self.weights is not None or bool(self.masks)

    def map(self, function: Callable[[Array], Array]) -> "Operands":
        """`each_array`, but quick enough to call for every block."""
        signals, others, weights, masks = self
        return Operands(
            tuple(map(function, signals)),
            others and tuple([x if is_constant(x) else function(x) for x in others]),
            None if weights is None else function(weights),
            masks and tuple(map(function, masks)),
        )


@dataclasses.dataclass(slots=True)
class Job:
    xp: Namespace
    like: Array | None
    formula: Formula
    operands: Operands
    shape: Shape
    axes: Axes
    reduction: str | None

    dtype: DType
    """The working precision, and that of the result."""

    integers: bool = False
    """The signals are all integers, whose squares cannot underflow."""

    narrow: DType | None = None
    """An 8-bit dtype that holds the first attempt's terms, in place of the working precision."""

    linearised: bool = False
    """The first attempt's derivative is being taken, in a library without `autograd`."""

    extras: tuple[Any, ...] = ()
    """For `finish`: numbers, arrays with a value per item, or jobs that give one value for all."""

    window: tuple[tuple[int, int], ...] = ()
    """(axis, width) of a sliding window. `shape` then counts its positions."""

    padded: bool = False
    """The window is centred on every element, with zeros beyond the edges."""

    least_block: int = 0
    """The fewest elements that are worth a block, where each block has a large fixed cost."""

    refusal: tuple[Array, str] | None = None
    """A flag that the input as a whole is bad, which Python cannot read yet, and what to say if it is."""

    vet: Callable[[int], tuple[Array, str] | None] | None = None
    """Looks at the input as a whole, from the given axis on, and raises or gives the `refusal`."""

    wrap: Callable[[Any], Any] | None = None
    """Makes another pool of the runner's, one whose result has a shape that depends on values."""

    unstreamable: str | None = None
    """Why batches cannot give this job's result, if there is a reason that its axes do not show."""

    @property
    def differentiated(self) -> bool:
        return self.xp.autograd or self.linearised

    @property
    def items_shape(self) -> Shape:
        """The shape of a value per item, with length 1 along `axes`."""
        return tuple([1 if axis in self.axes else n for axis, n in enumerate(self.shape)])


class Stage(enum.IntEnum):
    """How far a runner takes a job."""

    STATE = 0
    """Each item's statistics, to be merged with those of more of its elements."""

    ITEMS = 1
    """Each item's value, or their pool if the job has a reduction: to be joined with more items."""

    RESULT = 2
    """What the user gets."""
