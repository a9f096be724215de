"""Each library's way to make a stream, to keep it busy, and to forbid waiting for it."""

import contextlib
import functools
import importlib
import warnings

import numpy as np

_CYCLES = 2_000_000_000  # about a second
_SPIN = 'extern "C" __global__ void spin(long long n) { for (long long t = clock64(); clock64() - t < n;); }'


class CuPy:
    def __init__(self):
        self.xp = importlib.import_module("cupy")

    def count(self):
        return self.xp.cuda.runtime.getDeviceCount()

    def on(self, number, x):
        with self.xp.cuda.Device(number):
            return self.xp.asarray(x)

    @contextlib.contextmanager
    def new_stream(self):
        """Work on a stream that the default one does not wait for. Yields the test of its being idle."""
        self.xp.cuda.Device().synchronize()
        with self.xp.cuda.Stream(non_blocking=True) as stream:
            yield lambda: stream.done
            stream.synchronize()

    @functools.cached_property
    def _spin(self):
        return self.xp.RawKernel(_SPIN, "spin")

    def stall(self):
        self._spin((1,), (1,), (np.int64(_CYCLES),))

    @contextlib.contextmanager
    def no_waiting(self):
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "cupyx.allow_synchronize will be removed")
            with importlib.import_module("cupyx").allow_synchronize(False):
                yield


class Torch:
    def __init__(self):
        self.xp = importlib.import_module("torch")

    def count(self):
        return self.xp.cuda.device_count()

    def on(self, number, x):
        return self.xp.tensor(x, device=f"cuda:{number}")

    @contextlib.contextmanager
    def new_stream(self):
        self.xp.cuda.synchronize()
        stream = self.xp.cuda.Stream()
        with self.xp.cuda.stream(stream):
            yield stream.query
        stream.synchronize()

    def stall(self):
        self.xp.cuda._sleep(_CYCLES)

    @contextlib.contextmanager
    def no_waiting(self):
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Synchronization debug mode is a prototype")
            self.xp.cuda.set_sync_debug_mode("error")
        try:
            yield
        finally:
            self.xp.cuda.set_sync_debug_mode("default")


class Jax:
    def __init__(self):
        self.jax = importlib.import_module("jax")

    def count(self):
        return len(self.jax.devices("cuda"))

    def on(self, number, x):
        return self.jax.device_put(x, self.jax.devices("cuda")[number])

    def no_waiting(self):
        return self.jax.transfer_guard_device_to_host("disallow_explicit")


GPUS = {"cupy": CuPy, "torch-cuda": Torch, "jax-cuda": Jax}
