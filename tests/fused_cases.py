"""Calls on which the fused runner must agree with the eager one: on the CPU, and on a GPU."""

import dataclasses
from collections.abc import Callable

import numpy as np
import pytest

import complexmetrics as cm

from .table import LOSSES, SIGNALS, Row, distinct, noise, pairs, two_signals


@dataclasses.dataclass(frozen=True)
class Case:
    label: str
    row: Row
    arrays: tuple
    options: dict = dataclasses.field(default_factory=dict)

    view: Callable = lambda x: x
    """Applied to each array once it is on the device, as a copy would lose its strides."""

    def __call__(self, array):
        """The result, with `array` taking each NumPy array to the device."""
        options = {k: array(v) if isinstance(v, np.ndarray) else v for k, v in self.options.items()}
        return self.row(*[self.view(array(x)) for x in self.arrays], **options)

    def compare(self, fused, eager):
        """Assert that the two runners' results, as NumPy arrays, agree."""
        assert (fused.dtype, fused.shape) == (eager.dtype, eager.shape)
        np.testing.assert_allclose(fused, eager, **self.row.tolerance(np.finfo(eager.dtype).bits == 32))


def named(name):
    return next(row for row in SIGNALS if row.name == name)


MSE, NMSE, PEAK = named("mse"), named("nmse"), named("pnorm-p=inf")
_ITEMS = {"axis": (1, 2), "reduction": None}


def _spoiled(row, dtype):
    """Arrays with NaN and inf where the weights, which broadcast over the items, are 0."""
    weights = np.random.default_rng(1).integers(4, size=(7, 9)).astype(np.float32) / 2
    arrays = row.sample((3, 7, 9), dtype)
    return tuple(
        np.where(weights == 0, bad, x) for x, bad in zip(arrays, (np.nan, np.inf), strict=False)
    ), weights


def _each_formula():
    for row in SIGNALS:
        yield Case("odd", row, row.sample((3, 7, 9)), _ITEMS)
        yield Case("whole", row, row.sample((4099,), seed=1))
        for amplitude in (1e-15, 1e15):
            scaled = tuple(x * np.float32(amplitude) for x in row.sample((3, 7, 9)))
            yield Case(f"{amplitude:g}", row, scaled, _ITEMS)
        odd = [x.copy() for x in row.sample((5, 7, 9))]
        odd[0][0, 3, 4], odd[0][1], odd[-1][2], odd[0][3, :3] = np.nan, 0, 0, 0
        yield Case("nan-and-zeros", row, tuple(odd), _ITEMS)
    for row in distinct(SIGNALS):
        arrays, weights = _spoiled(row, np.complex64)
        yield Case("weights", row, arrays, {**_ITEMS, "weights": weights})
        yield Case("real", row, row.sample((3, 7, 9), np.float32), {"axis": (1, 2), "reduction": "sum"})
        for amplitude in (1.0, 1e-140, 1e140):
            scaled = tuple(x * amplitude for x in row.sample((3, 7, 9), np.complex128))
            yield Case(f"double-{amplitude:g}", row, scaled, _ITEMS)
    for row in LOSSES:
        if row.make is two_signals:
            yield Case("loss", row, row.sample((3, 7, 9)))
    for amplitude in (1e-300, 1e300):
        yield Case(f"{amplitude:g}", named("fnorm"), (noise((3, 7, 9), complex) * amplitude,), _ITEMS)
    for top in (1, 200, 50):
        images = tuple(top * abs(x) / abs(x).max() for x in two_signals((3, 7, 9), np.float32, 0))
        yield Case(f"guess-{top}", dataclasses.replace(named("psnr-vpeak=max"), options={}), images, _ITEMS)
    given = dataclasses.replace(named("psnr-vpeak=max"), options={})
    yield Case("peaks", given, given.sample((3, 7, 9)), {**_ITEMS, "vpeak": np.float32([1, 2, 3])})
    intensity = dataclasses.replace(named("enl-intensity=False"), options={"intensity": True})
    yield Case("negative", intensity, (abs(noise((3, 7, 9))) * np.float32([[[1]], [[-1]], [[1]]]),), _ITEMS)


