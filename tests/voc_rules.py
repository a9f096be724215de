"""PASCAL VOC's rules, one box at a time and in exact fractions."""

import itertools
import math
from fractions import Fraction

from .test_iou import exact_iou


def curves(pred_bboxes, pred_labels, pred_scores, gt_bboxes, gt_labels, difficults, threshold, inclusive):
    def solid(box):
        return [float(box[0]), float(box[1]), float(box[2]) + inclusive, float(box[3]) + inclusive]

    present = {int(label) for image in (*pred_labels, *gt_labels) for label in image}
    prec, rec = ([None] * (max(present, default=-1) + 1) for _ in range(2))
    for label in present:
        truths = [[k for k, x in enumerate(image) if x == label] for image in gt_labels]
        positives = sum(not difficults[i][k] for i, image in enumerate(truths) for k in image)
        found = [(i, k) for i, image in enumerate(pred_labels) for k, x in enumerate(image) if x == label]
        found.sort(key=lambda place: -float(pred_scores[place[0]][place[1]]))
        claimed, misses, prec[label], recalls = set(), 0, [], []
        for i, k in found:
            overlaps = {t: exact_iou(solid(pred_bboxes[i][k]), solid(gt_bboxes[i][t])) for t in truths[i]}
            best = max(overlaps, key=overlaps.get, default=None)
            if best is None or float(overlaps[best]) < threshold or (i, best) in claimed:
                misses += 1
            elif not difficults[i][best]:
                claimed.add((i, best))
            prec[label].append(
                Fraction(len(claimed), len(claimed) + misses) if claimed or misses else math.nan
            )
            recalls.append(Fraction(len(claimed), positives or 1))
        rec[label] = recalls if positives else None
    return prec, rec


def average_precision(prec, rec, use_07_metric):
    if prec is None or rec is None:
        return math.nan

    def envelope(level):
        return max([p for p, r in zip(prec, rec, strict=True) if r >= level and p == p], default=0)

    if use_07_metric:
        return float(sum(envelope(Fraction(k, 10)) for k in range(11)) / 11)
    levels = sorted({0, *rec})
    return float(sum((high - low) * envelope(high) for low, high in itertools.pairwise(levels)))
