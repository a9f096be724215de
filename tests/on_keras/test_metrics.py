import keras
import numpy as np
import pytest

import complexmetrics as cm
import complexmetrics.keras as ck
from complexmetrics.losses import average_cross_entropy as ace

from .models import classified, close, compiled, numpy, pairs, signals, weights_of

JIT = ["auto"] if keras.backend.backend() != "tensorflow" else [False, True]


def seven():
    return [
        ck.ComplexAccuracy(),
        ck.ComplexCategoricalAccuracy(),
        ck.ComplexAverageAccuracy(),
        ck.ComplexCohenKappa(),
        ck.ComplexPrecision(),
        ck.ComplexRecall(),
        ck.ComplexF1Score(),
    ]


def by_definition(p, labels, weights):
    counts = np.zeros((p.shape[-1],) * 2)
    np.add.at(counts, ((p.real + p.imag).argmax(-1), labels), weights)
    counts /= counts.sum()
    hits, predicted, true = counts.diagonal(), counts.sum(1), counts.sum(0)
    return {
        "complex_accuracy": hits.sum(),
        "complex_categorical_accuracy": hits.sum(),
        "complex_average_accuracy": np.mean(hits / true),
        "complex_cohen_kappa": (hits.sum() - predicted @ true) / (1 - predicted @ true),
        "complex_precision": np.mean(hits / predicted),
        "complex_recall": np.mean(hits / true),
        "complex_f1_score": np.mean(2 * hits / (predicted + true)),
    }


def check(logs, expected):
    for name, value in expected.items():
        assert logs[name] == pytest.approx(value, rel=2e-5, abs=1e-6), name


@pytest.mark.parametrize("jit_compile", JIT)
def test_uneven_batches_give_the_scores_of_the_whole_epoch(jit_compile):
    p, labels, y = classified(11, 6, 3)
    labelled, weights = np.random.default_rng(2).random(labels.shape) < 0.7, weights_of(11)
    y[~labelled] = 0
    metrics = [*seven(), ck.Metric(ace, ignore_unlabeled=True)]
    model = compiled(
        p, loss=ck.ComplexAverageCrossEntropy(), weighted_metrics=metrics, jit_compile=jit_compile
    )
    logs = model.evaluate(pairs(p), y, sample_weight=weights, batch_size=4, return_dict=True, verbose=0)
    weights = weights[:, None] * labelled
    check(logs, by_definition(p, labels, weights))
    check(logs, {"average_cross_entropy": np.average(ace(p, y, reduction=None), weights=weights)})


def test_each_epoch_of_fit_starts_afresh_and_callbacks_know_the_direction():
    (p, labels, _), (other, other_labels, _) = classified(24, 3), classified(24, 3, seed=1)
    model = compiled(p, loss=ck.ComplexAverageCrossEntropy(), metrics=[*seven(), ck.Metric(ace)])
    stops = [
        keras.callbacks.EarlyStopping(name, patience=5)
        for name in ("complex_f1_score", "average_cross_entropy")
    ]
    history = model.fit(
        pairs(p),
        labels[:, None],
        validation_data=(pairs(other), other_labels[:, None]),
        batch_size=8,
        epochs=2,
        callbacks=stops,
        verbose=0,
    ).history
    check({name: values[1] for name, values in history.items()}, by_definition(p, labels, 1))
    check(
        {name[4:]: values[1] for name, values in history.items() if name.startswith("val_")},
        by_definition(other, other_labels, 1),
    )
    assert [stop.monitor_op for stop in stops] == [keras.ops.greater, keras.ops.less]


def test_masked_steps_are_not_counted():
    p, labels, _ = classified(8, 6, 3)
    valid = np.arange(6) < np.arange(8)[:, None]
    p[~valid], weights = 0, weights_of(8, 6)
    model = compiled(
        p,
        masking=True,
        loss=ck.ComplexAverageCrossEntropy(),
        metrics=[ck.ComplexAccuracy()],
        weighted_metrics=[ck.ComplexCohenKappa()],
    )
    logs = model.evaluate(pairs(p), labels, sample_weight=weights, return_dict=True, verbose=0)
    close(logs["complex_accuracy"], by_definition(p, labels, valid)["complex_accuracy"])
    close(logs["complex_cohen_kappa"], by_definition(p, labels, valid * weights)["complex_cohen_kappa"])


