"""The table of metrics that drives the shared checks, and where each public function runs.

A new metric needs one row in `SIGNALS`, `WINDOWS` or `LOSSES`. For a row,

    arrays = row.sample()                            # NumPy arguments that suit it
    result = row(*map(backend.array, arrays), axis=1)
    row.check(backend, result, arrays, axis=1)       # library, dtype, shape and value
"""

import dataclasses
import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pytest

import complexmetrics as cm

from . import definitions as slow

SHAPE = (3, 12, 13)
"""Suits every row. Tests share it, because JAX compiles once for each shape."""


def noise(shape=SHAPE, dtype=np.complex64, seed=0):
    real, imag = np.random.default_rng(seed).standard_normal((2, *shape))
    return np.asarray(real + 1j * imag if np.dtype(dtype).kind == "c" else real, dtype)


def double(x):
    return np.asarray(x, complex if np.iscomplexobj(x) else float)


def pairs(z, caxis=-1):
    return np.stack([z.real, z.imag], axis=caxis)


def one_signal(shape, dtype, seed):
    return (noise(shape, dtype, seed),)


def two_signals(shape, dtype, seed):
    """A target with an offset, and a noisy copy of it with another gain and phase."""
    target = noise(shape, dtype, seed) + 0.25
    gain = 0.7 + 0.4j if np.dtype(dtype).kind == "c" else 0.8
    return np.asarray(gain * target + 0.5 * noise(shape, dtype, seed + 1000)), np.asarray(target)


def logits_and_labels(shape, dtype, seed):
    return noise(shape, dtype, seed), np.random.default_rng(seed).integers(shape[-1], size=shape[:-1])


def probabilities_and_labels(shape, dtype, seed):
    z, labels = logits_and_labels(shape, dtype, seed)
    return (np.exp(z.real) + 1j * np.exp(z.imag) if np.iscomplexobj(z) else np.exp(z)), labels


def probabilities_and_one_hot(shape, dtype, seed):
    p, labels = probabilities_and_labels(shape, dtype, seed)
    return p, np.eye(shape[-1], dtype=p.real.dtype)[labels]


def logits_and_shares(shape, dtype, seed):
    z = noise(shape, dtype, seed)
    return z, np.random.default_rng(seed).dirichlet(np.ones(shape[-1]), shape[:-1]).astype(z.real.dtype)


def signal_and_real_target(shape, dtype, seed):
    pred, target = two_signals(shape, dtype, seed)
    return pred, target.real.copy()


@dataclasses.dataclass(frozen=True)
class Row:
    """A function with one choice of its own options."""

    function: Callable
    definition: Callable
    options: dict = dataclasses.field(default_factory=dict)
    make: Callable = two_signals

    degree: int | None = 0
    """Scaling every input by s scales the value by s**degree. None if there is no such rule."""

    bounds: tuple = (0, math.inf)
    """The mathematical range; of the magnitude, if `complex_valued`."""

    atol: float = 0.0
    """The promised absolute error in single precision. If 0, it is 1e-5 and relative."""

    field: str | None = None
    """The member of a named tuple that this row is about."""

    complex_valued: bool = False
    reduction: str | None = "mean"

    variant: bool = False
    """Other rows take the same paths, so checks that must compile leave this one out."""

    @property
    def name(self):
        words = [f"{key}={value}" for key, value in self.options.items()]
        words += [] if self.make in (one_signal, two_signals) else [self.make.__name__]
        return "-".join(filter(None, [self.function.__name__, self.field, *words])).replace(" ", "")

    def sample(self, shape=SHAPE, dtype=np.complex64, seed=0):
        return self.make(shape, dtype, seed)

    def pick(self, result):
        return result if self.field is None else getattr(result, self.field)

    def __call__(self, *arrays, **options):
        return self.pick(self.function(*arrays, **self.options, **options))

    def expected(self, *arrays, **options):
        """The definition's value for NumPy arrays in the complex layout."""
        reduction = options.pop("reduction", self.reduction)
        with np.errstate(all="ignore"):
            items = np.asarray(self.items(*map(double, arrays), **options))
            return items if reduction is None else items.sum() / (items.size if reduction == "mean" else 1)

    def items(self, *arrays):
        return self.definition(*arrays, **self.options)

    def dtype(self, *arrays):
        single = all(x.dtype.kind in "fc" and x.real.dtype.itemsize <= 4 for x in arrays)
        real = np.dtype(np.float32 if single else np.float64)
        is_complex = self.complex_valued and any(map(np.iscomplexobj, arrays))
        return np.result_type(real, np.complex64) if is_complex else real

    def tolerance(self, single=True):
        if not single:
            return {"rtol": 1e-10, "atol": self.atol * 1e-6}
        return {"rtol": 2e-7, "atol": self.atol} if self.atol else {"rtol": 1e-5, "atol": 0.0}

    def check(self, backend, result, arrays, **options):
        """Assert that `result` is what the definition gives for these NumPy arrays and options."""
        dtype = self.dtype(*arrays)
        tolerance = self.tolerance(np.finfo(dtype).bits == 32 or not backend.double)
        expected = self.expected(*arrays, **options)
        if options.get("reduction") == "sum":
            tolerance["atol"] *= np.size(self.expected(*arrays, **options | {"reduction": None}))
        backend.check(result, expected, dtype=dtype, **tolerance)