def _each_layout():
    row = named("correlation")  # it tells the parts and the two signals apart
    arrays = row.sample((4, 6, 8))
    for axis in (None, (1, 2), -1):
        options = {"axis": axis, "reduction": None}
        yield Case(f"dense-{axis}", row, arrays, options)
        yield Case(f"cropped-{axis}", row, arrays, options, lambda x: x[1:, 1:5, 2:6])
        yield Case(f"misaligned-{axis}", row, arrays, options, lambda x: x[..., 1:5])
        yield Case(f"strided-{axis}", row, arrays, options, lambda x: x[::2, :, ::3])
        yield Case(f"transposed-{axis}", row, arrays, options, lambda x: x.swapaxes(0, 2))
        for caxis in (-1, 1):
            yield Case(
                f"pairs{caxis}-{axis}",
                row,
                tuple(pairs(x, caxis) for x in arrays),
                {**options, "caxis": caxis},
            )
    split = tuple(map(pairs, arrays))
    yield Case("kept", row, split, {"caxis": -1, "keepcaxis": True, **_ITEMS})
    yield Case("pairs-misaligned", row, split, {"caxis": -1}, lambda x: x.reshape(-1)[1:-1].reshape(-1, 2))
    yield Case("pairs-beside-complex", row, (split[0], arrays[1]), {"caxis": -1, **_ITEMS})
    yield Case("real-beside-complex", row, (arrays[0].real.copy(), arrays[1]), _ITEMS)
    yield Case("single-beside-double", row, (arrays[0], arrays[1].astype(complex)), _ITEMS)
    yield Case(
        "integer-pairs", row, tuple((x * 999).astype(np.int16) for x in split), {"caxis": -1, **_ITEMS}
    )
    for shape in [(4, 1, 1), (6, 1), (8,), (4, 6, 8), ()]:
        weights = np.asarray(abs(noise(shape, np.float32)))
        yield Case(f"weights-{shape}", MSE, arrays, {"weights": weights})
        yield Case(f"item-weights-{shape}", MSE, arrays, {"weights": weights, **_ITEMS})
    for dtype in (bool, np.int64, np.float64):
        yield Case(f"{dtype.__name__}-weights", MSE, arrays, {"weights": (np.arange(8) % 3).astype(dtype)})
    for bad in (-1, np.nan, 0):
        for each in (MSE, PEAK):
            weights = np.float32([1, bad, 2, 3]).reshape(4, 1, 1)
            yield Case(f"weight-{bad}", each, each.sample((4, 6, 8)), {"weights": weights, **_ITEMS})


def _each_dtype():
    random = np.random.default_rng(0)
    for dtype in map(np.dtype, ["i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8"]):
        limits = np.iinfo(dtype)
        arrays = tuple(random.integers(limits.min, limits.max, (2, 3, 4, 8), dtype, endpoint=True))
        yield Case(dtype.name, MSE, arrays, _ITEMS)
    yield Case("bool", MSE, tuple(random.random((2, 3, 4, 8)) < 0.5), _ITEMS)
    yield Case("float16", MSE, MSE.sample((3, 4, 8), np.float16), _ITEMS)
    yield Case("float64", MSE, MSE.sample((3, 4, 8), np.float64), _ITEMS)


def _each_size():
    for row in (NMSE, PEAK):
        for items, size in [
            (1, 1),
            (5, 1),
            (1000, 3),
            (257, 16),
            (300, 67),
            (3, 513),
            (2, 2**11),
            (1, 2**18 + 2),
        ]:
            yield Case(f"{items}x{size}", row, row.sample((items, size)), {"axis": 1, "reduction": None})
    for row in (NMSE, named("mae"), named("si_sdr")):
        yield Case("equal", row, (noise((3, 7, 9)),) * 2, _ITEMS)


CASES = [*_each_formula(), *_each_layout(), *_each_dtype(), *_each_size()]

each_case = pytest.mark.parametrize(
    "case", CASES, ids=[f"{case.row.name}-{case.label}".replace(" ", "") for case in CASES]
)


def both_runners(call):
    """The results of `call()` from the fused runner and from the eager one."""
    with cm.config(fuse_cuda=True):
        fused = call()
    with cm.config(fuse_cuda=False):
        return fused, call()
