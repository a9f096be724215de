"""Recorded steps: they give what the steps themselves give, bit for bit, whatever comes next."""

import gc
import pickle
import weakref

import numpy as np
import pytest

import complexmetrics as cm
from complexmetrics._arrays._numpy_tape import Unrecordable, record
from complexmetrics._engine import blocked, replay, sizing

from ..table import ROWS, SHAPE, SIGNALS, distinct, each, noise, pairs
from ..test_inputs import HOLDERS
from .test_blocked import peak_memory


@pytest.fixture(params=["whole", "in blocks"])
def replays(request, monkeypatch):
    """`replays(first, then)` calls `then` after `first` was recorded, and compares it with a direct call."""
    if request.param == "in blocks":
        monkeypatch.setattr(blocked, "SMALL", 1)
        monkeypatch.setattr(sizing, "BLOCK_BYTES", 1024)
    used = []

    def counting(function, arrays):
        result, flat = record(function, arrays)
        return result, lambda *given: (used.append(None), flat(*given))[1]

    def outcome(call):
        try:
            return np.asarray(call())
        except ValueError as error:
            return np.asarray(str(error))

    def compare(first, then):
        replay._entry.cache_clear()
        monkeypatch.setattr(replay, "PATIENCE", 1 << 60)
        expected = [outcome(first), outcome(then)]
        monkeypatch.setattr(replay, "PATIENCE", 0)
        np.testing.assert_array_equal(outcome(first), expected[0], strict=True)
        used.clear()
        actual = outcome(then)
        assert used
        np.testing.assert_array_equal(actual, expected[1], strict=True)
        return actual

    monkeypatch.setattr(replay, "record", counting)
    yield compare
    replay._entry.cache_clear()


@each(ROWS)
@pytest.mark.parametrize("dtype", ["complex64", "float64"])
def test_other_values_of_the_same_layout(row, dtype, replays):
    first, then = (row.sample(SHAPE, dtype, seed) for seed in (1, 2))
    for x in then:
        x.flags.writeable = False
    choices = [{"axis": 0}, {"axis": -1, "reduction": None}, {"weights": noise(dtype=float).clip(0)}]
    for options in [{}, *choices] if row in SIGNALS else [{}]:
        replays(lambda o=options: row(*first, **o), lambda o=options: row(*then, **o))


@each(distinct(ROWS))
@pytest.mark.parametrize("factor", [0, 1e-25, 1e25, -1, np.nan, np.inf])
def test_values_that_take_other_branches(row, factor, replays):
    usual = row.sample()
    with np.errstate(all="ignore"):
        odd = [usual[0] * np.float32([1, factor, 1])[:, None, None], *usual[1:]]
    options = {"axis": (1, 2), "reduction": None} if row in SIGNALS else {}
    replays(lambda: row(*usual, **options), lambda: row(*odd, **options))


@each(distinct(SIGNALS))
def test_usual_values_after_odd_ones(row, replays):
    usual = row.sample()
    replays(lambda: row(*[x * np.float32(0) for x in usual]), lambda: row(*usual))


@pytest.mark.parametrize("holder", [*HOLDERS, "pairs"])
def test_arrays_as_people_hold_them(holder, replays):
    hold, caxis = (lambda x: pairs(x, 1), 1) if holder == "pairs" else (HOLDERS[holder], None)
    a, b, c = (hold(noise(seed=seed)) for seed in range(3))
    replays(lambda: cm.si_sdr(a, a, caxis=caxis), lambda: cm.si_sdr(a, a, caxis=caxis))
    replays(lambda: cm.mae(a, a, caxis=caxis), lambda: cm.mae(b, c, caxis=caxis))


def test_an_unpickled_dtype_takes_the_same_path(replays):
    own = [noise((40, 80), np.float32, seed) for seed in (0, 1)]
    crops = [[x[:, :50] for x in arrays] for arrays in (own, pickle.loads(pickle.dumps(own)))]
    replays(lambda: cm.coherence(*crops[0]), lambda: cm.coherence(*crops[1]))


def test_recording_makes_no_second_result(monkeypatch):
    monkeypatch.setattr(replay, "PATIENCE", 0)
    matrix, peak = peak_memory(lambda: cm.confusion([0, 1], [1, 1], nclass=1001))
    assert peak < 1.1 * matrix.nbytes


def test_a_bad_value_while_recording_raises_as_ever_and_spoils_nothing(monkeypatch):
    monkeypatch.setattr(replay, "PATIENCE", 0)
    with pytest.raises(ValueError, match="pred has the label 7, but the 5 classes"):
        cm.confusion([0, 7], [1, 1], nclass=5)
    assert [cm.confusion([0, k], [1, 1], nclass=5)[k, 1] for k in (2, 3)] == [1, 1]


def test_bad_values_still_raise(replays):
    x, labels = np.ones(500), np.arange(500) % 3
    message = replays(lambda: cm.mse(x, x, weights=x), lambda: cm.mse(x, x, weights=np.r_[x[1:], -1]))
    assert "negative" in str(message)
    message = replays(
        lambda: cm.confusion(labels, labels, nclass=3),
        lambda: cm.confusion(labels, np.r_[labels[1:], 3], nclass=3),
    )
    assert "label 3" in str(message)


def test_options_and_layouts_have_tapes_of_their_own(monkeypatch):
    monkeypatch.setattr(replay, "PATIENCE", 0)
    x = np.float32([[3, 4], [0, 0]])
    for _ in range(3):
        assert cm.pnorm(x, 0.5) == pytest.approx((3**0.5 + 2) ** 2)
        assert cm.pnorm(x, 3) == pytest.approx(91 ** (1 / 3))
        assert [cm.psnr(x, 0 * x, peak) for peak in (2.5, 25)] == pytest.approx([0, 20], abs=1e-5)
        assert cm.fnorm(x, axis=1, reduction=None).tolist() == [5, 0]
        assert cm.fnorm(x.T, axis=1, reduction=None).tolist() == [3, 4]
        assert cm.fnorm(x, axis=1, reduction="sum") == 5
        assert cm.fnorm(x.view(np.int32), axis=1) > 1e8


def test_results_are_the_callers_own_and_inputs_are_not_kept(monkeypatch):
    monkeypatch.setattr(replay, "PATIENCE", 0)
    x = noise()
    results = [cm.fnorm(x, axis=0, reduction=None) for _ in range(3)]
    assert not np.shares_memory(*results[1:])
    kept = weakref.ref(x)
    gc.disable()
    try:
        del x
        assert kept() is None
    finally:
        gc.enable()


def test_a_temporary_is_not_written_over_while_a_view_of_it_is_needed():
    def function(x):
        doubled = x * 2
        view = doubled.reshape(2, -1)
        return (doubled + 1) * 3, view.max(1)

    x = np.arange(4.0)
    ((tripled, top),) = record(function, x)[1](x)
    assert (tripled.tolist(), top.tolist(), x.tolist()) == ([3, 9, 15, 21], [2, 6], [0, 1, 2, 3])


@pytest.mark.parametrize(
    "function",
    [
        np.asarray,
        np.nonzero,
        np.where,
        lambda x: x[x > 0],
        lambda x: x.tolist(),
        lambda x: np.add(x, 1, out=np.empty(3)),
        lambda x: np.add.at(np.zeros(3), [0, 1, 1], x),
        lambda x: (x, np.zeros(3)),
        lambda x: x[:, None] + np.zeros(1 << 20),
    ],
)
def test_what_a_tape_could_not_repeat(function):
    with pytest.raises(Unrecordable):
        record(function, np.arange(3.0))
