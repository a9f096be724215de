"""The generated kernels on a GPU. Tensors need CuPy here, which launches their kernels."""

import numpy as np
import pytest

import complexmetrics as cm

from ..fused_cases import both_runners, each_case, named
from ..table import each, two_signals

PRED, TARGET = two_signals((3, 7, 9), np.complex64, 0)


@each_case
def test_fused_matches_eager(backend, launches, case):
    results = both_runners(lambda: case(backend.array))
    assert launches
    assert all(map(backend.owns, results))
    case.compare(*map(backend.numpy, results))


@each(map(named, ["mse", "entropy", "coherence", "contrast"]))
def test_a_full_grid_gives_the_same_right_bits_each_time(backend, launches, row):
    arrays = row.sample((2**23 + 2,))
    held = [backend.array(x) for x in arrays]
    first = row(*held)
    row.check(backend, first, arrays)
    assert all(backend.numpy(row(*held)) == backend.numpy(first) for _ in range(3))
    assert launches


def test_more_elements_than_32_bits_count(backend, gpu, launches):
    rows = backend.array(np.arange(2**16 + 1) % 3 == 0)
    huge = gpu.xp.broadcast_to(rows[:, None], (2**16 + 1, 2**16 + 1))
    backend.check(cm.pnorm(huge, 1), 21846.0 * (2**16 + 1), rtol=0)
    assert launches


@pytest.mark.parametrize("fuse", [True, False], ids=["fused", "eager"])
def test_work_is_queued_on_the_callers_stream(backend, gpu, launches, fuse):
    row = named("si_sdr")
    pred, target, late = map(backend.array, (PRED, TARGET, np.ones_like(PRED)))
    with cm.config(fuse_cuda=fuse), gpu.new_stream() as idle:
        row(late, target, axis=(1, 2))  # compiles and loads the kernels, and fills the stream's pool
        gpu.stall()
        late[...] = pred  # work on any other stream would come before this
        result = row(late, target, axis=(1, 2))
        assert not idle()
    row.check(backend, result, (PRED, TARGET), axis=(1, 2))
    assert bool(launches) == fuse


def test_lazy_conjugates(backend, launches):
    result = cm.correlation(backend.array(PRED).conj(), backend.array(TARGET))
    named("correlation").check(backend, result, (PRED.conj(), TARGET))
    assert launches
