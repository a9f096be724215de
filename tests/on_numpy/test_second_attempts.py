"""Items that the blocked runner must compute again, among many that it need not."""

import numpy as np
import pytest

import complexmetrics as cm
from complexmetrics._engine import blocked, eager, threads
from complexmetrics._engine.block import PLAIN

from .. import definitions
from ..table import SIGNALS, distinct, double, each, noise, pairs


@each(distinct(SIGNALS))
@pytest.mark.parametrize("axis", [0, 1])
def test_a_few_hard_items(row, axis):
    arrays = [np.ascontiguousarray(x) for x in row.sample((1500, 4))]
    arrays[0][3] = arrays[-1][3] * np.complex64(1 + 1e-5 * noise((4,)))
    for x in arrays:
        x[5] *= np.float32(1e-15)
        x[7] *= np.float32(1e15)
        x[9, 0] = np.nan
    moved = [np.ascontiguousarray(x.T) if axis == 0 else x for x in arrays]
    values = row(*moved, axis=axis, reduction=None)
    expected = row.expected(*[x[:12] for x in arrays], axis=1, reduction=None)
    np.testing.assert_allclose(values[:12], expected, **row.tolerance())


def test_one_hard_item_of_one_element():
    p, y = noise((5000,)), noise((5000,), seed=1)
    p[7] = y[7]
    np.testing.assert_allclose(
        cm.nmse(p, y, axis=(), reduction=None), abs(p - y) ** 2 / abs(y) ** 2, rtol=1e-5
    )


def test_ignored_samples_do_not_vouch_for_confident_ones():
    logits, labels = np.float32([[12, 0]] * 4 + [[0, 0]] * 4), [0] * 4 + [-100] * 4
    loss = cm.losses.average_cross_entropy(logits, labels, from_logits=True, ignore_index=-100)
    assert loss == pytest.approx(np.log1p(np.exp(-12)), rel=1e-5)


def test_real_gain_of_a_nearly_imaginary_fit():
    y = noise((3000,))
    p = np.complex64(1j + 1e-4) * y + 0.05 * noise((3000,), seed=1)
    assert cm.si_sdr(p, y, "real") == pytest.approx(cm.si_sdr(double(p), double(y), "real"), abs=1e-4)


def test_weights_too_small_for_single_precision():
    p, y = 1e10 * noise((99,)), 1e10 * noise((99,), seed=1)
    assert cm.coherence(p, y, weights=np.full(99, 1e-46)) == pytest.approx(cm.coherence(p, y), abs=1e-5)


@pytest.mark.parametrize(("x", "p"), [(1.7e308, 1000), (1e-315, 100)])
def test_norms_at_the_ends_of_the_range(x, p):
    assert cm.pnorm([x, 0], p) == x


def test_real_nan_spoils_the_phase_too():
    assert np.isnan(cm.ampphaerror([np.nan, 1.0], [1.0, 1.0]).phase)


def test_a_helper_that_was_queued_but_reported_as_failed_is_waited_for(monkeypatch):
    pool = threads._pool(1)

    class Refusing:
        def submit(self, *args):
            pool.submit(*args)
            raise RuntimeError("can't start new thread")

    monkeypatch.setattr(threads, "_pool", lambda workers: Refusing())
    with cm.config(threads=2):
        assert threads.fold(lambda k: int(np.ones(1 << 18).max()), 40, int.__add__) == 40


@pytest.mark.parametrize(("dtype", "least", "exact"), [("complex64", -37, 300), ("complex128", -300, 140)])
def test_coherence_map_of_a_taper_that_underflows(dtype, least, exact):
    x = (noise((300, 40), complex) * np.logspace(0, least, 300)[:, None]).astype(dtype)
    gamma = cm.coherence_map(x, 1j * x)
    np.testing.assert_allclose(gamma[:exact], -1j, atol=1e-5)
    assert np.all(abs(gamma) <= 1)


