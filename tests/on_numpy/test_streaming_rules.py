"""What an accumulator refuses, what it keeps, and any split under hypothesis."""

import itertools
import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import complexmetrics as cm

from ..table import LOSSES, SIGNALS, distinct, each, noise, pairs

ROWS = 9


@each([*(row for row in distinct(SIGNALS) if "align" not in row.options), *distinct(LOSSES)])
@given(data=st.data())
def test_any_split_and_any_order_of_merges(row, data):
    arrays = row.sample((ROWS, 4), np.complex128)
    if row in SIGNALS:  # rows of very different size, some of them with no power at all
        scales = np.array([1, 0, 1e-9, 1, 1e6, 0, 1, 3, 1])[:, None] * data.draw(st.sampled_from([1, 1e-140]))
        arrays = [x * scales for x in arrays]
    cuts = sorted(data.draw(st.lists(st.integers(0, ROWS), max_size=5)))
    shards = []
    for start, stop in itertools.pairwise([0, *cuts, ROWS]):
        shards.append(cm.Accumulator(row.function, **row.options))
        shards[-1].update(*[x[start:stop] for x in arrays])
    while len(shards) > 1:
        a, b = (shards.pop(data.draw(st.integers(0, len(shards) - 1))) for _ in range(2))
        shards.append(a.merge(b))
    np.testing.assert_allclose(row.pick(shards[0].compute()), row(*arrays), rtol=1e-9)


def test_the_state_does_not_grow():
    acc, sizes = cm.Accumulator(cm.contrast, axis=0), []
    for updates in (300, 3000):
        for _ in range(updates):
            acc.update(noise((2, 5)))
        sizes.append((len(pickle.dumps(acc)), len(acc._stack)))
    assert sizes[0] == sizes[1]


def test_batches_may_be_overwritten_and_results_changed():
    acc, batch = cm.Accumulator(cm.pnorm, p=1, axis=(), reduction=None), np.array([1.0, 2.0])
    acc.update(batch)
    batch[:] = acc.compute()[:] = 9
    assert acc.compute().tolist() == [1, 2]
    acc = cm.Accumulator(cm.confusion, nclass=1)
    acc.update([0], [0])
    acc.compute()[:] = 9
    assert acc.compute().tolist() == [[1]]


def test_large_batches_in_many_tiles(tiny_blocks):
    x = noise((6, 40, 3))
    x[:, 7] = 0
    x[:, 9] *= 1e-30
    acc = cm.Accumulator(cm.fnorm, axis=0, reduction=None)
    acc.update(x[:2])
    acc.update(x[2:])
    np.testing.assert_allclose(acc.compute(), np.linalg.norm(x.astype(complex), axis=0), rtol=1e-6)


def test_text_labels():
    acc = cm.Accumulator(cm.confusion)
    acc.update(["owl"], ["owl"])
    acc.update(["cat", "zebra"], ["owl", "zebra"])
    assert acc.compute().tolist() == [[0, 1, 0], [0, 1, 0], [0, 0, 1]]


def test_reset_and_compute_before_any_update():
    acc = cm.Accumulator(cm.mse)
    acc.update([1], [0])
    acc.reset()
    with pytest.raises(ValueError, match="update"):
        acc.compute()


@pytest.mark.parametrize("options", [{"align": "gain"}, {"align": "phase", "axis": (0, 1)}])
def test_pooled_alignment_is_refused_at_once(options):
    with pytest.raises(ValueError, match="align"):
        cm.Accumulator(cm.nmse, **options)


IMAGES = noise((2, 8, 8))


@pytest.mark.parametrize(
    ("metric", "options", "batch", "reason"),
    [
        (cm.mse, {"align": "gain", "axis": -3}, (IMAGES, IMAGES), "align"),
        (cm.psnr, {}, (IMAGES, IMAGES), "vpeak would be guessed"),
        (cm.psnr, {"vpeak": [1, 2], "axis": (1, 2)}, (IMAGES, IMAGES), "vpeak runs along"),
        (cm.mse, {"weights": np.ones((2, 1, 1))}, (IMAGES, IMAGES), "weights runs along"),
        (cm.ssim, {"vpeak": 1}, (IMAGES[0], IMAGES[0]), "leading axis"),
        (cm.accuracy, {"axis": 0}, (IMAGES, IMAGES.real > 0), "leading axis"),
        (cm.entropy, {"caxis": 0}, (pairs(IMAGES, 0),), "caxis"),
        (cm.coherence_map, {}, (IMAGES, IMAGES), "reduces nothing"),
    ],
)
def test_what_cannot_be_exact_is_refused(metric, options, batch, reason):
    with pytest.raises(ValueError, match=reason):
        cm.Accumulator(metric, **options).update(*batch)


