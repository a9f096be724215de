"""`pytest --backend=a,b` runs the shared tests on each, and each one's own folder.

`keras` and `cuda-source` name a folder only. `jax` and `jax-x64` need a process each.
"""

import functools
import os
from pathlib import Path

import hypothesis
import pytest

from .backends import BACKENDS

hypothesis.settings.register_profile(
    "seeded", derandomize=True, max_examples=25, deadline=None, database=None
)
hypothesis.settings.load_profile("seeded")

FOLDERS = {
    "on_numpy": {"numpy"},
    "on_torch": {"torch", "torch-grad"},
    "on_jax": {"jax", "jax-x64"},
    "on_dask": {"dask"},
    "on_keras": {"keras"},
    "on_gpu": {"cupy", "torch-cuda", "jax-cuda"},
    "cuda_source": {"cuda-source"},
}


def pytest_addoption(parser):
    parser.addoption("--backend", default="numpy", help=f"any of {', '.join(BACKENDS)}, keras, cuda-source")


def _chosen(config):
    names = config.getoption("--backend").split(",")
    if unknown := set(names) - {*BACKENDS, "keras", "cuda-source"}:
        raise pytest.UsageError(f"unknown backend: {', '.join(unknown)}")
    return names


def pytest_ignore_collect(collection_path, config):
    chosen = set(_chosen(config))
    if collection_path.name in FOLDERS:
        return not chosen & FOLDERS[collection_path.name] or None
    shared = collection_path.parent == Path(__file__).parent and collection_path.name.startswith("test_")
    return (shared and not chosen & set(BACKENDS)) or None


@functools.cache
def _backend(name):
    return BACKENDS[name](name)


def pytest_collection(session):
    for name in set(_chosen(session.config)) & set(BACKENDS):
        _backend(name)


def pytest_generate_tests(metafunc):
    if "backend" in metafunc.fixturenames:
        served = FOLDERS.get(metafunc.definition.path.parent.name, BACKENDS)
        names = [name for name in _chosen(metafunc.config) if name in BACKENDS and name in served]
        metafunc.parametrize("backend", [_backend(name) for name in names], ids=names, scope="session")


@pytest.fixture(scope="session")
def recordings():
    """The folder of real recordings, which are not in the repository."""
    if "COMPLEXMETRICS_DATA" not in os.environ:
        pytest.skip("COMPLEXMETRICS_DATA is not set")
    return Path(os.environ["COMPLEXMETRICS_DATA"])


@pytest.fixture
def tiny_blocks(monkeypatch):
    """Make the blocked runner cut even small arrays into many blocks."""
    from complexmetrics._engine import blocked, sizing

    monkeypatch.setattr(blocked, "SMALL", 1)
    monkeypatch.setattr(sizing, "BLOCK_BYTES", 128)
