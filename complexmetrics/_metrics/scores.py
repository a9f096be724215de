"""Scores that derive from a confusion matrix, whose rows are predictions and columns targets."""

import functools
from collections.abc import Callable
from typing import NamedTuple

from .._arrays.intake import Inputs, deliver
from .._arrays.namespace import Namespace
from .._arrays.options import word
from .._arrays.types import Array, DType
from .planning import working_dtype


class _Outcomes(NamedTuple):
    """Per class. Each is a sum of its own cells, so that none is the difference of two large counts."""

    hits: Array
    false_alarms: Array
    misses: Array


def _off_diagonal(xp: Namespace, x: Array) -> Array:
    classes = xp.arange(x.shape[-1], device=xp.device_of(x))
    return xp.keep(x, classes[:, None] != classes[None, :])


def _score(formula: Callable[[Namespace, _Outcomes], Array], matrix: Array) -> Array:
    inputs = Inputs({"C": matrix})
    xp, matrix = inputs.xp, inputs.arrays["C"]
    if len(matrix.shape) != 2 or matrix.shape[0] != matrix.shape[1] or xp.is_complex(matrix):
        raise ValueError(
            f"C must be a square matrix of counts, but has shape {tuple(matrix.shape)} and dtype "
            f"{matrix.dtype}. Make it with confusion(pred, target)."
        )
    dtype = working_dtype(inputs, matrix, [xp.kind(matrix)])
    return deliver(xp.at_once(functools.partial(_from_counts, formula, dtype), matrix), inputs.like)


def _from_counts(
    formula: Callable[[Namespace, _Outcomes], Array], dtype: DType, xp: Namespace, matrix: Array
) -> Array:
    message = "C must hold counts, but has a negative one or NaN."
    counts = xp.nonnegative(xp.cast(matrix, xp.wide(matrix)), message)
    errors = _off_diagonal(xp, counts)
    outcomes = _Outcomes(xp.sum(counts - errors, axis=0), xp.sum(errors, axis=1), xp.sum(errors, axis=0))
    return xp.cast(xp.undefined(formula(xp, outcomes), xp.isnan(xp.sum(outcomes.hits))), dtype)


def _hit_rate(
    alarm_share: float, miss_share: float, average: str | None, xp: Namespace, of: _Outcomes
) -> Array:
    """hits / (hits + shares of the false alarms and the misses)."""
    if average == "micro":
        of = _Outcomes(*[xp.sum(counts) for counts in of])
    rate = of.hits / xp.guard(of.hits + alarm_share * of.false_alarms + miss_share * of.misses)
    present = of.hits + of.false_alarms + of.misses != 0
    if average in (None, "micro"):
        return xp.undefined(rate, ~present)
    weights = xp.cast(present, rate.dtype) if average == "macro" else of.hits + of.misses
    return xp.sum(rate * weights) / xp.sum(weights)


def _rate(matrix: Array, alarm_share: float, miss_share: float, average: str | None) -> Array:
    average = word("average", average, ("macro", "weighted", "micro", None))
    return _score(functools.partial(_hit_rate, alarm_share, miss_share, average), matrix)


def precision(C: Array, average: str | None = None) -> Array:
    """The share of each class's predictions that are right: TP/(TP + FP).

    `average` is None for one value per class, or "macro", "weighted" or "micro". A class in neither
    input is NaN, and is left out of averages. Any other 0/0 is 0, as in scikit-learn.

    Examples:
        >>> print(cm.precision([[1, 0], [1, 1]]))
        [1.  0.5]
    """
    return _rate(C, 1.0, 0.0, average)


def recall(C: Array, average: str | None = None) -> Array:
    """The share of each class's targets that are found: TP/(TP + FN). `average` is as for `precision`.

    Examples:
        >>> print(cm.recall([[1, 0], [1, 1]]))
        [0.5 1. ]
    """
    return _rate(C, 0.0, 1.0, average)


def f1(C: Array, average: str | None = None) -> Array:
    """The harmonic mean of precision and recall: 2·TP/(2·TP + FP + FN). `average` is as for `precision`.

    Examples:
        >>> print(cm.f1([[3, 1], [1, 3]], average="macro"))
        0.75
    """
    return _rate(C, 0.5, 0.5, average)


def jaccard(C: Array, average: str | None = None) -> Array:
    """Each class's intersection over union: TP/(TP + FP + FN). `average` is as for `precision`.

    Examples:
        >>> print(cm.jaccard([[3, 1], [1, 3]]))
        [0.6 0.6]
    """
    return _rate(C, 1.0, 1.0, average)


def _mean_recall(xp: Namespace, of: _Outcomes) -> Array:
    targets = of.hits + of.misses
    return xp.sum(of.hits / xp.guard(targets)) / xp.sum(xp.sign(targets))


def average_accuracy(C: Array) -> Array:
    """The mean recall of the classes that are in the target.

    Examples:
        >>> print(cm.average_accuracy([[1, 0], [1, 1]]))
        0.75
    """
    return _score(_mean_recall, C)


def _kappa(xp: Namespace, of: _Outcomes) -> Array:
    # 1 − (1 − p₀)/(1 − pₑ): from the disagreements, which keep their digits when one class dominates.
    rows, columns = of.hits + of.false_alarms, of.hits + of.misses
    other_columns = xp.sum(_off_diagonal(xp, columns[None, :]), axis=1)
    return 1 - xp.sum(of.misses) / xp.sum(rows * (other_columns / xp.sum(columns)))


def kappa(C: Array) -> Array:
    """Cohen's kappa, (p₀ − pₑ)/(1 − pₑ), with p₀ = trace/n and pₑ = Σ rowᵢ·columnᵢ/n².

    Examples:
        >>> print(cm.kappa([[4, 1], [1, 4]]))
        0.6
    """
    return _score(_kappa, C)
