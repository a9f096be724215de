"""IoU and the VOC evaluation."""

import functools
from collections.abc import Callable, Iterator
from typing import Any

import jax
import jax.numpy as jnp
import torch

import complexmetrics as cm

from . import detection_peers as peers
from .harness import Limit, Race, best_times, extra_memory

_dataset = functools.lru_cache(maxsize=2)(peers.dataset)
VOC = (4952, 100, 20, 0)


def _plain_iou(m: Any, a: Any, b: Any) -> Any:
    a = a[:, None]
    sides = [
        m.clip(m.minimum(a[..., k + 2], b[:, k + 2]) - m.maximum(a[..., k], b[:, k]), 0, None) for k in (0, 1)
    ]
    areas = [(x[..., 2] - x[..., 0]) * (x[..., 3] - x[..., 1]) for x in (a, b)]
    return sides[0] * sides[1] / (areas[0] + areas[1] - sides[0] * sides[1])


def _iou(count: int, dtype: str, library: str) -> Race:
    a, b = peers.boxes(count, dtype, 1), peers.boxes(count, dtype, 2)
    if library == "NumPy":
        rivals = peers.iou_peers(a, b)
        if count == 10:
            rivals = {name: call for name, call in rivals.items() if "numpy" in name.lower()}
        return Race(lambda: cm.bbox_iou(a, b), rivals, 0.5 if count == 10 else 2, agrees=None)
    m, convert = (torch, torch.from_numpy) if library == "torch" else (jnp, jnp.asarray)
    a, b, plain = convert(a), convert(b), functools.partial(_plain_iou, m)
    plain = plain if m is torch else jax.jit(plain)
    return Race(lambda: cm.bbox_iou(a, b), {library: lambda: plain(a, b)}, 1)


def _iou_memory() -> Limit:
    a = peers.boxes(4000, "float64", 1)
    return Limit(extra_memory(lambda: cm.bbox_iou(a, a)) - 4000**2 * 8 / 2**20, 32, "MiB")


def _voc(rival: str, goal: float, convert: Callable[..., Any] | None = None) -> Race:
    data = _dataset(*VOC)
    rivals = {name: call for name, call in peers.voc_peers(data).items() if rival in name.lower()}
    own = data if convert is None else [[convert(x) for x in column] for column in data]
    return Race(lambda: cm.eval_detection_voc(*own), rivals, goal, agrees=None)


def _growth(images: int, classes: int, most: float) -> Limit:
    base, larger = _dataset(*VOC), _dataset(images, 100, classes, 0)
    calls = {"ours": lambda: cm.eval_detection_voc(*larger), "base": lambda: cm.eval_detection_voc(*base)}
    times, _ = best_times(calls, 2)
    return Limit(times["ours"] / times["base"], most, "x")


def _voc_memory(data: Callable[[], Any], most: float) -> Limit:
    return Limit(extra_memory(functools.partial(cm.eval_detection_voc, *data())), most, "MiB")


def cases() -> Iterator[tuple[str, Callable[[], Race | Limit]]]:
    for count, dtype in ((4000, "float64"), (4000, "float32"), (10, "float64")):
        yield f"bbox_iou, NumPy, {dtype}, {count} × {count}", functools.partial(_iou, count, dtype, "NumPy")
    for library in ("torch", "jax"):
        yield f"bbox_iou, {library}, float32, 4000 × 4000", functools.partial(_iou, 4000, "float32", library)
    yield "bbox_iou, 4000 × 4000, extra memory", _iou_memory
    yield "eval_detection_voc, per-image loop", functools.partial(_voc, "loop", 20)
    yield "eval_detection_voc, tuned per-image loop", functools.partial(_voc, "one matrix", 20)
    yield "eval_detection_voc, hotcoco", functools.partial(_voc, "hotcoco", 2)
    yield "eval_detection_voc on torch, hotcoco", functools.partial(_voc, "hotcoco", 1, torch.from_numpy)
    yield "eval_detection_voc on jax, hotcoco", functools.partial(_voc, "hotcoco", 1, jnp.asarray)
    yield "eval_detection_voc, time of ten times the images", functools.partial(_growth, 49_520, 20, 15)
    yield "eval_detection_voc, time of 1200 classes", functools.partial(_growth, 4952, 1200, 2)
    yield "eval_detection_voc, crowded, extra memory", functools.partial(_voc_memory, peers.crowded, 256)
