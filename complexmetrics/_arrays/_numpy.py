"""NumPy's spelling of the primitives, tuned for blocks that fit in the cache."""

import functools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from ._numpy_copies import converted
from ._numpy_ranking import ranking
from ._numpy_sums import dense, dot, excess, maxima
from ._numpy_tape import one_step
from ._numpy_windows import COLUMNS, banded_sum
from .library import Kind
from .namespace import Namespace
from .types import Array, Axes, DType, Parts, each_part

_SINGLE, _DOUBLE = np.dtype(np.float32), np.dtype(np.float64)
_COMPLEX: dict[DType, DType] = {_SINGLE: np.dtype(np.complex64), _DOUBLE: np.dtype(np.complex128)}
_REAL = {joined: part for part, joined in _COMPLEX.items()}


def record_fields(dtype: DType) -> tuple[str, str] | None:
    """The names of the real and the imaginary field, if `dtype` is a complex record."""
    for fields in (("r", "i"), ("real", "imag")):
        if sorted(dtype.names or ()) == sorted(fields):
            return fields
    return None


@functools.cache
def kind_of(dtype: DType) -> Kind | None:
    """What a NumPy dtype holds; None if that is neither numbers nor text."""
    if fields := record_fields(dtype):
        parts = {kind_of(dtype[field]) for field in fields}
        part = parts.pop() if len(parts) == 1 else None if None in parts else Kind("f", 64)
        return part._replace(complex=True) if part and part.code != "s" and not part.complex else None
    if dtype.type.__module__ == "ml_dtypes":  # bfloat16 and its kin, which JAX arrays hold
        return Kind("f", 8 * dtype.itemsize)
    if dtype.kind == "c":
        return Kind("f", 4 * dtype.itemsize, True)
    if dtype.kind in "biuf":
        return Kind(dtype.kind, 8 * dtype.itemsize)
    return Kind("s", 0) if dtype.kind in "SUT" else None


@one_step
def _scalar(z: Array, dtype: DType) -> Array:
    return dtype.type(z)


@one_step
def _joined(real: Array, imag: Array) -> Array:
    joined = np.array(real, _COMPLEX[real.dtype], order="C")
    joined.imag = imag
    return joined[()]


@one_step
def _picked(z: Array, index: Array, axis: int) -> Array:
    inner = math.prod(z.shape[axis + 1 :])
    starts = np.arange(0, z.size, z.shape[axis] * inner)
    if inner > 1:
        starts, index = starts[:, None] + np.arange(inner), index * inner
    return z.ravel().take(index + starts.reshape(index.shape))


