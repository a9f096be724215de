"""Every row of the table against its definition, with each of the shared options."""

import numpy as np
import pytest

from .table import LOSSES, ROWS, SHAPE, SIGNALS, WINDOWS, distinct, each, pairs


def agrees(backend, row, arrays, **options):
    moved = {key: backend.array(x) if isinstance(x, np.ndarray) else x for key, x in options.items()}
    row.check(backend, row(*map(backend.array, arrays), **moved), arrays, **options)


def as_pairs(backend, arrays, caxis):
    return [backend.array(pairs(x, caxis) if np.iscomplexobj(x) else x) for x in arrays]


@each(ROWS)
@pytest.mark.parametrize("dtype", ["complex64", "complex128", "float32"])
def test_default_options(backend, row, dtype):
    agrees(backend, row, row.sample(dtype=dtype))


@each(row for row in distinct([*SIGNALS, *WINDOWS]) if len(row.sample()) == 2)
def test_real_beside_complex_and_single_beside_double(backend, row):
    pred, target = row.sample()
    agrees(backend, row, (pred, target.real))
    agrees(backend, row, (pred.real.astype(np.float64), target))


@each(SIGNALS)
def test_axis_and_reduction(backend, row):
    agrees(backend, row, row.sample(), axis=(-1, 1), reduction=None)
    agrees(backend, row, row.sample(), axis=1, reduction="mean")
    agrees(backend, row, row.sample(), axis=(0, 2), reduction="sum")


@each(LOSSES)
def test_loss_axis_reduction_and_sample_weight(backend, row):
    pred, target = row.sample()
    weights = np.random.default_rng(0).integers(3, size=SHAPE[:-1]) / 2
    agrees(backend, row, (pred, target), reduction="sum", sample_weight=weights[0])
    agrees(backend, row, (pred, target), sample_weight=weights)
    moved = [np.moveaxis(x, -1, 1) if x.shape == SHAPE else x for x in (pred, target)]
    agrees(backend, row, moved, axis=1, reduction=None, sample_weight=weights > 0)


@each(row for row in WINDOWS if row.reduction)
@pytest.mark.parametrize("reduction", [None, "sum"])
def test_reduction_across_images(backend, row, reduction):
    agrees(backend, row, row.sample(), reduction=reduction)


@each(ROWS)
@pytest.mark.parametrize("caxis", [1, -1])
def test_pairs_equal_complex(backend, row, caxis):
    arrays = row.sample()
    row.check(backend, row(*as_pairs(backend, arrays, caxis), caxis=caxis), arrays)


@each(distinct(SIGNALS))
def test_axis_counts_the_axes_of_the_complex_array(backend, row):
    arrays, options = row.sample(), {"axis": (1, 2), "reduction": None}
    row.check(backend, row(*as_pairs(backend, arrays, 0), caxis=0, **options), arrays, **options)
    options = {"axis": (2, 3), "reduction": None}
    kept = row(*as_pairs(backend, arrays, 1), caxis=1, keepcaxis=True, **options)
    row.check(backend, kept, [x[:, None] for x in arrays], **options)


@each(row for row in distinct(ROWS) if np.iscomplexobj(row.sample()[-1]))
def test_caxis_is_ignored_for_a_complex_dtype(backend, row):
    *first, last = arrays = row.sample()
    row.check(backend, row(*as_pairs(backend, first, 0), backend.array(last), caxis=0), arrays)


@each(SIGNALS)
def test_weights(backend, row):
    rng = np.random.default_rng(1)
    agrees(backend, row, row.sample(), weights=rng.uniform(0.5, 3, SHAPE))
    agrees(backend, row, row.sample(), weights=np.arange(13) % 3, axis=(1, 2), reduction=None)


@each(SIGNALS)
def test_weight_zero_removes_nan_and_inf(backend, row):
    keep = np.random.default_rng(1).random(SHAPE) < 0.7
    arrays = [np.where(keep, x, junk) for x, junk in zip(row.sample(), (np.nan, np.inf), strict=False)]
    agrees(backend, row, arrays, weights=keep, axis=(1, 2), reduction=None)
    weights = keep.astype(np.float32)
    result = row(*as_pairs(backend, arrays, -1), caxis=-1, weights=backend.array(weights))
    row.check(backend, result, arrays, weights=weights)


@each(distinct(SIGNALS))
def test_weights_that_are_constant_within_an_item(backend, row):
    agrees(backend, row, row.sample(), weights=np.float32([1, 2, 5])[:, None, None], axis=-1, reduction=None)
    agrees(backend, row, row.sample(), weights=3)
