"""One block of a job, as a formula sees it, and the ladder of ever more careful attempts.

Most data needs no precaution, so the first attempt takes none. As it goes, it records margins:
sums that are negative, huge or NaN if the attempt cannot be trusted. Margins add up across
blocks. Only items whose margins fail are computed again, with more care.
"""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from .._arrays.layout import unmasked
from .._arrays.namespace import Namespace
from .._arrays.types import Array, Parts, first_array, is_constant, rebuilt, times
from .job import Formula, Job, Operands

PLAIN = 0
MASKED = 1  # elements of weight 0 are replaced by 0 first, as they may be NaN
CAREFUL = 2  # masked, and in double precision or else scaled to the item's largest element

Pads = tuple[tuple[int, int, int], ...]


class Precision(NamedTuple):
    eps: float
    tiny: float
    floor: float  # a mean square above this has lost nothing to underflow
    ceiling: float


SINGLE = Precision(2.0**-23, 2.0**-126, 1e-31, 1e36)
DOUBLE = Precision(2.0**-52, 2.0**-1022, 1e-290, 1e300)


def precision_of(xp: Namespace, dtype: Any) -> Precision:
    return SINGLE if dtype == xp.float32 else DOUBLE


def trusted_range(job: Job) -> tuple[float, float]:
    """The floor and the ceiling. A backward pass squares the sums' reciprocals, and needs more room."""
    _, _, floor, ceiling = precision_of(job.xp, job.dtype)
    return (floor**0.5, ceiling**0.5) if job.differentiated else (floor, ceiling)


class State(NamedTuple):
    """The statistics of some of each item's elements, and the sum of their weights."""

    n: Any
    statistics: tuple[Any, ...]

    def merge(self, xp: Namespace, other: "State") -> "State":
        pairs = zip(self.statistics, other.statistics, strict=True)
        return State(self.n + other.n, tuple([a.merge(xp, b) for a, b in pairs]))


_WIDE = frozenset({float, np.float64, np.complex128})


def widened(xp: Namespace, nest: Any) -> Any:
    """Statistics made ready to merge: at the widest precision, and with no `Parts`."""
    if not isinstance(nest, tuple):
        return nest if is_constant(nest) else xp.widen(nest)
    return rebuilt(nest, [x if type(x) in _WIDE else widened(xp, x) for x in nest])