def test_coherence_of_a_decay_to_nothing():
    decay = np.exp(-np.arange(384) / 5.3)[:, None]
    p, y = ((z * decay).astype(np.complex64) for z in SIGNALS[0].sample((384, 2048)))
    expected = cm.coherence(double(p), double(y), axis=0, reduction=None)
    np.testing.assert_allclose(cm.coherence(p, y, axis=0, reduction=None), expected, atol=1e-5)


def test_a_confident_row_of_many_classes():
    logits = np.zeros((1000, 2), np.float32)
    logits[0] = 10.125
    loss = cm.losses.average_cross_entropy(logits, [0, 0], axis=0, from_logits=True)
    assert loss == pytest.approx(np.log1p(999 * np.exp(-10.125)), rel=1e-5)


@pytest.fixture
def attempts(monkeypatch):
    """The care of each block's attempt, and its number of elements."""
    seen, measure = [], blocked.measure

    def watched(job, formula, operands, care, *more):
        seen.append((care, operands.signals[0].real.size))
        return measure(job, formula, operands, care, *more)

    for module in (blocked, eager):
        monkeypatch.setattr(module, "measure", watched)
    monkeypatch.setattr(blocked, "replayed", lambda step, job, arrays, _, *more: step(job, arrays, *more))
    return seen


@each(row for row in distinct(SIGNALS) if row.field is None and row.options.get("p") != 0.5)
@pytest.mark.parametrize("axis", [0, (1, 2)])
@pytest.mark.parametrize("caxis", [None, 0])
def test_an_empty_background_needs_no_second_attempt(row, axis, caxis, attempts):
    arrays = row.sample((40, 4, 300))
    for x in arrays:
        x[:3] *= 0  # of either sign
        x[:, :, :50] *= 0
    given = arrays if caxis is None else [pairs(x, 0) for x in arrays]
    values = row(*given, axis=axis, caxis=caxis, reduction=None)
    assert {care for care, _ in attempts} == {PLAIN}
    np.testing.assert_allclose(values, row.expected(*arrays, axis=axis, reduction=None), **row.tolerance())


@pytest.mark.parametrize("length", [3, 300])
@pytest.mark.parametrize("lone", [1e-30, -1e-30j])
def test_squares_that_vanish_are_not_an_empty_item(length, lone):
    x = np.zeros((2000, length), np.complex64)
    x[7, -1] = lone
    expected = np.float32(1e-30) * (np.arange(2000) == 7)
    np.testing.assert_array_equal(cm.fnorm(x, axis=1, reduction=None), expected)
    np.testing.assert_array_equal(cm.rmse(x.T, 0 * x.T, axis=0, reduction=None) > 0, expected > 0)
    assert cm.fnorm(pairs(x, 0), caxis=0) == expected[7]


def test_a_close_match_is_not_first_taken_whole_in_single_precision(attempts, tiny_blocks):
    y = noise((3000,))
    p = np.complex64(1j) * y + np.float32(1e-4) * noise((3000,), seed=1)
    with cm.config(threads=1):
        assert cm.si_sdr(p, y) == pytest.approx(definitions.si_sdr(double(p), double(y), 1.0), abs=1e-4)
    assert sum(size for care, size in attempts if care == PLAIN) < 100


@pytest.mark.parametrize("window", ["uniform", "gaussian"])
@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("fill", [-9999, 1e9, 1e15])
def test_ssim_beside_a_fill_value(window, dtype, fill):
    pred, target = (0.1 * x for x in SIGNALS[0].sample((2, 90, 70), dtype))
    pred[0, 40, 30] = fill
    pred[1, :20] = target[1, :20] = fill
    expected = definitions.ssim(double(pred), double(target), 1, window)
    np.testing.assert_allclose(cm.ssim(pred, target, 1, window, reduction=None), expected, rtol=0, atol=1e-5)
