"""Errors between a prediction p and a target y, with e = p − y."""

import math
from typing import Any, NamedTuple

from .._arrays.namespace import Namespace
from .._arrays.types import Array, Axis, times
from .._engine.block import CAREFUL, Over
from .._engine.job import Formula, Job
from .._engine.run import metric
from .._engine.statistics import Power, Sum
from .alignment import aligned, fitted
from .planning import plan_two


class AmplitudePhase(NamedTuple):
    amplitude: Array
    phase: Array


def _error(over: Over, pred: Array, target: Array) -> Array:
    return over.xp.gap(fitted(over, pred), target)


def _was_rounded(over: Over) -> bool:
    """Whether the prediction is aligned, so that a small error may be only its rounding."""
    return over.prior is not None and over.margins is not None


def squared_error(over: Over, pred: Array, target: Array) -> tuple[Power]:
    error = Power.of(over, _error(over, pred, target))
    if _was_rounded(over):
        over.expect_digits(error.sum, over.energy(target), 2)
    return (error,)


def squared_error_and_target(over: Over, pred: Array, target: Array) -> tuple[Power, Power]:
    error, power = Power.of(over, _error(over, pred, target)), Power.of(over, target)
    if _was_rounded(over):
        over.expect_digits(error.sum, power.sum, 2)
    if over.margins is not None and over.job.differentiated:  # the ratio's slope must be in range too
        over.expect(error.sum / power.sum / power.sum)
    return error, power


def _absolute_error(over: Over, pred: Array, target: Array) -> tuple[Sum]:
    error = Sum.of(over, over.xp.magnitude(_error(over, pred, target)))
    if _was_rounded(over):
        over.expect_digits(error.value, over.sum(over.xp.magnitude(target)), 1)
    return (error,)


def _absolute_error_and_target(over: Over, pred: Array, target: Array) -> tuple[Sum, Sum]:
    return *_absolute_error(over, pred, target), Sum.of(over, over.xp.magnitude(target))


def _amplitude_and_phase_errors(over: Over, pred: Array, target: Array) -> tuple[Sum, Sum]:
    xp, pred = over.xp, fitted(over, pred)
    pred_size, target_size = xp.magnitude(pred), xp.magnitude(target)
    # The target is made a unit first, so that the product has the range of the prediction.
    divisor = xp.clamp(xp.guard(xp.constant(target_size)), over.precision.tiny, None)
    unit = times(xp.conjugate(target), 1 / divisor)
    turn = xp.turn(times(pred, unit), pred_size)
    if over.care == CAREFUL and xp.is_complex(pred):  # rounding leaves equal values a hair apart
        error = xp.parts(pred - target)
        turn = xp.keep(turn, (error.real != 0) | (error.imag != 0))
    amplitude, phase = Sum.of(over, xp.magnitude(pred_size - target_size)), Sum.of(over, turn)
    if over.margins is not None and (xp.is_complex(pred) or over.prior is not None):
        over.expect_digits(amplitude.value, over.sum(target_size), 1)
    if xp.is_complex(pred):
        over.expect_digits(phase.value, over.count, 1)
    return amplitude, phase


def _total_square(xp: Namespace, n: Any, error: Power) -> Array:
    return error.over(1.0)


def mean_square(xp: Namespace, n: Any, error: Power) -> Array:
    return error.over(n)


def _square_ratio(xp: Namespace, n: Any, error: Power, target: Power) -> Array:
    return error.relative(xp, target)


def _total(xp: Namespace, n: Any, error: Sum) -> Array:
    return error.value


def mean(xp: Namespace, n: Any, error: Sum) -> Array:
    return error.value / n


def _ratio(xp: Namespace, n: Any, error: Sum, target: Sum) -> Array:
    return xp.ratio(error.value, target.value)


def _both_means(xp: Namespace, n: Any, amplitude: Sum, phase: Sum) -> AmplitudePhase:
    return AmplitudePhase(amplitude.value / n, xp.clamp(phase.value / n, None, math.pi))


def _root_mean_square(xp: Namespace, n: Any, error: Power) -> Array:
    return error.norm(xp) / n**0.5


def norm_ratio(xp: Namespace, n: Any, error: Power, target: Power) -> Array:
    return xp.ratio(error.norm(xp), target.norm(xp))


