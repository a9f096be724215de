"""Metrics in a window that slides over the last two axes: SSIM and the coherence map."""

import math
import operator
from collections.abc import Callable
from typing import Any

from .._arrays.intake import Inputs
from .._arrays.namespace import Namespace
from .._arrays.options import integer, word
from .._arrays.types import Array, times
from .._engine.block import CAREFUL, PLAIN, Over, precision_of
from .._engine.job import Formula, Job
from .._engine.run import metric
from .._engine.statistics import Sum
from . import peaks
from .levels import largest_magnitude, value_of
from .planning import plan_signals


def _slide(job: Job, widths: tuple[int, ...], padded: bool) -> None:
    shape = job.shape
    if len(shape) < 2 or any(
        n is not None and n < width for n, width in zip(shape[-2:], widths, strict=True)
    ):
        raise ValueError(
            f"The window is {widths[0]} × {widths[1]}, but the images have shape {shape}. "
            "Their last two axes must be at least as long as the window: move any channel axis before them."
        )
    job.window, job.padded = ((len(shape) - 2, widths[0]), (len(shape) - 1, widths[1])), padded
    if not padded:
        job.shape = (*shape[:-2], *[n and n - width + 1 for n, width in zip(shape[-2:], widths, strict=True)])


def _window_sums(over: Over, z: Array, taps: tuple[float, ...] | None = None) -> Array:
    window_sum = over.xp.finite_window_sum if over.care == PLAIN else over.xp.window_sum
    for axis, width in over.job.window:
        z = window_sum(z, axis, taps or width)
    return z


_BELL = [math.exp(-((k - 5) ** 2) / (2 * 1.5**2)) for k in range(11)]

# The taps along each axis, and a window's population variance over the one that it is to use.
_WINDOWS = {"uniform": ((1 / 7,) * 7, 48 / 49), "gaussian": (tuple(tap / sum(_BELL) for tap in _BELL), 1.0)}
_K1, _K2 = 0.01, 0.03


