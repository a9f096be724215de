"""The blocked runner, made to cut small arrays into many blocks."""

import functools
import itertools
import tracemalloc

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import complexmetrics as cm
from complexmetrics._engine import blocked, sizing

from ..table import LOSSES, ROWS, SHAPE, SIGNALS, WINDOWS, distinct, each, noise, pairs
from ..test_inputs import HOLDERS


def stored(x, order, steps):
    """The same values, with the axes in another order in memory, and these steps along them."""
    room = np.empty([x.shape[axis] * abs(steps[axis]) for axis in order], x.dtype).transpose(
        np.argsort(order)
    )
    view = room[tuple(slice(None, None, step) for step in steps)]
    view[...] = x
    return view


def storage(data, x):
    steps = data.draw(st.tuples(*[st.sampled_from([1, 1, -1, 2])] * x.ndim))
    return stored(x, data.draw(st.permutations(range(x.ndim))), steps)


def assert_blocked_equals_eager(data, call, rtol=2e-5, atol=0):
    expected = call()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(blocked, "SMALL", 1)
        patch.setattr(sizing, "BLOCK_BYTES", data.draw(st.sampled_from([64, 200, 1024])))
        np.testing.assert_allclose(call(), expected, rtol=rtol, atol=atol, strict=True)


def in_either_layout(data, arrays):
    caxis = data.draw(st.none() | st.integers(0, arrays[0].ndim)) if np.iscomplexobj(arrays[0]) else None
    paired = [pairs(x, caxis) if caxis is not None and np.iscomplexobj(x) else x for x in arrays]
    return [storage(data, x) for x in paired], caxis


dtypes = st.sampled_from(["complex64", "complex128", "float32"])
reductions = st.sampled_from(["mean", "sum", None])


@each(distinct(SIGNALS))
@given(data=st.data(), dtype=dtypes, reduction=reductions)
def test_signals(row, data, dtype, reduction):
    shape = data.draw(st.permutations([9, *data.draw(st.lists(st.integers(1, 5), max_size=3))]))
    axis = tuple({shape.index(9), *data.draw(st.sets(st.integers(0, len(shape) - 1)))})
    arrays, caxis = in_either_layout(data, row.sample(shape, dtype))
    thinned = noise([data.draw(st.sampled_from([1, n])) for n in shape], float) + 1.3
    weights = data.draw(st.sampled_from([None, thinned > 0, thinned.clip(0)]))
    options = {"axis": axis, "caxis": caxis, "reduction": reduction, "weights": weights}
    assert_blocked_equals_eager(data, lambda: row(*arrays, **options), atol=5 * row.atol)


@each([*WINDOWS, *LOSSES])
@settings(max_examples=8)
@given(data=st.data(), dtype=dtypes, reduction=reductions)
def test_windows_and_losses(row, data, dtype, reduction):
    shape = data.draw(st.sampled_from([(11, 17), (2, 14, 11), (2, 1, 12, 13)]))
    arrays, caxis = in_either_layout(data, row.sample(shape, dtype))
    options = {"caxis": caxis} | ({"reduction": reduction} if row.reduction else {})
    assert_blocked_equals_eager(data, lambda: row(*arrays, **options), atol=row.atol)


@settings(max_examples=20)
@given(data=st.data(), spread=st.sampled_from([1, 7, 10**6]), ignored=st.sampled_from([None, 0]))
def test_counts(data, spread, ignored):
    pred, target, sizes = (storage(data, x) for x in np.random.default_rng(0).integers(4, size=(3, *SHAPE)))
    weights = data.draw(st.sampled_from([None, sizes / 2, sizes[0] > 0]))
    scores, options = storage(data, noise((3, 4, 12, 13))), {"weights": weights, "ignore_index": ignored}
    for function in (cm.accuracy, cm.confusion):
        assert_blocked_equals_eager(data, lambda f=function: f(pred * spread, target * spread, **options))
        assert_blocked_equals_eager(data, lambda f=function: f(scores, target, 1, **options))


@each(row for row in distinct(SIGNALS) if row.degree is not None)
def test_blocks_of_very_different_amplitudes(backend, row, tiny_blocks):
    for scales in itertools.permutations(np.float32([0, 1e-15, 1e15]), 2):
        arrays = [x * np.repeat(scales, 40) for x in row.sample((80,))]
        row.check(backend, row(*arrays), arrays)


