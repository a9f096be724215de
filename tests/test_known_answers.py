"""Published figures, real recordings, and inputs that other libraries get wrong."""

import numpy as np
import pytest

import complexmetrics as cm

# From pyaibox's manual: of real images, the first two and the sum; of complex ones, each and the mean.
_NORM = (
    [3.18214671, 3.28727232, 32.1755762254205],
    [4.57517398, 4.93756225, 4.46664844, 4.67936684, 4.35297889, 4.602346082004327],
)
PUBLISHED = {
    "contrast": (
        [1.07323512, 1.39704055, 12.924240207170865],
        [0.86507341, 1.03834259, 1.00448054, 0.89381925, 1.20616657, 1.0015764734673702],
    ),
    "entropy": (
        [2.76482544, 2.38657794, 25.33502585795305],
        [3.03089227, 2.84108823, 2.93389666, 3.00868855, 2.8229912, 2.9275113830013026],
    ),
    "mae": (
        [1.06029116, 1.19884877, 11.41271620974502],
        [1.71298566, 1.50327364, 1.53328572, 2.11430946, 2.01435599, 1.7756420942463482],
    ),
    "mse": (
        [1.57602573, 2.32844311, 20.977636476183186],
        [3.90446884, 3.43350757, 2.97417955, 5.61450194, 5.05097858, 4.195527295236637],
    ),
    "sae": (
        [12.72349388, 14.3861852, 136.95259451694022],
        [20.55582795, 18.03928365, 18.39942858, 25.37171356, 24.17227192, 21.307705130956172],
    ),
    "sse": (
        [18.91230872, 27.94131733, 251.73163771419823],
        [46.85362605, 41.20209081, 35.69015462, 67.37402327, 60.61174295, 50.346327542839646],
    ),
    "fnorm": _NORM,
    "pnorm": _NORM,
}


def manual_arrays(distribution="randn"):
    return getattr(np.random.RandomState(2020), distribution)(2, 5, 2, 3, 4)


@pytest.mark.parametrize("name", PUBLISHED)
def test_pyaibox_manual(backend, name):
    (*first_row, total), (*items, mean) = PUBLISHED[name]
    data = manual_arrays()[: 2 if name.endswith("e") else 1]
    real, joined = [backend.array(x) for x in data], [backend.array(x[:, 0] + 1j * x[:, 1]) for x in data]

    def call(arrays, **options):
        return getattr(cm, name)(*arrays, axis=(-2, -1), **options)

    backend.check(call(real, reduction=None)[0, :], first_row, rtol=1e-6)
    backend.check(call(real, reduction="sum"), total, rtol=1e-6)
    for arrays, caxis in ((real, 1), (joined, None)):
        backend.check(call(arrays, caxis=caxis, reduction=None), items, rtol=1e-6)
        backend.check(call(arrays, caxis=caxis), mean, rtol=1e-6)


def test_snr_of_pyaibox_manual(backend):
    x, n = manual_arrays()
    x, n, options = backend.array(10 * x), backend.array(n), {"caxis": 1, "axis": (2, 3), "keepcaxis": True}
    items = [[19.36533589], [20.09428302], [19.29255523], [19.81755215], [17.88677726]]
    backend.check(cm.snr(x, n, **options), items, rtol=1e-6)
    backend.check(cm.snr(x, n, reduction="mean", **options), 19.291300709856387, rtol=1e-6)
    backend.check(cm.snr(cm.r2c(x, 1), cm.r2c(n, 1), axis=(1, 2), reduction="mean"), 19.2913007, rtol=1e-6)


def test_psnr_of_pyaibox_manual(backend):
    arrays = [backend.array(255 * x) for x in manual_arrays("rand")]
    options = {"caxis": 1, "dim": (2, 3), "keepcaxis": True}
    items = [[4.93636105], [5.1314932], [4.65173472], [5.05826362], [5.20860623]]
    backend.check(cm.psnr(*arrays, **options), items)
    backend.check(cm.psnr(*arrays, reduction="mean", **options), 4.997291765071102)


def phase(pred, target):
    return cm.ampphaerror(pred, target).phase


BYTES = np.uint8([10, 200]), np.uint8([30, 100])
TALL = np.vstack([[2**24, 2**24], np.ones((4096, 2))]).astype(np.float32)
CHECKERBOARD = (np.indices((16, 16)).sum(axis=0) % 2).astype(np.float32)

