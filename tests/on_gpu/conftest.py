import pytest

import complexmetrics as cm
from complexmetrics._arrays import _cuda

from .gpus import GPUS


def pytest_collection_modifyitems(items):
    """Keep this folder's tests to the GPU backends, and those of kernels and streams off JAX."""

    def applies(item):
        if "gpu" not in item.fixturenames:
            return True
        name = item.callspec.params["backend"].name
        return name in GPUS and not (name == "jax-cuda" and "launches" in item.fixturenames)

    items[:] = filter(applies, items)


@pytest.fixture
def gpu(backend):
    return GPUS[backend.name]()


@pytest.fixture
def launches(gpu, monkeypatch):
    """Switches the fused runner on, and lists the names of the kernels that it launches."""
    names, compiled = [], _cuda._compiled

    def recording(prelude, text, name, options):
        names.append(name)
        return compiled(prelude, text, name, options)

    monkeypatch.setattr(_cuda, "_compiled", recording)
    with cm.config(fuse_cuda=True):
        yield names
