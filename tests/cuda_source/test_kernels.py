"""The generated source, compiled for the CPU, against the eager runner."""

import mmap

import numpy as np
import pytest
import torch

import complexmetrics as cm
from complexmetrics._arrays import _cuda
from complexmetrics._engine import fused

from ..backends import BACKENDS
from ..fused_cases import both_runners, each_case, named
from ..table import SIGNALS, each, noise, pairs, two_signals
from .host import as_numpy

NUMPY = BACKENDS["numpy"]("numpy")
PRED, TARGET = two_signals((3, 7, 9), np.complex64, 0)


def agree(call):
    ours, eager = map(as_numpy, both_runners(call))
    assert (ours.dtype, ours.shape) == (eager.dtype, eager.shape)
    np.testing.assert_allclose(ours, eager, rtol=1e-5)


@each_case
def test_fused_matches_eager(machine, case):
    case.compare(*map(np.asarray, both_runners(lambda: case(np.asarray))))
    assert machine.launched


@each(SIGNALS)
def test_fused_matches_the_definition(machine, row):
    arrays, options = row.sample((3, 7, 9)), {"axis": (1, 2), "reduction": "mean"}
    row.check(NUMPY, row(*arrays, **options), arrays, **options)
    assert machine.launched


@pytest.mark.parametrize(
    ("name", "dtype", "passes"),
    [
        *[(name, np.complex64, 1) for name in ("mse", "mae", "nmse", "entropy", "coherence", "papr")],
        ("contrast", np.complex64, 2),
        ("mse-align=phase", np.complex64, 2),
        ("si_sdr", np.complex64, 2),
        ("mse", np.complex128, 1),
        ("nmse", np.complex128, 2),
    ],
)
def test_passes_over_memory(machine, name, dtype, passes):
    row = named(name)
    row(*row.sample((3, 7, 9), dtype), axis=(1, 2))
    assert machine.passes() == passes


def test_a_large_array_takes_five_launches(machine, monkeypatch):
    monkeypatch.setattr(machine, "dry", True)
    huge = np.broadcast_to(np.complex64(1), (2**27,))
    cm.coherence(huge, huge)
    assert [name.partition("_")[0] for name in machine.launched] == ["read", "fold", "fold", "fold", "finish"]


def test_shapes_and_peaks_are_not_in_the_source(machine):
    cm.psnr(PRED, TARGET, 2.0, axis=(1, 2))
    first = set(machine.launched)
    cm.psnr(PRED[:2, :5].copy(), TARGET[:2, :5].copy(), 3.0, axis=(1, 2))
    assert set(machine.launched) == first


def test_threads_that_take_many_packs_and_many_folds(machine, monkeypatch):
    monkeypatch.setattr(fused, "THREADS", 100)
    monkeypatch.setattr(fused, "FOLD", 3)
    agree(lambda: cm.papr(noise((4099,))))
    assert len(machine.launched) > 5


def test_offsets_beyond_32_bits(machine):
    far = np.ndarray((2, 2), np.float32, mmap.mmap(-1, 2**32 + 2**31 + 4096), strides=(2**32, 2**31))
    far[...] = [[3, 4], [5, 12]]
    assert cm.fnorm(far, axis=1, reduction=None).tolist() == [5, 13]
    assert cm.pnorm(far, 1) == 24


def test_reversed_and_broadcast_arrays(machine):
    agree(
        lambda: cm.nmse(PRED[::-1, :, ::-1], np.broadcast_to(TARGET[0], PRED.shape), axis=-1, reduction=None)
    )
    assert machine.launched


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_every_half_precision_number(machine, dtype):
    every = torch.arange(-(2**15), 2**15, dtype=torch.int16).view(dtype)[:, None]
    result = cm.mae(every, torch.full_like(every, 2**-24), axis=1, reduction=None)
    np.testing.assert_array_equal(result, (every[:, 0].double() - 2**-24).abs().float())
    assert machine.launched


