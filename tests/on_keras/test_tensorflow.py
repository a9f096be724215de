"""Our functions on TensorFlow's own tensors, against their values on NumPy."""

import contextlib
import functools

import numpy as np
import pytest
import tensorflow as tf

import complexmetrics as cm
import complexmetrics.keras as ck
from complexmetrics import losses

from ..table import ROWS, distinct
from .models import classified, compiled, pairs, signals, weights_of

# This must come before TensorFlow's first operation, so it is done as the tests are collected.
CPU = tf.config.list_physical_devices("CPU")[0]
tf.config.set_logical_device_configuration(CPU, [tf.config.LogicalDeviceConfiguration()] * 2)

MODES = ["tape", "graph", "xla"]


def run(mode, function, *arrays):
    """In a graph, the batch size is unknown."""
    if mode in ("graph", "xla"):
        specs = [tf.TensorSpec((None, *x.shape[1:]), x.dtype) for x in arrays]
        function = tf.function(function, input_signature=specs, jit_compile=mode == "xla", autograph=False)
    with tf.GradientTape() if mode == "tape" else contextlib.nullcontext():
        return tf.nest.map_structure(lambda x: x.numpy(), function(*map(tf.constant, arrays)))


def agree(mode, function, *arrays):
    results = run(mode, function, *arrays)
    for name, expected in function(*arrays).items():
        np.testing.assert_allclose(results[name], expected, rtol=2e-5, err_msg=name, strict=True)


@pytest.mark.parametrize("mode", MODES)
def test_signal_metrics(mode):
    def every(p, y, w):
        names = (
            "sse mse sae mae nmse nmae ampphaerror rmse nrmse nmse_db evm snr correlation coherence si_sdr"
        )
        return {
            **{name: getattr(cm, name)(p, y, axis=(1, 2)) for name in names.split()},
            **{
                name: getattr(cm, name)(p)
                for name in ("fnorm", "pnorm", "entropy", "contrast", "papr", "enl")
            },
            "weighted": cm.mse(p, y, weights=w),
            "aligned": cm.nmse(p, y, align="phase", weights=w[:, :1, :1] + 1, reduction=None, axis=1),
            "pairs": cm.mae(cm.c2r(p), y, caxis=-1),
            "real": cm.rmse(p, w),
            "numpy": cm.mse(p[0], np.ones((8, 8), np.float32)),
            "psnr": cm.psnr(p, y, "max", axis=(1, 2)),
            "peaks": cm.psnr(p, y, w[:, 0, 0] + 1, axis=(1, 2)),
            "ssim": cm.ssim(p, y, 4),
            "map": cm.coherence_map(p, y, 3),
            "square": losses.mean_square_error(p, w, sample_weight=w[..., 0]),
            "spectral": losses.compressed_spectral_error(p, y, axis=(1, 2)),
        }

    agree(mode, every, *signals(3, 8, 8), weights_of(3, 8, 8))


@pytest.mark.parametrize("mode", MODES)
def test_classification(mode):
    def every(p, labels, y, w):
        counts = cm.confusion(p, labels, axis=-1, ignore_index=0)
        scores = (cm.kappa, cm.precision, cm.recall, cm.f1, cm.jaccard, cm.average_accuracy)
        return {
            **{score.__name__: score(counts) for score in scores},
            "counts": counts,
            "weighted": cm.confusion(p, y, axis=-1, weights=w),
            "accuracy": cm.accuracy(p, y, axis=-1, weights=w[:, :1]),
            "labels": cm.accuracy(cm.onehot2categorical(p), labels),
            "one-hot": cm.categorical2onehot(labels, 3),
            "ace": losses.average_cross_entropy(p, labels, class_weights=[1, 2, 3], ignore_index=1),
            "logits": losses.average_cross_entropy(p, y, from_logits=True, gamma=2, sample_weight=w),
        }

    agree(mode, every, *classified(6, 5, 3), weights_of(6, 5))


def test_eager_confusion_finds_its_own_labels():
    for labels in (np.array([3, 5, 5, 9]), np.array([3, 5, 5, 10**6])):
        for mode in ("eager", "tape"):
            agree(mode, lambda a, b: {"counts": cm.confusion(a, b)}, labels, labels[::-1])


@pytest.mark.parametrize("mode", ["eager", *MODES])
def test_a_long_axis_keeps_its_digits(mode):
    x = np.ones((4097, 2), np.float32)
    x[0] = 2**24
    sums = run(mode, lambda x: cm.sae(x, 0 * x, axis=0, reduction=None), x)
    np.testing.assert_allclose(sums, [16781312] * 2, rtol=4e-6)


