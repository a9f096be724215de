"""However an array is chunked, the result is lazy and is NumPy's."""

import gc
import threading
import weakref

import dask
import dask.array as da
import numpy as np
import pytest

import complexmetrics as cm
from complexmetrics._engine import blocked

from ..table import LOSSES, ROWS, SIGNALS, distinct, each, noise, pairs

UNEVEN = ((1, 0, 2), (0, 2, 7, 3), (12, 1))
OTHER = ((3,), (5, 7), (4, 0, 9))


def forbidden(*_, **__):
    raise AssertionError("building the graph computed something")


@each(distinct(ROWS))
def test_uneven_empty_and_unequal_chunks(backend, row):
    arrays = row.sample()
    lazy = [da.from_array(x, chunks[: x.ndim]) for x, chunks in zip(arrays, (UNEVEN, OTHER), strict=False)]
    options = {"axis": (0, 1), "reduction": None} if row in SIGNALS else {}
    with dask.config.set(scheduler=forbidden):
        result = row(*lazy, **options)
    row.check(backend, result, arrays, **options)


@each([SIGNALS[1], LOSSES[0]])
def test_pairs_split_across_chunks_beside_numpy(backend, row):
    pred, target = row.sample()
    lazy = da.from_array(pairs(pred, 1), (2, 1, 5, 6))
    result = row(lazy, pairs(target, 1) if np.iscomplexobj(target) else target, caxis=1)
    row.check(backend, result, (pred, target))


def test_windows_reach_across_many_chunks(backend):
    p, y = noise((2, 50, 41)), noise((2, 50, 41), seed=1)
    lazy = da.from_array(p, (1, 3, 17)), da.from_array(y, (2, 25, 12))
    backend.check(cm.coherence_map(*lazy, (7, 3)), cm.coherence_map(p, y, (7, 3)), atol=1e-6)
    for options in ({"vpeak": "max", "window": "gaussian"}, {"vpeak": [3, 5]}):
        backend.check(
            cm.ssim(*lazy, reduction=None, **options), cm.ssim(p, y, reduction=None, **options), atol=1e-6
        )


def test_records_and_masked_chunks(backend):
    z = noise((9, 8))
    records = da.from_array(z.view([("r", "f4"), ("i", "f4")]), 5)
    backend.check(cm.entropy(records), cm.entropy(z), dtype=np.float32)
    backend.check(cm.coherence_map(records, z), cm.coherence_map(z, z), atol=1e-6)
    backend.check(cm.r2c(records), z)
    masked = da.ma.masked_equal(da.from_array(np.array([1.0, 3.0, -999.0]), 2), -999.0)
    backend.check(cm.mse(masked, np.zeros(3)), 5)


def test_bad_values_raise_when_computed():
    ones = da.ones(4, chunks=2)
    with dask.config.set(scheduler=forbidden):
        results = [
            (cm.mse(ones, ones, weights=-ones), "weights"),
            (cm.psnr(ones, 9 * ones), "vpeak"),
            (cm.confusion(ones, 5 * ones, nclass=2), "label 5"),
            (cm.accuracy(da.eye(4, chunks=2), da.eye(4, chunks=2)), "one-hot"),
        ]
    for result, cause in results:
        with pytest.raises(ValueError, match=cause):
            result.compute()


def test_results_that_differ_only_in_options_share_a_graph_safely():
    x = noise()
    lazy = da.from_array(x, 5)
    calls = [lambda x, p=p: cm.pnorm(x, p) for p in (3, 4)] + [
        lambda x, v=v: cm.psnr(x, 2 * x, v) for v in (1, 2)
    ]
    np.testing.assert_allclose(
        dask.compute(*[call(lazy) for call in calls]), [call(x) for call in calls], rtol=1e-5
    )


def test_unknown_chunk_sizes_name_the_remedy():
    x = da.arange(5.0, chunks=2)
    with pytest.raises(ValueError, match="compute_chunk_sizes"):
        cm.fnorm(x[x > 1])


def test_chunks_are_blocked_and_threads_do_not_nest(monkeypatch, tiny_blocks):
    seen, step = [], blocked.replayed

    def spy(*args):
        seen.append(threading.current_thread())
        return step(*args)

    monkeypatch.setattr(blocked, "replayed", spy)
    with cm.config(threads=4):
        cm.entropy(da.from_array(noise((4000,)), 2000)).compute(scheduler="sync")
    assert len(seen) > 100
    assert set(seen) == {threading.current_thread()}


def test_a_chunk_is_freed_without_the_garbage_collector(tiny_blocks):
    made = []

    def chunk():
        values = noise((100,))
        made.append(weakref.ref(values if values.base is None else values.base))
        return values

    lazy = da.concatenate([da.from_delayed(dask.delayed(chunk)(), (100,), np.complex64) for _ in range(4)])
    gc.disable()
    try:
        cm.entropy(lazy).compute(scheduler="sync")
        assert [reference() is None for reference in made] == [True] * 4
    finally:
        gc.enable()


def test_nothing_but_empty_chunks(backend):
    x = da.arange(6.0, chunks=2)
    empty = x[x > 9].compute_chunk_sizes()
    backend.check(cm.snr(empty, empty), np.nan)
