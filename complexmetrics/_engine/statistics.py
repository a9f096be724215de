"""The statistics that metrics are made of.

Each has `of`, which reduces a block, and `merge`, which joins the results of two. Apart from
`Sum` and `Max`, only `Power` carries a scale; the others are built from it and from ratios.
"""

from typing import Any, NamedTuple

from .._arrays.namespace import Namespace
from .._arrays.types import Array, times
from .block import CAREFUL, Over, precision_of


def resolved(xp: Namespace, ratio: Array, ulps: float) -> Array:
    """A squared relative deviation, or 0 if rounding by `ulps` could have made all of it."""
    return xp.keep(ratio, xp.or_nan(ratio > (ulps * precision_of(xp, ratio.dtype).eps) ** 2, ratio))


class Sum(NamedTuple):
    """The sum of a non-negative term."""

    value: Array

    @staticmethod
    def of(over: Over, term: Array) -> "Sum":
        return Sum(over.expect(over.sum(term)))

    def merge(self, xp: Namespace, other: "Sum") -> "Sum":
        return Sum(self.value + other.value)


class Max(NamedTuple):
    """The maximum of a non-negative term."""

    value: Array

    @staticmethod
    def of(over: Over, term: Array) -> "Max":
        return Max(over.expect(over.max(term)))

    def merge(self, xp: Namespace, other: "Max") -> "Max":
        return Max(xp.maximum(self.value, other.value))


class Power(NamedTuple):
    """Σ|z|^degree, held as scale^degree · sum. The scale is the number 1.0 unless one was needed."""

    sum: Array
    scale: Any = 1.0
    degree: Any = 2.0

    @property
    def plain(self) -> bool:
        return type(self.scale) is float

    @staticmethod
    def of(over: Over, z: Array, degree: float = 2.0) -> "Power":
        xp, scale = over.xp, 1.0
        if over.care == CAREFUL and (over.scales or degree > 2):
            z = xp.magnitude(z)
            scale = over.scale_of(z, divisor=True)
            z = z / scale
        if degree == 2:
            total = over.energy(z)
        else:
            total = over.sum(xp.magnitude(z) if degree == 1 else xp.raised(xp.magnitude(z), degree))
        if degree < 0.5:  # the root multiplies the sum's rounding error by 1/degree
            over.expect(-total)
        return Power(over.expect_in_range(total, z), scale, degree)

    @staticmethod
    def with_terms(over: Over, z: Array, degree: float = 2.0) -> tuple[Array, "Power"]:
        """The terms in units of the scale, and their sum. For degree 1, `z` is not negative."""
        z, scale = over.normalised(z)
        terms = over.xp.abs2(z) if degree == 2 else z
        return terms, Power(over.expect_in_range(over.sum(terms), z), scale, degree)

    def merge(self, xp: Namespace, other: "Power") -> "Power":
        if self.plain and other.plain:
            return Power(self.sum + other.sum, 1.0, self.degree)
        mine, theirs = self.root(xp), other.root(xp)
        scale = xp.maximum(mine, theirs)
        scale = xp.where(xp.isfinite(scale), xp.guard(scale), 1.0)
        return Power((mine / scale) ** self.degree + (theirs / scale) ** self.degree, scale, self.degree)

    def over(self, divisor: Any) -> Array:
        """The sum of squares over a number."""
        ratio = self.sum / divisor
        return ratio if self.plain else ratio * self.scale * self.scale

    def relative(self, xp: Namespace, other: "Power") -> Array:
        """One sum of squares over another."""
        ratio = xp.ratio(self.sum, other.sum)
        if self.plain and other.plain:
            return ratio
        factor = self.scale / other.scale
        return ratio * factor * factor

    def norm(self, xp: Namespace) -> Array:
        """The square root of a sum of squares."""
        return xp.root(self.sum) if self.plain else xp.root(self.sum) * self.scale

    def root(self, xp: Namespace) -> Array:
        """The degree-th root."""
        return xp.raised(self.sum, 1 / self.degree) * self.scale

    def shares(self, xp: Namespace, other: "Power") -> tuple["Power", Array, Array]:
        """The merge, and the share of each side in it."""
        both = self.merge(xp, other)
        if both.plain:
            whole = xp.guard(both.sum)
            return both, self.sum / whole, other.sum / whole
        whole = xp.guard(both.root(xp))
        return both, (self.root(xp) / whole) ** self.degree, (other.root(xp) / whole) ** self.degree