def _variance_about_middles(over: Over, z: Array, taps: tuple[float, ...]) -> Array:
    """Each window's variance, from deviations from its own middle, which lose nothing beside a high step."""
    variance = None
    for axis, width in over.job.window:
        shifts = [z[(*[slice(None)] * axis, slice(k, k + 1 - width or None), ...)] for k in range(width)]
        deviations = [shift - shifts[width // 2] for shift in shifts]
        mean = sum(x * tap for x, tap in zip(deviations, taps, strict=True))
        between = sum(x * x * tap for x, tap in zip(deviations, taps, strict=True)) - mean * mean
        variance = between if variance is None else between + over.xp.window_sum(variance, axis, taps)
        z = shifts[width // 2] + mean
    return variance


def _room(over: Over, a: Array, b: Array, peak: Any) -> Array:
    """Negative if centred images stray so far, as fill values do, that their centre is of no use."""
    return 1e6 * peak * peak * over.size - over.energy(over.xp.constant(a)) - over.energy(over.xp.constant(b))


def _similarity(over: Over, x: Array, y: Array, peak: Any, window: str) -> Array:
    """The sum of SSIM over the windows of two real images.

    It is written in their sum s and difference d, which takes four windowed sums, not five, and
    gives exactly 1 for equal images. Both are centred, so that an offset costs no digits.
    """
    xp, axes, (taps, correction) = over.xp, over.job.axes, _WINDOWS[window]
    x_centre, y_centre = (
        over.like(xp.total(xp.constant(z), axes) / xp.size_along(z, axes), z) for z in (x, y)
    )
    a, b, unit, exacting = x - x_centre, y - y_centre, 1.0, False
    if over.care == CAREFUL:  # in units of the peak, whose square may be out of range
        unit, peak = 1 / peak, 1.0
        room = _room(over, a * unit, b * unit, peak)
        x_centre, y_centre = xp.keep(x_centre, room >= 0), xp.keep(y_centre, room >= 0)
        a, b = (x - x_centre) * unit, (y - y_centre) * unit
        exacting = over.dtype == xp.float32 or (xp.readable and bool(xp.any(room < 0)))
    elif over.dtype != xp.float32:  # single precision has a stricter margin below
        over.expect(_room(over, a, b, peak))

    def moments(combine: Callable[[Array, Array], Array]) -> tuple[Array, Array, Array | None]:
        """Each window's squared mean, variance, and mean square about the centre."""
        z = combine(a, b)
        if exacting:  # the digits of a square would not do
            mean = _window_sums(over, combine(x, y), taps) * unit
            return mean * mean, _variance_about_middles(over, z, taps), None
        mean, square = _window_sums(over, z, taps), _window_sums(over, z * z, taps)
        return xp.abs2(mean + combine(x_centre, y_centre) * unit), square - mean * mean, square

    s_level, s_spread, s_square = moments(operator.add)
    d_level, d_spread, d_square = moments(operator.sub)
    s_level = s_level + 2 * (_K1 * peak) * (_K1 * peak)
    s_spread = s_spread + 2 * correction * (_K2 * peak) * (_K2 * peak)
    reciprocal = 1 / (s_spread + d_spread)
    structure = (s_spread - d_spread) * reciprocal
    if over.margins is not None:
        over.expect_in_range((xp.zeros_like(x_centre) + peak) ** 2 * over.size)
    if over.margins is not None and over.dtype == xp.float32:
        # How many times the rounding of the squares, and of the centre, is magnified.
        s_risk, scale = xp.constant(s_square) * xp.constant(reciprocal), xp.constant(reciprocal)
        s_risk = over.sum(s_risk) - over.inner(s_risk, xp.constant(structure))
        risk = xp.abs(over.inner(xp.constant(d_square), scale) + s_risk / 8)
        over.expect(over.size * (40 - 4 * xp.abs2((x_centre + y_centre) / peak)) - risk)
    return over.inner((s_level - d_level) / (s_level + d_level), structure)


def _ssim(over: Over, pred: Array, target: Array, vpeak: Any, window: str, on_parts: bool) -> tuple[Sum]:
    xp = over.xp
    peak = peaks.checked(xp, vpeak, over.dtype) if over.prior is None else over.like(over.prior, pred)
    if not xp.is_complex(pred):
        total = _similarity(over, pred, target, peak, window)
    elif on_parts:
        p, y = xp.parts(pred), xp.parts(target)
        total = _similarity(over, p.real, y.real, peak, window) + _similarity(
            over, p.imag, y.imag, peak, window
        )
        total = total / 2
    else:
        total = _similarity(over, xp.magnitude(pred), xp.magnitude(target), peak, window)
    return (Sum(over.expect_finite(total)),)


def _mean_similarity(xp: Namespace, n: Any, total: Sum) -> Array:
    return xp.clamp(total.value / n, -1.0, 1.0)


@metric
def ssim(
    pred: Array,
    target: Array,
    vpeak: Array | str | None = None,
    window: str = "uniform",
    on: str = "magnitude",
    reduction: str | None = "mean",
    *,
    caxis: int | None = None,
) -> Job:
    """The mean structural similarity over the last two axes, in whole windows, with K₁ = 0.01, K₂ = 0.03.

    Args:
        pred: Images in the last two axes. Each position of the other axes is an item.
        target: The same shape.
        vpeak: As for `psnr`, but only targets of 8- or 16-bit integers may leave it out.
        window: "uniform" is 7×7 with sample covariance (scikit-image's default, and fastMRI's).
            "gaussian" is 11×11 with σ = 1.5 and population covariance (Wang et al. 2004).
        on: Complex images are compared by "magnitude", or as the mean over both "parts".
        reduction: Across images.
        caxis: The axis of (real, imaginary) pairs.

    Examples:
        >>> ramp = np.arange(64.0).reshape(8, 8)
        >>> print(cm.ssim(ramp * 1j, ramp + 8, vpeak="max").round(4))
        0.974
    """
    window = word("window", window, ("uniform", "gaussian"))
    on_parts, vpeak = word("on", on, ("magnitude", "parts")) == "parts", peaks.parsed(vpeak)
    prior = Formula(_target_peak, value_of) if vpeak is peaks.LARGEST else None
    formula = Formula(_ssim, _mean_similarity, (window, on_parts), prior=prior, bulk=2)
    inputs = Inputs({"pred": pred, "target": target, **peaks.as_argument(vpeak)})
    job = plan_signals(formula, inputs, ("pred", "target"), caxis, False, None, reduction)
    _slide(job, (len(_WINDOWS[window][0]),) * 2, padded=False)
    job.axes = job.axes[-2:]
    if vpeak is None and (vpeak := peaks.of_dtype(inputs)) is None:
        raise ValueError(
            "ssim needs vpeak, the value of full scale, unless the target is of 8- or 16-bit "
            'integers. Give a number, or "max" for the largest magnitude of each target image.'
        )
    job.operands = job.operands._replace(others=(None if prior else peaks.given(inputs, job, vpeak),))
    return job


def _target_peak(over: Over, pred: Array, target: Array, vpeak: None) -> Any:
    return largest_magnitude(over, target)


def _reciprocal_norms(over: Over, z: Array) -> Array:
    """1/√Σ|z|² in each window, or 1 where there is no power."""
    xp = over.xp
    power = _window_sums(over, xp.abs2(z))
    if over.care == CAREFUL:  # a product of two reciprocals must stay finite
        power = xp.keep(power, xp.or_nan(power >= over.precision.tiny, power))
    reciprocal = 1 / xp.sqrt(xp.guard(power))
    if over.margins is not None:
        every = tuple(range(len(power.shape)))
        over.expect_in_range(xp.largest(xp.constant(power), every))
        over.expect_in_range(xp.guard(xp.largest(xp.constant(reciprocal), every)) ** -2)
    return reciprocal


def _local_coherence(over: Over, pred: Array, target: Array) -> Array:
    xp = over.xp
    cross = _window_sums(over, times(pred, xp.conjugate(target)))
    scale = _reciprocal_norms(over, pred) * _reciprocal_norms(over, target)
    # Rounding must not take |γ| above 1, here or as the result is narrowed.
    excess = xp.constant(xp.magnitude(cross) * scale) * (1 + 3 * precision_of(xp, over.job.dtype).eps)
    return times(cross, scale / xp.clamp(excess, 1.0, None))


_COHERENCE_MAP = Formula(_local_coherence, bulk=2)


@metric
def coherence_map(
    pred: Array, target: Array, window: int | tuple[int, int] = 5, *, caxis: int | None = None
) -> Job:
    """The complex correlation γ in a box around each element of the last two axes.

    `window` is an odd width, or a pair of them. Boxes are cut at the edges, and γ is 0 where there
    is no power. The result has the shape of the complex input, and is real for two real inputs.
    The images must be at least as large as the window.

    Examples:
        >>> image = np.ones((5, 5))
        >>> print(cm.coherence_map(image * 1j, image)[2, 2].round(6))
        1j
    """
    pair = tuple(window) if isinstance(window, (tuple, list)) else (window, window)
    widths = tuple([integer("window", width, least=1) for width in pair])
    if len(widths) != 2 or not widths[0] % 2 or not widths[1] % 2:
        raise ValueError(
            f"window must be an odd integer or a pair of them, to have a centre, but got {window}."
        )
    inputs = Inputs({"pred": pred, "target": target})
    job = plan_signals(_COHERENCE_MAP, inputs, ("pred", "target"), caxis, False, (), None)
    _slide(job, widths, padded=True)
    job.unstreamable = "coherence_map reduces nothing. Call it on each batch"
    return job
