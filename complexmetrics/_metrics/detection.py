"""Object detection, scored by the rules of PASCAL VOC."""

import itertools
from collections.abc import Iterable
from typing import Any

from .._arrays._numpy import NUMPY
from .._arrays.intake import deliver, namespace_of
from .._arrays.options import number
from .._arrays.types import Array
from .._engine.run import quietly
from . import matching
from .annotations import gather
from .curves import Curves, Summary, average_precision
from .planning import working_dtype
from .ragged import flattened, listed, owners, ragged

Images = Iterable[Array]


def _flag(name: str, given: Any, allowed: tuple[bool | None, ...] = (True, False)) -> bool:
    if given not in allowed:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, allowed))}, but got {given!r}.")
    return bool(given)


def summarise(
    pred_bboxes: Images,
    pred_labels: Images,
    pred_scores: Images,
    gt_bboxes: Images,
    gt_labels: Images,
    gt_difficults: Images | None = None,
    iou_thresh: float = 0.5,
    use_07_metric: bool = False,
    *,
    inclusive: bool | None = None,
) -> tuple[Summary, Array | None]:
    """Some images, checked and matched; and the `like` that `deliver` takes their results back to."""
    threshold = number("iou_thresh", iou_thresh, zero=True, at_most=1)
    use_07_metric = _flag("use_07_metric", use_07_metric)
    pixels = _flag("inclusive", inclusive, (True, False, None)) or inclusive is None
    given = {"pred_bboxes": pred_bboxes, "pred_labels": pred_labels, "pred_scores": pred_scores}
    given |= {"gt_bboxes": gt_bboxes, "gt_labels": gt_labels}
    batch = gather(given if gt_difficults is None else given | {"gt_difficults": gt_difficults})
    xp, labels = batch.xp, batch.truths.labels
    outcomes = quietly(xp, matching.outcomes, batch, threshold, pixels)
    summary = Summary(
        xp.cast(batch.detections.labels, xp.int32),
        batch.scores,
        outcomes,
        xp.count(labels, None, batch.label_count),
        xp.count(labels[~batch.difficult], None, batch.label_count),
        batch.floating and inclusive is None,
        batch.reach,
        use_07_metric,
    )
    return summary, batch.like


def calc_detection_voc_prec_rec(
    pred_bboxes: Images,
    pred_labels: Images,
    pred_scores: Images,
    gt_bboxes: Images,
    gt_labels: Images,
    gt_difficults: Images | None = None,
    iou_thresh: float = 0.5,
    *,
    inclusive: bool | None = None,
) -> tuple[list[Array | None], list[Array | None]]:
    """Each label's precision, hits / (hits + misses), and recall, hits / truths, after each detection.

    Each argument has an array for each image, and `[]` for one with no boxes. Boxes are
    (y_min, x_min, y_max, x_max). Detections are ranked by falling score, and ties keep their order.
    Each looks only at the truth of its image and label with the highest IoU. If that reaches
    `iou_thresh`, the first to claim the truth is a hit, or, if the truth is difficult, the
    detection does not count. All others miss.

    `inclusive=True` is VOC's pixel rule, width = max − min + 1, and `False` is continuous. `None`
    means `True`, but raises for boxes that look normalised.

    `prec[l]` is None for a label in neither input, and NaN until a detection has counted. `rec[l]` is
    None if the label has no truth that is not difficult.

    Examples:
        >>> found, true = [[[20, 20, 29, 29], [0, 0, 9, 9]]], [[[0, 0, 9, 9]]]
        >>> prec, rec = cm.calc_detection_voc_prec_rec(found, [[0, 0]], [[0.9, 0.8]], true, [[0]])
        >>> print(prec[0], rec[0])
        [0.  0.5] [0. 1.]
    """
    summary, like = summarise(
        pred_bboxes,
        pred_labels,
        pred_scores,
        gt_bboxes,
        gt_labels,
        gt_difficults,
        iou_thresh,
        inclusive=inclusive,
    )
    xp = namespace_of(summary.truths)
    curves, sizes = quietly(xp, summary.curves, xp, False)
    sizes, truths, positives = (xp.to_host(x).tolist() for x in (sizes, summary.truths, summary.positives))
    ends = list(itertools.accumulate(sizes))

    def cut(x: Array, wanted: Iterable[int]) -> list[Array | None]:
        spans = zip(ends, sizes, wanted, strict=True)
        return [deliver(_span(x, end, size), like) if keep else None for end, size, keep in spans]

    return cut(curves.precision, map(max, sizes, truths)), cut(curves.recall, positives)