class NumPy(Namespace):
    """Its methods also take a tape's arrays, which `isinstance` knows as NumPy's, but `type` does not."""

    in_memory = True
    runner = "blocked"
    float32, float64 = _SINGLE, _DOUBLE

    def __reduce__(self) -> str:
        return "NUMPY"

    def device_of(self, x: Array) -> Any:
        return "cpu"

    def adopt(self, x: Array, like: Array) -> Array:
        return x

    def to_host(self, x: Array) -> Array:
        return np.asarray(x)

    def kind(self, x: Array) -> Kind:
        return kind_of(x.dtype)  # type: ignore[return-value]

    def is_complex(self, z: Array) -> bool:
        return isinstance(z, Parts) or z.dtype.kind == "c"

    def wide(self, like: Array) -> DType:
        return _DOUBLE

    def index_dtype(self, like: Array) -> DType:
        return np.dtype(np.intp)

    def cast(self, x: Array, dtype: DType) -> Array:
        return x if x.dtype is dtype else x.astype(dtype, copy=False)

    def at_precision(self, z: Array, dtype: DType) -> Array:
        if isinstance(z, Parts):
            return z.map(lambda part: self.cast(part, dtype))
        if z.dtype.kind == "c":
            dtype = _COMPLEX[dtype]
        return z if z.dtype is dtype else z.astype(dtype, copy=False) if z.ndim else _scalar(z, dtype)

    def load(self, z: Array, dtype: DType) -> Array:
        if isinstance(z, Parts):
            return Parts(self.load(z.real, dtype), self.load(z.imag, dtype))
        given = z.dtype
        if given.names and (fields := record_fields(given)):
            real, imag = fields
            if given == np.dtype([(real, given[real]), (imag, given[real])]) and z.ndim:
                return dense(z).view(given[real]).astype(dtype, order="C").view(_COMPLEX[dtype])
            return self.join(self.load(Parts(z[real], z[imag]), dtype))
        if given.kind == "c":
            dtype = _COMPLEX[dtype]
        in_place = given == dtype and z.ndim and z.strides[-1] == given.itemsize
        return z if in_place else converted(z, dtype)

    def split(self, x: Array, axis: int) -> Array:
        if x.strides[axis] != x.itemsize:
            before = (slice(None),) * axis
            return Parts(x[(*before, 0, ...)], x[(*before, 1, ...)])
        if axis != x.ndim - 1:
            x = np.moveaxis(x, axis, -1)
        return x.view(_COMPLEX.get(x.dtype) or [("r", x.dtype), ("i", x.dtype)])[..., 0]

    def parts(self, z: Array) -> Parts:
        return z if isinstance(z, Parts) else Parts(z.real, z.imag)

    def join(self, z: Array) -> Array:
        return _joined(z.real, z.imag) if isinstance(z, Parts) else z

    def pairs(self, z: Array, axis: int) -> Array:
        if axis == z.ndim > 0 and z.dtype.kind == "c":
            return z.copy().view(_REAL[z.dtype]).reshape(*z.shape, 2)
        return super().pairs(z, axis)

    def unshared(self, x: Array, source: Array) -> Array:
        return (x.copy() if np.may_share_memory(x, source) else x)[()]

    def drop_axes(self, x: Array, axes: Axes) -> Array:
        return (x.squeeze(axes) if x.ndim else x)[()]

    def guard(self, x: Array) -> Array:
        if not isinstance(x, np.ndarray):
            return x or x.__class__(1)
        return x if x.size >= 4096 and x.min() > 0 else x + (x == 0)  # which takes five times as long

    def root(self, x: Array) -> Array:
        return np.sqrt(x)

    def raised(self, x: Array, exponent: Any) -> Array:
        if isinstance(exponent, float) and exponent in (3, 4) and x.ndim:
            product = x * x
            product *= x if exponent == 3 else product
            return product
        return x**exponent

    def log2_of_sum(self, x: Array, offset: float) -> Array:
        x = x + offset
        return np.log2(x, out=x if x.ndim else None)

    def clamp(self, x: Array, low: float | None, high: float | None) -> Array:
        # With both bounds given, clip is several times as fast as maximum with a number.
        low, high = -math.inf if low is None else low, math.inf if high is None else high
        if isinstance(x, np.ndarray):
            return x.clip(low, high)
        return x.__class__(low) if x < low else x.__class__(high) if x > high else x

    def capped(self, x: Array, most: Any) -> Array:
        return np.minimum(x, most)

    def keep(self, z: Array, mask: Array) -> Array:
        if isinstance(z, np.generic):
            return z if mask else z.dtype.type(0)
        if isinstance(z, Parts):
            return z.map(lambda part: self.keep(part, mask))
        if z.itemsize > 8 or z.size < 1024:
            return np.where(mask, z, z.dtype.type())
        # where branches on each element, which is ten times as slow on a scattered mask.
        return (z.view(f"i{z.itemsize}") * mask).view(z.dtype)

    def undefined(self, z: Array, mask: Array) -> Array:
        return super().undefined(z, mask) if (mask.any() if mask.ndim else mask) else z

    def abs2(self, z: Array) -> Array:
        if isinstance(z, Parts):
            squares = np.square(z.real)
            squares += np.square(z.imag)
            return squares
        if z.dtype.kind != "c":
            return np.square(z)
        sizes = np.abs(z)  # vectorised, unlike anything on the strided parts
        sizes *= sizes
        return sizes

    def gap(self, a: Array, b: Array) -> Array:
        if isinstance(a, Parts) or a.itemsize > 1:
            return a - b
        # Signals stay in 8 bits only where the engine has found that their `gap` is all it needs.
        return (np.maximum(a, b) - np.minimum(a, b)).view(np.uint8)

    def magnitude(self, z: Array) -> Array:
        if isinstance(z, Parts) or z.itemsize > 1:
            return np.abs(self.join(z))
        return z if z.dtype.kind == "u" else np.abs(z).view(np.uint8)  # which is right for −128 too

    def turn(self, z: Array, magnitude: Array) -> Array:
        if not self.is_complex(z):
            return np.multiply(z < 0, math.pi, dtype=z.dtype) + z.clip(0, 0)  # which keeps NaN
        return np.atan2(np.abs(z.imag), z.real + 0.0)  # which are contiguous, and have no −0

    def shared_length(self, a_min: Array, a_max: Array, b_min: Array, b_max: Array) -> Array:
        if a_min.shape[-1] > b_min.shape[-1]:
            a_min, a_max, b_min, b_max = b_min, b_max, a_min, a_max
        if a_min.shape[-1] == 1 and b_min.shape[-1] >= 256:
            # clip is vectorised for bounds that are fixed along a row, unless rows are joined in a buffer.
            with np.errstate():
                np.setbufsize(16)
                start, end = b_min.clip(a_min, a_max), np.maximum(b_min, b_max).clip(a_min, a_max)
        else:
            start, end = np.maximum(a_min, b_min), np.minimum(a_max, b_max)
            np.maximum(start, end, out=end)
        end -= start
        return end

    def total(self, z: Array, axes: Axes) -> Array:
        return z.map(lambda part: dot(part, None, axes)) if isinstance(z, Parts) else dot(z, None, axes)

    def weighted(self, z: Array, weights: Array, axes: Axes) -> Array:
        if not isinstance(z, Parts) and z.dtype.kind == "c":
            return dot(z * weights, None, axes)
        return each_part(lambda part: dot(part, weights, axes), z)

    def energy(self, z: Array, axes: Axes) -> Array:
        if isinstance(z, Parts):
            return dot(z.real, z.real, axes) + dot(z.imag, z.imag, axes)
        if z.dtype.kind != "c":
            return dot(z, z, axes)
        if z.size <= 1024 and len(axes) == z.ndim:
            flat = z.ravel().view(_REAL[z.dtype])
            return flat.dot(flat)
        if not axes or not z.size:
            return dot(self.abs2(z), None, axes)
        flat = dense(z).view(_REAL[z.dtype])
        sums = dot(flat, flat, axes)
        return sums if axes[-1] == z.ndim - 1 else sums[..., 0::2] + sums[..., 1::2]

    def excess(self, sums: Array, least: Any, z: Array, axes: Axes) -> Array:
        return excess(sums, least, z, axes)

    def inner(self, a: Array, b: Array, axes: Axes) -> Array:
        if not isinstance(a, Parts):
            return dot(a, b, axes)
        real = dot(a.real, b.real, axes) + dot(a.imag, b.imag, axes)
        return Parts(real, dot(a.real, b.imag, axes) - dot(a.imag, b.real, axes))

    def largest(self, x: Array, axes: Axes) -> Array:
        return maxima(x, axes) if x.size else dot(x, None, axes)

    def bounds(self, z: Array) -> tuple[Any, Any]:
        if self.is_complex(z) or not z.size:
            return super().bounds(z)
        return np.minimum.reduce(z, None).item(), np.maximum.reduce(z, None).item()

    def least(self, z: Array) -> Any:
        if isinstance(z, Parts):
            return np.minimum(self.least(z.real), self.least(z.imag))
        flat = dense(z).view(_REAL[z.dtype]) if z.dtype.kind == "c" else z
        return np.minimum.reduce(flat, None) if z.size else math.inf

    def are_indices(self, x: Array, length: int) -> bool:
        return not x.size or x.view(np.uintp).max() < length  # a negative index is a huge unsigned one

    def within(self, margins: Sequence[Array], ceiling: float) -> Any:
        for margin in margins:
            low, high = self.bounds(margin) if isinstance(margin, np.ndarray) else (margin, margin)
            if not (low >= 0 and high < ceiling):
                return False
        return True

    def pick(self, z: Array, index: Array, axis: int) -> Array:
        if isinstance(z, Parts):
            return z.map(lambda part: self.pick(part, index, axis))
        if z.size == z.shape[axis]:
            return z.ravel().take(index)
        return _picked(z, index, axis) if z.size else super().pick(z, index, axis)

    def first_largest(self, x: Array, axis: int) -> tuple[Array, Array]:
        length = x.shape[axis]
        if axis == x.ndim - 1 or length > 255:
            index = x.argmax(axis, keepdims=True)
            return index, self.pick(x, index, axis)
        # argmax would first move the axis to the end, and then take one short row at a time.
        ranks = np.arange(length - 1, -1, -1, dtype=np.uint8).reshape(length, *[1] * (x.ndim - 1 - axis))
        top = x.max(axis, keepdims=True)
        at_top = (x == top).view(np.uint8)
        at_top *= ranks
        return (length - 1 - at_top.max(axis, keepdims=True)).astype(np.intp), top

    def finite_window_sum(self, z: Array, axis: int, taps: int | tuple[float, ...]) -> Array:
        if isinstance(z, Parts):
            return z.map(lambda part: self.finite_window_sum(part, axis, taps))
        weights = taps if isinstance(taps, tuple) else (1.0,) * taps
        fits = axis >= z.ndim - 2 and z.size and z.flags.c_contiguous
        if fits and 1 < len(weights) <= min(32, z.shape[axis] - COLUMNS):
            return banded_sum(z, axis == z.ndim - 1, weights)
        return self.window_sum(z, axis, taps)

    def ranking(self, groups: Array, scores: Array) -> Array:
        return ranking(groups, scores)

    @one_step
    def how_many(self, mask: Array) -> Array:
        return np.float64(np.count_nonzero(mask))

    @one_step
    def count(self, index: Array, weights: Array | None, length: int) -> Array:
        if weights is not None or length > 1 << 16:
            return np.bincount(index, weights, length)
        counts = np.zeros(length, np.intp)
        np.add.at(counts, index, 1)  # bincount holds the GIL for over half its time
        return counts


NUMPY = NumPy(np)
