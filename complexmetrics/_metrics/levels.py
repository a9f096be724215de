"""Measures of one array: its norms, its focus and its peaks."""

import math
from typing import Any

from .._arrays import layout
from .._arrays.namespace import Namespace
from .._arrays.options import number, word
from .._arrays.types import Array, Axis
from .._engine.block import Over
from .._engine.job import Formula, Job
from .._engine.run import metric
from .._engine.statistics import Entropy, Max, Power, Spread, Sum
from .planning import plan_one


def _power(over: Over, x: Array, degree: float = 2.0) -> tuple[Power]:
    return (Power.of(over, x, degree),)


def _norm(xp: Namespace, n: Any, power: Power) -> Array:
    return power.norm(xp)


def _root(xp: Namespace, n: Any, power: Power) -> Array:
    return power.root(xp)


def largest_magnitude(over: Over, *signals: Array) -> tuple[Max]:
    """Of the last signal."""
    return (Max.of(over, over.xp.magnitude(signals[-1])),)


def value_of(xp: Namespace, n: Any, statistic: Max | Sum) -> Array:
    return statistic.value


def _magnitude_sum(over: Over, x: Array) -> tuple[Sum]:
    return (Sum.of(over, over.xp.magnitude(x)),)


_FNORM = Formula(_power, _norm, bulk=0.25, simple=True)
_PLAIN_NORMS = {
    1.0: Formula(_magnitude_sum, value_of, delicate=False, simple=True),
    2.0: _FNORM,
    math.inf: Formula(largest_magnitude, value_of, delicate=False),
}


@metric
def fnorm(
    x: Array,
    *,
    caxis: int | None = None,
    keepcaxis: bool = False,
    axis: Axis = None,
    reduction: str | None = "mean",
    weights: Array | None = None,
) -> Job:
    """The Frobenius norm, √Σ|x|². It stays in range wherever its result does.

    Examples:
        >>> print(cm.fnorm([3j, 4]))
        5.0
    """
    return plan_one(_FNORM, x, caxis, keepcaxis, axis, reduction, weights)


@metric
def pnorm(
    x: Array,
    p: float = 2,
    *,
    caxis: int | None = None,
    keepcaxis: bool = False,
    axis: Axis = None,
    reduction: str | None = "mean",
    weights: Array | None = None,
) -> Job:
    """The p-norm, (Σ|x|ᵖ)^(1/p), for p > 0, `inf` included. It stays in range wherever its result does.

    Examples:
        >>> print(cm.pnorm([3j, 4], 1), cm.pnorm([3j, 4], np.inf))
        7.0 4.0
    """
    p = number("p", p, at_most=math.inf)
    formula = _PLAIN_NORMS.get(p) or Formula(_power, _root, (p,))
    return plan_one(formula, x, caxis, keepcaxis, axis, reduction, weights)


def _entropy(over: Over, x: Array) -> tuple[Entropy]:
    return (Entropy.of(over, x),)


def _bits(xp: Namespace, n: Any, entropy: Entropy) -> Array:
    # Rounding must not take it outside [0, log N]. Only weights below 1 make it truly negative.
    bits = xp.keep(entropy.bits, ~((entropy.bits < 0) & (entropy.bits > -1e-5)))
    most = math.log2(n or 1.0) if type(n) is float else xp.constant(xp.log2(n))
    return xp.undefined(xp.capped(bits, most), entropy.power.sum == 0)


def _nats(xp: Namespace, n: Any, entropy: Entropy) -> Array:
    return _bits(xp, n, entropy) * math.log(2)


_ENTROPIES = {"shannon": Formula(_entropy, _bits), "natural": Formula(_entropy, _nats)}


@metric
def entropy(
    x: Array,
    mode: str = "shannon",
    *,
    caxis: int | None = None,
    keepcaxis: bool = False,
    axis: Axis = None,
    reduction: str | None = "mean",
    weights: Array | None = None,
) -> Job:
    """The image entropy, −Σ q·log q with q = |x|²/Σ|x|². A sharper image has less.

    It is in bits, or in nats with `mode="natural"`. An all-zero item gives NaN.

    Examples:
        >>> print(cm.entropy([1, 1j, -1, -1j, 0]))
        2.0
    """
    formula = _ENTROPIES[word("mode", mode, ("shannon", "natural"))]
    return plan_one(formula, x, caxis, keepcaxis, axis, reduction, weights)


