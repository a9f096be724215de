import importlib
import sys

import keras
import numpy as np
import pytest

import complexmetrics as cm
import complexmetrics.keras as ck
from complexmetrics.losses import average_cross_entropy as ace

from ..test_inputs import HOLDERS
from .models import classified, close, compiled, numpy, pairs, signals, weights_of

CLASS_WEIGHTS = [0.5, 2.0, 7.0]


def crossentropy(y, p, **options):
    """The mean of Keras' own loss on each part."""
    parts = [np.ascontiguousarray(part) for part in (p.real, p.imag)]
    return sum(numpy(keras.losses.categorical_crossentropy(y, part, **options)) for part in parts) / 2


@pytest.mark.parametrize("from_logits", [False, True])
def test_each_part_gets_the_cross_entropy_of_keras(from_logits):
    p, labels, y = classified(6, 3)
    loss, expected = (
        ck.ComplexAverageCrossEntropy(from_logits=from_logits),
        crossentropy(y, p, from_logits=from_logits),
    )
    for target in (y, y.astype(np.complex64), labels, labels[:, None], labels[:, None].astype(np.float32)):
        close(loss.call(target, p), expected)
    close(loss(y, p), expected.mean())


def test_the_four_cross_entropies_weigh_and_ignore():
    p, labels, y = classified(6, 3)
    y[:2] = 0
    each, weights = crossentropy(y, p), np.take(CLASS_WEIGHTS, labels)
    close(ck.ComplexAverageCrossEntropy()(y, p), each.sum() / 6)
    close(ck.ComplexWeightedAverageCrossEntropy(CLASS_WEIGHTS)(y, p), each @ weights / 6)
    close(ck.ComplexAverageCrossEntropyIgnoreUnlabeled()(y, p), each.sum() / 4)
    both = ck.ComplexWeightedAverageCrossEntropyIgnoreUnlabeled(CLASS_WEIGHTS)
    close(both(y, p), each @ weights / 4)
    close(both.call(y, p), each * weights)
    close(both(0 * y, p), 0)


def test_mean_square_error_puts_a_real_target_in_both_parts():
    p, _, y = classified(6, 3)
    close(ck.ComplexMeanSquareError().call(y, p), np.mean(abs(y + 1j * y - p) ** 2, axis=-1))
    close(ck.Loss(cm.mse).call(y, p), np.mean(abs(y - p) ** 2, axis=-1))


def test_one_output_per_sample_may_be_a_column_or_not():
    p, y = signals(6)
    for loss in (ck.ComplexMeanSquareError(), ck.Loss(cm.mse)):
        for pred, target in ((p, y), (p[:, None], y), (p, y[:, None])):
            close(loss.call(target, pred), abs(p - y) ** 2)


@pytest.mark.parametrize(
    "reduction", ["sum_over_batch_size", "mean", "mean_with_sample_weight", "sum", "none"]
)
def test_weights_and_reductions_are_those_of_keras(reduction):
    p, _, y = classified(4, 5, 3)
    p, weights = p.real.copy(), weights_of(4, 5)
    ours = ck.ComplexAverageCrossEntropy(reduction=reduction)
    theirs = keras.losses.CategoricalCrossentropy(reduction=reduction)
    close(ours(y, p), numpy(theirs(y, p)))
    close(ours(y, p, weights), numpy(theirs(y, p, weights)))
    close(ours(y, p, weights[..., None]), numpy(theirs(y, p, weights)))
    close(ours(y, p, weights[:, 1]), numpy(theirs(y, p, np.repeat(weights[:, 1:2], 5, axis=1))))


def test_an_ignored_sample_leaves_the_count_and_a_weightless_one_does_not():
    p, _, y = classified(6, 3)
    y[1] = 0
    weights, total = weights_of(6), crossentropy(y, p) @ weights_of(6)
    close(ck.ComplexAverageCrossEntropyIgnoreUnlabeled()(y, p, weights), total / 5)
    loss = ck.ComplexAverageCrossEntropyIgnoreUnlabeled(reduction="mean_with_sample_weight")
    close(loss(y, p, weights), total / (weights.sum() - weights[1]))