TRAPS = {
    "integers wrap in mse": (cm.mse, BYTES, {}, 5200),
    "integers wrap in mae": (cm.mae, BYTES, {}, 60),
    "integers wrap in psnr": (cm.psnr, BYTES, {}, 10.970770172331113),
    "the peak wraps": (cm.psnr, BYTES, {"vpeak": np.uint8(255)}, 10.970770172331113),
    "the square for the squared modulus": (cm.mse, ([1 + 3j, 2 + 4j], [1, 2]), {}, 12.5),
    "complex judged by value": (cm.nsse, ([3 + 2j], [1 + 2j]), {}, 0.8),
    "a slow axis": (cm.sae, (TALL, 0 * TALL), {"axis": 0, "reduction": None}, [16781312] * 2),
    "a norm overflows": (cm.fnorm, (np.float32([3e20, 4e20]),), {}, 5e20),
    "a norm underflows": (cm.fnorm, (np.float32([3e-30, 4e-30]),), {}, 5e-30),
    "a high power overflows": (cm.pnorm, (np.float32([300, 400]),), {"p": 20}, 400.0633),
    "an epsilon": (cm.snr, (np.float32([1e-6, -1e-6]), np.float32([1e-7, 1e-7])), {}, 20),
    "a NaN leaks": (cm.mse, ([3.0, 3.0], [1, np.nan]), {"weights": [1, 0]}, 4),
    "phase is not wrapped": (phase, (np.exp([3j]), np.exp([-3j])), {}, 0.2831853072),
    "negative zero": (phase, ([complex(-1, 0.0)], [complex(-1, -0.0)]), {}, 0),
    "phase of zero": (phase, ([0, -1 - 1j, complex(-0.0, 0)], [-1 - 1j, 0, 1]), {}, 0),
    "phase of real values": (phase, ([-1.0, 2.0, 0.0, -3.0], [1.0, 1.0, -1.0, -1.0]), {}, np.pi / 4),
    "SSIM cancels": (
        cm.ssim,
        (1000 + CHECKERBOARD / 2, 1000 + CHECKERBOARD / 4),
        {"vpeak": 1, "window": "gaussian"},
        0.8022777539,
    ),
}


@pytest.mark.parametrize("trap", TRAPS)
def test_trap(backend, trap):
    function, arrays, options, expected = TRAPS[trap]
    backend.check(function(*map(backend.array, arrays), **options), expected)


@pytest.mark.parametrize(
    ("held", "expected"),
    [
        (np.full(8, 100, np.float16), 10_000),
        (np.array([300, 400], ">i2"), 125_000),
        (np.ma.masked_equal([1, 3, -999], -999), 5),
    ],
)
def test_trap_of_numpy_arrays(backend, held, expected):
    backend.check(cm.mse(held, backend.array(np.zeros(held.shape, np.float32))), expected)


def test_column_is_not_broadcast_against_a_row(backend):
    with pytest.raises(ValueError, match=r"pred.*\(3, 1\).*target.*\(3,\)"):
        cm.mse(backend.array(np.ones((3, 1))), backend.array(np.ones(3)))


@pytest.mark.parametrize(
    ("file", "function", "options", "expected"),
    [
        ("uavsar_scene", cm.entropy, {}, 13.4178908),
        ("uavsar_scene", cm.contrast, {}, 2.4595970),
        ("uavsar_scene", cm.contrast, {"mode": "way2"}, 1.7005525),
        ("uavsar_scene", cm.fnorm, {}, 150.701333),
        ("alos_corner_reflector", cm.entropy, {}, 7.7067542),
        ("alos_corner_reflector", cm.contrast, {}, 21.1898897),
        ("alos_corner_reflector", cm.fnorm, {}, 40872.8554),
        ("brain_kspace", cm.entropy, {}, 5.3767595),
        ("brain_kspace", cm.contrast, {}, 60.3318449),
        ("brain_kspace", cm.contrast, {"mode": "way2"}, 93.8108775),
    ],
)
def test_recorded_images(backend, recordings, file, function, options, expected):
    stored = np.load(recordings / f"{file}.npy")
    np.testing.assert_allclose(function(stored, **options), expected, rtol=1e-5)
    backend.check(function(backend.array(cm.r2c(stored)), **options), expected, dtype=np.float32)


def test_recorded_amplifier(backend, recordings):
    given, produced = map(backend.array, np.load(recordings / "amplifier_iq.npy"))
    backend.check(cm.nmse_db(produced, given, caxis=-1), 6.78223)
    backend.check(cm.nmse_db(produced, given, caxis=-1, align="gain"), -19.80713)
    backend.check(cm.coherence(produced, given, caxis=-1), 0.9947592)
