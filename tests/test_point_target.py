import tracemalloc

import numpy as np
import pytest

import complexmetrics as cm
from complexmetrics._arrays._numpy import NumPy
from complexmetrics._metrics import point_target as module

PSLR, ISLR, WIDTH = -13.26, -10.11, 0.886


def sinc(shape=(96, 80), peak=(47.3, 40.6), rates=(1.5, 1.2), centre=(0.0, 0.0), pedestal=1.0):
    """An ideal response with `rates` samples from peak to null, and its band around `centre`."""
    lines = []
    for length, at, rate, frequency in zip(shape, peak, rates, centre, strict=True):
        t = (np.arange(length) - at) / rate
        line = pedestal * np.sinc(t) + (1 - pedestal) / 2 * (np.sinc(t - 1) + np.sinc(t + 1))
        lines.append(line * np.exp(2j * np.pi * frequency * np.arange(length)))
    return np.outer(*lines)


def check_ideal(backend, found, peak=(47.3, 40.6), rates=(1.5, 1.2), db=0.02, dtype=None):
    backend.check(found.peak, peak, rtol=0, atol=db / 4, dtype=dtype)
    backend.check(found.pslr, [PSLR] * 2, rtol=0, atol=db, dtype=dtype)
    backend.check(found.islr, [ISLR] * 2, rtol=0, atol=db, dtype=dtype)
    backend.check(found.resolution, WIDTH * np.array(rates), rtol=db / 10, dtype=dtype)


@pytest.mark.parametrize("centre", [(0, 0), (0.31, -0.2), (0.5, -0.47)])
@pytest.mark.parametrize("peak", [(70, 64), (70.5, 63.5), (69.13, 64.77)])
@pytest.mark.parametrize("rates", [(1.1, 1.25), (2, 4.7)])
def test_ideal_sinc(backend, rates, peak, centre):
    image = sinc((140, 131), peak, rates, centre).astype(np.complex64)
    check_ideal(backend, cm.point_target(backend.array(image)), peak, rates, dtype=np.float32)


@pytest.mark.parametrize("centre", [(0, 0), (0.31, 0.5)])
@pytest.mark.parametrize("peak", [(70, 64), (70.5, 63.7), (69.9, 64.02)])
def test_a_band_that_fills_the_spectrum(backend, peak, centre):
    image = sinc((140, 131), peak, (1, 1), centre)
    check_ideal(backend, cm.point_target(backend.array(image)), peak, (1, 1), db=0.1, dtype=np.float64)


@pytest.mark.parametrize("rate", [12, 80])
def test_the_chip_grows_to_hold_a_wide_response(backend, rate):
    peak, rates = (13 * rate + 0.4, 30.2), (rate, 1.5)
    image = sinc((26 * rate, 60), peak, rates, (0.2, 0))
    check_ideal(backend, cm.point_target(backend.array(image)), peak, rates, db=0.05)


def test_hamming_weighting_has_its_published_figures(backend):
    found = cm.point_target(backend.array(sinc(pedestal=0.54, centre=(0.4, 0.1))))
    backend.check(found.pslr, [-42.68] * 2, rtol=0, atol=0.05)
    backend.check(found.resolution, 1.303 * np.array([1.5, 1.2]), rtol=2e-3)


@pytest.mark.parametrize("extent", [1, 2.5, 20])
def test_extent_bounds_the_integral(backend, extent):
    t = np.linspace(0, 1, 10_001)
    side, main = extent * np.trapezoid(np.sinc(1 + extent * t) ** 2, t), np.trapezoid(np.sinc(t) ** 2, t)
    found = cm.point_target(backend.array(sinc()), 128, extent)
    backend.check(found.islr, [10 * np.log10(side / main)] * 2, rtol=0, atol=0.02)


def test_a_skewed_response_is_cut_through_its_true_peak(backend):
    rows, columns = np.ogrid[:120, :120]
    rows, columns = rows - 60.4, columns - 58.7
    found = cm.point_target(backend.array(np.sinc(rows / 3) * np.sinc((columns + 0.6 * rows) / 2) + 0j))
    backend.check(found.peak, [60.4, 58.7], rtol=0, atol=0.005)
    assert backend.numpy(found.pslr)[1] == pytest.approx(PSLR, abs=0.02)


def test_the_brightest_of_several_is_found_across_bands(backend, monkeypatch):
    monkeypatch.setattr(module, "_BAND", 7000)
    shape, peak = (300, 260), (247.3, 40.6)
    image = sinc(shape, peak) + 0.5 * sinc(shape, (30, 200))
    check_ideal(backend, cm.point_target(backend.array(image)), peak)


@pytest.mark.parametrize("scale", [1e-30, 1e30])
def test_scale_and_phase_do_not_matter(backend, scale):
    check_ideal(backend, cm.point_target(backend.array((sinc() * scale * 1j).astype(np.complex64))))