def test_pairs_and_channels_first():
    p, labels, _ = classified(4, 5, 3)
    first = np.moveaxis(pairs(p), (3, 2), (1, 2)).copy()
    close(ck.ComplexAverageCrossEntropy(caxis=-1)(labels[..., None], pairs(p)), ace(p, labels))
    close(ck.ComplexAverageCrossEntropy(caxis=1, axis=1)(labels[:, None], first), ace(p, labels))
    p, y = signals(4, 5, 3)
    close(ck.Loss(cm.nmse, caxis=-1).call(pairs(y), pairs(p)), cm.nmse(p, y, axis=(1, 2), reduction=None))


def test_half_precision_is_widened():
    loss = ck.ComplexMeanSquareError()(np.zeros((1, 8), np.float16), np.full((1, 8), 300, np.float16))
    close(loss, 90000)


def test_the_weights_option_combines_with_sample_weights():
    p, y = signals(4, 5)
    band, weights = np.array([0, 1, 1, 2, 0]), weights_of(4)
    each = cm.mse(p, y, axis=1, weights=band, reduction=None)
    close(ck.Loss("mse", weights=band)(y, p, weights), each @ weights / 4)


@pytest.mark.parametrize(
    "jit_compile", ["auto"] if keras.backend.backend() != "tensorflow" else [False, True]
)
def test_a_step_of_fit_follows_the_gradient_of_both_parts(jit_compile):
    p, _, y = classified(8, 4, 3)
    y[::3, 1:], weights = 0, weights_of(8)
    loss = ck.ComplexWeightedAverageCrossEntropyIgnoreUnlabeled(CLASS_WEIGHTS, gamma=2)
    model = compiled(p, loss=loss, rate=1.0, jit_compile=jit_compile)

    def reference(gain):
        options = {"class_weights": CLASS_WEIGHTS, "ignore_unlabeled": True, "gamma": 2, "caxis": -1}
        return ace(pairs(p) * gain, y, sample_weight=weights[:, None], **options)

    history = model.fit(pairs(p), y, sample_weight=weights, verbose=0).history
    close(history["loss"][0], reference(np.ones((3, 2))))
    steps = 1e-6 * np.eye(6).reshape(6, 3, 2)
    slopes = [(reference(1 + step) - reference(1 - step)) / 2e-6 for step in steps]
    np.testing.assert_allclose(1 - model.get_weights()[0].ravel(), slopes, atol=1e-5)


def test_class_weight_with_a_column_of_labels_and_a_short_last_batch():
    p, labels, _ = classified(10, 3)
    model = compiled(p, loss=ck.ComplexAverageCrossEntropy())
    class_weight = dict(enumerate(CLASS_WEIGHTS))
    history = model.fit(pairs(p), labels[:, None], class_weight=class_weight, batch_size=4, verbose=0).history
    close(history["loss"][0], ace(p, labels, class_weights=CLASS_WEIGHTS))


def test_masked_steps_leave_the_sum_and_the_count():
    p, labels, _ = classified(4, 5, 3)
    valid = np.arange(5) < np.array([[5], [2], [0], [3]])
    p[~valid], labels[~valid], labels[0, 0] = 0, -1, 9
    model = compiled(p, masking=True, loss=ck.ComplexAverageCrossEntropy(ignore_index=9))
    close(model.evaluate(pairs(p), labels, verbose=0), ace(p[valid], labels[valid], ignore_index=9))


def test_a_padded_sequence_has_the_error_of_the_sequence_alone():
    (p, y), lengths = signals(4, 5, 3), [5, 2, 0, 3]
    expected = np.mean([cm.nmse(a[:n], b[:n]) for a, b, n in zip(p, y, lengths, strict=True) if n])
    padding = np.arange(5) >= np.array(lengths)[:, None]
    p[padding], y[padding] = 0, np.nan
    model = compiled(p, masking=True, loss=ck.Loss(cm.nmse), metrics=[ck.Metric(cm.nmse)], rate=0.1)
    close(model.test_on_batch(pairs(p), y), [expected] * 2)
    close(model.train_on_batch(pairs(p), y)[0], expected)
    assert np.isfinite(model.get_weights()[0]).all()