class Spread(NamedTuple):
    """The variance of an intensity |z|^degree, over its squared mean."""

    n: Any
    power: Power
    ratio: Array

    @staticmethod
    def of(over: Over, z: Array, degree: float = 2.0) -> "Spread":
        xp = over.xp
        intensity, power = Power.with_terms(over, z, degree)
        whole = xp.guard(power.sum)
        deviation = over.energy(intensity * over.like(xp.constant(over.count / whole), intensity) - 1)
        over.expect_digits(deviation, over.count, 2)
        ratio = deviation / xp.guard(over.count)
        if xp.differentiable:  # the mean, which is 1 in this unit, has its slope here and not in each term
            mean = whole / xp.guard(over.count)
            mean = mean / xp.constant(mean)
            ratio = (ratio - (mean - 1) ** 2) / mean**2
        return Spread(over.count, power, ratio)

    def merge(self, xp: Namespace, other: "Spread") -> "Spread":
        power, *shares = self.power.shares(xp, other.power)
        n, ratio = self.n + other.n, 0.0
        for side, share in zip((self, other), shares, strict=True):
            fraction = side.n / xp.guard(n)
            level = share / xp.guard(fraction)
            ratio = ratio + fraction * (side.ratio * level**2 + (level - 1) ** 2)
        return Spread(n, power, ratio)

    def value(self, xp: Namespace) -> Array:
        return xp.undefined(resolved(xp, self.ratio, 32), self.power.sum == 0)


class Entropy(NamedTuple):
    """The entropy in bits of |z|², taken as a distribution."""

    power: Power
    bits: Array

    @staticmethod
    def of(over: Over, z: Array) -> "Entropy":
        xp = over.xp
        intensity, power = Power.with_terms(over, z)
        whole = xp.guard(power.sum)
        if over.dtype == xp.float32:  # the logarithm of a large or small intensity has few digits to spare
            unit = xp.constant(1 / whole)
            intensity, whole = intensity * over.like(unit, intensity), whole * unit
        # The smallest normal number keeps 0·log 0 and its gradient finite, and changes no other term.
        terms = over.expect_finite(over.inner(xp.log2_of_sum(intensity, over.precision.tiny), intensity))
        return Entropy(power, xp.log2(whole) - terms / whole)

    def merge(self, xp: Namespace, other: "Entropy") -> "Entropy":
        power, mine, theirs = self.power.shares(xp, other.power)
        bits = mine * (self.bits - xp.log2(xp.guard(mine)))
        return Entropy(power, bits + theirs * (other.bits - xp.log2(xp.guard(theirs))))


class Correlation(NamedTuple):
    """Σ|a|², Σ|b|², and Σ a·conj(b) in the product of their scales."""

    first: Power
    second: Power
    cross: Array

    @staticmethod
    def of(over: Over, a: Array, b: Array) -> "Correlation":
        (a, a_scale), (b, b_scale) = over.normalised(a), over.normalised(b)
        cross = over.inner(b, a)  # first, as memory delivers two arrays at once faster than in turn
        first, second = over.expect_in_range(over.energy(a), a), over.expect_in_range(over.energy(b), b)
        return Correlation(Power(first, a_scale), Power(second, b_scale), cross)

    def merge(self, xp: Namespace, other: "Correlation") -> "Correlation":
        if self.first.plain and other.first.plain:  # and so the second, as both are scaled or neither
            first, second = self.first.merge(xp, other.first), self.second.merge(xp, other.second)
            return Correlation(first, second, self.cross + other.cross)
        first, *firsts = self.first.shares(xp, other.first)
        second, *seconds = self.second.shares(xp, other.second)
        mine, theirs = [
            side.gamma(xp) * (a * b) ** 0.5 for side, a, b in zip((self, other), firsts, seconds, strict=True)
        ]
        return Correlation(first, second, (mine + theirs) * (first.sum * second.sum) ** 0.5)

    def over_norms(self, xp: Namespace, z: Array, guarded: bool = False) -> Array:
        """`cross`, or a part of it, over √(Σ|a|²·Σ|b|²). Without power that is NaN, or 0 if `guarded`."""
        for power in (self.first.sum, self.second.sum):  # the product of the reciprocals may overflow
            z = times(z, 1 / xp.sqrt(xp.guard(power) if guarded else power))
        return z

    def gamma(self, xp: Namespace) -> Array:
        """γ, or 0 where either has no power."""
        return self.over_norms(xp, self.cross, guarded=True)


