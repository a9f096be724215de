"""What counts as NumPy: lists, scalars, text labels, and the containers of other packages."""

import array
import collections

import h5py
import numpy as np
import pandas as pd
import pytest
import xarray as xr

import complexmetrics as cm

from ..table import SIGNALS, distinct, each, noise
from ..test_inputs import records


@each(distinct(SIGNALS))
def test_single_value_is_a_numpy_scalar(row):
    for shape in ((5,), (300, 300)):
        assert isinstance(row(*row.sample(shape)), np.generic)
        assert isinstance(row(*row.sample(shape), axis=0, reduction="mean"), np.generic)


@pytest.mark.parametrize("vpeak", [None, np.array(255)])
def test_single_psnr_is_a_numpy_scalar(vpeak):
    assert isinstance(cm.psnr([1, 2], [0, 1], vpeak), np.generic)


@pytest.mark.parametrize(
    "holder",
    [
        list,
        tuple,
        pd.Series,
        lambda x: pd.Series(x, dtype="Int16"),
        lambda x: pd.Series(x, dtype="Float64"),
        lambda x: pd.Series(x, index=[2, 1, 0]),
        xr.DataArray,
        lambda x: array.array("h", x),
        lambda x: memoryview(bytes(x)),
        lambda x: np.array(x, object),
        lambda x: np.array(x, np.longdouble),
        np.ma.array,
    ],
)
def test_containers(holder):
    value = cm.mse(holder([10, 200, 7]), pd.Series([30, 100, 7]), weights=holder([1, 1, 2]))
    assert (type(value), value) == (np.float64, 2600)
    assert cm.accuracy(holder([10, 200, 7]), [10, 200, 8]) == pytest.approx(2 / 3)


def test_scalars_ranges_and_tables():
    assert cm.mse(1 + 2j, 1) == 4
    assert cm.sae(range(4), [0] * 4) == 6
    assert cm.fnorm(pd.DataFrame({"i": [3, 0], "q": [4.0, 12.0]}), caxis=1) == 13
    assert cm.fnorm([2**70, 0]) == 2.0**70


@pytest.mark.filterwarnings("ignore::PendingDeprecationWarning")
def test_matrix_is_not_multiplied_as_one():
    assert cm.sse(np.matrix([[1, 2], [3, 4]]), np.zeros((2, 2)), axis=1, reduction=None).tolist() == [5, 25]


def test_hdf5_data_sets(tmp_path):
    z = noise()
    with h5py.File(tmp_path / "scene.h5", "w") as file:
        file["complex"], file["matlab"] = z, records(z, ("real", "imag"))
        file["labels"] = ["sea", "forêt", "sea"]
        for name in ("complex", "matlab"):
            assert cm.entropy(file[name]) == pytest.approx(cm.entropy(z))
        assert cm.accuracy(file["labels"], ["sea", "forêt", "ice"]) == pytest.approx(2 / 3)


@pytest.mark.parametrize("part", ["i1", ">i2", "f2"])
def test_records_of_narrow_parts(part):
    x = records(np.full(9, 120 - 50j), part=part)
    assert cm.fnorm(x) == 390
    assert cm.r2c(x).tolist() == [120 - 50j] * 9
    assert cm.c2r(x.view(np.recarray)).tolist() == [[120, -50]] * 9


def test_masked_records():
    x = np.ma.array(records(np.full(9, 120 - 50j)), mask=np.arange(9) > 0)
    assert cm.fnorm(x) == pytest.approx(130)


def test_list_of_masked_arrays():
    rows = [np.ma.masked_less([3, -999], 0), np.ma.masked_less([-999, 4], 0)]
    assert cm.fnorm(rows) == 5


@pytest.mark.parametrize("x", [np.zeros(2, "f4,f4"), np.zeros(2, "M8[s]"), (k for k in range(2)), {1, 2}])
def test_what_holds_no_numbers(x):
    with pytest.raises(TypeError, match="x must be an array of numbers"):
        cm.fnorm(x)


