"""Arrays as people hold them give the value of a clean copy, and are left as they were."""

import numpy as np
import pytest

import complexmetrics as cm

from .table import LOSSES, ROWS, SHAPE, SIGNALS, WINDOWS, distinct, each, noise, pairs


def records(z, names=("r", "i"), part="<f4"):
    x = np.empty(z.shape, [(name, part) for name in names])
    for name in names:
        x[name] = z.real if name[0] == "r" else z.imag
    return x


def read_only(x):
    x = x.copy()
    x.flags.writeable = False
    return x


def unaligned(x):
    room = np.zeros(x.nbytes + 1, np.uint8)[1:].view(x.dtype).reshape(x.shape)
    room[...] = x
    return room


HOLDERS = {
    "big-endian": lambda x: x.astype(x.dtype.newbyteorder(">")),
    "read-only": read_only,
    "transposed": np.asfortranarray,
    "strided": lambda x: np.repeat(x, 2, axis=-1)[..., ::2],
    "reversed": lambda x: np.flip(np.flip(x).copy()),
    "unaligned": unaligned,
    "records": lambda x: records(x) if np.iscomplexobj(x) else x,
    "matlab-records": lambda x: records(x, ("imag", "real"), ">f4") if np.iscomplexobj(x) else x,
}


def integers(row, dtype):
    """Values from all over the dtype's range, so that any arithmetic in it would wrap."""
    low, high = (0, 1) if dtype == "bool" else (np.iinfo(dtype).min, np.iinfo(dtype).max)
    rng = np.random.default_rng(0)
    return [rng.integers(low, high, SHAPE, dtype, endpoint=True) for _ in row.sample()]


@each(distinct([*SIGNALS, *WINDOWS, *LOSSES[-4:]]))
@pytest.mark.parametrize("dtype", ["bool", "uint8", "int8", "uint16", "int32"])
def test_integers_and_booleans(backend, row, dtype):
    arrays = integers(row, dtype)
    row.check(backend, row(*map(backend.array, arrays)), arrays)


@each(distinct(SIGNALS))
def test_integer_pairs(backend, row):
    arrays = [x[:2] for x in integers(row, "int16")]
    result = row(*map(backend.array, arrays), caxis=0)
    row.check(backend, result, [x[0] + 1j * x[1] for x in arrays])


@pytest.mark.parametrize("dtype", ["int64", "uint64", "uint32"])
def test_wide_integers_beside_an_array(backend, dtype):
    ends = np.array([np.iinfo(dtype).min, np.iinfo(dtype).max], dtype)
    span = float(ends[1]) - float(ends[0])
    backend.check(cm.mae(ends, backend.array(np.float32(ends[::-1]))), span)


@each(distinct(ROWS))
def test_half_precision(backend, row):
    arrays = [(300 * x).astype(np.float16) if x.dtype.kind == "f" else x for x in row.sample(dtype="float32")]
    if backend.name == "strict":  # which has no float16, so that it can only come in from NumPy
        arrays[-1] = arrays[-1].astype(np.result_type(arrays[-1], np.int16))
    row.check(backend, row(*beside(backend, arrays, backend.name != "strict")), arrays)


def beside(backend, arrays, all_moved=False):
    """The last array in the backend's library, and the others still in NumPy."""
    return [*(map(backend.array, arrays[:-1]) if all_moved else arrays[:-1]), backend.array(arrays[-1])]


@each(row for row in distinct(ROWS) if len(row.sample()) == 2)
@pytest.mark.parametrize("holder", HOLDERS)
def test_numpy_argument_moves_to_the_other_library(backend, row, holder):
    pred, target = row.sample()
    row.check(backend, row(HOLDERS[holder](pred), backend.array(target)), (pred, target))


def test_lists_and_scalars_beside_an_array(backend):
    x = backend.array(np.float32([1, 2]))
    backend.check(cm.mse(x, [1j, 0], weights=(1, 3)), 3.5)
    backend.check(cm.mse([1j, 0], x, weights=[True, False]), 2.0)
    backend.check(cm.mse(backend.array(np.float32(3)), 1), 4.0)