def decibels(xp: Namespace, n: Any, above: Power, below: Power) -> Array:
    return 20 * xp.log10(norm_ratio(xp, n, above, below))


_SSE = Formula(squared_error, _total_square, delicate=False, pools="sum", bulk=2 / 3, simple=True)
_MSE = Formula(squared_error, mean_square, delicate=False, pools="mean", bulk=2 / 3, simple=True)
_SAE = Formula(_absolute_error, _total, delicate=False, pools="sum", simple=True)
_MAE = Formula(_absolute_error, mean, delicate=False, pools="mean", simple=True)
_NMSE = Formula(squared_error_and_target, _square_ratio, simple=True)
_NMAE = Formula(_absolute_error_and_target, _ratio, delicate=False, simple=True)
_AMPLITUDE_PHASE = Formula(_amplitude_and_phase_errors, _both_means, pools="mean", bulk=2)
_RMSE = Formula(squared_error, _root_mean_square, simple=True)
_NRMSE = Formula(squared_error_and_target, norm_ratio, simple=True)
_NMSE_DB = Formula(squared_error_and_target, decibels, simple=True)


@metric
def sse(
    pred: Array,
    target: Array,
    *,
    caxis: int | None = None,
    keepcaxis: bool = False,
    axis: Axis = None,
    reduction: str | None = "mean",
    weights: Array | None = None,
    align: str | None = None,
) -> Job:
    """The sum of squared errors, Σ|e|².

    Examples:
        >>> print(cm.sse([1 + 3j, 2 + 4j], [1, 2]))
        25.0
    """
    return plan_two(aligned(_SSE, align), pred, target, caxis, keepcaxis, axis, reduction, weights)


@metric
def mse(
    pred: Array,
    target: Array,
    *,
    caxis: int | None = None,
    keepcaxis: bool = False,
    axis: Axis = None,
    reduction: str | None = "mean",
    weights: Array | None = None,
    align: str | None = None,
) -> Job:
    """The mean squared error, Σ|e|²/N. A complex element counts once in N, in either layout.

    A real target has imaginary part 0. In `losses.mean_square_error` it becomes y + iy.

    Examples:
        >>> print(cm.mse([1 + 3j, 2 + 4j], [1, 2]))
        12.5
    """
    return plan_two(aligned(_MSE, align), pred, target, caxis, keepcaxis, axis, reduction, weights)


@metric
def sae(
    pred: Array,
    target: Array,
    *,
    caxis: int | None = None,
    keepcaxis: bool = False,
    axis: Axis = None,
    reduction: str | None = "mean",
    weights: Array | None = None,
    align: str | None = None,
) -> Job:
    """The sum of absolute errors, Σ|e|.

    Examples:
        >>> print(cm.sae([3 + 4j, 1], [0, 0]))
        6.0
    """
    return plan_two(aligned(_SAE, align), pred, target, caxis, keepcaxis, axis, reduction, weights)


@metric
def mae(
    pred: Array,
    target: Array,
    *,
    caxis: int | None = None,
    keepcaxis: bool = False,
    axis: Axis = None,
    reduction: str | None = "mean",
    weights: Array | None = None,
    align: str | None = None,
) -> Job:
    """The mean absolute error, Σ|e|/N.

    Examples:
        >>> print(cm.mae([3 + 4j, 1], [0, 0]))
        3.0
    """
    return plan_two(aligned(_MAE, align), pred, target, caxis, keepcaxis, axis, reduction, weights)


@metric
def nsse(
    pred: Array,
    target: Array,
    *,
    caxis: int | None = None,
    keepcaxis: bool = False,
    axis: Axis = None,
    reduction: str | None = "mean",
    weights: Array | None = None,
    align: str | None = None,
) -> Job:
    """The normalised sum of squared errors, Σ|e|²/Σ|y|². It equals `nmse`.

    Examples:
        >>> print(cm.nsse([3 + 2j], [1 + 2j]))
        0.8
    """
    return plan_two(aligned(_NMSE, align), pred, target, caxis, keepcaxis, axis, reduction, weights)


