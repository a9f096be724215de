"""Losses for complex-valued networks, on every array library."""

from ._metrics.losses import average_cross_entropy, compressed_spectral_error, mean_square_error

__all__ = ["average_cross_entropy", "compressed_spectral_error", "mean_square_error"]
