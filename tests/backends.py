"""The array libraries that the shared tests run on. A missing one fails; it never skips."""

import dataclasses
import importlib
from collections.abc import Callable

import numpy as np
import pytest


@dataclasses.dataclass(frozen=True)
class Backend:
    name: str
    array: Callable
    """A NumPy array, or anything like one, as this library's array on the device under test."""
    numpy: Callable
    owns: Callable
    """Whether a result is of this library and on that device."""
    double: bool = True
    raises: bool = True
    """Bad values raise (on Dask, when computed). Otherwise they give NaN, and counts of −1."""
    lazy: bool = False

    def check(self, actual, expected, *, rtol=1e-5, atol=0.0, dtype=None):
        """Assert a result's library, device, shape, value and, if given, NumPy dtype."""
        assert self.owns(actual), f"{type(actual)} is not of {self.name}"
        value = self.numpy(actual)
        assert tuple(actual.shape) == value.shape == np.shape(expected)
        if dtype is not None:
            assert value.dtype == (dtype if self.double else _narrow(np.dtype(dtype)))
        np.testing.assert_allclose(value, expected, rtol=rtol, atol=atol)

    def refuses(self, call, match):
        """Assert that a bad value raises or, where it cannot, gives NaN or counts of −1."""
        if self.raises:
            with pytest.raises(ValueError, match=match):
                self.numpy(call())
        else:
            assert_spoiled(self.numpy(call()))


def assert_spoiled(value):
    value = np.asarray(value)
    assert np.all(value == -1 if value.dtype.kind == "i" else np.isnan(value)), value


def _narrow(dtype):
    return np.dtype(f"{dtype.kind}{min(dtype.itemsize, 8 if dtype.kind == 'c' else 4)}")


def _numpy(name):
    return Backend(name, np.array, np.asarray, lambda x: isinstance(x, (np.ndarray, np.generic)))


def _strict(name):
    xp = importlib.import_module("array_api_strict")
    device = xp.Device("device1")
    return Backend(
        name,
        lambda x: xp.asarray(np.array(x), device=device),
        lambda x: np.from_dlpack(x.to_device(xp.Device("CPU_DEVICE"))),
        lambda x: x.__array_namespace__() is xp and x.device == device,
    )


def _torch(name):
    torch = importlib.import_module("torch")
    device = "cuda" if name.endswith("cuda") else "cpu"

    def array(x):
        tensor = torch.from_numpy(np.array(x)).to(device)
        return tensor.requires_grad_(
            name == "torch-grad" and (tensor.is_floating_point() or tensor.is_complex())
        )

    return Backend(
        name,
        array,
        lambda x: x.numpy(force=True),
        lambda x: isinstance(x, torch.Tensor) and x.device.type == device,
        raises=device == "cpu",
    )


def _jax(name):
    jax = importlib.import_module("jax")
    jax.config.update("jax_enable_x64", name == "jax-x64")
    device = jax.devices("cuda" if name.endswith("cuda") else "cpu")[0]
    return Backend(
        name,
        lambda x: jax.device_put(np.array(x), device),
        np.asarray,
        lambda x: isinstance(x, jax.Array) and x.devices() == {device},
        double=name == "jax-x64",
        raises=device.platform == "cpu",
    )


def _dask(name):
    da = importlib.import_module("dask.array")

    def array(x):
        x = np.array(x)
        return da.from_array(x, chunks=tuple(max(1, -(-2 * n // 3)) for n in x.shape))

    return Backend(
        name,
        array,
        lambda x: np.asarray(x.compute(scheduler="sync")),
        lambda x: isinstance(x, da.Array),
        lazy=True,
    )


def _cupy(name):
    cupy = importlib.import_module("cupy")
    return Backend(
        name,
        lambda x: cupy.asarray(np.array(x)),
        cupy.asnumpy,
        lambda x: isinstance(x, cupy.ndarray),
        raises=False,
    )


BACKENDS = {
    "numpy": _numpy,
    "strict": _strict,
    "torch": _torch,
    "torch-grad": _torch,
    "jax": _jax,
    "jax-x64": _jax,
    "dask": _dask,
    "cupy": _cupy,
    "torch-cuda": _torch,
    "jax-cuda": _jax,
}
