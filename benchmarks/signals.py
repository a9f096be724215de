"""The signal metrics, on each array library and in each layout."""

import functools
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
import torch

import complexmetrics as cm

from . import inputs, textbook
from .harness import Race, read

IMAGES = (96, 360, 364)  # 12.6 million elements; powers of two would flatter us


class Layout(NamedTuple):
    shape: tuple[int, ...]
    dtype: str = "complex64"
    caxis: int | None = None
    axis: Any = None
    weighted: bool = False


LAYOUTS = {
    "complex64": Layout(IMAGES),
    "complex64, 2^22": Layout((1 << 22,)),
    "complex128": Layout(IMAGES, "complex128"),
    "float32": Layout(IMAGES, "float32"),
    "uint8": Layout(IMAGES, "uint8"),
    "pairs last": Layout((*IMAGES, 2), "float32", caxis=-1),
    "pairs first": Layout((96, 2, 360, 364), "float32", caxis=1),
    "per image": Layout(IMAGES, axis=(1, 2)),
    "first axis": Layout(IMAGES, axis=0),
    "tiny items": Layout((3_000_000, 4), axis=(1,)),
    "weights": Layout(IMAGES, weighted=True),
}


def ours(name: str, arrays: list[Any], caxis: int | None = None, axis: Any = None) -> Callable[[], Any]:
    """Our metric's mean over the items. An array beyond its own holds the weights."""
    count = textbook.arity(name)
    options = textbook.FORMULAS[name][1] | {"caxis": caxis, "axis": axis, "reduction": "mean"}
    options["weights"] = arrays[count] if len(arrays) > count else None
    return functools.partial(getattr(cm, name.split()[0]), *arrays[:count], **options)


def arrays_for(name: str, layout: Layout) -> list[np.ndarray]:
    arrays = list(inputs.pair(layout.shape, layout.dtype))[: textbook.arity(name)]
    return [*arrays, np.abs(inputs.noise(layout.shape, "float32", 7))] if layout.weighted else arrays


def _race(name: str, layout: Layout, library: str) -> Race:
    arrays = arrays_for(name, layout)
    convert = {"numpy": np.asarray, "torch": torch.from_numpy, "jax": textbook.in_jax}[library]
    rivals = ("numpy", "torch", "jax") if library == "numpy" else (library,)
    peers = textbook.peers(name, arrays, layout.caxis, layout.axis, rivals)
    return Race(
        ours(name, [convert(x) for x in arrays], layout.caxis, layout.axis), peers, 2, tuple(arrays), 1e-2
    )


def _read_rate() -> Race:
    p, y = inputs.pair(IMAGES, "complex64")
    return Race(lambda: cm.mse(p, y), {"reading both": lambda: read(p, y)}, 0.8, agrees=None)


def _small(name: str) -> Race:
    p, y = inputs.pair((1024,), "complex64")
    function, options = getattr(cm, name.split()[0]), textbook.FORMULAS[name][1]
    call = functools.partial(function, *(p, y)[: textbook.arity(name)], **options)
    return Race(call, {"NumPy's mse": lambda: np.mean(np.abs(p - y) ** 2)}, 0.5, agrees=None)


def cases() -> Iterator[tuple[str, Callable[[], Race]]]:
    yield "mse against the read rate", _read_rate
    for label, layout in LAYOUTS.items():
        for name in textbook.FORMULAS:
            yield f"{name}, NumPy, {label}", functools.partial(_race, name, layout, "numpy")
    for library in ("torch", "jax"):
        for name in textbook.FORMULAS:
            yield (
                f"{name}, {library}, complex64",
                functools.partial(_race, name, LAYOUTS["complex64"], library),
            )
    for name in textbook.FORMULAS:
        yield f"{name}, NumPy, 1024 elements", functools.partial(_small, name)