def _span(x: Array, end: int, size: int) -> Array:
    return x[end - size : end] if size else x[:0]


def calc_detection_voc_ap(
    prec: Iterable[Array | None], rec: Iterable[Array | None], use_07_metric: bool = False
) -> Array:
    """Each label's average precision: the area under its envelope, max{precision at recall ≥ r}.

    With `use_07_metric` it is the envelope's mean at r = 0, 0.1, …, 1. A label whose precision or
    recall is None gets NaN.

    Examples:
        >>> print(cm.calc_detection_voc_ap([[1, 0.5, 2 / 3], None], [[0.25, 0.25, 0.5], None]).round(4))
        [0.4167    nan]
    """
    use_07_metric = _flag("use_07_metric", use_07_metric)
    lists = {"prec": listed("prec", prec, "label"), "rec": listed("rec", rec, "label")}
    if len(lists["prec"]) != len(lists["rec"]):
        raise ValueError(
            f"prec has {len(lists['prec'])} labels, but rec has {len(lists['rec'])}. "
            "Give both an entry for each label, and None for a label without a curve."
        )
    defined = [p is not None and r is not None for p, r in zip(*lists.values(), strict=True)]
    nothing = NUMPY.zeros(0)
    arguments = {
        name: ragged(name, [nothing if x is None else x for x in entries], "label")
        for name, entries in lists.items()
    }
    for label in itertools.compress(itertools.count(), defined):
        points = arguments["prec"].lengths[label], arguments["rec"].lengths[label]
        if points[0] != points[1]:
            raise ValueError(
                f"prec[{label}] has {points[0]} points, but rec[{label}] has {points[1]}. "
                "Give both an entry for each detection."
            )
    lengths = [length * both for length, both in zip(arguments["prec"].lengths, defined, strict=True)]
    inputs = flattened({name: given._replace(lengths=lengths) for name, given in arguments.items()})
    xp, (precision, recall) = inputs.xp, inputs.arrays.values()
    curves = Curves(owners(xp, lengths, recall), precision, recall)
    mask = xp.adopt(NUMPY.asarray(defined, dtype=bool), recall)
    ap = quietly(xp, average_precision, xp, curves, mask, use_07_metric)
    if any(lengths):
        ap = xp.cast(ap, working_dtype(inputs, recall, [xp.kind(precision), xp.kind(recall)]))
    return deliver(ap, inputs.like)


def eval_detection_voc(
    pred_bboxes: Images,
    pred_labels: Images,
    pred_scores: Images,
    gt_bboxes: Images,
    gt_labels: Images,
    gt_difficults: Images | None = None,
    iou_thresh: float = 0.5,
    use_07_metric: bool = False,
    *,
    inclusive: bool | None = None,
) -> dict[str, Array]:
    """`{"ap": each label's average precision, "map": the mean of those that are not NaN}`.

    This is `calc_detection_voc_ap` of the curves of `calc_detection_voc_prec_rec`, which has the rules.

    Examples:
        >>> found, true = [[[20, 20, 29, 29], [0, 0, 9, 9]]], [[[0, 0, 9, 9]]]
        >>> result = cm.eval_detection_voc(found, [[1, 1]], [[0.9, 0.8]], true, [[1]])
        >>> print(result["ap"], result["map"])
        [nan 0.5] 0.5
    """
    summary, like = summarise(
        pred_bboxes,
        pred_labels,
        pred_scores,
        gt_bboxes,
        gt_labels,
        gt_difficults,
        iou_thresh,
        use_07_metric,
        inclusive=inclusive,
    )
    xp = namespace_of(summary.truths)
    return {name: deliver(x, like) for name, x in quietly(xp, summary.result, xp).items()}


eval_detection_voc.summarise = summarise  # type: ignore[attr-defined]
