"""Metrics and losses for complex-valued and real arrays, on NumPy, CuPy, PyTorch, JAX and Dask."""

from . import losses
from ._engine.settings import config
from ._metrics.conversion import c2r, r2c
from ._metrics.counting import accuracy, confusion
from ._metrics.errors import ampphaerror, mae, mse, nmae, nmse, nmse_db, nrmse, nsae, nsse, rmse, sae, sse
from ._metrics.levels import contrast, enl, entropy, fnorm, papr, pnorm
from ._metrics.onehot import categorical2onehot, onehot2categorical
from ._metrics.ratios import evm, psnr, snr
from ._metrics.scores import average_accuracy, f1, jaccard, kappa, precision, recall
from ._metrics.similarity import coherence, correlation, si_sdr
from ._metrics.windows import coherence_map, ssim
from ._streaming import Accumulator

__version__ = "0.1.0"

__all__ = [
    "Accumulator",
    "accuracy",
    "ampphaerror",
    "average_accuracy",
    "c2r",
    "categorical2onehot",
    "coherence",
    "coherence_map",
    "config",
    "confusion",
    "contrast",
    "correlation",
    "enl",
    "entropy",
    "evm",
    "f1",
    "fnorm",
    "jaccard",
    "kappa",
    "losses",
    "mae",
    "mse",
    "nmae",
    "nmse",
    "nmse_db",
    "nrmse",
    "nsae",
    "nsse",
    "onehot2categorical",
    "papr",
    "pnorm",
    "precision",
    "psnr",
    "r2c",
    "recall",
    "rmse",
    "sae",
    "si_sdr",
    "snr",
    "sse",
    "ssim",
]
