"""The data of the three training examples: two classes that differ only in how Re and Im correlate."""

import numpy as np


def correlated_gaussians(per_class: int, length: int, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Shuffled complex vectors, and labels: 1 where the parts correlate by +0.3, and 0 for −0.3."""
    rng = np.random.default_rng(seed)
    labels = rng.permutation(np.repeat([0, 1], per_class))
    real, other = rng.standard_normal((2, 2 * per_class, length))
    rho = np.where(labels, 0.3, -0.3)[:, None]
    return (real + 1j * (rho * real + np.sqrt(1 - rho**2) * other)).astype(np.complex64), labels


def optimal_accuracy(x: np.ndarray, labels: np.ndarray) -> float:
    """The accuracy of the best rule there is: the sign of Σ Re·Im."""
    return float(np.mean(((x.real * x.imag).sum(axis=1) > 0) == labels))
