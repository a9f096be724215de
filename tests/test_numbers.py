"""The promised accuracy on hard input, and NaN, inf and nothing at all."""

import numpy as np
import pytest

import complexmetrics as cm

from . import definitions as slow
from .table import LOSSES, ROWS, SHAPE, SIGNALS, WINDOWS, distinct, double, each, noise, pairs

PER_IMAGE = {"axis": (1, 2), "reduction": None}
ALIGNED = [row for row in SIGNALS if "align" in row.options or row.function is cm.si_sdr]


def scaled(arrays, factor):
    return [x * np.float32(factor) if x.dtype.kind in "fc" else x for x in arrays]


def agrees(backend, row, arrays, **options):
    row.check(backend, row(*map(backend.array, arrays), **options), arrays, **options)


@each(row for row in ROWS if row.degree is not None or row.function is cm.psnr)
@pytest.mark.parametrize("amplitude", [1e-15, 1e15])
def test_extreme_amplitudes(backend, row, amplitude):
    agrees(backend, row, scaled(row.sample(), amplitude))


@each(distinct(SIGNALS))
def test_items_of_very_different_amplitudes(backend, row):
    arrays = scaled(row.sample(), [[[1e-15]], [[1]], [[1e15]]])
    result = row(*[backend.array(pairs(x)) for x in arrays], caxis=-1, **PER_IMAGE)
    row.check(backend, result, arrays, **PER_IMAGE)


@each(row for row in distinct([*SIGNALS, *WINDOWS]) if len(row.sample()) == 2 and row.function is not cm.ssim)
def test_faint_prediction_of_a_loud_target(backend, row):
    pred, target = row.sample()
    agrees(backend, row, (pred * np.float32(1e-15), target * np.float32(1e15)))


@each(row for row in SIGNALS if len(row.sample()) == 1)
@pytest.mark.parametrize("ripple", [1e-2, 1e-4])
def test_nearly_constant_modulus(backend, row, ripple):
    if not backend.double and row.function in (cm.contrast, cm.enl):
        ripple = 1e-2  # |x|² itself is rounded to single precision
    x = 300 * (1 + ripple * noise(dtype=float)) * np.exp(3j * noise(dtype=float, seed=1))
    agrees(backend, row, (x.astype(np.complex64),))


@each(row for row in [*SIGNALS, *LOSSES[-2:]] if len(row.sample()) == 2 and row not in ALIGNED)
def test_match_of_100_db(backend, row):
    target = noise()
    arrays = target + 1e-5 * noise(seed=1), target
    if row in LOSSES and not backend.raises:  # on a GPU, losses stay in single precision
        backend.check(row(*map(backend.array, arrays)), row.expected(*arrays), rtol=1e-3)
    else:
        agrees(backend, row, arrays)


@each(row for row in ALIGNED if row.function in (cm.mae, cm.sae, cm.nmae, cm.nsae))
def test_alignment_with_one_wrong_element(backend, row):
    pred, target = noise((12, 13), np.float32), noise((12, 13), np.float32)
    pred[0, 7] = 0.5
    agrees(backend, row, (pred, target))


@each(ALIGNED)
def test_match_of_100_db_after_alignment(backend, row):
    gain = -1.7 if row.options.get("gain") == "real" else 0.6 + 0.8j
    target = noise()
    pred = (gain * (double(target) + 1e-5 * noise(seed=1))).astype(np.complex64)
    agrees(backend, row, (pred, target))


@each([*SIGNALS, *WINDOWS])
def test_results_stay_in_their_range(backend, row):
    turns = np.exp(3j * noise(dtype=float)).astype(np.complex64)
    for x in (noise(), turns):
        for arrays in ((x * np.complex64(0.6 + 0.8j), x), (-x, x), (x, x)):
            options = {"axis": -1, "reduction": None} if row in SIGNALS else {"reduction": None}
            options = options if row.function is not cm.coherence_map else {}
            value = backend.numpy(row(*map(backend.array, arrays[: len(row.sample())]), **options))
            value = np.abs(value) if row.complex_valued else value
            low, high = np.float32(row.bounds)
            assert np.all((low <= value) & (value <= high))


