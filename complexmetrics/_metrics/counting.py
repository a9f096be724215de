"""Counting samples: accuracy and the confusion matrix."""

import dataclasses
import functools
import math
from typing import Any, NamedTuple

import numpy as np

from .._arrays.intake import namespace_of
from .._arrays.namespace import Namespace
from .._arrays.options import integer, word
from .._arrays.types import Array, DType, Fixed
from .._engine.block import Over
from .._engine.job import Formula, Job, Stage
from .._engine.pooling import Tally
from .._engine.run import metric, quietly, run
from . import labels
from .samples import NEEDS_AXIS, Samples, plan_samples

MOST_CLASSES = 32_768


class _Agreement(Tally):
    __slots__ = ()

    @classmethod
    def of(cls, xp: Namespace, samples: Samples) -> Tally:
        hits = labels.both(samples.pred == samples.target, samples.keep)
        every = tuple(range(len(hits.shape)))
        if samples.weights is not None:
            weights = xp.keep(xp.spread(samples.weights, hits), samples.keep)
            total, n = xp.total(xp.keep(weights, hits), every), xp.total(weights, every)
        elif samples.keep is not None:
            total, n = xp.how_many(hits), xp.how_many(xp.spread(samples.keep, hits))
        else:
            total, n = xp.how_many(hits), xp.size_along(hits, every)
        return cls(total if samples.bad is None else xp.undefined(total, xp.any(samples.bad)), n)


@metric
def accuracy(
    pred: Array,
    target: Array,
    axis: int | None = None,
    *,
    score: str = "mean",
    weights: Array | None = None,
    ignore_index: int | None = None,
    caxis: int | None = None,
) -> Job:
    """The share of samples whose predicted label is the target's.

    Args:
        pred: Labels of any shape; or, with `axis`, scores along it.
        target: Labels; or, with `axis`, also one-hot. An all-zero one-hot row is left out.
        axis: The class axis of the scores.
        score: Complex scores rank by "mean" ((Re + Im)/2), "abs" or "real".
        weights: Boolean or non-negative, broadcast to the samples.
        ignore_index: A target label to leave out.
        caxis: The scores' axis of (real, imaginary) pairs.

    Examples:
        >>> print(cm.accuracy([[0.9 + 0.8j, 0.1 + 0.2j], [0.6 + 0.7j, 0.4 + 0.3j]], [0, 1], axis=-1))
        0.5
    """
    return plan_samples(_Agreement, pred, target, axis, None, score, weights, ignore_index, caxis)


class _Counts(NamedTuple):
    """A confusion matrix. After a bad value it is all −1, or all NaN."""

    matrix: Array

    @staticmethod
    def of(xp: Namespace, samples: Samples) -> "_Counts":
        k, keep, weights = samples.classes, samples.keep, samples.weights
        cells = samples.pred * k + samples.target
        if weights is not None:
            weights = xp.reshape(xp.cast(xp.keep(xp.spread(weights, cells), keep), xp.wide(cells)), (-1,))
            counts = xp.cast(xp.count(xp.reshape(cells, (-1,)), weights, k * k), weights.dtype)
        elif keep is not None:  # what is left out goes to a cell of its own
            counts = xp.count(xp.reshape(xp.keep(cells + 1, keep), (-1,)), None, k * k + 1)[1:]
        else:
            counts = xp.count(xp.reshape(cells, (-1,)), None, k * k)
        matrix = xp.reshape(counts, (k, k))
        return _Counts(matrix if samples.bad is None else xp.undefined(matrix, xp.any(samples.bad)))

    def merge(self, xp: Namespace, other: "_Counts") -> "_Counts":
        a, b = self.matrix, other.matrix
        if a.shape != b.shape:
            raise ValueError(f"One batch has {a.shape[0]} classes and another {b.shape[0]}. Give nclass.")
        if a.dtype != b.dtype:
            a, b = xp.cast(a, xp.wide(a)), xp.cast(b, xp.wide(b))
        return _Counts(xp.undefined(a + b, (a[:1, :1] < 0) | (b[:1, :1] < 0)))

    def result(self, xp: Namespace, reduction: str, dtype: DType) -> Array:
        return xp.cast(self.matrix, dtype) if xp.kind(self.matrix).code == "f" else self.matrix


class _Present(NamedTuple):
    """The counts of the labels that occur."""

    counts: _Counts
    table: Fixed
    """The sorted labels, as a NumPy array."""

    @staticmethod
    def among(candidates: Array, counts: _Counts) -> "_Present":
        matrix = counts.matrix
        xp = namespace_of(matrix)
        seen = np.flatnonzero(xp.to_host(xp.any(matrix != 0, axis=0) | xp.any(matrix != 0, axis=1)))
        whole = len(seen) == matrix.shape[0]
        return _Present(counts if whole else _Counts(_select(xp, matrix, seen)), Fixed(candidates[seen]))

    def _spread(self, xp: Namespace, union: Array) -> _Counts:
        matrix, own = self.counts.matrix, self.table.value
        if len(own) == len(union):
            return self.counts
        source = np.full(len(union), len(own))
        source[np.searchsorted(union, own)] = np.arange(len(own))
        spread = _select(xp, xp.padded(xp.padded(matrix, 0, 0, 1), 1, 0, 1), source)
        return _Counts(xp.undefined(spread, xp.any(matrix < 0)))

    def merge(self, xp: Namespace, other: "_Present") -> "_Present":
        mine, theirs = self.table.value, other.table.value
        if not len(mine) or not len(theirs):
            return self if len(mine) else other
        if (mine.dtype.kind in "UT") != (theirs.dtype.kind in "UT"):
            raise TypeError("One batch has labels of text and another of numbers. Use one kind.")
        union = np.union1d(mine, theirs)
        _limit(len(union))
        return _Present(self._spread(xp, union).merge(xp, other._spread(xp, union)), Fixed(union))

    def result(self, xp: Namespace, reduction: str, dtype: DType) -> Array:
        return self.counts.result(xp, reduction, dtype)


