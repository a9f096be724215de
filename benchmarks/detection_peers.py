"""Simulated boxes, and other ways to compute IoU and average precision on them."""

from collections.abc import Callable
from typing import Any

import cython_bbox
import hotcoco
import numpy as np
import powerboxes
import pycocotools.mask

Data = tuple[list[np.ndarray], ...]
"""The first five arguments of `eval_detection_voc`."""

Peers = dict[str, Callable[[], Any]]


def _scattered(rng: np.random.Generator, n: int, field: float = 400) -> np.ndarray:
    low = rng.uniform(0, field, (n, 2))
    return np.hstack([low, low + rng.uniform(20, 150, (n, 2))])


def boxes(n: int, dtype: Any, seed: int) -> np.ndarray:
    return _scattered(np.random.default_rng(seed), n).astype(dtype)


def _image(
    rng: np.random.Generator, truths: int, detections: int, classes: int, field: float
) -> tuple[np.ndarray, ...]:
    """Three detections in ten are a truth, displaced and scored higher. The rest are anywhere."""
    gt_boxes, gt_labels = _scattered(rng, truths, field), rng.integers(classes, size=truths)
    near, source = rng.random(detections) < 0.3, rng.integers(truths, size=detections)
    displaced = gt_boxes[source] + rng.uniform(-9, 9, (detections, 4))
    found = np.where(near[:, None], displaced, _scattered(rng, detections, field))
    labels = np.where(near, gt_labels[source], rng.integers(classes, size=detections))
    scores = rng.random(detections) ** np.where(near, 2, 4)
    return found.astype(np.float32), labels, scores.astype(np.float32), gt_boxes.astype(np.float32), gt_labels


def dataset(images: int, detections: int, classes: int, seed: int) -> Data:
    """Images with one to five truths each."""
    rng = np.random.default_rng(seed)
    rows = [_image(rng, rng.integers(1, 6), detections, classes, 400) for _ in range(images)]
    return tuple(map(list, zip(*rows, strict=True)))


def crowded() -> Data:
    """Four images, each with 2000 truths and 5000 detections of one class."""
    rng = np.random.default_rng(0)
    return tuple(map(list, zip(*[_image(rng, 2000, 5000, 1, 4000) for _ in range(4)], strict=True)))