def test_error_metrics_are_weighted_means_over_the_samples():
    (p, y), weights = signals(6, 8, 8), weights_of(6)
    options = {
        cm.nmse_db: {"align": "gain"},
        cm.psnr: {"vpeak": "max"},
        cm.ssim: {"vpeak": 4},
        cm.ampphaerror: {},
    }
    metrics = [ck.Metric(fn, **given) for fn, given in options.items()]
    model = compiled(p, loss=ck.Loss(cm.mae), weighted_metrics=metrics)
    logs = model.evaluate(pairs(p), y, sample_weight=weights, batch_size=3, return_dict=True, verbose=0)
    each = {
        fn.__name__: fn(p, y, reduction=None, **given, **({} if fn is cm.ssim else {"axis": (1, 2)}))
        for fn, given in options.items()
    }
    each["ampphaerror_amplitude"], each["ampphaerror_phase"] = each.pop("ampphaerror")
    check(logs, {name: np.average(values, weights=weights) for name, values in each.items()})


def test_counting_goes_on_past_single_precision():
    p, n = np.float32([[1, 0], [1, 0]]), 2**24
    metrics = [ck.ComplexAccuracy(), ck.ComplexPrecision(average="micro"), ck.Metric(cm.sae)]
    for metric in metrics:
        metric.update_state(np.float32([[1, 0], [0, 1]]), p, np.float32([n, n]))
        for _ in range(16):  # each of these alone rounds away
            metric.update_state(np.float32([[1, 0], [0, 1]]), p, np.float32([1, 0]))
    share = (n + 16) / (2 * n + 16)
    close([numpy(metric.result()) for metric in metrics], [share, share, 2 - 2 * share], rtol=1e-7)


@pytest.mark.parametrize("jit_compile", JIT)
def test_a_compiler_keeps_the_remainders(jit_compile):
    p, labels = np.tile(np.complex64([1, 0]), (34, 1)), np.array([1, 0] + [0] * 32)
    weights = np.float32([2**24] * 2 + [1] * 32)
    metrics = [ck.ComplexAccuracy()]
    model = compiled(
        p, loss=ck.ComplexAverageCrossEntropy(), weighted_metrics=metrics, jit_compile=jit_compile
    )
    logs = model.evaluate(pairs(p), labels, sample_weight=weights, batch_size=1, return_dict=True, verbose=0)
    close(logs["complex_accuracy"], (2**24 + 32) / (2**25 + 32), rtol=1e-7)


def test_a_large_weighted_batch_keeps_its_digits():
    labels = (np.arange(2**18) % 8 == 0).astype(np.int32)[None]
    p = np.tile(np.float32([1, 0]), (*labels.shape, 1))
    metrics = [ck.ComplexAccuracy(), ck.ComplexRecall(average="micro")]
    model = compiled(p, loss=ck.ComplexAverageCrossEntropy(), weighted_metrics=metrics)
    close(model.test_on_batch(pairs(p), labels, np.float32([0.1]))[1:], [7 / 8] * 2, rtol=1e-5)


def test_a_perfect_sample_has_infinite_psnr_and_nothing_has_none():
    metric, y = ck.Metric(cm.psnr, vpeak=1), np.ones((2, 3), np.float32)
    for pred in (y, 2 * y):
        close(metric(y, pred), np.inf)
    metric.reset_state()
    assert np.isnan(numpy(metric.result()))
    assert np.isnan(numpy(ck.ComplexRecall().result()))


def test_options_of_the_classification_metrics():
    p, labels, _ = classified(4, 9, 3)
    labels[0] = 255
    counts = cm.confusion(p, labels, axis=-1, ignore_index=255, score="abs")
    metric = ck.ComplexRecall(average=None, ignore_index=255, score="abs", axis=1, caxis=-1)
    close(metric(labels.astype(np.uint8), pairs(np.moveaxis(p, 2, 1))), cm.recall(counts))
    close(ck.ComplexAccuracy()([[1], [2], [3], [4]], [0, 2, 3, 4]), 0.75)
    close(ck.ComplexAccuracy()([[1], [0], [0]], [[1], [1], [0]], [1, 1, 2]), 0.75)
    close(ck.ComplexCohenKappa(axis=None, nclass=3)([1, 2], [1, 0]), 1 / 3)


def test_what_cannot_be_counted_is_refused():
    with pytest.raises(ValueError, match="two or more classes"):
        ck.ComplexF1Score()([[1], [0]], [[0.9], [0.2]])
    with pytest.raises(ValueError, match="fractional"):
        ck.ComplexAccuracy()([[1], [0]], [[0.9], [0.2]])
    with pytest.raises(ValueError, match="needs nclass"):
        ck.ComplexRecall(axis=None)
    metric = ck.ComplexCohenKappa()
    metric([0], [[0.9, 0.1]])
    with pytest.raises(ValueError, match="counted 2 classes"):
        metric([0], [[0.8, 0.1, 0.1]])
