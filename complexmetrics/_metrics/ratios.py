"""Errors relative to a signal's level: SNR, PSNR and EVM."""

from typing import Any

from .._arrays.namespace import Namespace
from .._arrays.options import word
from .._arrays.types import Array, Axis
from .._engine.block import Over
from .._engine.job import Formula, Job
from .._engine.run import metric
from .._engine.statistics import Max, Power
from . import peaks
from .alignment import aligned
from .errors import decibels, norm_ratio, squared_error, squared_error_and_target
from .levels import largest_magnitude
from .planning import plan_signals, plan_two, take


def _either(name: str, value: Any, alias: str, alias_value: Any) -> Any:
    if value is not None and alias_value is not None:
        raise ValueError(f"{alias} is another name for {name}, but both were given. Give one.")
    return alias_value if value is None else value


def _signal_and_noise(over: Over, signal: Array, noise: Array) -> tuple[Power, Power]:
    return Power.of(over, signal), Power.of(over, noise)


_SNR = Formula(_signal_and_noise, decibels, bulk=0.25, simple=True)


@metric
def snr(
    x: Array,
    n: Array,
    *,
    caxis: int | None = None,
    keepcaxis: bool = False,
    axis: Axis = None,
    reduction: str | None = None,
    weights: Array | None = None,
    dim: Axis = None,
    cdim: int | None = None,
) -> Job:
    """The signal-to-noise ratio in decibels, 10·log₁₀(Σ|x|²/Σ|n|²), of a signal and its noise.

    `reduction` defaults to None. `dim` and `cdim` are other names for `axis` and `caxis`.

    Examples:
        >>> print(cm.snr([10j], [1]))
        20.0
    """
    axis, caxis = _either("axis", axis, "dim", dim), _either("caxis", caxis, "cdim", cdim)
    return plan_signals(_SNR, take({"x": x, "n": n}, weights), ("x", "n"), caxis, keepcaxis, axis, reduction)


def _error_and_peak(over: Over, pred: Array, target: Array) -> tuple[Power, Max]:
    return *squared_error(over, pred, target), *largest_magnitude(over, target)


def _peak_over_error(xp: Namespace, n: Any, error: Power, peak: Any) -> Array:
    level = error.norm(xp) / n**0.5
    peak = peak.value if isinstance(peak, Max) else peaks.checked(xp, peak, level.dtype)
    return -20 * xp.log10(xp.ratio(level, peak))


_PSNR = Formula(squared_error, _peak_over_error, simple=True)
_PSNR_OF_LARGEST = Formula(_error_and_peak, _peak_over_error)


@metric
def psnr(
    pred: Array,
    target: Array,
    vpeak: Array | str | None = None,
    *,
    caxis: int | None = None,
    keepcaxis: bool = False,
    axis: Axis = None,
    reduction: str | None = None,
    weights: Array | None = None,
    align: str | None = None,
    dim: Axis = None,
    cdim: int | None = None,
) -> Job:
    """The peak signal-to-noise ratio in decibels, 10·log₁₀(vpeak²/mse).

    `vpeak` is a number, an array with one value per item, or "max" for each item's largest |y|.
    With None, a target of 8- or 16-bit integers gives its dtype's maximum, and bool gives 1. Any
    other gives 1 if its largest absolute part is at most 1, and 255 if that is in (127, 255];
    anything else is ambiguous, and raises.

    `reduction` defaults to None. `dim` and `cdim` are other names for `axis` and `caxis`.

    Examples:
        >>> print(cm.psnr(np.uint8([10, 200]), np.uint8([30, 100])).round(2))
        10.97
    """
    axis, caxis = _either("axis", axis, "dim", dim), _either("caxis", caxis, "cdim", cdim)
    vpeak = peaks.parsed(vpeak)
    formula = _PSNR_OF_LARGEST if vpeak is peaks.LARGEST else _PSNR
    inputs = take({"pred": pred, "target": target}, weights, **peaks.as_argument(vpeak))
    job = plan_signals(aligned(formula, align), inputs, ("pred", "target"), caxis, keepcaxis, axis, reduction)
    if vpeak is not peaks.LARGEST:
        job.extras = (peaks.given(inputs, job, vpeak) if vpeak is not None else peaks.implied(inputs, job),)
    return job


def _per_cent_of_mean(xp: Namespace, n: Any, error: Power, target: Power) -> Array:
    return 100 * norm_ratio(xp, n, error, target)


def _per_cent_of_peak(xp: Namespace, n: Any, error: Power, peak: Max) -> Array:
    return 100 * xp.ratio(error.norm(xp) / n**0.5, peak.value)


_EVMS = {
    "mean": Formula(squared_error_and_target, _per_cent_of_mean, simple=True),
    "peak": Formula(_error_and_peak, _per_cent_of_peak),
}


@metric
def evm(
    pred: Array,
    target: Array,
    norm: str = "mean",
    *,
    caxis: int | None = None,
    keepcaxis: bool = False,
    axis: Axis = None,
    reduction: str | None = "mean",
    weights: Array | None = None,
    align: str | None = None,
) -> Job:
    """The error vector magnitude in per cent, 100·√(mse/P).

    P is the target's mean power, or its peak power with `norm="peak"`.

    Examples:
        >>> print(cm.evm([10 + 1j], [10]))
        10.0
    """
    formula = aligned(_EVMS[word("norm", norm, ("mean", "peak"))], align)
    return plan_two(formula, pred, target, caxis, keepcaxis, axis, reduction, weights)
