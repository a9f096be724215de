"""What the gradient tests of PyTorch and JAX share. A gradient is ∂/∂Re + i·∂/∂Im, as in PyTorch."""

import numpy as np

import complexmetrics as cm

from .table import LOSSES, SHAPE, SIGNALS, double, noise


def scalar(value):
    """One real number that depends on every entry and both parts of a result, of any library."""
    return (value * (1 + 0.5j)).real.sum() if "complex" in str(value.dtype) else value.sum()


def floating(arrays):
    return [k for k, x in enumerate(arrays) if x.dtype.kind in "fc"]


def direction(x, seed=5):
    """A direction that keeps zeros at zero, and signs as they are."""
    return (noise(x.shape, x.dtype, seed) * np.minimum(np.abs(x.real), np.abs(x.imag + x.real))).astype(
        x.dtype
    )


def slope(row, arrays, k, step, **options):
    """The central difference of the definition, as argument `k` moves along `step`."""
    ahead, behind = (
        scalar(row.expected(*arrays[:k], double(arrays[k]) + h * double(step), *arrays[k + 1 :], **options))
        for h in (1e-6, -1e-6)
    )
    return (ahead - behind) / 2e-6


def assert_gradients(row, arrays, gradients, rtol, **options):
    for k, gradient in zip(floating(arrays), gradients, strict=True):
        assert np.all(np.isfinite(gradient))
        step = direction(arrays[k])
        terms = (np.conj(double(gradient)) * step).real
        expected = slope(row, arrays, k, step, **options)
        np.testing.assert_allclose(terms.sum(), expected, rtol=rtol, atol=rtol * np.linalg.norm(terms))


def awkward_points(row, shape=SHAPE, dtype=np.complex64):
    """Named arguments of one shape and dtype, at which a careless gradient is NaN."""
    first, *others = arrays = row.sample(shape, dtype)
    signals = 1 if row.function is cm.losses.average_cross_entropy else len(arrays)

    def changed(change):
        return [*map(change, arrays[:signals]), *arrays[signals:]]

    return {
        "some zeros": changed(lambda x: x * (noise(shape, float) > 0)),
        "mostly zeros": changed(lambda x: x * (np.arange(shape[-1]) < 2)),
        "zero prediction": [np.zeros_like(first), *others],
        "all zeros": changed(np.zeros_like),
        "perfect match": changed(lambda x: first if np.iscomplexobj(x) else first.real),
        "constant": changed(np.ones_like),
        "faint": changed(lambda x: x * np.float32(1e-15)),
        "loud": changed(lambda x: x * np.float32(1e15)),
    }


def with_hidden_nan(row, shape=SHAPE, dtype=np.complex64):
    """Arguments with NaN where the weights are 0, the same without, and the options that give the weights."""
    clean = row.sample(shape, dtype)
    weights = (np.arange(shape[1]) % 3).astype(np.float32)
    spoiled = [np.where(weights[:, None] == 0, np.nan, x) if x.shape == shape else x for x in clean]
    if row in LOSSES:
        return spoiled, clean, {"sample_weight": weights}
    assert row in SIGNALS
    return spoiled, clean, {"weights": weights[:, None], "axis": (1, 2)}
