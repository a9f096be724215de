"""Data that arrives in batches, or does not fit in memory."""

import functools
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import dask.array as da
import numpy as np
import torch
import torchmetrics

import complexmetrics as cm

from . import inputs, signals
from .harness import Limit, Race, extra_memory

_MAPPED: dict[str, Callable[[np.memmap], Any]] = {
    "mse": lambda x: cm.mse(x[0], x[1]),
    "entropy along the first axis": lambda x: cm.entropy(x.reshape(64, -1), axis=0),
    "mae, aligned, strided": lambda x: cm.mae(x[0, ::-2].T, x[1, ::2].T, align="phase"),
    "nmse of big-endian int16 pairs": lambda x: cm.nmse(*x.view(">i2").reshape(2, -1, 2), caxis=-1),
    "contrast of tiny items": lambda x: cm.contrast(x.reshape(-1, 4), axis=1),
}


@functools.cache
def _mapped_file() -> tuple[Any, np.memmap]:
    folder = tempfile.TemporaryDirectory()
    mapped = np.memmap(Path(folder.name, "stack"), np.complex64, "w+", shape=(2, 1 << 14, 1 << 14))
    mapped.reshape(-1, 1 << 20)[:] = inputs.noise((1 << 20,), "complex64")
    mapped[1] *= 0.5
    return folder, mapped


def _mapped(name: str) -> Limit:
    return Limit(extra_memory(functools.partial(_MAPPED[name], _mapped_file()[1])), 32, "MiB")


def _large_update(name: str) -> Race:
    arrays = signals.arrays_for(name, signals.Layout(signals.IMAGES))
    acc = cm.Accumulator(getattr(cm, name))
    return Race(lambda: acc.update(*arrays), {"plain call": signals.ours(name, arrays)}, 0.91, agrees=None)


def _small_update(name: str) -> Race:
    p, y = map(torch.from_numpy, inputs.pair((32, 1000), "float32"))
    options = {}
    if name == "accuracy":
        y, options = torch.from_numpy(inputs.labels((32,), 1000)), {"axis": 1}
        theirs = torchmetrics.classification.MulticlassAccuracy(1000, average="micro", validate_args=False)
    else:
        theirs = torchmetrics.MeanSquaredError() if name == "mse" else torchmetrics.MeanAbsoluteError()
    acc = cm.Accumulator(getattr(cm, name), **options)
    return Race(lambda: acc.update(p, y), {"torchmetrics": lambda: theirs.update(p, y)}, 2, agrees=None)


def _dask_entropy(x: da.Array) -> da.Array:
    intensity = abs(x) ** 2
    return da.log2(intensity.sum()) - (intensity * da.log2(intensity + 1e-30)).sum() / intensity.sum()


def _dask(name: str) -> Race:
    shape = (8, 8_000_000)
    arrays = (
        inputs.pair(shape, "complex64")
        if name != "confusion"
        else [inputs.labels(shape, 20, seed=s) for s in (1, 2)]
    )
    p, y = (da.from_array(x.reshape(-1), chunks=shape[1], name=False).persist() for x in arrays)
    ours, theirs = {
        "nmse": (lambda: cm.nmse(p, y), lambda: (abs(p - y) ** 2).sum() / (abs(y) ** 2).sum()),
        "entropy": (lambda: cm.entropy(p), lambda: _dask_entropy(p)),
        "confusion": (lambda: cm.confusion(p, y, nclass=20), lambda: da.bincount(p * 20 + y, minlength=400)),
    }[name]
    return Race(lambda: ours().compute(), {"Dask": lambda: theirs().compute()}, 2)


_GENERATED = """
import dask.array as da, numpy as np, complexmetrics as cm
def chunk(block_id):
    return np.full(1 << 23, block_id[0] + 1j, np.complex64)
x = da.map_blocks(chunk, chunks=((1 << 23,) * 512,), meta=np.empty(0, np.complex64))
assert x.nbytes == 32 << 30 and 0 < cm.{call}.compute() < 32
print(next(line.split()[1] for line in open("/proc/self/status") if line.startswith("VmHWM")))
"""


def _generated(call: str) -> Limit:
    script = _GENERATED.format(call=call)
    return Limit(int(subprocess.check_output([sys.executable, "-c", script])) / 1024, 1024, "MiB")


def cases() -> Iterator[tuple[str, Callable[[], Race | Limit]]]:
    for name in _MAPPED:
        yield f"4 GiB mapped file, {name}", functools.partial(_mapped, name)
    for name in ("mse", "entropy", "si_sdr"):
        yield f"Accumulator, {name}, large batches", functools.partial(_large_update, name)
    for name in ("mse", "mae", "accuracy"):
        yield f"Accumulator, {name}, 32 × 1000 on torch", functools.partial(_small_update, name)
    for name in ("nmse", "entropy", "confusion"):
        yield f"Dask, {name}", functools.partial(_dask, name)
    for call in ("entropy(x)", "nmse(x + 1, x, align='phase')"):
        yield f"Dask, 32 GiB, {call}", functools.partial(_generated, call)