class Over:
    """Weighted reductions over each item's elements in one block."""

    __slots__ = ("care", "count", "dtype", "job", "margins", "prior", "size", "weights", "xp")

    def __init__(self, job: Job, care: int, watching: bool, prior: Array | None) -> None:
        self.job = job
        self.xp = job.xp
        self.care = care
        self.prior = prior
        self.margins: list[Array] | None = [] if watching else None
        self.dtype = job.dtype
        self.weights: Array | None = None
        self.size: Any = 1.0
        self.count: Any = 1.0

    def open(self, operands: Operands, pads: Pads) -> list[Array]:
        """Load a block, and return its signals: all real, all complex or all `Parts`."""
        xp, job = self.xp, self.job
        if not operands.signals:
            return []
        dtype = self.dtype if job.narrow is None else job.narrow
        if self.care == CAREFUL:
            dtype = self.dtype = xp.wide(first_array(operands.signals))
        signals = [xp.load(z, dtype) for z in operands.signals]
        a, b = signals[0], signals[-1]
        if isinstance(a, Parts) or isinstance(b, Parts):
            signals = [xp.parts(z) for z in signals]
        elif a.dtype != b.dtype:
            signals = [xp.cast(z, xp.result_type(a.dtype, b.dtype)) for z in signals]
        positions = signals[0]
        if job.window:
            for axis, before, after in pads:
                signals = [xp.padded(z, axis, before, after) for z in signals]
            positions = signals[0]
            for axis, width in job.window:
                positions = positions[(*[slice(None)] * axis, slice(width - 1, None), ...)]
        self.count = self.size = xp.size_along(positions, job.axes)
        if operands.weighted:
            weights = self.weights = self.factor("weights", unmasked(xp, operands.weights, operands.masks))
            if self.care != PLAIN:
                signals = [xp.keep(z, weights != 0) for z in signals]
            spread = tuple([axis for axis in job.axes if weights.shape[axis] == 1])
            self.count = xp.total(weights, job.axes) * xp.size_along(positions, spread)
        return signals

    def factor(self, name: str, weights: Array) -> Array:
        """Weights, checked and loaded."""
        xp, kind = self.xp, self.xp.kind(weights)
        # Narrowing could turn a small weight into 0.
        wide = kind.code == "f" and kind.bits > 32 and not xp.splits
        weights = xp.load(weights, xp.float64 if wide else self.dtype)
        if kind.code in "bu":
            return weights
        return xp.nonnegative(weights, f"{name} must be boolean or non-negative, but one is negative or NaN.")

    def load(self, z: Array) -> Array:
        """Another operand, at the working precision."""
        return z if is_constant(z) else self.xp.load(z, self.dtype)

    def like(self, value: Array, z: Array) -> Array:
        """A value per item, in the form and precision that multiply `z` quickly."""
        if is_constant(value):
            return value
        xp = self.xp
        if xp.is_complex(value):
            value = xp.parts(value) if isinstance(z, Parts) else xp.join(value)
        return xp.at_precision(value, self.dtype)

    def masked(self, z: Array, mask: Array | None) -> Array:
        """`z`, in which elements outside `mask` will get weight 0."""
        return z if mask is None or self.care == PLAIN else self.xp.keep(z, mask)

    def nonnegative(self, z: Array, mask: Array | None, message: str) -> Array:
        """`z`, checked for negative parts wherever `mask` is true. NaN passes."""
        xp = self.xp
        if xp.readable and xp.least(z) >= 0:
            return z
        if mask is not None and self.care == PLAIN:
            z = xp.keep(z, mask)
        parts = xp.parts(z) if xp.is_complex(z) else None
        return xp.checked(z, z < 0 if parts is None else (parts.real < 0) | (parts.imag < 0), message)

    # Reductions

    def sum(self, z: Array) -> Array:
        if self.weights is None:
            return self.xp.total(z, self.job.axes)
        return self.xp.weighted(z, self.weights, self.job.axes)

    def mean(self, z: Array) -> Array:
        """The mean, or 0 for an item with no weight."""
        return times(self.sum(z), 1 / self.xp.guard(self.count))

    def energy(self, z: Array) -> Array:
        """Σ |z|²."""
        return self.xp.energy(z, self.job.axes) if self.weights is None else self.sum(self.xp.abs2(z))

    def inner(self, a: Array, b: Array) -> Array:
        """Σ conj(a)·b."""
        if self.weights is not None:
            b = times(b, self.weights)
        return self.xp.inner(a, b, self.job.axes)

    def max(self, x: Array) -> Array:
        """The maximum of a non-negative term."""
        if self.weights is not None:
            x = x * self.xp.cast(self.xp.sign(self.weights), self.dtype)
        return self.xp.largest(x, self.job.axes)

    # Range and precision

    @property
    def precision(self) -> Precision:
        return precision_of(self.xp, self.dtype)

    @property
    def scales(self) -> bool:
        """Whether this is the careful attempt, and no wider dtype keeps squares in range."""
        return self.care == CAREFUL and self.dtype == self.job.dtype and not self.job.integers

    def scale_of(self, magnitude: Array, divisor: bool = False) -> Array:
        """Each item's largest `magnitude`, kept where its reciprocal is a normal number.

        A `divisor` need only be finite and not 0, where no compiler will make a reciprocal of it.
        """
        xp, (eps, tiny, _, _) = self.xp, self.precision
        largest = self.max(xp.constant(magnitude))
        if divisor and xp.readable:
            return xp.clamp(xp.guard(largest), None, (4 - 2 * eps) / tiny)
        return xp.clamp(largest, tiny, 1 / tiny)

    def normalised(self, z: Array) -> tuple[Array, Any]:
        """`z` in a unit that keeps its squares in range, and that unit."""
        if not self.scales:
            return z, 1.0
        scale = self.scale_of(self.xp.magnitude(z))
        return times(z, 1 / scale), scale

    def expect(self, margin: Array) -> Array:
        """Trust this attempt only if `margin`, summed over the item, is finite and not negative."""
        if self.margins is not None:
            self.margins.append(margin)
        return margin

    def expect_finite(self, total: Array) -> Array:
        if self.margins is not None:
            self.margins.append(abs(total))
        return total

    def expect_in_range(self, total: Array, z: Array | None = None) -> Array:
        """Trust this attempt only if a sum of powers, of `z` if given, has not overflowed or underflowed."""
        if self.margins is not None:
            job, margin = self.job, total
            if job.formula.delicate and not job.integers:
                terms = self.size
                if self.weights is not None:
                    terms = self.count + self.xp.sign(self.count) * terms
                least = trusted_range(job)[0] * terms
                margin = total - least if z is None else self.xp.excess(total, least, z, job.axes)
            self.margins.append(margin)
        return total

    def expect_digits(self, difference: Array, whole: Array, degree: int) -> None:
        """Trust this attempt only if a sum of differences stands clear of its operands' rounding.

        Both arguments are sums of `degree`-th powers: of the differences, and of the operands.
        """
        if self.margins is not None:
            self.margins.append(difference - (2e5 * self.precision.eps) ** degree * whole)


def measure(
    job: Job, formula: Formula, operands: Operands, care: int, watching: bool, prior: Array, pads: Pads
) -> tuple[State, list[Array] | None]:
    """A block's state, and its margins if `watching`."""
    over = Over(job, care, watching, prior)
    statistics = formula.statistics(over, *over.open(operands, pads), *operands.others, *formula.options)
    return State(over.count, statistics), over.margins


Pass = Callable[[Job, Formula, Any, int, bool, Array, Pads], tuple[State, list[Array] | None]]


def attempt(
    job: Job, one_pass: Pass, operands: Any, care: int, watching: bool, pads: Pads = ()
) -> tuple[State, list[Array]]:
    """Every pass of the formula over some items, and their margins."""
    formula, prior, earlier = job.formula, None, None
    if formula.prior is not None and formula.prior.finish is not None:
        state, earlier = one_pass(job, formula.prior, operands, care, watching, None, pads)
        prior = formula.prior.finish(job.xp, state.n, *state.statistics)
    state, margins = one_pass(job, formula, operands, care, watching, prior, pads)
    return state, earlier + margins if earlier and margins else earlier or margins or []


def quick_state(job: Job, one_pass: Pass, operands: Any, pads: Pads = ()) -> tuple[State, list[Array]]:
    """The state from the attempts that watch their margins, and the margins if even the last ones failed."""
    ceiling = trusted_range(job)[1]
    state, margins = attempt(job, one_pass, operands, PLAIN, True, pads)
    if job.xp.within(margins, ceiling):
        return state, []
    if job.operands.weighted and not job.xp.within([abs(margin) for margin in margins], math.inf):
        state, margins = attempt(job, one_pass, operands, MASKED, True, pads)
    return state, [] if job.xp.within(margins, ceiling) else margins
