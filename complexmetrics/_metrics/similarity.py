"""How alike two signals are, up to a gain: correlation, coherence and SI-SDR."""

from typing import Any

from .._arrays.namespace import Namespace
from .._arrays.options import word
from .._arrays.types import Array, Axis, Parts, times
from .._engine.block import Over, precision_of
from .._engine.job import Formula, Job
from .._engine.run import metric
from .._engine.statistics import CentredFit, Correlation, Fit, resolved
from .alignment import correlate
from .planning import plan_two


def _inside_unit_circle(xp: Namespace, n: Any, both: Correlation, eps: float) -> Array:
    gamma = both.over_norms(xp, both.cross)
    # Each part of a complex γ is rounded once more on its way out, by up to `eps`.
    excess = xp.constant(xp.magnitude(gamma)) * (1 + 2 * eps if xp.is_complex(gamma) else 1)
    return times(gamma, 1 / xp.clamp(excess, 1.0, None))


def _gamma_size(xp: Namespace, n: Any, both: Correlation) -> Array:
    return xp.clamp(both.over_norms(xp, xp.magnitude(both.cross)), None, 1.0)


_CORRELATION = Formula(correlate, _inside_unit_circle, bulk=0.5, simple=True)
_COHERENCE = Formula(correlate, _gamma_size, bulk=0.5, simple=True)


@metric
def correlation(
    pred: Array,
    target: Array,
    *,
    caxis: int | None = None,
    keepcaxis: bool = False,
    axis: Axis = None,
    reduction: str | None = "mean",
    weights: Array | None = None,
) -> Job:
    """The complex correlation γ = Σ p·conj(y) / √(Σ|p|²·Σ|y|²). It is real for two real inputs.

    Examples:
        >>> print(cm.correlation([2j, 2j], [1, 1]).round(6))
        1j
    """
    job = plan_two(_CORRELATION, pred, target, caxis, keepcaxis, axis, reduction, weights)
    job.extras = (precision_of(job.xp, job.dtype).eps,)
    return job


@metric
def coherence(
    pred: Array,
    target: Array,
    *,
    caxis: int | None = None,
    keepcaxis: bool = False,
    axis: Axis = None,
    reduction: str | None = "mean",
    weights: Array | None = None,
) -> Job:
    """The coherence |γ|, the magnitude of `correlation`.

    Examples:
        >>> print(cm.coherence([3j, 4], [1, 0]).round(6))
        0.6
    """
    return plan_two(_COHERENCE, pred, target, caxis, keepcaxis, axis, reduction, weights)


def _fit(over: Over, pred: Array, target: Array, zero_mean: bool, real_gain: bool) -> tuple[Fit | CentredFit]:
    fit = CentredFit.of(over, pred, target) if zero_mean else Fit.of(over, pred, target)
    if real_gain and over.margins is not None and over.xp.is_complex(pred):
        gain = over.xp.parts(fit.fit.gain if isinstance(fit, CentredFit) else fit.gain)
        over.expect_digits(gain.real**2, gain.imag**2, 2)
    return (fit,)


def _distortion_in_decibels(xp: Namespace, fit: Fit | CentredFit, real_gain: bool) -> Array:
    fit = fit.fit if isinstance(fit, CentredFit) else fit
    basis, gain, residual = fit.basis.norm(xp), fit.gain, fit.residual.norm(xp)
    if real_gain and xp.is_complex(gain):  # what the imaginary part fitted is distortion too
        gain = xp.parts(gain)
        gain, residual = gain.real, xp.magnitude(Parts(residual, xp.cast(gain.imag * basis, residual.dtype)))
    ratio = xp.ratio(residual, xp.magnitude(gain) * basis)
    ratio = xp.keep(ratio, resolved(xp, ratio * ratio, 1) != 0)
    return xp.undefined(-20 * xp.log10(ratio), basis == 0)


def _complex_distortion(xp: Namespace, n: Any, fit: Fit | CentredFit) -> Array:
    return _distortion_in_decibels(xp, fit, False)


def _real_distortion(xp: Namespace, n: Any, fit: Fit | CentredFit) -> Array:
    return _distortion_in_decibels(xp, fit, True)


@metric
def si_sdr(
    pred: Array,
    target: Array,
    gain: str = "complex",
    zero_mean: bool = False,
    *,
    caxis: int | None = None,
    keepcaxis: bool = False,
    axis: Axis = None,
    reduction: str | None = "mean",
    weights: Array | None = None,
) -> Job:
    """The scale-invariant signal-to-distortion ratio in decibels, 10·log₁₀(Σ|αy|²/Σ|p − αy|²).

    α = Σ p·conj(y)/Σ|y|² is the gain that fits best; `gain="real"` keeps its real part, as
    torchmetrics does. `zero_mean` first subtracts each item's mean from both.

    Examples:
        >>> print(cm.si_sdr([20j, 2], [1, 0]).round(6))
        20.0
    """
    finish = _real_distortion if word("gain", gain, ("complex", "real")) == "real" else _complex_distortion
    formula = Formula(_fit, finish, (bool(zero_mean), finish is _real_distortion), bulk=2 if zero_mean else 1)
    return plan_two(formula, pred, target, caxis, keepcaxis, axis, reduction, weights)
