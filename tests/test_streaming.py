"""An accumulator gives the single call's result, however the data was cut."""

import functools
import pickle

import numpy as np
import pytest

import complexmetrics as cm

from .table import LOSSES, SHAPE, SIGNALS, WINDOWS, distinct, each, noise, pairs

CUTS = (slice(0, 1), slice(1, 1), slice(1, None))
REDUCING = [*distinct(SIGNALS), *distinct(LOSSES), *(row for row in distinct(WINDOWS) if row.reduction)]


def fed(backend, metric, arrays, cuts=CUTS, weights=None, **options):
    acc = cm.Accumulator(metric, **options)
    for cut in cuts:
        acc.update(
            *[backend.array(x[cut]) for x in arrays], weights=None if weights is None else weights[cut]
        )
    return acc


def agrees(backend, row, arrays, weights=None, **options):
    acc = fed(backend, row.function, arrays, weights=weights, **row.options, **options)
    if weights is not None:
        options["sample_weight" if row in LOSSES else "weights"] = weights
    row.check(backend, row.pick(acc.compute()), arrays, **options)


@each(row for row in distinct(SIGNALS) if "align" not in row.options)
def test_items_across_batches(backend, row):
    weights = np.random.default_rng(0).integers(3, size=SHAPE)
    agrees(backend, row, row.sample())
    agrees(backend, row, row.sample(), weights, axis=(0, 2), reduction=None)


@each(REDUCING)
@pytest.mark.parametrize("reduction", ["mean", None])
def test_items_within_batches(backend, row, reduction):
    agrees(backend, row, row.sample(), reduction=reduction, **({"axis": (1, 2)} if row in SIGNALS else {}))


def test_weights_of_a_loss_are_its_sample_weights(backend):
    agrees(backend, LOSSES[0], LOSSES[0].sample(), np.linspace(0, 2, 36).reshape(SHAPE[:-1]))


def test_items_may_differ_in_size(backend):
    acc, images = cm.Accumulator(cm.entropy, axis=(1, 2)), [noise((2, 3, 4)), noise((1, 5, 2))]
    for batch in images:
        acc.update(backend.array(batch))
    backend.check(acc.compute(), np.mean([cm.entropy(image) for batch in images for image in batch]))


def test_layouts_and_precisions_may_differ(backend):
    p, y = noise((4, 5)), noise((4, 5), seed=1)
    acc = cm.Accumulator(cm.correlation, caxis=-1)
    acc.update(backend.array(pairs(p[:2])), backend.array(pairs(y[:2])))
    acc.update(p[2:].astype(complex), y[2:])
    backend.check(acc.compute(), cm.correlation(p, y), dtype=np.complex128)


def test_classification(backend):
    pred, target = np.random.default_rng(0).integers(4, size=(2, 30))
    scores, weights = noise((30, 4)), np.arange(30.0)
    for metric, arrays, options in [
        (cm.accuracy, (pred, target), {"ignore_index": 1}),
        (cm.accuracy, (scores, target), {"axis": 1}),
        (cm.confusion, (pred, target), {"nclass": 5}),
        (cm.confusion, (scores, target), {"axis": 1}),
    ]:
        backend.check(fed(backend, metric, arrays, **options).compute(), metric(*arrays, **options))
        acc = fed(backend, metric, arrays, weights=weights, **options)
        backend.check(acc.compute(), metric(*arrays, weights=weights, **options))


def test_confusion_finds_its_classes_across_batches(backend):
    pred, target = np.array([7, -1, 10**6, 2]), np.array([7, 2, 2, 5])
    if backend.lazy:
        with pytest.raises(ValueError, match="nclass"):
            fed(backend, cm.confusion, (pred, target))
    else:
        backend.check(fed(backend, cm.confusion, (pred, target)).compute(), cm.confusion(pred, target))


def test_a_stream_keeps_its_digits(backend):
    acc, one, zero = cm.Accumulator(cm.mse), *(backend.array(np.float32([x])) for x in (1, 0))
    acc.update(backend.array(np.float32([4096])), zero)
    for _ in range(100):
        acc.update(one, zero)
    backend.check(acc.compute(), 166112.0396039604, rtol=2e-7)


def test_an_empty_shard(backend):
    shards = [
        fed(backend, cm.mse, (np.array(e), np.zeros(len(e))), [slice(None)]) for e in ([], [1.0], [3.0] * 3)
    ]
    backend.check(functools.reduce(cm.Accumulator.merge, [*shards, cm.Accumulator(cm.mse)]).compute(), 7)


def test_merge_and_compute_change_nothing(backend):
    a, b = (fed(backend, cm.fnorm, (np.array([x]),), [slice(None)]) for x in (3.0, 4.0))
    backend.check(a.merge(b).compute(), 5)
    backend.check(a.compute(), 3)
    a.update(backend.array([4.0]))
    backend.check(a.compute(), 5)
    backend.check(b.compute(), 4)


def test_pickles_and_goes_on(backend):
    p, y = noise(), noise(seed=1)
    acc = pickle.loads(pickle.dumps(fed(backend, cm.si_sdr, (p, y), CUTS[:2], zero_mean=True)))
    acc.update(backend.array(p[1:]), backend.array(y[1:]))
    backend.check(acc.compute(), cm.si_sdr(p, y, zero_mean=True), atol=1e-4)


def test_a_refused_batch_changes_nothing(backend):
    x = noise((2, 3))
    acc = fed(backend, cm.entropy, (x,), axis=0, reduction=None)
    with pytest.raises(ValueError, match="shape"):
        acc.update(backend.array(noise((2, 1))))
    if backend.raises:
        with pytest.raises(ValueError, match="weights"):
            acc.update(backend.array(x), weights=backend.array(-np.ones((2, 3))))
    backend.check(acc.compute(), cm.entropy(x, axis=0, reduction=None))


@pytest.mark.parametrize("batches", [[[[0], [1]], [[1], [1]]], [[[1, 1, 0]], [[0, 1, 0]]]])
def test_a_batch_of_labels_may_happen_to_look_one_hot(backend, batches):
    acc = cm.Accumulator(cm.accuracy)
    for batch in batches:
        acc.update(backend.array(batch), backend.array(batch))
    assert backend.numpy(acc.compute()) == 1