@pytest.mark.parametrize("caxis", [0, 1, -1])
@pytest.mark.parametrize("dtype", [np.float32, np.int16])
def test_pairs(backend, caxis, dtype):
    z = 30_000 * sinc(centre=(0.3, 0.1))
    pairs = np.stack([z.real, z.imag], caxis).round().astype(dtype)
    check_ideal(backend, cm.point_target(backend.array(pairs), caxis=caxis))


def test_a_real_signal_and_a_lone_sample(backend):
    check_ideal(backend, cm.point_target(backend.array(sinc().real)))
    lone = np.zeros((129, 129), np.float32)
    lone[64, 64] = 1
    check_ideal(backend, cm.point_target(backend.array(lone)), (64, 64), (1, 1))


def test_numpy_input_as_files_hold_it():
    z = sinc(centre=(0.3, 0.1)).astype(np.complex64)
    records = np.empty(z.shape, [("imag", ">f4"), ("real", ">f4")])
    records["real"], records["imag"] = z.real, z.imag
    z.flags.writeable = False
    for held in (records, z.astype(">c8"), np.asfortranarray(z), z[::-1].copy()[::-1], z.tolist()):
        np.testing.assert_allclose(cm.point_target(held), cm.point_target(z), rtol=1e-6)


def test_a_large_scene_is_not_copied():
    scene = np.zeros((4000, 4000), [("r", np.float16), ("i", np.float16)])
    scene["r"][3000:3096, 100:180] = 1000 * sinc().real
    tracemalloc.start()
    with cm.config(threads=2):
        found = cm.point_target(scene)
    peak_memory = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    np.testing.assert_allclose(found.peak, [3047.3, 140.6], atol=0.01)
    assert peak_memory < scene.nbytes / 8


def test_corner_reflector_agrees_with_isce3(backend, recordings):
    stored = np.load(recordings / "alos_corner_reflector.npy")
    found = cm.point_target(backend.array(np.stack([stored["r"], stored["i"]], -1).astype("f4")), caxis=-1)
    backend.check(found.peak, [50.09, 25.22], rtol=0, atol=0.03)
    backend.check(found.pslr, [-14.90, -12.56], rtol=0, atol=0.15)
    backend.check(found.islr, [-14.76, -9.82], rtol=0, atol=0.15)
    backend.check(found.resolution, [1.31, 1.09], rtol=0, atol=0.03)
    np.testing.assert_allclose(cm.point_target(stored), [backend.numpy(x) for x in found], atol=0.005)


def with_sample(value):
    image = sinc()
    image[3, 5] = value
    return image


BELL = np.exp(-(((np.arange(200) - 100) / 4) ** 2)) + 0j
BAD_IMAGES = {
    "side lobes cut off": (sinc(peak=(8, 40)), r"axis 0 .*\(8, 40\).* too near the edge.* lower extent"),
    "side lobes cut off at the end": (sinc(peak=(47, 72)), "axis 1 .* too near the edge"),
    "in the corner": (sinc(peak=(0, 0)), "too near the edge"),
    "one row": (sinc()[47:48], "too near the edge"),
    "nan": (with_sample(np.nan), "NaN or inf in row 3"),
    "inf": (with_sample(np.inf), "NaN or inf in row 3"),
    "zero": (np.zeros((40, 40), complex), "all zero"),
    "flat": (np.ones((40, 40), complex), "no null"),
    "bell": (np.outer(BELL, BELL), "no null"),
    "too wide": (sinc((2600, 60), (1300, 30), (110, 1.5)), "At most 1024"),
    "magnitude": (abs(sinc()), "magnitude or an intensity"),
    "line": (sinc()[47], r"2-D .* \(80,\)"),
    "pairs without caxis": (np.ones((9, 9, 2)), "2-D .* caxis"),
    "empty": (np.ones((0, 9), complex), "not empty"),
}


@pytest.mark.parametrize("name", BAD_IMAGES)
def test_bad_images(backend, name):
    image, message = BAD_IMAGES[name]
    with pytest.raises(ValueError, match=message):
        cm.point_target(backend.array(image))


def test_a_lower_extent_measures_near_the_edge(backend):
    found = cm.point_target(backend.array(sinc(peak=(8, 40))), extent=2)
    backend.check(found.pslr, [PSLR] * 2, rtol=0, atol=0.15)


@pytest.mark.parametrize(
    ("name", "value"),
    [("oversample", value) for value in (0, -1, 1, 2.5, True, 10**9, "32")]
    + [("extent", value) for value in (0, -1, np.nan, np.inf, 1e308, None)]
    + [("caxis", 0)],
)
def test_bad_options(name, value):
    with pytest.raises(ValueError, match=name):
        cm.point_target(sinc().real, **{name: value})


def test_an_array_without_values_is_refused(monkeypatch):
    monkeypatch.setattr(NumPy, "concrete", lambda xp, x: False)
    with pytest.raises(TypeError, match="eager only"):
        cm.point_target(sinc())


def test_a_masked_image_is_refused():
    with pytest.raises(TypeError, match="masked"):
        cm.point_target(np.ma.masked_array(sinc()))