def test_forward_mode_is_not_lost():
    x = tf.constant([3.0, 4.0])
    with tf.autodiff.ForwardAccumulator(x, tf.constant([1.0, 0.0])) as accumulator:
        norm = cm.fnorm(x)
    assert accumulator.jvp(norm).numpy() == pytest.approx(0.6)


@pytest.mark.parametrize("mode", MODES)
def test_gradients_are_zero_at_a_perfect_fit_and_when_nothing_is_labelled(mode):
    unlabelled = functools.partial(losses.average_cross_entropy, ignore_unlabeled=True)

    def gradients(p):
        with tf.GradientTape() as tape:
            tape.watch(p)
            zeros = tf.zeros_like(p)
            total = sum(
                fn(p, zeros) for fn in (cm.mae, cm.rmse, losses.compressed_spectral_error, unlabelled)
            )
        return tape.gradient(total, p)

    np.testing.assert_array_equal(run(mode, gradients, np.zeros((2, 3), np.complex64)), np.zeros((2, 3)))


@pytest.mark.parametrize("mode", ["graph", "xla"])
def test_bad_values_in_a_graph_give_no_plausible_number(mode):
    def every(p, labels):
        ace = losses.average_cross_entropy
        return ace(p, labels + 3), ace(-p, labels), ace(p * np.nan, labels), cm.confusion(p, labels + 3, -1)

    *values, counts = run(mode, every, *classified(4, 3)[:2])
    assert np.isnan(values).all()
    assert (counts == -1).all()


def test_autograph_leaves_the_adapters_alone_in_a_custom_training_step(caplog):
    (p, labels, _), weights = classified(4, 3), weights_of(4)
    loss, metric = ck.ComplexAverageCrossEntropy(ignore_index=0), ck.ComplexF1Score()

    @tf.function
    def step(p):
        return loss(labels, p, weights), metric(labels, p), ck.Loss(cm.nmse, align="gain")(p, 2 * p + 1)

    expected = (
        losses.average_cross_entropy(p, labels, ignore_index=0, sample_weight=weights),
        cm.f1(cm.confusion(p, labels, axis=-1), "macro"),
        cm.nmse(2 * p + 1, p, axis=1, align="gain"),
    )
    np.testing.assert_allclose(step(tf.Variable(p)), expected, rtol=1e-5)
    assert "AutoGraph could not" not in caplog.text


def test_autograph_leaves_the_metrics_alone(caplog):
    @tf.function
    def error(p, y):
        return cm.nmse(p, y, align="gain")

    p, y = signals(3, 4)
    assert error(p, y).numpy() == pytest.approx(cm.nmse(p, y, align="gain"), rel=1e-5)
    assert "AutoGraph could not" not in caplog.text


def test_two_replicas_train_and_count_as_one():
    p, labels, _ = classified(8, 3)

    def train(strategy):
        with strategy.scope():
            metrics = [ck.ComplexAccuracy(), ck.ComplexCohenKappa()]
            model = compiled(p, loss=ck.ComplexAverageCrossEntropy(), metrics=metrics, rate=0.1)
        history = model.fit(pairs(p), labels, batch_size=8, verbose=0).history
        return [*model.get_weights()[0].ravel(), *[values[0] for values in history.values()]]

    mirrored = tf.distribute.MirroredStrategy(["CPU:0", "CPU:1"])
    assert train(mirrored) == pytest.approx(train(tf.distribute.get_strategy()), rel=1e-5)


@pytest.mark.parametrize("mode", ["graph", "xla"])
def test_nan_stays_nan(mode):
    rows = distinct(ROWS)
    samples = [row.sample(dtype=np.float32) for row in rows]
    for first, *_ in samples:
        first[0, 0, 0] = np.nan
    samples.append(np.float32([[[0.7, 0.3], [0.6, 0.4]], [[1, 0], [np.nan, 0]]]))
    calls = [*rows, lambda p, y: cm.accuracy(p, y, axis=1)]

    def every(*arrays):
        given = iter(arrays)
        return [call(*[next(given) for _ in own]) for call, own in zip(calls, samples, strict=True)]

    results = run(mode, every, *[x for own in samples for x in own])
    assert not [call for call, x in zip(calls, results, strict=True) if not np.isnan(np.ravel(x)[0])]