def _plain_iou(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    height = np.minimum(a[:, 2, None], b[:, 2]) - np.maximum(a[:, 0, None], b[:, 0])
    width = np.minimum(a[:, 3, None], b[:, 3]) - np.maximum(a[:, 1, None], b[:, 1])
    shared = np.maximum(height, 0) * np.maximum(width, 0)
    area_a, area_b = (a[:, 2] - a[:, 0]) * (a[:, 3] - a[:, 1]), (b[:, 2] - b[:, 0]) * (b[:, 3] - b[:, 1])
    return shared / (area_a[:, None] + area_b - shared)


def _corner_and_size(x: np.ndarray, extra: int = 0) -> np.ndarray:
    x = x.astype(np.float64)
    return np.hstack([x[:, :2], x[:, 2:] - x[:, :2] + extra])


def iou_peers(a: np.ndarray, b: np.ndarray) -> Peers:
    """powerboxes gives 1 − IoU, and is not charged for the subtraction."""
    pixels = [x.astype(np.float64) - [0, 0, 1, 1] for x in (a, b)]  # cython-bbox adds 1 to every side
    sized, crowds = [_corner_and_size(x) for x in (a, b)], np.zeros(len(b), np.uint8)
    return {
        "NumPy": lambda: _plain_iou(a, b),
        "powerboxes": lambda: powerboxes.iou_distance(a, b),
        "powerboxes, parallel": lambda: powerboxes.parallel_iou_distance(a, b),
        "cython-bbox": lambda: cython_bbox.bbox_overlaps(*pixels),
        "pycocotools": lambda: pycocotools.mask.iou(*sized, crowds),
    }


def _per_image(data: Data) -> float:
    """One IoU matrix for each image, and no loop over its labels or boxes."""
    hits, pixel = [], np.array([0.0, 0, 1, 1])
    for found, labels, scores, true, gt_labels in zip(*data, strict=True):
        hit = np.zeros(len(found), bool)
        if len(found) and len(true):
            overlaps = _plain_iou(found + pixel, true + pixel) * (labels[:, None] == gt_labels)
            close = np.flatnonzero(overlaps.max(1) >= 0.5)
            close = close[np.argsort(-scores[close], kind="stable")]
            hit[close[np.unique(overlaps[close].argmax(1), return_index=True)[1]]] = True
        hits.append(hit)
    hit, labels, scores = np.concatenate(hits), np.concatenate(data[1]), np.concatenate(data[2])
    positives, aps = np.bincount(np.concatenate(data[4])), []
    for label in np.flatnonzero(positives):
        mine = np.flatnonzero(labels == label)
        ranked = hit[mine[np.argsort(-scores[mine], kind="stable")]]
        precision = ranked.cumsum() / np.arange(1, len(ranked) + 1)
        aps.append(np.maximum.accumulate(precision[::-1])[::-1][ranked].sum() / positives[label])
    return float(np.mean(aps))


def _per_image_and_label(data: Data) -> float:
    """The usual evaluator: an IoU matrix for each label of each image, and a loop over its detections."""
    positives, pixel = np.bincount(np.concatenate(data[4])), np.array([0.0, 0, 1, 1])
    ranked: dict[int, tuple[list[float], list[bool]]] = {}
    for found, labels, scores, true, gt_labels in zip(*data, strict=True):
        for label in np.unique(labels).tolist():
            mine, theirs = np.flatnonzero(labels == label), true[gt_labels == label]
            mine = mine[np.argsort(-scores[mine], kind="stable")]
            all_scores, hits = ranked.setdefault(label, ([], []))
            all_scores += scores[mine].tolist()
            if not len(theirs):
                hits += [False] * len(mine)
                continue
            overlaps, claimed = _plain_iou(found[mine] + pixel, theirs + pixel), {-1}
            for best in np.where(overlaps.max(1) >= 0.5, overlaps.argmax(1), -1).tolist():
                hits.append(best not in claimed)
                claimed.add(best)
    aps = []
    for label in np.flatnonzero(positives).tolist():
        all_scores, hits = ranked.get(label, ([], []))
        hit = np.array(hits, bool)[np.argsort(-np.array(all_scores), kind="stable")]
        precision = hit.cumsum() / np.arange(1, len(hit) + 1)
        aps.append(np.maximum.accumulate(precision[::-1])[::-1][hit].sum() / positives[label])
    return float(np.mean(aps))


def _hotcoco(data: Data) -> Callable[[], float]:
    """COCO's rules differ a little: 101 recalls, and a detection may fall back on its second-best truth."""
    found, labels, scores, true, gt_labels = map(np.concatenate, data)
    owners, gt_owners = (np.repeat(np.arange(len(side)), [len(x) for x in side]) for side in data[1::3])
    rows = np.column_stack([owners, _corner_and_size(found, 1), scores, labels])
    true, most = _corner_and_size(true, 1), max(map(len, data[0]))
    images = [{"id": k, "width": 5000, "height": 5000} for k in range(len(data[0]))]
    categories = [{"id": k, "name": str(k)} for k in range(max(labels.max(), gt_labels.max()) + 1)]

    def evaluate() -> float:
        truths = hotcoco.COCO.from_arrays(images, categories, gt_owners, gt_labels, true)
        run = hotcoco.COCOeval(truths, truths.load_res(rows), "bbox")
        run.params.iouThrs, run.params.maxDets = [0.5], [most]
        run.params.areaRng, run.params.areaRngLbl = [[0, 1e10]], ["all"]
        run.evaluate()
        run.accumulate()
        precision = np.asarray(run.eval["precision"])
        return float(precision[precision >= 0].mean())

    return evaluate


def voc_peers(data: Data) -> Peers:
    """Each gives the mean AP at IoU 0.5."""
    return {
        "NumPy loop over images and labels": lambda: _per_image_and_label(data),
        "NumPy, one matrix per image": lambda: _per_image(data),
        "hotcoco": _hotcoco(data),
    }
