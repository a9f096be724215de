"""The overlap of boxes."""

from collections.abc import Sequence

from .._arrays.intake import Inputs
from .._arrays.namespace import Namespace
from .._arrays.types import Array
from .._engine.block import Over
from .._engine.job import Formula, Job, Operands
from .._engine.run import metric
from .planning import working_dtype


def iou(xp: Namespace, a: Sequence[Array], b: Sequence[Array]) -> Array:
    """The IoU of boxes given as their four coordinates, those of `a` broadcasting against those of `b`."""
    shared = xp.shared_length(a[0], a[2], b[0], b[2])
    shared *= xp.shared_length(a[1], a[3], b[1], b[3])
    # An empty or inverted box shares nothing, so any positive union gives its 0.
    union = _area(a) + xp.guard(_area(b))
    union -= shared
    return shared / union


def _area(box: Sequence[Array]) -> Array:
    return abs((box[2] - box[0]) * (box[3] - box[1]))


def _all_pairs(over: Over, *coordinates: Array) -> Array:
    return iou(over.xp, coordinates[:4], coordinates[4:])


_IOU = Formula(_all_pairs, delicate=False)


def _boxes(xp: Namespace, name: str, given: Array) -> Array:
    shape = tuple(given.shape)
    if shape[1:] != (4,) and shape != (0,):
        raise ValueError(
            f"{name} must have shape (N, 4), with a row (y_min, x_min, y_max, x_max) for each box, "
            f"but has shape {shape}."
        )
    if xp.kind(given).complex:
        raise TypeError(f"{name} must hold real coordinates, but is complex.")
    return given if shape[1:] else xp.reshape(given, (0, 4))


@metric
def bbox_iou(bbox_a: Array, bbox_b: Array) -> Job:
    """The intersection over union, |A ∩ B| / |A ∪ B|, of N boxes with K boxes, in shape (N, K).

    Each row of an argument is (y_min, x_min, y_max, x_max), or x first on both sides. Coordinates
    are continuous: a width is max − min. An empty or inverted box has IoU 0 with everything.

    Examples:
        >>> print(cm.bbox_iou([[0, 0, 2, 2]], [[0, 0, 2, 1], [2, 2, 3, 3]]))
        [[0.5 0. ]]
    """
    inputs = Inputs({"bbox_a": bbox_a, "bbox_b": bbox_b})
    xp = inputs.xp
    a, b = _boxes(xp, "bbox_a", inputs.arrays["bbox_a"]), _boxes(xp, "bbox_b", inputs.arrays["bbox_b"])
    dtype = working_dtype(inputs, a, [xp.kind(a), xp.kind(b)])
    a, b = xp.load(a.T, dtype), xp.load(b.T, dtype)
    coordinates = (*[a[k, :, None] for k in range(4)], *[b[k, None, :] for k in range(4)])
    return Job(
        xp,
        inputs.like,
        _IOU,
        Operands((), coordinates),
        (a.shape[1], b.shape[1]),
        (),
        None,
        dtype,
        unstreamable="it pairs every box with every other, those of other batches too",
    )