@metric
def nmse(
    pred: Array,
    target: Array,
    *,
    caxis: int | None = None,
    keepcaxis: bool = False,
    axis: Axis = None,
    reduction: str | None = "mean",
    weights: Array | None = None,
    align: str | None = None,
) -> Job:
    """The normalised mean squared error, Σ|e|²/Σ|y|².

    Examples:
        >>> print(cm.nmse([1, 1j], [1, -1j]))
        2.0
    """
    return plan_two(aligned(_NMSE, align), pred, target, caxis, keepcaxis, axis, reduction, weights)


@metric
def nsae(
    pred: Array,
    target: Array,
    *,
    caxis: int | None = None,
    keepcaxis: bool = False,
    axis: Axis = None,
    reduction: str | None = "mean",
    weights: Array | None = None,
    align: str | None = None,
) -> Job:
    """The normalised sum of absolute errors, Σ|e|/Σ|y|. It equals `nmae`.

    Examples:
        >>> print(cm.nsae([3 + 5j], [3 + 4j]))
        0.2
    """
    return plan_two(aligned(_NMAE, align), pred, target, caxis, keepcaxis, axis, reduction, weights)


@metric
def nmae(
    pred: Array,
    target: Array,
    *,
    caxis: int | None = None,
    keepcaxis: bool = False,
    axis: Axis = None,
    reduction: str | None = "mean",
    weights: Array | None = None,
    align: str | None = None,
) -> Job:
    """The normalised mean absolute error, Σ|e|/Σ|y|.

    Examples:
        >>> print(cm.nmae([3 + 5j], [3 + 4j]))
        0.2
    """
    return plan_two(aligned(_NMAE, align), pred, target, caxis, keepcaxis, axis, reduction, weights)


@metric
def ampphaerror(
    pred: Array,
    target: Array,
    *,
    caxis: int | None = None,
    keepcaxis: bool = False,
    axis: Axis = None,
    reduction: str | None = "mean",
    weights: Array | None = None,
    align: str | None = None,
) -> Job:
    """The named pair (`amplitude`, `phase`) of mean errors.

    `amplitude` is the mean of ||p| − |y||. `phase` is the mean absolute phase difference in
    radians, wrapped to [0, π]; an element where either value is 0 has phase error 0.

    Examples:
        >>> print(*np.round(cm.ampphaerror([2j], [1]), 4))
        1.0 1.5708
    """
    return plan_two(
        aligned(_AMPLITUDE_PHASE, align), pred, target, caxis, keepcaxis, axis, reduction, weights
    )


@metric
def rmse(
    pred: Array,
    target: Array,
    *,
    caxis: int | None = None,
    keepcaxis: bool = False,
    axis: Axis = None,
    reduction: str | None = "mean",
    weights: Array | None = None,
    align: str | None = None,
) -> Job:
    """The root of the mean squared error, √(Σ|e|²/N).

    Examples:
        >>> print(cm.rmse([3 + 4j], [0]))
        5.0
    """
    return plan_two(aligned(_RMSE, align), pred, target, caxis, keepcaxis, axis, reduction, weights)


@metric
def nrmse(
    pred: Array,
    target: Array,
    *,
    caxis: int | None = None,
    keepcaxis: bool = False,
    axis: Axis = None,
    reduction: str | None = "mean",
    weights: Array | None = None,
    align: str | None = None,
) -> Job:
    """The normalised root mean squared error, √(Σ|e|²/Σ|y|²).

    Examples:
        >>> print(cm.nrmse([3 + 5j], [3 + 4j]))
        0.2
    """
    return plan_two(aligned(_NRMSE, align), pred, target, caxis, keepcaxis, axis, reduction, weights)


@metric
def nmse_db(
    pred: Array,
    target: Array,
    *,
    caxis: int | None = None,
    keepcaxis: bool = False,
    axis: Axis = None,
    reduction: str | None = "mean",
    weights: Array | None = None,
    align: str | None = None,
) -> Job:
    """The normalised mean squared error in decibels, 10·log₁₀(Σ|e|²/Σ|y|²).

    Examples:
        >>> print(cm.nmse_db([10 + 1j], [10]))
        -20.0
    """
    return plan_two(aligned(_NMSE_DB, align), pred, target, caxis, keepcaxis, axis, reduction, weights)
