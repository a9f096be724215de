"""The options of single metrics, and the errors that bad arguments get."""

import numpy as np
import pytest

import complexmetrics as cm

from . import definitions as slow
from .table import LOSSES, ROWS, SHAPE, SIGNALS, WINDOWS, distinct, double, each, noise, pairs, two_signals


@pytest.fixture
def both(backend):
    return [backend.array(x) for x in two_signals(SHAPE, np.complex64, 0)]


@each(row for row in distinct(ROWS) if len(row.sample()) == 2)
def test_nothing_is_broadcast(backend, row):
    pred, target = row.sample()
    with pytest.raises(ValueError, match=r"has shape \(\d.*has shape \(\d"):
        row(backend.array(pred), backend.array(target[:1]))


@each(distinct(SIGNALS))
def test_bad_shared_options(backend, row):
    arrays = [backend.array(x) for x in row.sample(dtype="float32")]
    for options, message in [
        ({"axis": 3}, "axis=3.*-3 to 2"),
        ({"axis": (0, -4)}, "axis=-4.*-3 to 2"),
        ({"axis": (2, -1)}, r"axis=\(2, -1\).*twice"),
        ({"axis": 1.0}, "axis.*integer.*1.0"),
        ({"axis": "rows"}, "axis.*integer.*rows"),
        ({"axis": np.array([0.5, 1])}, "axis.*integer"),
        ({"caxis": 0}, r"caxis=0.*length 2.*\(3, 12, 13\)"),
        ({"caxis": 5}, "caxis=5.*-3 to 2"),
        ({"reduction": "median"}, "reduction.*'mean', 'sum', None.*'median'"),
        ({"weights": np.ones(12)}, r"weights.*\(12,\).*\(3, 12, 13\)"),
        ({"weights": np.ones((2, *SHAPE))}, "weights.*broadcast"),
    ]:
        with pytest.raises(ValueError, match=message):
            row(*arrays, **options)


@each(row for row in ROWS if row not in WINDOWS)
def test_negative_weight(backend, row):
    weights = np.ones(SHAPE[:-1] if row in LOSSES else SHAPE, np.float32)
    weights[2, 3] = -1e-3
    name = "sample_weight" if row in LOSSES else "weights"
    arrays = [backend.array(x) for x in row.sample()]
    backend.refuses(lambda: row(*arrays, **{name: backend.array(weights)}), f"{name}.*negative")


def test_nan_weight_is_never_a_plausible_number(backend):
    x, weights = backend.array([1.0, 2.0]), backend.array([1.0, np.nan])
    backend.refuses(lambda: cm.pnorm(x, np.inf, weights=weights), "weights.*NaN")


def test_complex_weights(both):
    with pytest.raises(TypeError, match="weights must be real"):
        cm.mse(*both, weights=both[0])


WORDS = [
    (cm.mse, "reduction", "sum"),
    (cm.mse, "reduction", "none"),
    (cm.mse, "align", "gain"),
    (cm.entropy, "mode", "natural"),
    (cm.contrast, "mode", "way2"),
    (cm.psnr, "vpeak", "max"),
    (cm.evm, "norm", "peak"),
    (cm.si_sdr, "gain", "real"),
    (cm.ssim, "window", "gaussian"),
    (cm.ssim, "on", "parts"),
    (cm.losses.mean_square_error, "reduction", "sum"),
]


@pytest.mark.parametrize(("function", "name", "word"), WORDS)
def test_option_words(backend, both, function, name, word):
    args = both[:1] if function in (cm.entropy, cm.contrast) else [*both, 4] if function is cm.ssim else both
    backend.check(function(*args, **{name: word.upper()}), backend.numpy(function(*args, **{name: word})))
    with pytest.raises(ValueError, match=f"(?i){name}.*{word}.*'other'"):
        function(*args, **{name: "other"})


def test_none_as_a_word_and_numpy_integers_as_axes(backend, both):
    expected = backend.numpy(cm.mse(*both, axis=(1, 2), reduction=None))
    backend.check(cm.mse(*both, axis=[np.int64(1), np.uint8(2)], reduction="none"), expected)


@pytest.mark.parametrize("p", [0, -1, -np.inf, np.nan, "fro", 1j])
def test_bad_order_of_a_norm(both, p):
    with pytest.raises(ValueError, match="p must be a positive number"):
        cm.pnorm(both[0], p)


@pytest.mark.parametrize("function", [cm.snr, lambda *arrays, **options: cm.psnr(*arrays, 3, **options)])
def test_dim_and_cdim(backend, function):
    arrays = [backend.array(pairs(x)) for x in two_signals(SHAPE, np.complex64, 0)]
    backend.check(function(*arrays, dim=1, cdim=-1), backend.numpy(function(*arrays, axis=1, caxis=-1)))
    with pytest.raises((TypeError, ValueError), match="dim"):
        function(*arrays, dim=1, axis=0)
    with pytest.raises((TypeError, ValueError), match="cdim"):
        function(*arrays, cdim=-1, caxis=0)


