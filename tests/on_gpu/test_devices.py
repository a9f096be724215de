"""Results stay on their GPU, and the host does not wait for them."""

import numpy as np
import pytest

import complexmetrics as cm

from ..table import LOSSES, ROWS, SIGNALS, distinct, each, noise, two_signals

LABELS = np.arange(24).reshape(4, 6) % 3
SCORES, WEIGHTS = noise((4, 6, 3)), abs(noise((4, 6)))
MATRIX, BOXES = np.array([[5, 1], [2, 7]]), np.float32([[0, 0, 2, 2], [1, 1, 4, 3]])

CALLS = {
    "accuracy": (cm.accuracy, LABELS, LABELS[::-1]),
    "accuracy-of-scores": (lambda p, y, w: cm.accuracy(p, y, -1, weights=w), SCORES, LABELS, WEIGHTS),
    "confusion": (lambda p, y: cm.confusion(p, y, nclass=3, ignore_index=0), LABELS, LABELS[::-1]),
    "confusion-of-scores": (lambda p, y, w: cm.confusion(p, y, -1, weights=w), SCORES, LABELS, WEIGHTS),
    "categorical2onehot": (lambda y: cm.categorical2onehot(y, 3), LABELS),
    "onehot2categorical": (cm.onehot2categorical, SCORES),
    "r2c": (lambda x: cm.r2c(cm.c2r(x)), SCORES),
    "guessed-peak": (cm.psnr, WEIGHTS / 9, WEIGHTS / 8),
    "bbox_iou": (cm.bbox_iou, BOXES, BOXES + 1),
    **{score.__name__: (score, MATRIX) for score in (cm.kappa, cm.f1, cm.average_accuracy)},
}


def test_waiting_is_detected(backend, gpu):
    x = backend.array(np.ones(3)).sum()
    with pytest.raises(RuntimeError, match=r"(?i)synchroniz|transfer"), gpu.no_waiting():
        float(x)


def _without_waiting(backend, gpu, row, **options):
    arrays = row.sample()
    held, moved = list(map(backend.array, arrays)), {k: backend.array(v) for k, v in options.items()}
    with gpu.no_waiting():
        result = row(*held, **moved)
    row.check(backend, result, arrays, **options)


@each(distinct(ROWS))
def test_eager_metrics_do_not_wait(backend, gpu, row):
    name = "weights" if row in SIGNALS else "sample_weight" if row in LOSSES else None
    shape = row.sample()[0].shape[: 2 if row in LOSSES else 3]
    with cm.config(fuse_cuda=False):
        _without_waiting(backend, gpu, row, **({name: abs(noise(shape))} if name else {}))


@each(distinct(SIGNALS))
def test_fused_metrics_do_not_wait(backend, gpu, launches, row):
    _without_waiting(backend, gpu, row)
    assert launches


@pytest.mark.parametrize("name", CALLS)
def test_other_functions_do_not_wait(backend, gpu, name):
    function, *arrays = CALLS[name]
    held = list(map(backend.array, arrays))
    with gpu.no_waiting():
        result = function(*held)
    backend.check(result, function(*arrays))


def test_accumulating_does_not_wait(backend, gpu):
    arrays = two_signals((3, 7, 9), np.complex64, 0)
    held, accumulator = list(map(backend.array, arrays)), cm.Accumulator(cm.nmse)
    with gpu.no_waiting():
        accumulator.update(*held)
        accumulator.update(*held)
        result = accumulator.compute()
    backend.check(result, cm.nmse(*arrays))


@pytest.mark.parametrize("fuse", [True, False], ids=["fused", "eager"])
def test_a_result_is_on_its_inputs_gpu(backend, gpu, fuse):
    """The last GPU, which is not the current one if there are several."""
    arrays = two_signals((3, 7, 9), np.complex64, 0)
    pred, target = (gpu.on(gpu.count() - 1, x) for x in arrays)
    with cm.config(fuse_cuda=fuse):
        result = cm.correlation(pred, target, weights=np.ones(9))
    assert result.device == pred.device
    np.testing.assert_allclose(backend.numpy(result), cm.correlation(*arrays), rtol=1e-5)


def test_long_sums_along_the_first_axis_keep_their_digits(backend, gpu):
    x = np.full((2**18, 64), 0.1, np.float32)
    backend.check(cm.pnorm(backend.array(x), 1, axis=0, reduction=None), np.full(64, 2**18 * float(x[0, 0])))
