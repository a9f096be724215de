"""Invariants of every signal metric, on generated shapes and data."""

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

import complexmetrics as cm

from .table import SIGNALS, distinct, each

seeds = st.integers(0, 999)
shapes = st.sampled_from([(7,), (2, 9), (4, 1, 5)])
few = settings(max_examples=4)


def value(backend, row, arrays, **options):
    return backend.numpy(row(*map(backend.array, arrays), **options))


def assert_close(row, actual, expected):
    np.testing.assert_allclose(actual, expected, rtol=3e-5, atol=2 * row.atol)


@each(row for row in distinct(SIGNALS) if row.degree is not None)
@few
@given(shape=shapes, seed=seeds, exponent=st.integers(-45, 45))
def test_scale(backend, row, shape, seed, exponent):
    arrays, scale = row.sample(shape, seed=seed), 2.0**exponent
    expected = value(backend, row, arrays) * scale**row.degree
    assert_close(row, value(backend, row, [x * scale for x in arrays]), expected)


@each(distinct(SIGNALS))
@few
@given(shape=shapes, seed=seeds, angle=st.floats(-4, 4))
def test_phase_common_to_all_inputs(backend, row, shape, seed, angle):
    arrays, turn = row.sample(shape, seed=seed), np.complex64(np.exp(1j * angle))
    assert_close(row, value(backend, row, [x * turn for x in arrays]), value(backend, row, arrays))


@each(row for row in distinct(SIGNALS) if "align" in row.options or row.function in (cm.coherence, cm.si_sdr))
@few
@given(shape=shapes, seed=seeds, angle=st.floats(-4, 4), gain=st.floats(1e-3, 1e3))
def test_phase_and_gain_of_the_prediction(backend, row, shape, seed, angle, gain):
    pred, target = row.sample(shape, seed=seed)
    factor = np.complex64(np.exp(1j * angle) * (1 if row.options.get("align") == "phase" else gain))
    assert_close(row, value(backend, row, (pred * factor, target)), value(backend, row, (pred, target)))


@each(distinct(SIGNALS))
@few
@given(order=st.permutations(range(9)), seed=seeds)
def test_permutation(backend, row, order, seed):
    arrays = row.sample((2, 9), seed=seed)
    assert_close(row, value(backend, row, [x[::-1, order] for x in arrays]), value(backend, row, arrays))


@each(distinct(SIGNALS))
@few
@given(counts=st.lists(st.integers(0, 4), min_size=5, max_size=5), seed=seeds)
def test_whole_weights_are_repeats(backend, row, counts, seed):
    arrays, counts = row.sample((2, 9), seed=seed), np.array([1, 2, 1, 3, *counts])
    options = {"axis": 1, "reduction": None}
    repeated = value(backend, row, [np.repeat(x, counts, axis=1) for x in arrays], **options)
    assert_close(row, value(backend, row, arrays, weights=backend.array(counts), **options), repeated)