@pytest.mark.parametrize(
    ("target", "peak"),
    [
        (np.array([True, False]), 1),
        (np.uint8([1, 0]), 255),
        (np.int8([1, 0]), 127),
        (np.uint16([1, 0]), 65535),
        (np.int16([1, 0]), 32767),
        (np.int32([1, 0]), 1),
        (np.int32([128, 0]), 255),
        (np.float32([0, 0]), 1),
        (np.float32([-1, 0.5]), 1),
        (np.float32([127.5, 0]), 255),
        (np.float32([3, -255]), 255),
        (np.complex64([1 + 1j, 0]), 1),
        (np.complex64([255 - 255j, 0]), 255),
        (np.complex64([0.5 - 200j, 0]), 255),
    ],
)
def test_implied_peak(backend, target, peak):
    pred = np.float32([5, 7])
    expected = slow.psnr(double(pred), double(target), np.ones(2), peak)
    backend.check(cm.psnr(backend.array(pred), backend.array(target)), expected, rtol=0, atol=1e-4)


@pytest.mark.parametrize("largest", [1.001, 127, 255.5, -4095, 2j, np.inf])
def test_ambiguous_peak(backend, largest):
    target = backend.array(np.complex64([0, largest]))
    backend.refuses(lambda: cm.psnr(backend.array(np.complex64([1, 1])), target), "vpeak")


def test_implied_peak_is_of_the_whole_target_without_what_is_left_out(backend):
    target = np.float32([[0.5, 1, 9999], [200, 0, np.nan]])
    result = cm.psnr(backend.array(target + 1), backend.array(target), axis=1, weights=[1, 1, 0])
    backend.check(result, [20 * np.log10(255)] * 2)


def test_one_peak_for_each_item(backend, both):
    pred, target = map(double, two_signals(SHAPE, np.complex64, 0))
    peaks = np.float32([1, 20, 300])
    expected = slow.db(peaks**2 / np.mean(slow.power(pred - target), axis=(1, 2)))
    for vpeak in (backend.array(peaks), peaks, [1, 20, 300]):
        backend.check(cm.psnr(*both, vpeak, axis=(1, 2)), expected, atol=1e-4, dtype=np.float32)
        backend.check(cm.ssim(*both, vpeak, reduction=None), slow.ssim(pred, target, peaks), atol=1e-5)
    backend.check(
        cm.ssim(*both, backend.array(np.float32(20))), slow.ssim(pred, target, 20).mean(), atol=1e-5
    )


@pytest.mark.parametrize("function", [cm.psnr, cm.ssim])
def test_bad_peak(backend, both, function):
    for vpeak in (0, -1.0, np.nan, np.inf, np.ones(5)):
        with pytest.raises(ValueError, match="vpeak"):
            function(*both, vpeak)
    for vpeak in (0, -1, np.inf):
        backend.refuses(lambda v=vpeak: function(*both, backend.array(np.float32(v))), "vpeak")


@pytest.mark.parametrize(("dtype", "peak"), [("uint8", 255), ("int16", 32767)])
def test_ssim_takes_the_peak_of_short_integers(backend, dtype, peak):
    pred, target = np.random.default_rng(0).integers(200, size=(2, *SHAPE)).astype(dtype)
    expected = slow.ssim(double(pred), double(target), peak).mean()
    backend.check(cm.ssim(backend.array(pred), backend.array(target)), expected, atol=1e-5)


@pytest.mark.parametrize("dtype", ["float32", "complex64", "int32"])
def test_ssim_guesses_no_peak(backend, dtype):
    x = backend.array(np.ones(SHAPE, dtype))
    with pytest.raises(ValueError, match="vpeak"):
        cm.ssim(x, x)


@pytest.mark.parametrize(
    ("shape", "window"), [((6, 20), "uniform"), ((20, 10), "gaussian"), ((50,), "uniform")]
)
def test_image_smaller_than_the_window(backend, shape, window):
    x = backend.array(noise(shape))
    with pytest.raises(ValueError, match=rf"window.*\({shape[0]},"):
        cm.ssim(x, x, 1, window)
    with pytest.raises(ValueError, match=rf"window.*\({shape[0]},"):
        cm.coherence_map(x, x, 11)


@pytest.mark.parametrize("window", [4, (3, 2), 0, -3, 2.5, (3,), (3, 3, 3), "uniform"])
def test_bad_box(both, window):
    with pytest.raises(ValueError, match="window"):
        cm.coherence_map(*both, window)


def test_enl_of_real_input_must_be_told_what_it_is(backend):
    intensities = slow.power(noise())
    x = backend.array(intensities)
    with pytest.raises(ValueError, match="intensity"):
        cm.enl(x)
    expected = slow.enl(double(noise()), np.ones(SHAPE))
    backend.check(cm.enl(x, intensity=True), expected)
    backend.check(cm.enl(backend.array(noise())), expected)
    backend.check(cm.enl(backend.array(pairs(noise())), caxis=-1), expected)
    backend.check(cm.enl(backend.array(intensities * np.float32(1e30)), True), expected)
    backend.check(cm.enl(backend.array(intensities * np.float32(1e-28)), True), expected)
    with pytest.raises(ValueError, match="intensity"):
        cm.enl(backend.array(noise()), intensity=True)


def test_bad_conversion(backend):
    x = backend.array(np.ones((2, 3)))
    with pytest.raises(ValueError, match=r"caxis=-1.*length 2.*\(2, 3\)"):
        cm.r2c(x)
    with pytest.raises(ValueError, match=r"caxis=3.*-3 to 2"):
        cm.c2r(x, 3)


@pytest.mark.parametrize("junk", [None, "text", ["a", "b"], {"a": 1}, [[1, 2], [3]], [1, None]])
def test_what_is_no_array_of_numbers(backend, junk):
    with pytest.raises((TypeError, ValueError), match="target"):
        cm.mse(backend.array([1.0, 2.0]), junk)
