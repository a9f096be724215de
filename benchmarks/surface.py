"""Inputs that nothing was tuned to, the remaining functions, growth with size, and the import."""

import functools
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import sklearn.metrics

import complexmetrics as cm

from . import inputs, signals, textbook
from .harness import Limit, Race, best_times

SOME = ("mse", "mae", "nmse", "entropy", "contrast", "coherence", "papr")

# shape, dtype, a view of it, caxis, axis
ODD: dict[str, tuple[tuple[int, ...], str, Callable[[np.ndarray], np.ndarray], int | None, Any]] = {
    "Fortran order, per image": ((331, 347, 61), "complex64", np.transpose, None, (1, 2)),
    "every other column": ((2503, 5011), "complex64", lambda x: x[:, ::2], None, None),
    "a crop": ((37, 513, 517), "complex64", lambda x: x[:, 30:-41, 55:-17], None, (1, 2)),
    "a middle axis": ((211, 29, 1009), "complex64", np.asarray, None, 1),
    "three channels last": ((1531, 1543, 3), "float32", np.asarray, None, (0, 1)),
    "rows of 100": ((70_001, 100), "complex128", np.asarray, None, (1,)),
    "rows of 27": ((259_003, 27), "float32", np.asarray, None, (1,)),
    "int16 pairs": ((7_000_003, 2), "int16", np.asarray, -1, None),
    "10^8 elements": ((10**8,), "float32", np.asarray, None, None),
}


def _odd(name: str, label: str) -> Race:
    shape, dtype, view, caxis, axis = ODD[label]
    arrays = [view(x) for x in inputs.pair(shape, dtype)][: textbook.arity(name)]
    return Race(
        signals.ours(name, arrays, caxis, axis), textbook.peers(name, arrays, caxis, axis), 1, agrees=1e-2
    )


def _beside_zeros(p: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, ...]:
    inside = np.hypot(*np.ogrid[-250:250, -260:260]) < 200
    return p * inside, y * inside


def _with_nan(p: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, ...]:
    p = p.copy()
    p[3, 4, 5] = np.nan
    return p, y


# dtype, what becomes of noise and its 10 dB match, axis
VALUES: dict[str, tuple[str, Callable[..., Any], Any]] = {
    "empty background, per pixel": ("complex64", _beside_zeros, 0),
    "a third of the images empty": (
        "complex64",
        lambda *both: [x * (np.arange(len(x)) % 3 > 0)[:, None, None] for x in both],
        (1, 2),
    ),
    "a 50 dB match": ("complex64", lambda p, y: (y + (p - y) / 100, y), None),
    "one NaN": ("complex64", _with_nan, None),
    "float16": ("float32", lambda *both: [x.astype(np.float16) for x in both], None),
}


def _values(name: str, label: str) -> Race:
    dtype, change, axis = VALUES[label]
    arrays = list(change(*inputs.pair((32, 500, 520), dtype)))[: textbook.arity(name)]
    peers = textbook.peers(name, arrays, None, axis)
    # Zeros and NaN make the mean of the items NaN, which cannot be compared.
    agrees = 1e-2 if label in ("a 50 dB match", "float16") else None
    return Race(signals.ours(name, arrays, None, axis), peers, 1, agrees=agrees)


def _size(size: int) -> Race:
    arrays = list(inputs.pair((size,), "complex64"))
    peer = {"NumPy": lambda: np.mean(np.abs(arrays[0] - arrays[1]) ** 2)}
    return Race(lambda: cm.mse(*arrays), peer, 1 if size > 10**4 else 0.5 if size > 100 else 0.33)


def _growth(function: Callable[..., Any], shape: tuple[int, ...]) -> Limit:
    p, y = inputs.pair((10 * shape[0], *shape[1:]), "complex64")
    calls = {"ours": lambda: function(p, y), "tenth": lambda: function(p[: shape[0]], y[: shape[0]])}
    times, _ = best_times(calls, 2)
    return Limit(times["ours"] / times["tenth"], 13, "x")


def _other(name: str) -> Race:
    z, labels = inputs.noise((2003, 2011), "complex64"), inputs.labels((1_000_003,), 21)
    planes, scores = np.stack([z.real, z.imag]), inputs.noise((400_009, 21), "float32")
    guesses = inputs.labels(labels.shape, 21, seed=9)
    ours, theirs = {
        "r2c": (lambda: cm.r2c(planes, 0), lambda: planes[0] + 1j * planes[1]),
        "c2r": (lambda: cm.c2r(z), lambda: np.stack([z.real, z.imag], -1)),
        "categorical2onehot": (lambda: cm.categorical2onehot(labels, 21), lambda: np.eye(21)[labels]),
        "onehot2categorical": (lambda: cm.onehot2categorical(scores), lambda: scores.argmax(-1)),
        "accuracy of labels": (lambda: cm.accuracy(guesses, labels), lambda: np.mean(guesses == labels)),
        "f1 of labels": (
            lambda: cm.f1(cm.confusion(guesses, labels), "macro"),
            lambda: sklearn.metrics.f1_score(labels, guesses, average="macro"),
        ),
    }[name]
    return Race(ours, {"textbook": theirs}, 1)


def _import_time() -> Race:
    cache = tempfile.TemporaryDirectory()  # for the bytecode that an installed package has

    def importing(modules: str) -> Callable[[], Any]:
        command = [sys.executable, "-E", "-X", f"pycache_prefix={cache.name}", "-c", f"import {modules}"]
        return lambda: (subprocess.check_call(command), cache)[0]

    peer = {"its dependencies": importing("numpy, array_api_compat")}
    return Race(importing("complexmetrics"), peer, 0.67, agrees=None)


def cases() -> Iterator[tuple[str, Callable[[], Race | Limit]]]:
    for label in ODD:
        for name in SOME:
            yield f"{name}, {label}", functools.partial(_odd, name, label)
    for label in VALUES:
        for name in ("mse", "nmse", "nmse aligned", "coherence", "si_sdr", "entropy", "ampphaerror"):
            yield f"{name}, values: {label}", functools.partial(_values, name, label)
    for power in range(2, 8):
        yield f"mse, 10^{power} elements", functools.partial(_size, 10**power)
    for name in (
        "r2c",
        "c2r",
        "categorical2onehot",
        "onehot2categorical",
        "accuracy of labels",
        "f1 of labels",
    ):
        yield name, functools.partial(_other, name)
    for function in (
        cm.mse,
        cm.si_sdr,
        cm.ampphaerror,
        cm.coherence_map,
        functools.partial(cm.ssim, vpeak=4),
    ):
        name = getattr(function, "func", function).__name__
        yield f"{name}, time of ten times the input", functools.partial(_growth, function, (9, 1000, 1000))
    yield "import complexmetrics", _import_time
