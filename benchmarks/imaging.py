"""SSIM and the coherence map."""

import functools
from collections.abc import Callable, Iterator

import numpy as np
import scipy.ndimage
import torch
from skimage.metrics import structural_similarity
from torchmetrics.functional.image import structural_similarity_index_measure

import complexmetrics as cm

from . import inputs
from .harness import Limit, Race, extra_memory
from .training import backward

SHAPES = {"2000 × 2000": (1, 2000, 2000), "64 × 320 × 320": (64, 320, 320)}


def _images(shape: tuple[int, ...]) -> tuple[np.ndarray, np.ndarray]:
    """Smooth images in [0, 1], and noisy copies."""
    target = scipy.ndimage.uniform_filter(inputs.noise(shape, "float32"), (1, 9, 9))
    target = (target - target.min()) / np.ptp(target)
    return target + 0.05 * inputs.noise(shape, "float32", 1), target


def _ssim(shape: tuple[int, ...], window: str, rival: str) -> Race:
    p, y = _images(shape)
    ours, gaussian = functools.partial(cm.ssim, vpeak=1, window=window), window == "gaussian"
    if rival == "scikit-image":
        options = {"data_range": 1, "gaussian_weights": gaussian, "use_sample_covariance": not gaussian}
        peer = {
            rival: lambda: np.mean(
                [structural_similarity(a, b, **options) for a, b in zip(p, y, strict=True)]
            )
        }
        return Race(lambda: ours(p, y), peer, 4 if gaussian else 6)
    theirs = functools.partial(
        structural_similarity_index_measure,
        data_range=1.0,
        gaussian_kernel=gaussian,
        kernel_size=11 if gaussian else 7,
    )
    p, y = p[:, None], y[:, None]
    if rival == "torchmetrics backward":  # which mirrors the edges, so its gradient differs along them
        return Race(backward(ours, p, y), {"torchmetrics": backward(theirs, p, y)}, 2, agrees=None)
    a, b = torch.from_numpy(p), torch.from_numpy(y)
    return Race(lambda: ours(a, b), {rival: lambda: theirs(a, b)}, 2, agrees=0.02)


def _coherence(memory: bool) -> Race | Limit:
    p, y = inputs.pair((3000, 3000), "complex64")
    if memory:
        return Limit(extra_memory(lambda: cm.coherence_map(p, y, 7)) - p.nbytes / 2**20, 64, "MiB")
    box = functools.partial(scipy.ndimage.uniform_filter, size=7, mode="constant")
    peer = {"SciPy": lambda: box(p * y.conj()) / np.sqrt(box(np.abs(p) ** 2) * box(np.abs(y) ** 2))}
    return Race(lambda: cm.coherence_map(p, y, 7), peer, 5)


def cases() -> Iterator[tuple[str, Callable[[], Race | Limit]]]:
    for label, shape in SHAPES.items():
        for window in ("uniform", "gaussian"):
            for rival in ("scikit-image", "torchmetrics", "torchmetrics backward"):
                yield f"ssim, {window}, {label}, {rival}", functools.partial(_ssim, shape, window, rival)
    yield "coherence_map, 3000 × 3000", functools.partial(_coherence, False)
    yield "coherence_map, 3000 × 3000, extra memory", functools.partial(_coherence, True)
