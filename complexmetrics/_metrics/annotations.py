"""The detections and truths of a batch of images, gathered and checked."""

import math
from collections.abc import Iterable
from typing import NamedTuple

from .._arrays.namespace import Namespace
from .._arrays.types import Array
from .ragged import Ragged, flattened, listed, owners, ragged

_LARGEST_LABEL = 1 << 20


class Boxes(NamedTuple):
    """The boxes of all images, in the order given."""

    corners: Array
    images: Array
    labels: Array


class Batch(NamedTuple):
    xp: Namespace
    like: Array | None
    detections: Boxes
    scores: Array
    truths: Boxes
    difficult: Array
    image_count: int
    label_count: int

    floating: bool
    """Some boxes are floats."""

    reach: float
    """The largest coordinate."""


def _per_image(given: dict[str, Iterable[Array]]) -> dict[str, Ragged]:
    lists = {name: listed(name, images, "image") for name, images in given.items()}
    arguments: dict[str, Ragged] = {}
    for name, images in lists.items():
        if len(images) != len(lists["pred_bboxes"]):
            raise ValueError(
                f"{name} has {len(images)} images, but pred_bboxes has {len(lists['pred_bboxes'])}. "
                "Give every argument an entry for each image, and [] for an image with no boxes."
            )
        boxes = "pred_bboxes" if name.startswith("pred") else "gt_bboxes"
        arguments[name] = ragged(name, images, "image", (4,) if name == boxes else ())
        mine, wanted = arguments[name].lengths, arguments[boxes].lengths
        if mine != wanted:
            k = next(k for k, length in enumerate(mine) if length != wanted[k])
            raise ValueError(
                f"{name}[{k}] has {mine[k]} entries, but {boxes}[{k}] has {wanted[k]} boxes. "
                "Give one entry for each box."
            )
    return arguments


def _refuse(xp: Namespace, name: str, bad: Array, images: Array, fault: str) -> None:
    """Raise if any row is `bad`, naming the first image that has one."""
    if xp.any(bad):
        raise ValueError(f"{name}[{int(images[int(xp.nonzero(bad)[0][0])])}] has {fault}")


def _floats(xp: Namespace, x: Array) -> Array:
    """`x` in single or double precision, with the same values."""
    kind = xp.kind(x)
    return xp.cast(x, xp.float32 if kind.bits <= (32 if kind.code == "f" else 16) else xp.wide(x))


def _largest(xp: Namespace, x: Array) -> float:
    return float(xp.max(x)) if x.shape[0] else -math.inf


def _corners(xp: Namespace, name: str, given: Array, images: Array) -> tuple[Array, float]:
    """Checked boxes, and their largest coordinate."""
    corners = _floats(xp, given)
    reach = _largest(xp, corners)
    if math.isnan(reach):
        _refuse(xp, name, xp.any(xp.isnan(corners), axis=1), images, "a box with NaN. Drop that box.")
    return corners, reach


def _labels(xp: Namespace, name: str, given: Array, images: Array) -> tuple[Array, int]:
    """Checked labels as indices, and one more than the largest."""
    floating, index = xp.kind(given).code == "f", xp.index_dtype(given)
    labels = _floats(xp, given) if floating else xp.cast(given, index)
    if floating:
        fault = "a fractional or NaN label. Labels are whole numbers: check the order of the arguments."
        _refuse(xp, name, xp.floor(labels) != labels, images, fault)
    low, high = xp.bounds(labels)
    if low < 0 or high > _LARGEST_LABEL:
        label = low if low < 0 else high
        fault = (
            f"the label {label}, but labels are 0 to {_LARGEST_LABEL}. Renumber them, and drop any padding."
        )
        _refuse(xp, name, labels == label, images, fault)
    return xp.cast(labels, index), int(max(high, -1)) + 1


def gather(given: dict[str, Iterable[Array]]) -> Batch:
    """The array arguments of the VOC functions, by name; `gt_difficults` may be missing."""
    arguments = _per_image(given)
    inputs = flattened(arguments)
    xp, arrays = inputs.xp, inputs.arrays
    sides, floating, reach, label_count = [], False, -math.inf, 0
    for boxes, labels in (("pred_bboxes", "pred_labels"), ("gt_bboxes", "gt_labels")):
        images = owners(xp, arguments[boxes].lengths, arrays[boxes])
        corners, largest = _corners(xp, boxes, arrays[boxes], images)
        indices, count = _labels(xp, labels, arrays[labels], images)
        sides.append(Boxes(corners, images, indices))
        floating = floating or (corners.shape[0] > 0 and xp.kind(arrays[boxes]).code == "f")
        reach, label_count = max(reach, largest), max(label_count, count)
    detections, truths = sides

    scores = _floats(xp, arrays["pred_scores"])
    _refuse(xp, "pred_scores", xp.isnan(scores), detections.images, "a NaN score. Drop that detection.")
    corners = truths.corners
    inverted = (corners[:, 2] < corners[:, 0]) | (corners[:, 3] < corners[:, 1])
    fault = (
        "an inverted box, whose maximum is below its minimum. Boxes are (y_min, x_min, y_max, x_max): "
        "convert (x, y, w, h) first."
    )
    _refuse(xp, "gt_bboxes", inverted, truths.images, fault)
    difficult = xp.cast(arrays.get("gt_difficults", xp.zeros_like(inverted)), xp.bool)
    image_count = len(arguments["pred_bboxes"].lengths)
    return Batch(
        xp, inputs.like, detections, scores, truths, difficult, image_count, label_count, floating, reach
    )