def test_entropy_stays_between_zero_and_that_of_a_flat_image(backend):
    flat = np.exp(3j * noise((200, 16), float)).astype(np.complex64) * noise((200, 1))
    assert np.all(backend.numpy(cm.entropy(backend.array(flat), axis=1, reduction=None)) <= 4)
    spikes = backend.numpy(cm.entropy(backend.array(flat * (np.arange(16) == 3)), axis=1, reduction=None))
    assert np.all((spikes >= 0) & (spikes < 1e-4))


@each(row for row in [*SIGNALS, *WINDOWS] if row.function is not cm.coherence_map)
def test_nan_spoils_its_own_item_only(backend, row):
    options = PER_IMAGE if row in SIGNALS else {"reduction": None}
    arrays = row.sample()
    for item, x in enumerate(arrays):
        x[item, 5, 5] = np.nan
    expected = row.expected(*row.sample(), **options)
    expected[: len(arrays)] = np.nan
    backend.check(row(*map(backend.array, arrays), **options), expected, **row.tolerance())


@each(row for row in ROWS if row in LOSSES or row.function is cm.coherence_map)
def test_nan_spoils_its_own_sample_or_boxes_only(backend, row):
    pred, target = row.sample()
    pred[0, 5, 5] = np.nan
    agrees(backend, row, (pred, target), **({"reduction": None} if row in LOSSES else {}))


@each(row for row in ROWS if row not in ALIGNED and row.function is not cm.ssim)
def test_all_zeros(backend, row):
    first, *others = row.sample()
    agrees(backend, row, (np.zeros_like(first), *others))
    agrees(backend, row, [np.zeros_like(x) for x in (first, *others)])


@each(row for row in SIGNALS if row not in ALIGNED and len(row.sample()) == 2)
def test_zero_target_and_perfect_match(backend, row):
    pred, target = row.sample()
    agrees(backend, row, (pred, np.zeros_like(target)))
    if row.field != "phase":
        agrees(backend, row, (target, target))


def test_phase_error_of_a_perfect_match_is_zero(backend):
    x = backend.array(noise())
    backend.check(cm.ampphaerror(x, x).phase, 0.0)


@pytest.mark.parametrize("align", ["phase", "gain"])
def test_aligning_zeros_leaves_the_target_as_the_error(backend, align):
    zeros, target = backend.array(np.zeros(SHAPE, np.complex64)), backend.array(noise())
    backend.check(cm.nmse(zeros, target, align=align), 1.0)


@pytest.mark.parametrize("name", ["sse", "mse", "sae", "mae", "rmse", "nmse", "nmae", "nmse_db", "evm"])
@pytest.mark.parametrize("dtype", ["float32", "complex64"])
def test_infinite_error(backend, name, dtype):
    pred, target = np.array([1, np.inf, 2], dtype), np.array([1, 2, 3], dtype)
    backend.check(getattr(cm, name)(backend.array(pred), backend.array(target)), np.inf)


@pytest.mark.parametrize("p", [0.5, 1, 2, 7, np.inf])
def test_norm_of_infinity(backend, p):
    backend.check(cm.pnorm(backend.array(np.float32([1, -np.inf])), p), np.inf)


@pytest.mark.parametrize("p", [0.5, 1, 2, 7, 300, np.inf])
@pytest.mark.parametrize(
    ("dtype", "amplitude"), [("complex64", 1e-36), ("complex64", 1e36), (complex, 1e-300), (complex, 1e300)]
)
def test_norms_reach_the_ends_of_the_range(backend, p, dtype, amplitude):
    if dtype is complex and not backend.double:
        dtype, amplitude = "complex64", amplitude**0.1
    x = (np.array([3 + 4j, 0, -2, 1j]) * amplitude).astype(dtype)
    backend.check(cm.pnorm(backend.array(x), p), slow.pnorm(double(x), 1, p))