def test_weights_alone_choose_the_library(backend):
    backend.check(cm.mse([1, 2], [0, 0], weights=backend.array(np.float32([1, 3]))), 3.25)


@each(row for row in distinct(SIGNALS) if len(row.sample()) == 2)
def test_masked_entries_have_weight_zero(backend, row):
    (pred, target), hidden = row.sample(), noise(dtype=float) > 0.5
    masked, weights = np.ma.array(np.where(hidden, np.nan, pred), mask=hidden), np.arange(13) % 3
    row.check(backend, row(masked, backend.array(target)), (pred, target), weights=~hidden)
    result = row(masked, backend.array(target), weights=backend.array(weights))
    row.check(backend, result, (pred, target), weights=weights * ~hidden)


def test_one_masked_part_hides_the_element(backend):
    pred = np.ma.masked_equal([[3, 4], [1, -999], [0, 1]], -999)
    backend.check(cm.mse(pred, backend.array(np.zeros((3, 2))), caxis=1), 13.0)


def test_masked_weights(backend):
    weights = np.ma.masked_less([1, -5, 3], 0)
    backend.check(cm.mse(backend.array([1.0, 9.0, 2.0]), [0, 0, 0], weights=weights), 3.25)


@each(distinct([*WINDOWS, *LOSSES]))
def test_masked_array_without_weights_is_refused(backend, row):
    pred, target = row.sample()
    with pytest.raises(TypeError, match="pred is a masked array"):
        row(np.ma.masked_invalid(pred), backend.array(target))


@each(ROWS)
@pytest.mark.parametrize("dtype", ["complex64", "float64"])
def test_inputs_are_not_modified(backend, row, dtype):
    arrays = row.sample(dtype=dtype)
    weights = np.float32(noise(SHAPE[:-1] if row in LOSSES else SHAPE, float) > 0) * 2
    held = [backend.array(x) for x in (*arrays, weights)]
    before = [backend.numpy(x).copy() for x in held]
    backend.numpy(row(*held[:-1]))
    if row not in WINDOWS:
        backend.numpy(row(*held[:-1], **{"sample_weight" if row in LOSSES else "weights": held[-1]}))
    for x, original in zip(held, before, strict=True):
        np.testing.assert_array_equal(backend.numpy(x), original)


def test_complex_means_the_dtype(backend):
    x = backend.array(np.complex64([[1, 2], [3, 4]]))
    backend.check(cm.fnorm(x, caxis=1, axis=1, reduction=None), [5**0.5, 5])
    backend.check(cm.correlation(x, x), 1 + 0j, dtype=np.complex64)
    backend.check(cm.losses.mean_square_error(x, backend.array(np.float32([[1, 2], [3, 4]]))), 7.5)


@pytest.mark.parametrize("caxis", [0, 1, -1, -2])
@pytest.mark.parametrize("dtype", ["complex64", "complex128"])
def test_conversion_between_layouts(backend, caxis, dtype):
    z = noise(dtype=dtype)
    x = pairs(z, caxis)
    backend.check(cm.c2r(backend.array(z), caxis), x, dtype=x.dtype)
    backend.check(cm.r2c(backend.array(x), caxis), z, dtype=dtype)
    backend.check(cm.r2c(backend.array(x), caxis, keepcaxis=True), np.expand_dims(z, caxis), dtype=dtype)
    backend.check(cm.r2c(backend.array(z), caxis), z, dtype=dtype)


def test_conversion_of_odd_values(backend):
    backend.check(cm.r2c(backend.array(np.int16([3, -4]))), 3 - 4j, dtype=np.complex128)
    backend.check(cm.c2r(backend.array(np.float32([1, 2]))), [[1, 0], [2, 0]], dtype=np.float32)
    backend.check(cm.c2r(backend.array(np.complex64(1 + 2j))), [1, 2], dtype=np.float32)
    backend.check(cm.r2c(backend.array(np.zeros((0, 2), np.float32))), np.zeros(0), dtype=np.complex64)
    x = np.float32([[1, np.inf], [np.nan, 2]])
    backend.check(cm.c2r(cm.r2c(backend.array(x))), x)
