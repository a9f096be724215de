"""`cm.config`, and the settings that it changes."""

import os
from typing import Any

from .._arrays.options import integer

_settings: dict[str, Any] = {"threads": None, "fuse_cuda": False}


class config:
    """Change settings for the whole process: for good as a call, or for a `with` block.

    Args:
        threads: The number of CPU threads. The default is `COMPLEXMETRICS_NUM_THREADS`, else
            `OMP_NUM_THREADS`, else the CPUs that the process may use. Results do not depend on it.
        fuse_cuda: Reduce CuPy arrays and plain CUDA tensors with generated kernels. Off by
            default, as the kernels have not yet run on a GPU.

    Examples:
        >>> with cm.config(threads=1):
        ...     print(cm.mse([1j], [0]))
        1.0
    """

    def __init__(self, *, threads: int | None = None, fuse_cuda: bool | None = None) -> None:
        changes: dict[str, Any] = {}
        if threads is not None:
            changes["threads"] = integer("threads", threads, least=1)
        if fuse_cuda is not None:
            changes["fuse_cuda"] = bool(fuse_cuda)
        self._before = {name: _settings[name] for name in changes}
        _settings.update(changes)

    def __enter__(self) -> "config":
        return self

    def __exit__(self, *exception: object) -> None:
        _settings.update(self._before)


def fuses_cuda() -> bool:
    return _settings["fuse_cuda"]


def thread_count() -> int:
    if _settings["threads"] is not None:
        return _settings["threads"]
    if own := os.environ.get("COMPLEXMETRICS_NUM_THREADS", "").strip():
        return integer("COMPLEXMETRICS_NUM_THREADS", int(own) if own.isdecimal() else own, least=1)
    outermost = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()
    if outermost.isdecimal() and int(outermost):
        return int(outermost)
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