@each(SIGNALS)
def test_items_without_elements(backend, row):
    arrays = row.sample((2, 0))
    agrees(backend, row, arrays, axis=1, reduction=None)
    arrays, options = row.sample(), {"weights": np.zeros(SHAPE, np.float32)}
    row.check(backend, row(*map(backend.array, arrays), **options), arrays, **options)


@each(distinct(ROWS))
def test_no_items(backend, row):
    arrays, options = row.sample((0, *SHAPE[1:])), {"axis": (1, 2)} if row in SIGNALS else {}
    if row.function is cm.coherence_map:
        agrees(backend, row, arrays)
        return
    agrees(backend, row, arrays, reduction=None, **options)
    agrees(backend, row, arrays, reduction="sum", **options)
    if row not in LOSSES:
        agrees(backend, row, arrays, reduction="mean", **options)


@each(row for row in SIGNALS if row not in ALIGNED and row.function not in (cm.enl, cm.contrast))
def test_items_of_one_element(backend, row):
    agrees(backend, row, row.sample(()))
    agrees(backend, row, row.sample((3,)), axis=(), reduction=None)


@each(distinct(SIGNALS))
def test_long_slow_axis(backend, row):
    arrays = [x + 3 for x in row.sample((150_000, 2))]
    agrees(backend, row, arrays, axis=0, reduction=None)


def test_mean_of_many_items(backend):
    pred = np.full((1_000_000, 2), 0.1, np.float32)
    backend.check(cm.sae(backend.array(pred), backend.array(0 * pred), axis=1), 0.2)


@pytest.mark.parametrize("weight", [1e-20, 1e20])
@each(row for row in distinct(SIGNALS) if row.function not in (cm.pnorm, cm.entropy))
def test_scale_of_the_weights(backend, row, weight):
    arrays, weights = row.sample(), np.float32(weight) * (1 + np.arange(13, dtype=np.float32))
    result = row(*map(backend.array, arrays), weights=backend.array(weights))
    row.check(backend, result, arrays, weights=weights)


@each(row for row in SIGNALS if row.options.get("zero_mean"))
def test_large_offset_before_the_mean_is_removed(backend, row):
    agrees(backend, row, [x + np.complex64(1e4 + 2e4j) for x in row.sample()])


@pytest.mark.parametrize("dtype", ["float32", "complex64", "float64", "complex128"])
def test_a_constant_has_nothing_left_once_its_mean_is_removed(backend, dtype):
    signal = backend.array(noise((50, 49), dtype))
    constant = backend.array(np.repeat(noise((50, 1), dtype, seed=1), 49, axis=1))
    for arrays in ((signal, constant), (constant, signal)):
        assert np.isnan(backend.numpy(cm.si_sdr(*arrays, zero_mean=True, axis=1, reduction=None))).all()


@each(row for row in WINDOWS if row.function is cm.coherence_map)
def test_coherence_beside_a_scatterer_of_80_db(backend, row):
    pred, target = row.sample((40, 50))
    pred[20, 10], target[20, 10] = 1e4, 1e4j
    agrees(backend, row, (pred, target))


@pytest.mark.parametrize("window", ["uniform", "gaussian"])
def test_ssim_of_a_faint_texture_on_a_steep_step(backend, window):
    step = 1000 * (np.arange(40) > 20)
    pred, target = ((step + 0.03 * noise((24, 40), float, seed)).astype(np.float32) for seed in (0, 1))
    expected = slow.ssim(double(pred), double(target), 1, window)
    backend.check(cm.ssim(backend.array(pred), backend.array(target), 1, window), expected, rtol=0, atol=1e-5)


@pytest.mark.parametrize("lone", [1e-30, -1e-30j])
def test_an_item_of_zeros_beside_one_whose_squares_vanish(backend, lone):
    x = np.complex64([[0, -0.0], [0, lone], [3, 4j]])
    backend.check(cm.fnorm(backend.array(x), axis=1, reduction=None), [0, 1e-30, 5])
    backend.check(cm.fnorm(backend.array(x[::2]), axis=1, reduction=None), [0, 5])
