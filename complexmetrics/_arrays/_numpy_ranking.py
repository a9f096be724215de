"""A stable sort of NumPy arrays by two keys, several times as fast as `lexsort`."""

import numpy as np

from .types import Array


def _falling_keys(scores: Array) -> Array:
    """Unsigned integers from 0 that rise as the scores fall."""
    bits = (0.0 - scores).view(f"i{scores.itemsize}")
    bits ^= (bits >> (8 * scores.itemsize - 1)) & np.iinfo(bits.dtype).max
    bits -= bits.min()
    return bits.view(f"u{scores.itemsize}").astype(np.uint64, copy=False)


def ranking(groups: Array, scores: Array) -> Array:
    """`Namespace.ranking`."""
    if scores.size < 1024:
        return np.lexsort((-scores, groups))
    # Sorting words that hold group, score and place is vectorised; a stable argsort is not.
    place_bits = scores.size.bit_length()
    score_bits = 63 - place_bits - int(groups.max()).bit_length()
    words = _falling_keys(scores)
    lost = max(int(words.max()).bit_length() - score_bits, 0)
    words >>= lost
    words = words.view(np.int64)
    words |= np.left_shift(groups, score_bits, dtype=np.int64)
    words <<= place_bits
    words |= np.arange(scores.size)
    words.sort()
    order = words & ((1 << place_bits) - 1)
    if lost:  # scores that differ only in the lost bits are still in the given order
        words >>= place_bits
        tied = np.flatnonzero(words[1:] == words[:-1])
        if (scores[order[tied]] < scores[order[tied + 1]]).any():
            tied = np.union1d(tied, tied + 1)
            order[tied] = order[tied][np.lexsort((-scores[order[tied]], words[tied]))]
    return order