class Signal(Row):
    """Takes caxis, keepcaxis, axis, reduction and weights. The definition is of one flat item."""

    def items(self, *arrays, axis=None, weights=None):
        shape, options = arrays[0].shape, dict(self.options)
        align = options.pop("align", None)
        axes = range(len(shape)) if axis is None else [a % len(shape) for a in np.atleast_1d(axis)]
        kept = [a for a in range(len(shape)) if a not in axes]
        weights = np.broadcast_to(double(1 if weights is None else weights), shape)
        moved = [x.transpose(*kept, *axes) for x in (*arrays, weights)]
        values = []
        for index in np.ndindex(*moved[0].shape[: len(kept)]):
            *item, w = (x[index][moved[-1][index] != 0] for x in moved)
            if align:
                item[0] = slow.aligned(*item, w, align)
            values.append(self.definition(*item, w, **options))
        return np.reshape(values, moved[0].shape[: len(kept)])


class Window(Row):
    """Slides over the last two axes, and takes caxis."""


class Loss(Row):
    """Takes caxis, axis, reduction and sample_weight. The definition has the features last."""

    def items(self, pred, target, axis=-1, sample_weight=1):
        target = np.moveaxis(target, axis, -1) if target.shape == pred.shape else target
        return super().items(np.moveaxis(pred, axis, -1), target) * double(sample_weight)

    def dtype(self, pred, target):
        """Labels do not widen a loss."""
        return super().dtype(pred, target) if target.dtype.kind in "fc" else super().dtype(pred)


_DB = {"atol": 1e-4, "bounds": (-math.inf, math.inf)}
_PHASE, _GAIN = {"align": "phase"}, {"align": "gain"}
_ANGLE = {"field": "phase", "bounds": (0, math.pi)}


def _rmse(p, y, w):
    return np.sqrt(slow.mse(p, y, w))


def _nrmse(p, y, w):
    return np.sqrt(slow.nmse(p, y, w))


def _nmse_db(p, y, w):
    return slow.db(slow.nmse(p, y, w))


def _coherence(p, y, w):
    return np.abs(slow.correlation(p, y, w))


SIGNALS = [
    Signal(cm.sse, slow.sse, degree=2, variant=True),
    Signal(cm.mse, slow.mse, degree=2),
    Signal(cm.sae, slow.sae, degree=1, variant=True),
    Signal(cm.mae, slow.mae, degree=1),
    Signal(cm.nsse, slow.nmse, variant=True),
    Signal(cm.nmse, slow.nmse),
    Signal(cm.nsae, slow.nmae, variant=True),
    Signal(cm.nmae, slow.nmae),
    Signal(cm.ampphaerror, slow.amplitude_error, degree=1, field="amplitude"),
    Signal(cm.ampphaerror, slow.phase_error, **_ANGLE),
    Signal(cm.fnorm, slow.pnorm, make=one_signal, degree=1),
    Signal(cm.pnorm, slow.pnorm, make=one_signal, degree=1, variant=True),
    Signal(cm.pnorm, slow.pnorm, {"p": 0.5}, one_signal, degree=1),
    Signal(cm.pnorm, slow.pnorm, {"p": 1}, one_signal, degree=1, variant=True),
    Signal(cm.pnorm, slow.pnorm, {"p": 7}, one_signal, degree=1),
    Signal(cm.pnorm, slow.pnorm, {"p": math.inf}, one_signal, degree=1),
    Signal(cm.entropy, slow.entropy, make=one_signal, atol=1e-4),
    Signal(cm.entropy, slow.entropy, {"mode": "natural"}, one_signal, atol=1e-4, variant=True),
    Signal(cm.contrast, slow.contrast, make=one_signal),
    Signal(cm.contrast, slow.contrast, {"mode": "way2"}, one_signal, bounds=(1, math.inf)),
    Signal(cm.snr, slow.snr, reduction=None, **_DB),
    Signal(cm.psnr, slow.psnr, {"vpeak": 4.0}, degree=None, reduction=None, variant=True, **_DB),
    Signal(cm.psnr, slow.psnr, {"vpeak": "max"}, reduction=None, **_DB),
    Signal(cm.rmse, _rmse, degree=1),
    Signal(cm.nrmse, _nrmse),
    Signal(cm.nmse_db, _nmse_db, variant=True, **_DB),
    Signal(cm.evm, slow.evm, variant=True),
    Signal(cm.evm, slow.evm, {"norm": "peak"}),
    Signal(cm.correlation, slow.correlation, bounds=(0, 1), atol=1e-5, complex_valued=True),
    Signal(cm.coherence, _coherence, bounds=(0, 1), atol=1e-5),
    Signal(cm.si_sdr, slow.si_sdr, **_DB),
    Signal(cm.si_sdr, slow.si_sdr, {"gain": "real"}, variant=True, **_DB),
    Signal(cm.si_sdr, slow.si_sdr, {"zero_mean": True}, **_DB),
    Signal(cm.papr, slow.papr, make=one_signal, atol=1e-4),
    Signal(cm.enl, slow.enl, {"intensity": False}, one_signal),
    Signal(cm.sse, slow.sse, _GAIN, degree=2, variant=True),
    Signal(cm.mse, slow.mse, _PHASE, degree=2),
    Signal(cm.sae, slow.sae, _PHASE, degree=1, variant=True),
    Signal(cm.mae, slow.mae, _GAIN, degree=1),
    Signal(cm.nsse, slow.nmse, _PHASE, variant=True),
    Signal(cm.nmse, slow.nmse, _GAIN, variant=True),
    Signal(cm.nsae, slow.nmae, _GAIN, variant=True),
    Signal(cm.nmae, slow.nmae, _PHASE, variant=True),
    Signal(cm.ampphaerror, slow.amplitude_error, _GAIN, degree=1, field="amplitude", variant=True),
    Signal(cm.ampphaerror, slow.phase_error, _PHASE, variant=True, **_ANGLE),
    Signal(cm.psnr, slow.psnr, {"vpeak": "max", **_GAIN}, reduction=None, variant=True, **_DB),
    Signal(cm.rmse, _rmse, _PHASE, degree=1, variant=True),
    Signal(cm.nrmse, _nrmse, _PHASE, variant=True),
    Signal(cm.nmse_db, _nmse_db, _GAIN, variant=True, **_DB),
    Signal(cm.evm, slow.evm, _GAIN, variant=True),
]