def _spread(over: Over, x: Array) -> tuple[Spread]:
    return (Spread.of(over, x),)


def _variation(xp: Namespace, n: Any, spread: Spread) -> Array:
    return xp.root(spread.value(xp))


def _power_and_magnitude(over: Over, x: Array) -> tuple[Power, Sum]:
    size = over.xp.magnitude(x)
    return Power.of(over, size), Sum.of(over, size)


def _power_over_squared_mean(xp: Namespace, n: Any, power: Power, size: Sum) -> Array:
    return xp.clamp(xp.ratio(power.norm(xp), size.value) ** 2 * n, 1.0, None)


_CONTRASTS = {
    "way1": Formula(_spread, _variation),
    "way2": Formula(_power_and_magnitude, _power_over_squared_mean),
}


@metric
def contrast(
    x: Array,
    mode: str = "way1",
    *,
    caxis: int | None = None,
    keepcaxis: bool = False,
    axis: Axis = None,
    reduction: str | None = "mean",
    weights: Array | None = None,
) -> Job:
    """The image contrast. A sharper image has more.

    With I = |x|², it is std(I)/mean(I) in population form, or mean(I)/mean(|x|)² with `mode="way2"`.

    Examples:
        >>> print(cm.contrast([2j, 0]), cm.contrast([2j, 0], "way2"))
        1.0 2.0
    """
    formula = _CONTRASTS[word("mode", mode, ("way1", "way2"))]
    return plan_one(formula, x, caxis, keepcaxis, axis, reduction, weights)


def _spread_of_intensity(over: Over, x: Array) -> tuple[Spread]:
    message = "x has a negative value, which no intensity has. If it is in decibels, convert it first."
    x = over.nonnegative(x, None if over.weights is None else over.weights != 0, message)
    return (Spread.of(over, x, 1.0),)


def _looks(xp: Namespace, n: Any, spread: Spread) -> Array:
    return 1 / spread.value(xp)


@metric
def enl(
    x: Array,
    intensity: bool | None = None,
    *,
    caxis: int | None = None,
    keepcaxis: bool = False,
    axis: Axis = None,
    reduction: str | None = "mean",
    weights: Array | None = None,
) -> Job:
    """The equivalent number of looks, mean(I)²/var(I), with I = |x|².

    Real input must say whether it is `intensity` already (True), or amplitude (False).

    Examples:
        >>> print(cm.enl([1.0, 3.0], intensity=True))
        4.0
    """
    formula = Formula(_spread_of_intensity if intensity else _spread, _looks)
    job = plan_one(formula, x, caxis, keepcaxis, axis, reduction, weights)
    if layout.kind_of_signal(job.xp, job.operands.signals[0]).complex:
        if intensity:
            raise ValueError("intensity=True says that x is |z|² already, but x is complex. Leave it out.")
    elif intensity is None:
        raise ValueError("x is real: give intensity=True if it holds intensities, or False for amplitudes.")
    return job


def _peak_and_power(over: Over, x: Array) -> tuple[Max, Power]:
    intensity, power = Power.with_terms(over, x)
    return Max(over.xp.root(over.max(intensity)) * power.scale), power


def _peak_over_average(xp: Namespace, n: Any, peak: Max, power: Power) -> Array:
    return xp.clamp(20 * xp.log10(xp.ratio(peak.value, power.norm(xp)) * n**0.5), 0.0, None)


_PAPR = Formula(_peak_and_power, _peak_over_average)


@metric
def papr(
    x: Array,
    *,
    caxis: int | None = None,
    keepcaxis: bool = False,
    axis: Axis = None,
    reduction: str | None = "mean",
    weights: Array | None = None,
) -> Job:
    """The peak-to-average power ratio in decibels, 10·log₁₀(max|x|²/mean|x|²).

    Examples:
        >>> print(cm.papr([2j, 0, 0, 0]).round(2))
        6.02
    """
    return plan_one(_PAPR, x, caxis, keepcaxis, axis, reduction, weights)