@each(SIGNALS)
def test_nan_in_one_block(row, tiny_blocks):
    for position in (0, 79):
        arrays = row.sample((2, 80))
        arrays[-1][1, position] = np.nan
        np.testing.assert_array_equal(np.isnan(row(*arrays, axis=1, reduction=None)), [False, True])


@each(distinct(SIGNALS))
def test_blocks_without_any_weight(backend, row, tiny_blocks):
    weights = np.repeat([0.0, 2, 0, 1, 0], 32)
    arrays = [np.where(weights == 0, np.nan, x) for x in row.sample((160,))]
    row.check(backend, row(*arrays, weights=weights), arrays, weights=weights)


def extremes(dtype, shape, seed):
    """Mostly the ends of an 8-bit dtype's range, whose squares add up fastest."""
    low, high = (0, 1) if dtype == "bool" else (np.iinfo(dtype).min, np.iinfo(dtype).max)
    ends = [low, high][:: 1 if seed else -1]
    return np.random.default_rng(seed).choice([*ends, high // 3], shape, p=[0.9, 0.05, 0.05]).astype(dtype)


@each(row for row in SIGNALS if "align" not in row.options)
@pytest.mark.parametrize("dtypes", ["uint8 uint8", "int8 int8", "bool bool", "uint8 int8"])
def test_8_bit_signals_get_double_precision(backend, row, dtypes):
    arrays = [extremes(dtype, (5, 150, 301), k) for k, dtype in enumerate(dtypes.split())][
        : len(row.sample())
    ]
    for axis in (None, (1, 2), (0, 1)):
        row.check(backend, row(*arrays, axis=axis, reduction=None), arrays, axis=axis, reduction=None)


@pytest.mark.parametrize(
    "shape", [(3, 100_003), (700, 257), (400, 511), (511, 400), (9, 300, 60), (70_000, 3)]
)
def test_sums_of_8_bit_errors_are_whole_numbers(shape):
    pred, target = extremes("uint8", shape, 0), extremes("uint8", shape, 1)
    error = pred.astype(int) - target
    for axis in (None, 0, -1, (-2, -1)):
        np.testing.assert_array_equal(cm.sse(pred, target, axis=axis, reduction=None), (error**2).sum(axis))
        np.testing.assert_array_equal(cm.sae(pred, target, axis=axis, reduction=None), abs(error).sum(axis))


def test_bad_value_in_the_last_block(tiny_blocks):
    x = np.ones(500)
    with pytest.raises(ValueError, match=r"weights.*negative"):
        cm.mse(x, x, weights=np.r_[x[1:], -1])
    with pytest.raises(ValueError, match="label 2"):
        cm.confusion(x, np.r_[x[1:], 2], nclass=2)


@each(distinct(ROWS))
@pytest.mark.parametrize("holder", HOLDERS)
def test_arrays_as_people_hold_them(backend, row, holder, monkeypatch):
    monkeypatch.setattr(blocked, "SMALL", 1)
    monkeypatch.setattr(sizing, "BLOCK_BYTES", 1024)
    row.check(backend, row(*map(HOLDERS[holder], row.sample())), row.sample())


@each(distinct(ROWS))
def test_number_of_threads_changes_no_bit(row, tiny_blocks):
    arrays = row.sample(SHAPE if row in WINDOWS else (9, 50))
    for options in [{}, {"axis": 0}, {"axis": 1, "reduction": None}] if row in SIGNALS else [{}]:
        results = set()
        for threads in (1, 2, 5):
            with cm.config(threads=threads):
                results.add(row(*arrays, **options).tobytes())
        assert len(results) == 1


def peak_memory(call):
    """The value of `call` on two threads, and the most bytes that it held."""
    tracemalloc.start()
    try:
        with cm.config(threads=2):
            return call(), tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@pytest.fixture(scope="module")
def mapped(tmp_path_factory):
    """64 MiB of big-endian (real, imaginary) pairs."""
    path = tmp_path_factory.mktemp("mapped") / "recording.npy"
    np.save(path, np.tile(np.array([[3, 4], [0, 0]], ">i2"), (4096, 2048, 1)))
    return np.load(path, mmap_mode="r")


@pytest.mark.parametrize(
    ("call", "expected"),
    [
        (lambda x: cm.mse(x, x[::-1, ::-1], caxis=-1), 25),
        (lambda x: cm.entropy(x, caxis=-1, axis=1), 11),
        (lambda x: cm.sae(x[..., 0].T, x[..., 1].T, axis=1, weights=np.full(4096, 2)), 4096),
        (lambda x: cm.fnorm(x, axis=-1), 2.5),
        (lambda x: cm.nmse(x, x[..., ::-1], caxis=-1, align="gain", weights=x[..., 0]), 0),
        (lambda x: cm.accuracy(x[..., 0], x[..., 1]), 0.5),
    ],
)
def test_memory_mapped_file_is_never_loaded_whole(mapped, call, expected):
    value, peak = peak_memory(lambda: call(mapped))
    assert type(value) is np.float64
    assert value == pytest.approx(expected)
    assert peak < 32 * 2**20


@pytest.mark.parametrize("length", [2, 4, 8, 30])
@pytest.mark.parametrize("function", [cm.correlation, cm.si_sdr, functools.partial(cm.nmae, align="gain")])
def test_memory_of_short_items_that_need_every_attempt(function, length):
    target = noise((600_000 // length, length))
    weights = np.arange(target.size, dtype=float).reshape(target.shape) % 3
    pred = np.where(weights == 0, np.nan, 1e-25 * target).astype(np.complex64)
    assert peak_memory(lambda: function(pred, target, axis=1, weights=weights))[1] < 32 * 2**20


@each(distinct(SIGNALS))
@pytest.mark.parametrize("shape", [(700, 3), (300, 21), (2, 300, 47)])
@pytest.mark.parametrize("dtype", ["complex64", "float64"])
def test_many_short_rows(backend, row, shape, dtype, monkeypatch):
    monkeypatch.setattr(blocked, "SMALL", 1)
    arrays, options = row.sample(shape, dtype), {"axis": -1, "reduction": None}
    arrays[0][..., 5, :] *= 1e-15
    arrays[-1][..., 299, 1] = np.nan
    row.check(backend, row(*arrays, **options), arrays, **options)


@pytest.mark.parametrize("axis", [None, 0])
def test_a_hundred_million_elements(axis):
    x = np.broadcast_to(np.float32([[0.1, 0.3]]), (50_000_000, 2))
    np.testing.assert_allclose(cm.mse(x, x[:, ::-1], axis=axis), 0.04, rtol=1e-5)


def test_every_half_precision_number():
    x = np.arange(1 << 16, dtype=np.uint16).view(np.float16)
    with np.errstate(invalid="ignore"):
        expected = abs(x.astype(np.float32))
    np.testing.assert_array_equal(cm.pnorm(x, 1, axis=(), reduction=None), expected, strict=True)


@each(distinct(SIGNALS))
@pytest.mark.parametrize("shape", [(3001, 3), (1029, 61), (300, 7, 5)])
def test_interleaved_items(backend, row, shape):
    arrays = row.sample(shape)
    arrays[-1][-1, 1] = np.nan
    row.check(backend, row(*arrays, axis=0, reduction=None), arrays, axis=0, reduction=None)


def test_operands_in_opposite_orders():
    p, y = noise((701, 403)), np.asfortranarray(noise((701, 403), seed=1))
    np.testing.assert_allclose(cm.sae(p, y, axis=1, reduction=None), abs(p - y).sum(1), rtol=1e-5)


def test_maxima_of_short_rows_with_negative_values_after_the_first():
    logits, labels = noise((900, 60), np.float32) - 200, np.arange(900) % 60
    logits[0] += 400
    expected = np.logaddexp.reduce(logits.astype(float), 1) - logits[np.arange(900), labels]
    loss = cm.losses.average_cross_entropy(logits, labels, from_logits=True, reduction=None)
    np.testing.assert_allclose(loss, expected, rtol=1e-5)


@pytest.mark.parametrize("shape", [(128, 3), (128, 5000), (4097, 2), (10_000, 60)])
def test_a_ratio_of_column_sums_that_round_opposite_ways(shape):
    pred, target = np.full(shape, 1.999, np.float32), np.full(shape, 1.001, np.float32)
    pred[0], target[0] = 2**25, 2**24
    expected = (pred.astype(float) - target).sum(0) / target.sum(0, float)
    np.testing.assert_allclose(cm.nmae(pred, target, axis=0, reduction=None), expected, rtol=1e-5)
