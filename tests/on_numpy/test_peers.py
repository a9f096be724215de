"""Agreement with libraries that others wrote."""

import warnings

import numpy as np
import pytest
import sdr
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import ndimage, stats
from skimage import metrics as skimage
from sklearn import metrics as sklearn

import complexmetrics as cm

from ..table import noise, two_signals

classes = st.sampled_from([-3, 0, 1, 2, 7, 100_000])
samples = st.lists(st.tuples(classes, classes, st.sampled_from([0.25, 1, 3])), min_size=1, max_size=25)
RATES = {
    cm.precision: sklearn.precision_score,
    cm.recall: sklearn.recall_score,
    cm.f1: sklearn.f1_score,
    cm.jaccard: sklearn.jaccard_score,
}


def quietly(function, *args, **options):
    """scikit-learn warns of each absent class."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return function(*args, **options)


@settings(max_examples=60)
@given(samples=samples, weighted=st.booleans(), average=st.sampled_from([None, "macro", "weighted", "micro"]))
def test_classification_against_scikit_learn(samples, weighted, average):
    pred, target, weights = zip(*samples, strict=True)
    weights = weights if weighted else None
    matrix = cm.confusion(pred, target, weights=weights)

    def agree(ours, peer, **options):
        np.testing.assert_allclose(
            ours, quietly(peer, target, pred, sample_weight=weights, **options), atol=1e-12
        )

    agree(matrix.T, sklearn.confusion_matrix)
    agree(cm.accuracy(pred, target, weights=weights), sklearn.accuracy_score)
    agree(cm.kappa(matrix), sklearn.cohen_kappa_score)
    agree(cm.average_accuracy(matrix), sklearn.balanced_accuracy_score)
    for ours, peer in RATES.items():
        agree(ours(matrix, average=average), peer, average=average)


@pytest.mark.parametrize("average", ["macro", "weighted", "micro"])
def test_classes_in_neither_input_against_scikit_learn(average):
    pred, target = 2 * np.random.default_rng(0).integers(5, size=(2, 40))
    matrix = cm.confusion(pred, target, nclass=12)
    for ours, peer in RATES.items():
        assert ours(matrix, average=average) == pytest.approx(peer(target, pred, average=average))


def test_weighted_errors_against_scikit_learn():
    (pred, target), weights = two_signals((50,), float, 0), np.arange(50)
    for ours, peer in ((cm.mse, sklearn.mean_squared_error), (cm.mae, sklearn.mean_absolute_error)):
        assert ours(pred, target, weights=weights) == pytest.approx(peer(target, pred, sample_weight=weights))


@pytest.mark.parametrize("dtype", ["uint8", "float32", "float64"])
@pytest.mark.parametrize("shape", [(11, 11), (300, 517)])
def test_images_against_scikit_image(dtype, shape):
    scene = 128 + 300 * ndimage.gaussian_filter(noise(shape, float), 3)
    pred, target = ((scene + 8 * noise(shape, float, seed)).clip(0, 255).astype(dtype) for seed in (1, 2))
    exact = target.astype(float), pred.astype(float)
    wang = {"gaussian_weights": True, "sigma": 1.5, "use_sample_covariance": False}
    for window, options in (("uniform", {}), ("gaussian", wang)):
        expected = skimage.structural_similarity(*exact, data_range=255, **options)
        assert cm.ssim(pred, target, 255, window) == pytest.approx(expected, abs=1e-5)
    assert cm.psnr(pred, target) == pytest.approx(skimage.peak_signal_noise_ratio(*exact, data_range=255))
    assert cm.nrmse(pred, target) == pytest.approx(skimage.normalized_root_mse(*exact))


@pytest.mark.parametrize("window", [5, (3, 9)])
def test_coherence_map_against_scipy(window):
    pred, target = two_signals((2, 300, 411), np.complex64, 0)

    def local(a, b):
        return ndimage.uniform_filter(a.astype(complex) * b.conj(), window, mode="constant", axes=(1, 2))

    expected = local(pred, target) / np.sqrt(local(pred, pred) * local(target, target))
    np.testing.assert_allclose(cm.coherence_map(pred, target, window), expected, rtol=0, atol=1e-5)


def test_entropy_and_contrast_against_scipy():
    x = noise((4, 500), complex)
    intensities, options = np.abs(x) ** 2, {"axis": 1, "reduction": None}
    np.testing.assert_allclose(cm.entropy(x, **options), stats.entropy(intensities, base=2, axis=1))
    np.testing.assert_allclose(cm.contrast(x, **options), stats.variation(intensities, axis=1))


def test_evm_and_papr_against_sdr():
    received, sent = two_signals((2000,), complex, 0)
    assert cm.evm(received, sent) == pytest.approx(sdr.evm(received, sent, norm="average-power-ref"))
    # sdr takes the peak of its first argument.
    assert cm.evm(received, sent, "peak") == pytest.approx(sdr.evm(sent, received, norm="peak-power"))
    assert cm.papr(received) == pytest.approx(sdr.papr(received))