@pytest.mark.parametrize(
    "loss",
    [ck.ComplexMeanSquareError(), ck.Loss(cm.ssim, vpeak=4), ck.ComplexAverageCrossEntropyIgnoreUnlabeled()],
    ids=["mse", "ssim", "ace"],
)
def test_weight_zero_keeps_nan_out_of_the_model(loss):
    p, _, y = classified(4, 7, 7)
    y[0], y[1], weights = np.nan, 0, np.float32([0, 1, 1, 1])
    model = compiled(p, loss=loss, rate=0.1)
    assert np.isfinite(model.train_on_batch(pairs(p), y, weights))
    assert np.isfinite(model.get_weights()[0]).all()
    assert (model.get_weights()[0] != 1).any()


@pytest.mark.parametrize(
    ("make", "error", "message"),
    [
        (lambda: ck.ComplexWeightedAverageCrossEntropy([1, -1]), ValueError, "non-negative number per class"),
        (lambda: ck.ComplexWeightedAverageCrossEntropy({0: 1}), TypeError, "class weights"),
        (lambda: ck.ComplexAverageCrossEntropy(logits=True), TypeError, "no option 'logits'.*from_logits"),
        (lambda: ck.ComplexMeanSquareError(reduction="max"), ValueError, "reduction must be one of"),
        (lambda: ck.Loss(np.mean), ValueError, "fn must be one of"),
        (lambda: ck.Loss(cm.correlation), ValueError, "fn must be one of.*coherence"),
        (lambda: ck.Metric(cm.accuracy), ValueError, "ComplexAccuracy"),
    ],
)
def test_bad_options_are_refused_at_once(make, error, message):
    with pytest.raises(error, match=message):
        make()


def test_bad_batches_are_named():
    p, labels, y = classified(6, 3)
    cases = [
        (ck.ComplexAverageCrossEntropy(), (y[:, :2], p), "target has shape"),
        (ck.ComplexAverageCrossEntropy(), (labels + 3, p), "the 3 classes"),
        (ck.ComplexAverageCrossEntropy(), (y, -p), "from_logits"),
        (ck.ComplexAverageCrossEntropy(), (y, p, np.ones(5)), "sample_weight has shape"),
        (ck.ComplexWeightedAverageCrossEntropy([1, 2]), (y, p), "each of the 3 classes"),
        (ck.Loss(cm.mse, axis=0), (y, p), "axis 0 is the batch"),
        (ck.Loss(cm.ampphaerror), (y, p), "gives two"),
        (ck.Metric(cm.psnr), (y, p), "Give vpeak"),
    ]
    for loss, batch, message in cases:
        with pytest.raises(ValueError, match=message):
            loss(*batch)


def test_a_bad_label_in_a_compiled_step_gives_nan():
    p, labels, _ = classified(4, 3)
    labels[0] = 3
    metrics = [ck.ComplexAccuracy(), ck.ComplexCohenKappa()]
    model = compiled(p, loss=ck.ComplexAverageCrossEntropy(), metrics=metrics)
    if keras.backend.backend() == "torch":  # whose steps are not compiled
        with pytest.raises(ValueError, match="the label 3"):
            model.evaluate(pairs(p), labels, batch_size=2, verbose=0)
    else:
        assert np.isnan(model.evaluate(pairs(p), labels, batch_size=2, verbose=0)).all()


def test_without_keras_the_import_names_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "keras", None)
    monkeypatch.delitem(sys.modules, "complexmetrics.keras")
    with pytest.raises(ImportError, match=r"pip install 'complexmetrics\[keras\]'"):
        importlib.import_module("complexmetrics.keras")


def test_a_masked_array_is_refused():
    with pytest.raises(TypeError, match=r"y_true.*masked"):
        ck.Loss(cm.mse)(np.ma.array([[1.0, 1e6]], mask=[[False, True]]), np.ones((1, 2)))


@pytest.mark.parametrize("holder", HOLDERS)
def test_numpy_arrays_as_people_hold_them(holder):
    p, y = signals(4, 5)
    close(ck.Loss(cm.mae)(HOLDERS[holder](y), HOLDERS[holder](p)), np.mean(np.abs(p - y)))
