"""Seeded inputs."""

import functools

import numpy as np


def noise(shape: tuple[int, ...], dtype: str, seed: int = 0) -> np.ndarray:
    """Gaussian values, or integers spread over 1 … 120."""
    rng, kind = np.random.default_rng(seed), np.dtype(dtype).kind
    if kind in "iu":
        return rng.integers(1, 121, shape, dtype=dtype)
    part = np.empty(0, dtype).real.dtype
    return rng.standard_normal((*shape, 2 if kind == "c" else 1), part).view(dtype)[..., 0]


@functools.lru_cache(maxsize=2)
def pair(shape: tuple[int, ...], dtype: str) -> tuple[np.ndarray, np.ndarray]:
    """A prediction, and the target that it is some 10 dB from."""
    target, error = noise(shape, dtype, 1), noise(shape, dtype, 2)
    return target + (error // 4 if target.dtype.kind in "iu" else 0.3 * error), target


def probabilities(shape: tuple[int, ...], axis: int) -> np.ndarray:
    """Complex64 scores, with a softmax of each part along `axis`."""
    real, imag = (np.exp(noise(shape, "float32", seed)) for seed in (3, 4))
    return real / real.sum(axis, keepdims=True) + 1j * (imag / imag.sum(axis, keepdims=True))


def labels(shape: tuple[int, ...], classes: int, dtype: str = "int64", seed: int = 5) -> np.ndarray:
    return np.random.default_rng(seed).integers(0, classes, shape, dtype=dtype)
