"""`align=`: the phase or gain that brings each item's prediction closest to its target."""

from typing import Any

from .._arrays.namespace import Namespace
from .._arrays.options import word
from .._arrays.types import Array, Parts, times
from .._engine.block import Over
from .._engine.job import Formula
from .._engine.statistics import Correlation


def correlate(over: Over, pred: Array, target: Array) -> tuple[Correlation]:
    return (Correlation.of(over, pred, target),)


def _phase(xp: Namespace, n: Any, both: Correlation) -> Array:
    turn = xp.conjugate(both.gamma(xp))
    size = xp.magnitude(turn)
    one_if_none = xp.cast(size == 0, size.dtype)
    turn = Parts(turn.real + one_if_none, turn.imag) if isinstance(turn, Parts) else turn + one_if_none
    return times(turn, 1 / xp.guard(size))


def _gain(xp: Namespace, n: Any, both: Correlation) -> Array:
    return times(xp.conjugate(both.gamma(xp)), xp.ratio(both.second.norm(xp), xp.guard(both.first.norm(xp))))


_FACTORS = {"phase": Formula(correlate, _phase), "gain": Formula(correlate, _gain)}


def aligned(formula: Formula, align: str | None) -> Formula:
    """`formula`, with the factor of `align` as its prior. That makes it delicate, and no longer simple."""
    if align is None or (align := word("align", align, ("phase", "gain", None))) is None:
        return formula
    return Formula(
        formula.statistics, formula.finish, formula.options, prior=_FACTORS[align], bulk=max(formula.bulk, 1)
    )


def fitted(over: Over, pred: Array) -> Array:
    """The prediction, aligned if that was asked for."""
    return pred if over.prior is None else times(pred, over.like(over.prior, pred))
