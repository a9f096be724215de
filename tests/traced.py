"""Calls for the tracing tests of PyTorch and JAX, where no value can be read and nothing can raise."""

import functools

import numpy as np

import complexmetrics as cm

from .table import ROWS, double, noise

ace = cm.losses.average_cross_entropy
_LABELS = tuple(np.random.default_rng(0).integers(4, size=(2, 3, 12)))
_MATRIX = (np.array([[40_000, 10_000], [20_000, 50_000]]),)

DISCRETE = {
    "accuracy": (lambda p, y: cm.accuracy(p, y, ignore_index=2), _LABELS),
    "accuracy of scores": (lambda p, y: cm.accuracy(p, y, -1, score="abs"), (noise(), noise().real > 2)),
    "confusion": (lambda p, y: cm.confusion(p, y, nclass=4), _LABELS),
    "confusion of scores": (lambda p, y, w: cm.confusion(p, y, -1, weights=w), (noise(), *_LABELS)),
    "kappa": (cm.kappa, _MATRIX),
    "f1": (lambda matrix: cm.f1(matrix, "macro"), _MATRIX),
    "average_accuracy": (cm.average_accuracy, _MATRIX),
    "one-hot": (lambda x: cm.onehot2categorical(cm.categorical2onehot(x, 4)), _LABELS[:1]),
    "layouts": (lambda z: cm.r2c(cm.c2r(z, 1), 1), (noise(),)),
    "guessed peak": (cm.psnr, (np.float32([3, 4]), np.float32([0, 200]))),
}

_X, _EVEN = [1.0, 2.0], [[0.5, 0.5], [0.5, 0.5]]

BAD_VALUES = {
    "negative weight": (lambda x, w: cm.mse(x, 0 * x, weights=w), _X, [-1.0, 3.0]),
    "negative weight in a maximum": (lambda x, w: cm.pnorm(x, np.inf, weights=w), _X, [-1, 3]),
    "negative weight in a correlation": (lambda x, w: cm.coherence(x, x, weights=w), _X, [-1.0, 3.0]),
    "negative weight in an entropy": (lambda x, w: cm.entropy(x, weights=w), _X, [-0.1, 3.0]),
    "NaN weight": (lambda x, w: cm.pnorm(x, np.inf, weights=w), _X, [np.nan, 3.0]),
    "ambiguous peak": (cm.psnr, _X, [0.0, 50.0]),
    "negative peak": (cm.psnr, _X, [0.0, 50.0], -1.0),
    "negative peak of SSIM": (cm.ssim, np.eye(7), np.eye(7), -1.0),
    "negative probability": (ace, [[-0.1, 1.1], [0.5, 0.5]], [1, 1]),
    "negative imaginary probability": (ace, [[0.5 + 1j, 0.5 - 1j]], [0]),
    "label beyond the classes": (ace, _EVEN, [0, 2]),
    "negative label": (lambda p, y: ace(p, y, from_logits=True), _EVEN, [0, -1]),
    "fractional label": (ace, _EVEN, [0, 0.5]),
    "negative share": (lambda p, y: ace(p, y, ignore_unlabeled=True), _EVEN, [[1, 0], [1, -1]]),
    "negative class weight": (lambda p, y, w: ace(p, y, class_weights=w), _EVEN, [0, 0], [1, -1]),
    "negative sample weight": (lambda p, y, w: ace(p, y, sample_weight=w), _EVEN, [0, 0], [-1, 3]),
    "count beyond nclass": (lambda p, y: cm.confusion(p, y, nclass=2), [0, 2], [0, 1]),
    "weighted count": (lambda p, y, w: cm.confusion(p, y, nclass=2, weights=w), [0, 1], [0, 1], [1, -1]),
    "count of a NaN score": (lambda p, y: cm.confusion(p, y, 1), [[np.nan, 1]], [0]),
    "scores without axis": (cm.accuracy, [0.2, 0.8], [0, 1]),
    "one-hot without axis": (cm.accuracy, np.eye(3), np.eye(3)),
    "one-hot count without axis": (lambda p, y: cm.confusion(p, y, nclass=2), np.eye(3), np.eye(3)),
    "kappa of spoiled counts": (cm.kappa, np.full((2, 2), -1)),
    "precision of spoiled counts": (cm.precision, np.full((2, 2), -1)),
    "label beyond a one-hot row": (lambda x: cm.categorical2onehot(x, 2), [2]),
    "label of NaN": (cm.onehot2categorical, [[np.nan, 1]]),
}


def _row(name):
    return next(row for row in ROWS if row.name == name)


def _close_match(name, gain=1, error=1e-5):
    pred = gain * (double(noise()) + error * noise(seed=1))
    return _row(name), (pred.astype(np.complex64), noise()), {}


def _constant_modulus(name):
    x = 300 * (1 + 1e-2 * noise(dtype=float)) * np.exp(3j * noise(dtype=float, seed=1))
    return _row(name), (x.astype(np.complex64),), {}


def _long_axis(name, axis):
    shape = (1_000_000, 2) if axis == 0 else (2, 1_000_000)
    return (
        _row(name),
        [x + 3 for x in _row(name).sample(shape, np.float32)],
        {"axis": axis, "reduction": None},
    )


def _textured_step():
    arrays = [np.float32(1000 * (np.arange(40) > 20) + 0.1 * noise((24, 40), float, seed)) for seed in (0, 1)]
    return _row("ssim-vpeak=4.0-window=gaussian"), arrays, {}


def _fill_values():
    arrays = [noise((24, 40), np.float32, seed) for seed in (0, 1)]
    arrays[0][:4] = arrays[1][:4] = 1e12
    return _row("ssim-vpeak=4.0-window=gaussian"), arrays, {}


def _offset_checkerboard():
    board = np.float32(np.indices((16, 16)).sum(axis=0) % 2)
    return _row("ssim-vpeak=4.0-window=gaussian"), (1000 + board / 2, 1000 + board / 4), {}


def _slow_axis():
    tall = np.float32(np.vstack([[2**24, 2**24], np.ones((4096, 2))]))
    return _row("sae"), (tall, 0 * tall), {"axis": 0, "reduction": None}


HARD_CASES = {
    **{
        f"100 dB in {name}": functools.partial(_close_match, name)
        for name in ("mse", "ampphaerror-amplitude", "ampphaerror-phase")
    },
    "40 dB in compressed_spectral_error": functools.partial(
        _close_match, "compressed_spectral_error", 1, 1e-2
    ),
    **{
        f"100 dB in {name}": functools.partial(_close_match, name, 0.6 + 0.8j)
        for name in ("si_sdr", "nmse_db-align=gain", "mse-align=phase")
    },
    **{
        f"constant modulus in {name}": functools.partial(_constant_modulus, name)
        for name in ("contrast", "enl-intensity=False")
    },
    **{
        f"long axis {axis} in {name}": functools.partial(_long_axis, name, axis)
        for name, axis in (("mse", 0), ("mae", 1), ("contrast", 0))
    },
    "slow axis": _slow_axis,
    "SSIM on an offset": _offset_checkerboard,
    "SSIM beside fill values": _fill_values,
    "SSIM on a step": _textured_step,
}
"""Each makes a row, its single-precision arguments, and options."""