@pytest.mark.parametrize(
    ("view", "options"),
    [
        (torch.conj, {}),
        (lambda z: z.conj().imag, {}),
        (lambda z: z.conj()._neg_view(), {}),
        (lambda z: torch.view_as_real(z)._neg_view(), {"caxis": -1}),
        (lambda z: torch.view_as_real(z).half()._neg_view(), {"caxis": -1}),
        (lambda z: torch.view_as_real(z).bfloat16(), {"caxis": -1}),
    ],
    ids=["conj", "negative", "both", "negative-pairs", "negative-half-pairs", "bfloat16-pairs"],
)
def test_tensors_as_they_are_held(machine, view, options):
    pred, target = view(torch.from_numpy(PRED)), torch.from_numpy(TARGET)
    agree(lambda: cm.correlation(pred, target, axis=(1, 2), reduction=None, **options))
    assert machine.launched


def test_a_masked_array_beside_a_tensor(machine):
    target = np.ma.masked_invalid(np.where(abs(TARGET) > 1.5, np.nan, TARGET))
    agree(lambda: cm.mse(torch.from_numpy(PRED), target, weights=torch.arange(9.0)))
    assert machine.launched


@each(map(named, ["mse", "entropy", "contrast", "correlation", "si_sdr-zero_mean=True", "papr"]))
def test_fused_states_merge_with_eager_ones(machine, row):
    arrays, accumulator = row.sample((3, 7, 9)), cm.Accumulator(row.function, **row.options)
    for k in range(3):
        with cm.config(fuse_cuda=k != 1):
            accumulator.update(*[x[k] for x in arrays])
    row.check(NUMPY, accumulator.compute(), arrays)
    assert machine.launched


@pytest.mark.parametrize("reduction", ["mean", None])
def test_fused_items_join_eager_ones(machine, reduction):
    row, options = named("correlation"), {"axis": (1, 2), "reduction": reduction}
    accumulator = cm.Accumulator(cm.correlation, **options)
    accumulator.update(PRED[:2], TARGET[:2])
    with cm.config(fuse_cuda=False):
        accumulator.update(PRED[2:], TARGET[2:])
    row.check(NUMPY, accumulator.compute(), (PRED, TARGET), **options)
    assert machine.launched


@pytest.mark.parametrize(
    "call",
    [
        lambda: cm.nmse(PRED, TARGET, axis=0),
        lambda: cm.nmse(PRED, TARGET, axis=(0, 2)),
        lambda: cm.mse(PRED[:0], TARGET[:0]),
        lambda: cm.mse(PRED[0, 0, 0], TARGET[0, 0, 0]),
        lambda: cm.mse(torch.tensor(PRED.real).to(torch.float8_e5m2), TARGET),
        lambda: cm.ssim(PRED, TARGET, "max"),
        lambda: cm.coherence_map(PRED, TARGET),
        lambda: cm.accuracy(pairs(PRED), pairs(TARGET).argmax(-1), axis=-1),
        lambda: cm.losses.mean_square_error(PRED, TARGET, sample_weight=np.ones(7)),
    ],
    ids=["leading", "apart", "empty", "scalar", "dtype", "window", "map", "labels", "sample-weight"],
)
def test_other_jobs_are_eager(machine, call):
    agree(call)
    assert not machine.launched


@pytest.mark.parametrize("argument", ["pred", "target", "weights", "vpeak"])
def test_a_tensor_that_needs_its_gradient_is_eager(machine, argument):
    arrays = {"pred": PRED, "target": TARGET, "weights": abs(PRED), "vpeak": np.float32([1, 2, 3])}
    tensors = {name: torch.tensor(x, requires_grad=name == argument) for name, x in arrays.items()}
    assert cm.psnr(**tensors, axis=(1, 2)).requires_grad
    assert not machine.launched
    with torch.no_grad():
        agree(lambda: cm.psnr(**tensors, axis=(1, 2)))
    assert machine.launched


def test_tensors_are_eager_without_cupy(machine, monkeypatch):
    monkeypatch.setattr(_cuda, "_has_cupy", lambda: False)
    agree(lambda: cm.mse(torch.from_numpy(PRED), torch.from_numpy(TARGET)))
    assert not machine.launched


def test_no_kernel_reads_arrays_on_two_devices(machine):
    xp = cm.mse.planner(torch.ones(2), torch.ones(2)).xp
    assert _cuda.device_for(xp, [torch.ones(2), torch.ones(2)]) is not None
    assert _cuda.device_for(xp, [torch.ones(2), torch.ones(2, device="meta")]) is None
