"""Data, and a model whose first output is its input, so that what it logs can be computed on NumPy."""

import keras
import numpy as np


@keras.saving.register_keras_serializable("tests")
class Gain(keras.layers.Layer):
    """Pairs along the last axis, times a gain that starts at 1, as a complex tensor."""

    def build(self, shape):
        self.gain = self.add_weight(shape=shape[-2:], initializer="ones")

    def call(self, pairs):
        return keras.ops.view_as_complex(pairs * self.gain)

    def compute_mask(self, pairs, previous_mask):
        return None if previous_mask is None else keras.ops.any(previous_mask, axis=-1)


def compiled(pred, *, masking=False, rate=0.0, **arguments):
    layers = [keras.Input((*pred.shape[1:], 2)), *[keras.layers.Masking()] * masking, Gain()]
    model = keras.Sequential(layers)
    model.compile(optimizer=keras.optimizers.SGD(rate), **arguments)
    return model


def pairs(z):
    return np.stack([z.real, z.imag], axis=-1)


def numpy(x):
    return keras.ops.convert_to_numpy(x)


def close(actual, expected, rtol=2e-5):
    actual = numpy(actual)
    assert actual.shape == np.shape(expected)
    np.testing.assert_allclose(actual, expected, rtol=rtol)


def classified(*shape, seed=0):
    """Complex probabilities along the last axis, labels, and those as one-hot."""
    rng = np.random.default_rng(seed)
    real, imag = rng.dirichlet(np.ones(shape[-1]), (2, *shape[:-1]))
    labels = rng.integers(shape[-1], size=shape[:-1])
    return (real + 1j * imag).astype(np.complex64), labels, np.eye(shape[-1], dtype=np.float32)[labels]


def signals(*shape, seed=0):
    parts = np.random.default_rng(seed).standard_normal((2, *shape, 2), dtype=np.float32)
    target, noise = parts.view(np.complex64)[..., 0]
    return target + noise / 2, target


def weights_of(*shape):
    weights = np.random.default_rng(1).uniform(0.5, 2, shape).astype(np.float32)
    weights.flat[::4] = 0
    return weights