def test_a_fixed_mask_and_the_peak_of_a_dtype_are_exact():
    mask, pixels = np.eye(8, dtype=bool), np.arange(128, dtype=np.uint8).reshape(2, 8, 8)
    acc = cm.Accumulator(cm.psnr, weights=mask)
    for image in pixels:
        acc.update(image[None] // 2, image[None])
    assert acc.compute() == pytest.approx(cm.psnr(pixels // 2, pixels, weights=mask))


def test_only_equal_accumulators_merge():
    ace = cm.losses.average_cross_entropy
    with pytest.raises(ValueError, match="mse and mae"):
        cm.Accumulator(cm.mse).merge(cm.Accumulator(cm.mae))
    with pytest.raises(ValueError, match="axis"):
        cm.Accumulator(cm.mse).merge(cm.Accumulator(cm.mse, axis=1))
    with pytest.raises(ValueError, match="class_weights"):
        cm.Accumulator(ace, class_weights=[1, 2]).merge(cm.Accumulator(ace, class_weights=[1, 3]))
    merged = cm.Accumulator(ace, class_weights=[1, 2]).merge(
        cm.Accumulator(ace, class_weights=np.array([1.0, 2.0]), reduction="MEAN")
    )
    assert repr(merged) == "Accumulator(average_cross_entropy, class_weights=[1, 2])"


def test_wrong_metrics_options_and_weights():
    with pytest.raises(TypeError, match=r"accumulate cm\.confusion"):
        cm.Accumulator(cm.kappa)
    with pytest.raises(TypeError, match="no option vpeak"):
        cm.Accumulator(cm.mse, vpeak=1)
    with pytest.raises(TypeError, match="takes no weights"):
        cm.Accumulator(cm.ssim, vpeak=1).update(IMAGES, IMAGES, weights=1)


def test_options_cannot_change_between_batches():
    acc = cm.Accumulator(cm.psnr)
    with pytest.raises(TypeError, match="pred, target"):
        acc.update([1], [2], 100)
    acc.update(np.uint8([1]), np.uint8([2]))
    with pytest.raises(ValueError, match=r"255\.0 and 65535\.0"):
        acc.update(np.uint16([1]), np.uint16([2]))


def test_the_other_name_of_axis_keeps_alignment_within_batches():
    acc = cm.Accumulator(cm.psnr, vpeak=1, align="gain", axis=None, dim=(1, 2))
    acc.update(IMAGES, IMAGES[::-1])
    np.testing.assert_allclose(acc.compute(), cm.psnr(IMAGES, IMAGES[::-1], 1, align="gain", dim=(1, 2)))


def test_a_batch_with_a_silent_target():
    y = 100 * noise((200,), float) * (np.arange(200) >= 100)
    p = y + 30 * noise((200,), float, seed=1)
    acc = cm.Accumulator(cm.si_sdr)
    acc.update(p[:100], y[:100])
    acc.update(p[100:], y[100:])
    assert acc.compute() == pytest.approx(cm.si_sdr(p, y))


def test_a_batch_with_one_weighted_element():
    acc = cm.Accumulator(cm.si_sdr, zero_mean=True)
    acc.update([1.0, 2, 4], [1.0, 3, 4])
    acc.update([5.0, 0], [6.0, 0], weights=[1, 0])
    assert acc.compute() == pytest.approx(cm.si_sdr([1, 2, 4, 5], [1, 3, 4, 6], zero_mean=True))


def test_an_option_array_may_be_overwritten():
    peak = np.array(10.0)
    acc = cm.Accumulator(cm.psnr, vpeak=peak)
    acc.update([1.0], [0.0])
    peak *= 10
    assert acc.compute() == 20


def test_peaks_as_keepdims_leaves_them():
    peaks = abs(IMAGES).max((1, 2), keepdims=True)
    for metric, options in ((cm.psnr, {"axis": (1, 2)}), (cm.ssim, {})):
        assert metric(IMAGES[::-1], IMAGES, peaks, **options) == pytest.approx(
            metric(IMAGES[::-1], IMAGES, "max", **options)
        )


def test_one_hot_targets_are_refused_at_the_first_batch_that_has_any():
    acc = cm.Accumulator(cm.accuracy)
    acc.update(np.eye(3)[:0], np.eye(3)[:0])
    for _ in range(2):
        with pytest.raises(ValueError, match="one-hot"):
            acc.update(np.eye(3), np.eye(3))