_SSIM = {"bounds": (-1, 1), "atol": 1e-5}
_MAP = {"bounds": (0, 1), "atol": 1e-5, "complex_valued": True, "reduction": None}

WINDOWS = [
    Window(cm.ssim, slow.ssim, {"vpeak": "max"}, **_SSIM),
    Window(cm.ssim, slow.ssim, {"vpeak": 4.0, "window": "gaussian"}, degree=None, **_SSIM),
    Window(cm.ssim, slow.ssim, {"vpeak": "max", "on": "parts"}, variant=True, **_SSIM),
    Window(cm.coherence_map, slow.coherence_map, **_MAP),
    Window(cm.coherence_map, slow.coherence_map, {"window": (1, 7)}, variant=True, **_MAP),
]

_ACE = (cm.losses.average_cross_entropy, slow.average_cross_entropy)
_MSE = (cm.losses.mean_square_error, slow.mean_square_error)
_SPECTRAL = (cm.losses.compressed_spectral_error, slow.compressed_spectral_error)

LOSSES = [
    Loss(*_ACE, {}, probabilities_and_one_hot, degree=None),
    Loss(*_ACE, {"gamma": 2}, probabilities_and_labels, degree=None),
    Loss(*_ACE, {"from_logits": True}, logits_and_labels, degree=None),
    Loss(*_ACE, {"from_logits": True, "gamma": 0.5}, logits_and_shares, degree=None),
    Loss(*_MSE, degree=2, variant=True),
    Loss(*_MSE, make=signal_and_real_target, degree=2),
    Loss(*_SPECTRAL, degree=None),
    Loss(*_SPECTRAL, {"power": 0.5, "magnitude_weight": 0.2, "floor": 0.5}, degree=None, variant=True),
]

ROWS = [*SIGNALS, *WINDOWS, *LOSSES]


def each(rows):
    """Run a test for each of `rows`, as its argument `row`."""
    rows = list(rows)
    return pytest.mark.parametrize("row", rows, ids=[row.name for row in rows])


def distinct(rows):
    return [row for row in rows if not row.variant]


class Support(NamedTuple):
    libraries: tuple[str, ...]

    traced: bool
    """Runs under jax.jit, jax.vmap, torch.func and torch.compile."""

    gradients: bool
    note: str = ""


LIBRARIES = ("NumPy", "CuPy", "PyTorch", "JAX", "Dask", "Array API")

_DIFFERENTIABLE = Support(LIBRARIES, True, True)
_DISCRETE = Support(LIBRARIES, True, False)
_SIZED = Support(LIBRARIES, True, False, "needs `nclass` when traced and on Dask")
_EAGER = Support(tuple(name for name in LIBRARIES if name != "Dask"), False, False, "eager only")

SUPPORT = {
    **{("losses." if row in LOSSES else "") + row.function.__name__: _DIFFERENTIABLE for row in ROWS},
    **dict.fromkeys(["r2c", "c2r", "bbox_iou"], _DIFFERENTIABLE),
    **dict.fromkeys(["confusion", "categorical2onehot"], _SIZED),
    **dict.fromkeys(["accuracy", "onehot2categorical", "kappa", "average_accuracy"], _DISCRETE),
    **dict.fromkeys(["precision", "recall", "f1", "jaccard"], _DISCRETE),
    **dict.fromkeys(["calc_detection_voc_prec_rec", "calc_detection_voc_ap", "eval_detection_voc"], _EAGER),
    "point_target": Support(LIBRARIES, False, False, "eager only; computes a Dask array at once"),
}
"""Every public function that computes on arrays, by its name in the package."""