def _select(xp: Namespace, matrix: Array, classes: Array) -> Array:
    index = xp.adopt(classes, matrix)
    return xp.take(xp.take(matrix, index, axis=0), index, axis=1)


def _limit(classes: int) -> None:
    if classes > MOST_CLASSES:
        raise ValueError(
            f"A confusion matrix has at most {MOST_CLASSES:,} classes, but this one would have {classes:,}. "
            "If the inputs are scores, give axis."
        )


class _Ends(NamedTuple):
    """The least and the greatest label of each input."""

    lows: tuple[Array, ...]
    highs: tuple[Array, ...]

    @staticmethod
    def of(xp: Namespace, arrays: tuple[Array, ...]) -> "_Ends":
        return _Ends(tuple(map(xp.min, arrays)), tuple(map(xp.max, arrays)))

    def merge(self, xp: Namespace, other: "_Ends") -> "_Ends":
        return _Ends(
            tuple(map(xp.minimum, self.lows, other.lows)), tuple(map(xp.maximum, self.highs, other.highs))
        )


def _both_labels(over: Over, *operands: Any) -> tuple[Array, ...]:
    xp = over.xp
    # Every library can compare these dtypes; not every one can compare booleans or wide unsigned integers.
    return tuple(
        [
            x if xp.kind(x).code in "if" or x.dtype == xp.uint8 else xp.cast(x, xp.index_dtype(x))
            for x in operands[:2]
        ]
    )


def _count_present(job: Job) -> None:
    """Make `job` count the labels that occur: in their whole range if it is short, or else by a table."""
    xp, reading = job.xp, job.formula.options[0]
    pred, target, weights = job.operands.others
    if not (xp.concrete(pred) and xp.concrete(target)):
        raise ValueError(
            "confusion needs nclass (or axis) under jit and on Dask, as its shape must be known."
        )
    size, low, span = math.prod(job.shape), 0, math.inf
    if size and xp.kind(pred).code != "s":
        ends = run(
            dataclasses.replace(job, formula=Formula(_both_labels, delicate=False, pool=_Ends)), Stage.ITEMS
        )
        values = [float(xp.constant(end)) for end in (*ends.lows, *ends.highs)]
        if all(abs(value) < 2**30 for value in values):
            low, span = math.floor(min(values)), math.floor(max(values)) - math.floor(min(values)) + 1
    if span <= MOST_CLASSES and span * span <= max(size, 1 << 16):
        candidates = np.arange(low, low + span)
        reading = reading._replace(classes=int(span), offset=low)
    else:
        candidates, pred, target = quietly(xp, _encoded, xp, pred, target, weights, reading.ignore)
        job.operands = job.operands._replace(others=(pred, target, weights))
        reading = reading._replace(classes=max(len(candidates), 1), ignore=-1)
    job.formula = job.formula._replace(options=(reading,))
    job.wrap = functools.partial(_Present.among, candidates)


def _encoded(xp: Namespace, pred: Array, target: Array, weights: Array | None, ignore: int | None) -> Any:
    """The sorted labels, and both inputs as indices into them; the target is −1 where it is left out."""
    keep = xp.ones(pred.shape, dtype=xp.bool, device=xp.device_of(pred))
    if weights is not None:
        keep = keep & xp.cast(weights, xp.bool)
    target, target_bad = labels.as_indices(xp, "target", target, keep, NEEDS_AXIS)
    if ignore is not None:
        keep = keep & (target != ignore)
    pred, pred_bad = labels.as_indices(xp, "pred", pred, keep, NEEDS_AXIS)
    bad = labels.either(pred_bad, target_bad)
    if bad is not None and xp.any(bad):
        raise ValueError(f"pred or target has a fractional label or NaN.{NEEDS_AXIS}")
    found = xp.concat([xp.unique_values(pred[keep]), xp.unique_values(target[keep])])
    table = xp.sort(xp.unique_values(found))
    _limit(table.shape[0])
    pred, target = (xp.cast(xp.searchsorted(table, x), xp.index_dtype(keep)) for x in (pred, target))
    return xp.to_host(table), pred, xp.where(keep, target, -1)


@metric
def confusion(
    pred: Array,
    target: Array,
    axis: int | None = None,
    nclass: int | None = None,
    *,
    score: str = "mean",
    weights: Array | None = None,
    ignore_index: int | None = None,
    caxis: int | None = None,
    cmpmode: str = "...",
) -> Job:
    """The confusion matrix. **Rows are predictions, and columns targets.**

    The counts are integers, or floating with weights that are not boolean. The classes are
    0 … nclass − 1, or by default those of the scores, or the sorted labels present in either input.
    There may be 32,768 at most. `cmpmode` ("..." or "@") changes nothing. The other arguments are
    those of `accuracy`.

    Examples:
        >>> print(cm.confusion([0, 1, 1], [0, 0, 1]))
        [[1 0]
         [1 1]]
    """
    word("cmpmode", cmpmode, ("...", "@"))
    if nclass is not None:
        _limit(nclass := integer("nclass", nclass, least=1))
    job = plan_samples(_Counts, pred, target, axis, nclass, score, weights, ignore_index, caxis)
    if job.formula.options[0].classes is None:
        _count_present(job)
    classes = job.formula.options[0].classes
    _limit(classes)
    # Each block fills a matrix of its own, so it must be worth one. A score is less work than a label.
    job.least_block = max(job.least_block, (16 if job.axes else 4) * classes**2)
    return job
