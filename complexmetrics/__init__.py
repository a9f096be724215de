"""Metrics and losses for complex-valued and real arrays, on NumPy, CuPy, PyTorch, JAX and Dask."""

# First, because Python 3.11 takes 20 ms longer to import it from as deep a stack as our own imports make.
import numpy as _numpy  # noqa: F401

from . import losses
from ._engine.settings import config
from ._metrics.boxes import bbox_iou
from ._metrics.conversion import c2r, r2c
from ._metrics.counting import accuracy, confusion
from ._metrics.detection import calc_detection_voc_ap, calc_detection_voc_prec_rec, eval_detection_voc
from ._metrics.errors import ampphaerror, mae, mse, nmae, nmse, nmse_db, nrmse, nsae, nsse, rmse, sae, sse
from ._metrics.levels import contrast, enl, entropy, fnorm, papr, pnorm
from ._metrics.onehot import categorical2onehot, onehot2categorical
from ._metrics.point_target import point_target
from ._metrics.ratios import evm, psnr, snr
from ._metrics.scores import average_accuracy, f1, jaccard, kappa, precision, recall
from ._metrics.similarity import coherence, correlation, si_sdr
from ._metrics.windows import coherence_map, ssim
from ._plots import plot_comparison, plot_confusion, plot_point_target, plot_precision_recall
from ._streaming import Accumulator

__version__ = "0.1.1"

__all__ = [
    "Accumulator",
    "accuracy",
    "ampphaerror",
    "average_accuracy",
    "bbox_iou",
    "c2r",
    "calc_detection_voc_ap",
    "calc_detection_voc_prec_rec",
    "categorical2onehot",
    "coherence",
    "coherence_map",
    "config",
    "confusion",
    "contrast",
    "correlation",
    "enl",
    "entropy",
    "eval_detection_voc",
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
    "plot_comparison",
    "plot_confusion",
    "plot_point_target",
    "plot_precision_recall",
    "pnorm",
    "point_target",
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
