"""From matched detections to precision, recall and AP, for all labels at once."""

from typing import NamedTuple

from .._arrays.namespace import Namespace
from .._arrays.types import Array
from .._engine.block import DOUBLE, SINGLE
from .matching import HIT, IGNORED
from .ragged import concatenated


class Curves(NamedTuple):
    """The points of every label's curve, one label after another."""

    labels: Array
    precision: Array
    recall: Array


def _before(xp: Namespace, x: Array, labels: Array) -> Array:
    """The value at the previous point of the same label, or 0."""
    return xp.padded(xp.keep(x[:-1], labels[1:] == labels[:-1]), 0, 1, 0)


def _envelope(xp: Namespace, precision: Array, labels: Array) -> Array:
    """The best precision at each point, or at a later one of its label."""
    span = 1
    while span < labels.shape[0] and xp.any(same := labels[span:] == labels[:-span]):
        precision = xp.maximum(precision, xp.padded(xp.keep(precision[span:], same), 0, 0, span))
        span *= 2
    return precision


def _on_grid(xp: Namespace, recall: Array) -> Array:
    """How many of 0, 0.1, …, 1 each recall reaches, allowing for its own rounding."""
    slack = 1 - 2 * (SINGLE if xp.kind(recall).bits <= 32 else DOUBLE).eps
    grid = xp.asarray([k / 10 * slack for k in range(11)], dtype=recall.dtype, device=xp.device_of(recall))
    reached = xp.sum(xp.cast(recall[None, :] >= grid[:, None], xp.wide(recall)), axis=0)
    return xp.undefined(reached, xp.isnan(recall))


def average_precision(xp: Namespace, curves: Curves, defined: Array, use_07_metric: bool) -> Array:
    """The area under each label's envelope, or NaN where it is not `defined`."""
    labels, precision, recall = curves
    wide = xp.wide(labels)
    if not labels.shape[0]:
        return xp.undefined(xp.zeros_like(defined, dtype=wide), ~defined)
    precision = xp.cast(xp.keep(precision, ~xp.isnan(precision)), wide)
    recall = recall if xp.kind(recall).code == "f" else xp.cast(recall, wide)
    rise = xp.cast(recall, wide) - _before(xp, xp.cast(recall, wide), labels)
    if xp.any(rise < 0):
        label = int(labels[int(xp.nonzero(rise < 0)[0][0])])
        raise ValueError(
            f"rec[{label}] falls or is negative, but recall rises from 0 along a curve. Give prec first and "
            "rec second, both in the order of falling score."
        )
    # Most points are misses, which add no recall and no better precision.
    useful = xp.nonzero((rise != 0) | (precision > _before(xp, precision, labels)))[0]
    if useful.shape[0]:
        labels, precision, recall, rise = (xp.take(x, useful) for x in (labels, precision, recall, rise))
    if use_07_metric:
        reached = _on_grid(xp, recall)
        rise = reached - _before(xp, reached, labels)
    areas = xp.count(labels, rise * _envelope(xp, precision, labels), defined.shape[0])
    return xp.undefined(areas / 11 if use_07_metric else areas, ~defined)


def _added(xp: Namespace, a: Array, b: Array) -> Array:
    """The sum of two counts per label, which may end at different labels."""
    length = max(a.shape[0], b.shape[0])
    return xp.padded(a, 0, 0, length - a.shape[0]) + xp.padded(b, 0, 0, length - b.shape[0])


class Summary(NamedTuple):
    """All that the curves need to know of some images."""

    labels: Array
    scores: Array
    outcomes: Array
    """These three have an entry for each detection, in the order given."""

    truths: Array
    """The number of truths of each label, up to the largest label of a truth or a detection."""

    positives: Array
    """The same, without the difficult ones."""

    doubtful: bool
    """Some boxes are floats, and the pixel rule was only assumed."""

    reach: float
    use_07_metric: bool

    def merge(self, xp: Namespace, other: "Summary") -> "Summary":
        return Summary(
            concatenated(xp, [self.labels, other.labels]),
            concatenated(xp, [self.scores, other.scores]),
            concatenated(xp, [self.outcomes, other.outcomes]),
            _added(xp, self.truths, other.truths),
            _added(xp, self.positives, other.positives),
            self.doubtful or other.doubtful,
            max(self.reach, other.reach),
            self.use_07_metric,
        )

    def curves(self, xp: Namespace, hits_only: bool) -> tuple[Curves, Array]:
        """A point for each detection, or only for each hit; and each label's number of detections."""
        if self.doubtful and self.reach <= 2:
            raise ValueError(
                "The boxes are floats with no coordinate above 2, so they look normalised, and VOC's pixel "
                "rule (width = max − min + 1) would make them all overlap. Pass inclusive=False, or "
                "inclusive=True if they really are pixels."
            )
        labels, scores, outcomes = self.labels, self.scores, self.outcomes
        index, wide = xp.index_dtype(labels), xp.wide(labels)
        labels = xp.cast(labels, index)
        if not labels.shape[0]:
            return Curves(labels, xp.cast(scores, wide), xp.cast(scores, wide)), xp.zeros_like(self.truths)
        order = xp.ranking(labels, scores)
        outcomes, sizes = xp.take(outcomes, order), xp.count(labels, None, self.truths.shape[0])
        hit, starts = outcomes == HIT, xp.cumulative_sum(sizes) - sizes
        points = xp.nonzero(hit if hits_only else xp.ones_like(hit))[0]
        labels = xp.take(labels, xp.take(order, points))

        def so_far(flags: Array) -> Array:
            running = xp.cumulative_sum(xp.cast(flags, index), include_initial=True)
            return xp.cast(xp.take(running[1:], points) - xp.take(xp.take(running, starts), labels), wide)

        hits, positives = so_far(hit), xp.cast(xp.take(self.positives, labels), wide)
        return Curves(labels, hits / so_far(outcomes != IGNORED), hits / positives), sizes

    def result(self, xp: Namespace) -> dict[str, Array]:
        defined = self.positives > 0
        ap = average_precision(xp, self.curves(xp, hits_only=True)[0], defined, self.use_07_metric)
        return {"ap": ap, "map": xp.sum(xp.keep(ap, defined)) / xp.how_many(defined)}
