"""Which detections hit a truth, for all images at once.

Truths are sorted into buckets by image and label. Detections whose buckets are of like size are
compared with them as one dense table, a bounded piece at a time.
"""

from typing import NamedTuple

from .._arrays.namespace import Namespace
from .._arrays.types import Array
from .._engine.threads import fold
from .annotations import Batch, Boxes
from .boxes import iou

MISS, HIT, IGNORED = 0, 1, 2

PAIRS = 1 << 16
"""The pairs of boxes in one piece on NumPy, where it should stay in the cache."""

DEVICE_PAIRS = 1 << 20
"""The same elsewhere, where each operation has a large fixed cost."""

# The longer side of a table goes last, as NumPy pays for each run of the last axis.
_WIDE = 128


class _Piece(NamedTuple):
    detections: Array
    width: int
    """The most truths that any of their buckets holds."""


def _at(xp: Namespace, x: Array, index: Array) -> Array:
    return xp.reshape(xp.take(x, xp.reshape(index, (-1,))), index.shape)


def _slots(batch: Batch) -> int:
    """The buckets per image: a power of two. Labels share them where most would be empty."""
    boxes = batch.scores.shape[0] + batch.difficult.shape[0]
    return 1 << (min(batch.label_count, boxes // batch.image_count + 1) - 1).bit_length()


class _Search:
    """Each detection's best truth. Truths are numbered by their place in `order`."""

    def __init__(self, batch: Batch, threshold: float, inclusive: bool) -> None:
        self.xp = xp = batch.xp
        self.detections, self.threshold, self.inclusive = batch.detections, threshold, inclusive
        self.slots = _slots(batch)
        self.shared = self.slots < batch.label_count
        homes = self._buckets(batch.truths)
        self.order = xp.argsort(homes, stable=True)
        self.truths = self._coordinates(batch.truths, self.order)
        self.labels = xp.take(batch.truths.labels, self.order)
        self.sizes = xp.count(homes, None, batch.image_count * self.slots)
        self.starts = xp.cumulative_sum(self.sizes, include_initial=True)
        self.buckets = self._buckets(batch.detections)

    def _buckets(self, boxes: Boxes) -> Array:
        buckets = boxes.images * self.slots
        buckets += boxes.labels & (self.slots - 1) if self.shared else boxes.labels
        return buckets

    def _coordinates(self, boxes: Boxes, rows: Array) -> list[Array]:
        """The four continuous coordinates of some boxes, at the widest precision."""
        xp = self.xp
        columns = xp.load(xp.take(boxes.corners, rows, axis=0).T, xp.wide(rows))
        return [columns[k, :] + 1 if self.inclusive and k >= 2 else columns[k, :] for k in range(4)]

    def pieces(self) -> list[_Piece]:
        """The detections that have truths to look at. All those of a bucket keep their order."""
        xp, pieces = self.xp, []
        pairs = PAIRS if xp.in_memory else DEVICE_PAIRS
        candidates = xp.nonzero(xp.take(self.sizes > 0, self.buckets))[0]
        sizes = xp.take(self.sizes, xp.take(self.buckets, candidates))
        done, most = 0, xp.bounds(sizes)[1]
        while done < most:
            width = min(max(2 * done, 1), most)
            chosen = xp.take(candidates, xp.nonzero((sizes > done) & (sizes <= width))[0])
            count, step = chosen.shape[0], max(pairs // (width + 1), 1)
            pieces += [_Piece(chosen[k : min(k + step, count)], width) for k in range(0, count, step)]
            done = width
        return pieces

    def claims(self, piece: _Piece) -> tuple[Array, Array]:
        """The detections that overlap their best truth enough, and those truths."""
        xp, (rows, width) = self.xp, piece
        axis = int(width > _WIDE)

        def spread(x: Array) -> Array:
            return x[:, None] if axis else x[None, :]

        buckets = xp.take(self.buckets, rows)
        first, size = xp.take(self.starts, buckets), xp.take(self.sizes, buckets)
        steps = xp.expand_dims(xp.arange(width, dtype=first.dtype, device=xp.device_of(first)), axis=1 - axis)
        # A smaller bucket repeats its last truth, which changes no first maximum.
        table = spread(first) + xp.minimum(steps, spread(size - 1))
        mine = [spread(x) for x in self._coordinates(self.detections, rows)]
        overlaps = iou(xp, [_at(xp, x, table) for x in self.truths], mine)
        allowed = overlaps >= self.threshold
        if self.shared:
            allowed &= _at(xp, self.labels, table) == spread(xp.take(self.detections.labels, rows))
        found = xp.nonzero(xp.any(allowed, axis=axis))[0]
        overlaps, allowed = xp.take(overlaps, found, axis=1 - axis), xp.take(allowed, found, axis=1 - axis)
        best, _ = xp.first_largest(xp.keep(overlaps, allowed) - xp.cast(~allowed, overlaps.dtype), axis)
        return xp.take(rows, found), xp.take(first, found) + xp.reshape(best, (-1,))


def outcomes(batch: Batch, threshold: float, inclusive: bool) -> Array:
    """`MISS`, `HIT` or `IGNORED` for each detection."""
    xp, count = batch.xp, batch.scores.shape[0]
    misses = xp.zeros(count, dtype=xp.int8, device=xp.device_of(batch.scores))
    if not count or not batch.difficult.shape[0]:
        return misses
    search = _Search(batch, threshold, inclusive)
    pieces = search.pieces()
    if not pieces:
        return misses
    claims = fold(lambda k: [search.claims(pieces[k])], len(pieces), list.__iadd__, xp.in_memory)
    claimants, truths = (xp.concat(side) for side in zip(*claims, strict=True))
    if not truths.shape[0]:
        return misses

    order = xp.ranking(truths, xp.take(batch.scores, claimants))
    claimants, truths = xp.take(claimants, order), xp.take(truths, order)
    difficult = xp.take(xp.take(batch.difficult, search.order), truths)
    first = truths != xp.concat([truths[:1] - 1, truths[:-1]])

    def marked(chosen: Array) -> Array:
        return xp.cast(xp.count(claimants[chosen], None, count), xp.int8)

    return HIT * marked(first & ~difficult) + IGNORED * marked(difficult)