class Fit(NamedTuple):
    """The least-squares fit of z by gain·basis.

    The residual is summed from its own elements, and so keeps its digits however good the fit.
    """

    basis: Power
    gain: Array
    residual: Power

    @staticmethod
    def of(over: Over, z: Array, basis: Array) -> "Fit":
        xp = over.xp
        (z, scale), (basis, basis_scale) = over.normalised(z), over.normalised(basis)
        cross, power = over.inner(basis, z), over.expect_in_range(over.energy(basis), basis)
        reciprocal = 1 / xp.guard(power)
        gain = times(cross, reciprocal)
        left = z - times(basis, over.like(gain, basis))
        residual = over.expect_in_range(over.energy(left), z)  # not `left`, which may be 0 by rounding
        if over.care == CAREFUL:  # what is left of the basis is the gain's own rounding error
            correction = times(over.inner(basis, left), reciprocal)
            gain, residual = gain + correction, xp.clamp(residual - xp.abs2(correction) * power, 0.0, None)
        if over.margins is not None:
            fitted = xp.abs2(gain) * power
            over.expect_digits(residual, fitted, 2)
            over.expect_digits(fitted * over.size, residual, 2)
        return Fit(
            Power(power, basis_scale), times(times(gain, scale), 1 / basis_scale), Power(residual, scale)
        )

    def merge(self, xp: Namespace, other: "Fit") -> "Fit":
        basis, mine, theirs = self.basis.shares(xp, other.basis)
        step = other.gain - self.gain
        weight, size = basis.sum * mine * theirs, xp.abs(step)
        between = Power(weight * size * size) if basis.plain else Power(weight, basis.scale * size)
        residual = self.residual.merge(xp, other.residual).merge(xp, between)
        # Stepping from the heavier side keeps equal gains exact, and a weightless side out.
        gain = xp.where(mine >= theirs, self.gain + step * theirs, other.gain - step * mine)
        return Fit(basis, gain, residual)


class CentredFit(NamedTuple):
    """A `Fit` of the deviations from the means."""

    n: Any
    mean: Array
    basis_mean: Array
    fit: Fit

    @staticmethod
    def of(over: Over, z: Array, basis: Array) -> "CentredFit":
        xp, mean, basis_mean = over.xp, over.mean(z), over.mean(basis)
        if over.care == CAREFUL:  # rounding must not give a constant any deviations
            mean = mean + over.mean(z - over.like(mean, z))
            basis_mean = basis_mean + over.mean(basis - over.like(basis_mean, basis))
        mask = None if over.weights is None else over.weights != 0
        z, basis = z - over.like(mean, z), basis - over.like(basis_mean, basis)
        fit = Fit.of(over, over.masked(z, mask), over.masked(basis, mask))
        if over.margins is not None:
            over.expect_digits(fit.residual.sum, xp.abs2(mean) * over.count, 2)
            over.expect_digits(fit.basis.sum, xp.abs2(basis_mean) * over.count, 2)
        return CentredFit(over.count, mean, basis_mean, fit)

    def merge(self, xp: Namespace, other: "CentredFit") -> "CentredFit":
        n = self.n + other.n
        fraction = other.n / xp.guard(n)
        step, basis_step = other.mean - self.mean, other.basis_mean - self.basis_mean
        # The distance between the two sides' means counts as one more element, of this weight.
        weight = xp.zeros_like(self.fit.basis.sum) + self.n * fraction
        size = xp.guard(xp.abs(basis_step))
        gain = step * xp.conjugate(basis_step / size) / size
        between = Fit(
            Power(weight, xp.abs(basis_step)), gain, Power(weight, xp.abs(step - gain * basis_step))
        )
        fit = self.fit.merge(xp, other.fit).merge(xp, between)
        return CentredFit(n, self.mean + step * fraction, self.basis_mean + basis_step * fraction, fit)
