"""Confusion matrices and accuracy."""

import functools
from collections.abc import Callable, Iterator

import jax
import jax.numpy as jnp
import numpy as np
import torch
from torchmetrics.functional.classification import multiclass_confusion_matrix

import complexmetrics as cm

from . import inputs
from .harness import Race

CONVERT = {"NumPy": np.asarray, "torch": torch.from_numpy, "jax": jnp.asarray}


def _confusion(dtype: str, classes: int, known: bool, rival: str) -> Race:
    p, y = (inputs.labels((1 << 24,), classes, dtype, seed) for seed in (1, 2))
    library = rival if rival in CONVERT else "NumPy"
    a, b = CONVERT[library](p), CONVERT[library](y)
    ours = functools.partial(cm.confusion, a, b, nclass=classes if known else None)
    if rival == "torchmetrics":
        a, b = torch.from_numpy(p), torch.from_numpy(y)
        return Race(ours, {rival: lambda: multiclass_confusion_matrix(b, a, classes, validate_args=False)}, 3)
    if rival == "torch":
        return Race(ours, {"torch.bincount": lambda: torch.bincount(a.long() * classes + b)}, 1)
    if rival == "jax":
        count = jax.jit(lambda a, b: jnp.bincount(a.astype(jnp.int32) * classes + b, length=classes**2))
        return Race(ours, {"jax.jit bincount": lambda: count(a, b)}, 1)
    wide = np.uint16 if dtype == "uint8" else dtype
    return Race(ours, {"bincount": lambda: np.bincount(p.astype(wide, copy=False) * classes + y)}, 1)


def _accuracy(shape: tuple[int, ...], dtype: str, library: str) -> Race:
    scores = CONVERT[library](inputs.noise(shape, dtype))
    target = CONVERT[library](inputs.labels((shape[0], *shape[2:]), shape[1]))

    def plain(scores: np.ndarray, target: np.ndarray) -> float:
        ranks = scores.real + scores.imag if dtype == "complex64" else scores
        return (ranks.argmax(1) == target).sum() / np.prod(target.shape)

    peer = functools.partial(jax.jit(plain) if library == "jax" else plain, scores, target)
    return Race(lambda: cm.accuracy(scores, target, axis=1), {library: peer}, 2 if library == "NumPy" else 1)


def cases() -> Iterator[tuple[str, Callable[[], Race]]]:
    for dtype, classes in (("int64", 20), ("uint8", 20), ("int64", 1000)):
        for known in (True, False):
            for rival in ("torchmetrics", "bincount", "torch", "jax"):
                name = f"confusion, {dtype}, {classes} classes{'' if known else ' to find'}, {rival}"
                yield name, functools.partial(_confusion, dtype, classes, known, rival)
    for shape in ((1 << 20, 10), (16_000, 1000), (8, 20, 300, 300)):
        for dtype, library in (
            ("float32", "NumPy"),
            ("complex64", "NumPy"),
            ("float32", "torch"),
            ("float32", "jax"),
        ):
            yield f"accuracy, {library}, {dtype} {shape}", functools.partial(_accuracy, shape, dtype, library)