@pytest.mark.parametrize(
    "holder",
    [
        list,
        pd.Series,
        pd.Categorical,
        lambda x: np.array(x, "S"),
        lambda x: np.array(x, np.dtypes.StringDType()),
    ],
)
def test_text_labels(holder):
    pred, target = holder(["sea", "ice", "sea", "land"]), ["sea", "ice", "land", "?"]
    assert cm.accuracy(pred, target) == 0.5
    assert cm.confusion(pred, target, ignore_index="?").tolist() == [[1, 0, 0], [0, 0, 0], [0, 1, 1]]
    assert cm.confusion(target, pred, weights=[1, 2, 0, 0]).tolist() == [[2, 0], [0, 1]]


def test_text_beside_numbers_is_refused():
    with pytest.raises(TypeError, match=r"text.*numbers"):
        cm.accuracy(["1", "2"], [1, 2])


def test_missing_text_label_is_no_class():
    labels = pd.Series(["sea", None, "ice"])
    with pytest.raises((TypeError, ValueError), match="pred"):
        cm.confusion(labels, labels)


def test_labels_beyond_double_precision():
    labels = np.uint64([2**64 - 1, 2**64 - 2, 1])
    assert cm.accuracy(labels, labels[[1, 0, 2]]) == pytest.approx(1 / 3)
    with pytest.raises(ValueError, match="pred"):
        cm.accuracy(labels, np.int64([-1, -2, 1]))
    with pytest.raises(ValueError, match=r"pred|target"):
        cm.confusion(labels, labels)


def test_masks_in_nested_lists_count():
    row = np.ma.array([1.0, 1e6], mask=[False, True])
    assert cm.mse(np.ones((1, 2, 2)), [[row, [3, 1]]]) == pytest.approx(4 / 3)
    assert cm.mse(np.ones((1, 2)), collections.deque([row])) == 0
    assert cm.mse([1, 1], [3, np.ma.masked]) == 4


def test_a_masked_nan_among_labels_is_quietly_left_out():
    assert cm.confusion([0, 1, 1], np.ma.masked_invalid([0, 1, np.nan])).tolist() == [[1, 0], [0, 1]]


@pytest.mark.parametrize("dtype", ["UInt16", "Int8", "Float32", "boolean"])
def test_nullable_columns_keep_their_width(dtype):
    pred, target = (pd.DataFrame(rows).astype(dtype) for rows in ([[0, 0]], [[0, 1]]))
    plain = [frame.to_numpy(frame.dtypes[0].numpy_dtype) for frame in (pred, target)]
    np.testing.assert_array_equal(cm.psnr(pred, target), cm.psnr(*plain), strict=True)


def test_frames_of_mixed_columns_and_of_text():
    mixed = pd.DataFrame({"a": pd.array([1], "UInt8"), "b": [2.5], "c": [True], "d": pd.Categorical([4])})
    assert cm.pnorm(mixed, 1) == 8.5
    assert cm.pnorm(mixed[["a", "b"]].astype(object), 1) == 3.5
    assert cm.accuracy(pd.Series(["a", "b"]), pd.Series(["a", "c"], dtype="string")) == 0.5


@pytest.mark.parametrize("dtype", ["U", "S"])
@pytest.mark.parametrize("ignored", ["void", b"void"])
def test_text_label_to_ignore(dtype, ignored):
    pred, target = np.array([["cat", "dog", "dog"], ["cat", "void", "cat"]], dtype)
    assert cm.accuracy(pred, target, ignore_index=ignored) == 0.5
    assert cm.confusion(pred, target, ignore_index=ignored).tolist() == [[1, 0], [1, 0]]
    with pytest.raises(ValueError, match="ignore_index"):
        cm.accuracy(pred, target, ignore_index=[ignored])
