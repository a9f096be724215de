"""The fused runner with the CPU for its device: g++ compiles the kernels, and a loop is the grid."""

import contextlib
import ctypes
import subprocess

import array_api_compat.numpy
import numpy as np
import torch

from complexmetrics._arrays import _cuda, _torch, intake
from complexmetrics._arrays.namespace import Namespace
from complexmetrics._engine import fused
from complexmetrics._engine.cuda.kernels import PRELUDE

_CUDA_IN_CPP = """\
#include <math.h>
#include <utility>
#define __global__
#define __device__
static struct { unsigned x; } blockIdx, blockDim, threadIdx;
static double __longlong_as_double(long long bits) { return __builtin_bit_cast(double, bits); }

template <class... A, size_t... i>
void call(void (*kernel)(A...), const long long* values, std::index_sequence<i...>) {
  kernel((A)values[i]...);
}

// Backwards, as a kernel may not count on any order.
template <class... A>
int grid(void (*kernel)(A...), unsigned blocks, unsigned threads, const long long* values, size_t count) {
  if (count != sizeof...(A)) return 1;
  blockDim.x = threads;
  for (blockIdx.x = blocks; blockIdx.x--;)
    for (threadIdx.x = threads; threadIdx.x--;) call(kernel, values, std::index_sequence_for<A...>());
  return 0;
}
#define GRID(name) extern "C" int grid_##name(unsigned b, unsigned t, const long long* v, unsigned n) \\
  { return grid(name, b, t, v, n); }
"""

# A CPU forgives the misaligned load that a GPU does not, so the sanitizer reports it on stderr.
_FLAGS = ("-std=c++17", "-shared", "-fPIC", "-ffp-contract=off", "-fsanitize=alignment,bounds,shift")


class Machine:
    def __init__(self, folder):
        self.folder = folder
        self.texts = {}
        self.functions = {}
        self.launched = []
        self.dry = False

    def build(self):
        """Compile the kernels that are new, all in one translation unit."""
        names = [name for name in self.texts if name not in self.functions]
        source = _CUDA_IN_CPP + PRELUDE + "".join(f"{self.texts[name]}GRID({name})\n" for name in names)
        path = self.folder / f"kernels{len(self.functions)}.so"
        subprocess.run(["g++", *_FLAGS, "-x", "c++", "-", "-o", path], input=source, text=True, check=True)
        library = ctypes.CDLL(path)
        self.functions |= {name: getattr(library, f"grid_{name}") for name in names}

    def kernel(self, prelude, text, name, options):
        """What stands in for a `cupy.RawKernel`."""
        self.texts[name] = text

        def launch(grid, block, arguments):
            assert 0 < grid[0] < 2**31
            assert all(type(argument) is np.int64 for argument in arguments)
            self.launched.append(name)
            if self.dry:
                return
            if name not in self.functions:
                self.build()
            values = (ctypes.c_longlong * len(arguments))(*arguments)
            assert self.functions[name](*grid, *block, values, len(values)) == 0, "wrong number of arguments"

        return launch

    def passes(self):
        return sum(name.startswith("read") for name in self.launched)


class _NumPyDevice(_cuda.Device):
    _MARGIN = 512

    def address(self, x):
        return x.ctypes.data

    @contextlib.contextmanager
    def current(self):
        self.margins = []
        yield
        assert all(np.isnan(margin).all() for margin in self.margins), "a kernel wrote out of bounds"

    def empty(self, shape):
        whole = np.full(np.prod(shape, dtype=int) + 2 * self._MARGIN, np.nan)
        self.margins += [whole[: self._MARGIN], whole[-self._MARGIN :]]
        return whole[self._MARGIN : -self._MARGIN].reshape(shape)


class _LikeCuPy(Namespace):
    readable = False
    runner = "fused"


_LIKE_CUPY = _LikeCuPy(array_api_compat.numpy)


def install(machine, patch):
    """Make NumPy arrays take CuPy's place, and CPU tensors that of CUDA tensors."""

    def device_for(xp, arrays):
        return _NumPyDevice(xp, None) if xp is _LIKE_CUPY else _cuda.device_for(xp, arrays)

    patch.setattr(intake, "NUMPY", _LIKE_CUPY)
    patch.setattr(_torch, "_CPU", _torch._CUDA)
    patch.setattr(fused, "device_for", device_for)
    patch.setattr(_cuda, "_compiled", machine.kernel)
    patch.setattr(_cuda, "_has_cupy", lambda: True)
    patch.setattr(_cuda.TorchDevice, "current", lambda self: contextlib.nullcontext())


def as_numpy(x):
    return x.numpy(force=True) if isinstance(x, torch.Tensor) else np.asarray(x)
