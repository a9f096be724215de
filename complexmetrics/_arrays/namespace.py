"""`xp`: the Array API standard, plus the few primitives that it lacks or that are slow in it.

This class spells each primitive with the standard alone. A library's subclass overrides one
only where that is faster, or needed for a finite gradient. Throughout, `z` is a real array, a
complex array or `Parts`; a reduction keeps its axes, or gives a 0-d result if it takes them all.
"""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from .library import Library
from .types import Array, Axes, Parts, each_part, times


class Namespace(Library):
    # Pointwise, with finite gradients at zero

    def guard(self, x: Array) -> Array:
        """`x` with 1 in place of 0: a divisor for a numerator that is 0 there too."""
        return (x or 1.0) if type(x) is float else self.where(x == 0, 1.0, x)

    def root(self, x: Array) -> Array:
        return self.where(x == 0, 0.0, self.sqrt(self.guard(x)))

    def raised(self, x: Array, exponent: Any) -> Array:
        """A power of a non-negative `x`."""
        if type(exponent) is float and exponent > 1:  # the slope at 0 is finite
            return x**exponent
        return self.where(x == 0, 0.0, self.guard(x) ** exponent)

    def ratio(self, a: Array, b: Array) -> Array:
        """a/b, with a gradient that does not square `b`."""
        return a / b

    def log2_of_sum(self, x: Array, offset: float) -> Array:
        return self.log2(x + offset)

    def clamp(self, x: Array, low: float | None, high: float | None) -> Array:
        return self.clip(x, low, high)

    def capped(self, x: Array, most: Any) -> Array:
        """`x`, or `most`, a number or an array, where that is less."""
        return self.where(x > most, most, x)

    def or_nan(self, mask: Array, x: Array) -> Array:
        """`mask`, and true where `x` is NaN. Negating a comparison is no way: TensorFlow's graphs flip it."""
        return mask | (x != x)

    def keep(self, z: Array, mask: Array) -> Array:
        """`z` where `mask` is true, and 0 elsewhere, even in place of NaN."""
        return each_part(lambda part: self.where(mask, part, 0), z)

    def undefined(self, z: Array, mask: Array) -> Array:
        """`z`, with NaN for value and gradient where `mask` is true; or −1, if it is of integers."""
        if not isinstance(z, Parts) and self.kind(z).code == "i":
            return self.where(mask, -1, z)
        ones = self.ones_like(self.parts(z).real if self.is_complex(z) else z)
        factor = self.where(mask, math.nan, ones)
        # XLA turns a product with a boolean into a choice, which could drop the NaN; a sum cannot.
        return each_part(lambda x: x * factor + (factor - 1), z)

    def conjugate(self, z: Array) -> Array:
        if isinstance(z, Parts):
            return Parts(z.real, -z.imag)
        return self.conj(z) if self.is_complex(z) else z

    def abs2(self, z: Array) -> Array:
        if not self.is_complex(z):
            return z * z
        z = self.parts(z)
        return z.real * z.real + z.imag * z.imag

    def gap(self, a: Array, b: Array) -> Array:
        """a − b, or anything else of its magnitude."""
        return a - b

    def magnitude(self, z: Array) -> Array:
        return self.abs(self.join(z))

    def turn(self, z: Array, magnitude: Array) -> Array:
        """|arg z|, and 0 for 0. The gradient is finite if `magnitude` is about the size of `z`."""
        size = self.guard(self.constant(magnitude))
        z = self.parts(z)
        zero = (z.real == 0) & (z.imag == 0)
        imag, real = self.where(zero, 0.0, z.imag / size), self.where(zero, 1.0, z.real / size)
        return self.atan2(self.magnitude(imag), real)

    def shared_length(self, a_min: Array, a_max: Array, b_min: Array, b_max: Array) -> Array:
        """The length that two intervals share; 0 if either is inverted. Their ends have one or more axes."""
        return self.clamp(self.minimum(a_max, b_max) - self.maximum(a_min, b_min), 0.0, None)

    # Reductions

    def total(self, z: Array, axes: Axes) -> Array:
        if isinstance(z, Parts):
            return Parts(self.total(z.real, axes), self.total(z.imag, axes))
        return self.exact_sum(z, axes, len(axes) < len(z.shape)) if axes else z

    def exact_sum(self, x: Array, axes: Axes, keepdims: bool) -> Array:
        """A sum that loses no digits along a long axis. The standard does not promise a pairwise one."""
        dtype = self.wide(x)
        if self.is_complex(x):
            dtype = self.complex128 if dtype == self.float64 else self.complex64
        return self.cast(self.sum(x, axis=axes, dtype=dtype, keepdims=keepdims), x.dtype)

    def weighted(self, z: Array, weights: Array, axes: Axes) -> Array:
        """Σ z·weights, for real weights that broadcast to `z`."""
        return self.total(times(z, weights), axes)

    def energy(self, z: Array, axes: Axes) -> Array:
        """Σ |z|²."""
        return self.total(self.abs2(z), axes)

    def excess(self, sums: Array, least: Any, z: Array, axes: Axes) -> Array:
        """`sums` of powers of `z`, less `least`. It may be 0 for an item whose elements are all 0."""
        if not self.readable or self.least(sums) != 0:
            return sums - least
        return (sums - least) * self.sign(self.largest(self.magnitude(each_part(self.constant, z)), axes))

    def inner(self, a: Array, b: Array, axes: Axes) -> Array:
        """Σ conj(a)·b."""
        return self.total(times(self.conjugate(a), b), axes)

    def largest(self, x: Array, axes: Axes) -> Array:
        """The maximum, with NaN above everything, and 0 for no elements. Both infinities may give NaN."""
        if not axes or any(x.shape[axis] == 0 for axis in axes):
            return self.total(x, axes)
        return self.max(x, axis=axes, keepdims=len(axes) < len(x.shape))

    def bounds(self, z: Array) -> tuple[Any, Any]:
        """The least and the greatest part in a readable array, as numbers; NaN if it has one."""
        if 0 in z.shape:
            return math.inf, -math.inf
        if self.is_complex(z):
            z = self.parts(z)
            both = np.array([self.bounds(z.real), self.bounds(z.imag)])
            return both.min(), both.max()
        number = float if self.kind(z).code == "f" else int
        z = self.constant(z)
        return number(self.min(z)), number(self.max(z))

    def least(self, z: Array) -> Any:
        """The first of `bounds`."""
        return self.bounds(z)[0]

    def are_indices(self, x: Array, length: int) -> bool:
        """Whether readable integers are all in 0 … length − 1."""
        low, high = self.bounds(x)
        return low >= 0 and high < length

    def within(self, margins: Sequence[Array], ceiling: float) -> Any:
        """Whether every element of every margin is in [0, ceiling)."""
        return all(low >= 0 and high < ceiling for low, high in map(self.bounds, margins))

    def checked(self, z: Array, bad: Array, message: str) -> Array:
        """`z`, unless `bad` is true somewhere: then raise if that is possible, or else put NaN there."""
        if not self.readable:
            return self.undefined(z, bad)
        if self.any(bad):
            raise ValueError(message)
        return z

    def nonnegative(self, x: Array, message: str) -> Array:
        """`x`, `checked` for negative values and NaN."""
        if self.readable and self.least(x) >= 0:
            return x
        return self.checked(x, self.or_nan(x < 0, x), message)

    # Along one axis

    def pick(self, z: Array, index: Array, axis: int) -> Array:
        """The entry at `index` along `axis`. The other axes of `z` broadcast to `index`."""
        shape = (*index.shape[:axis], z.shape[axis], *index.shape[axis + 1 :])
        return each_part(lambda x: self.take_along_axis(self.broadcast_to(x, shape), index, axis=axis), z)

    def first_largest(self, x: Array, axis: int) -> tuple[Array, Array]:
        """The index of the first maximum along `axis`, and the maximum, which is NaN if any entry is."""
        return self.argmax(x, axis=axis, keepdims=True), self.largest(x, (axis,))

    def single_entries(self, x: Array, axis: int) -> tuple[Array, Array] | None:
        """`first_largest` of a non-negative `x`, if all its other entries are 0 and that is worth finding."""
        return None

    def log_softmax(self, x: Array, axis: int) -> Array:
        shifted = x - self.constant(self.largest(x, (axis,)))
        return shifted - self.log(self.total(self.exp(shifted), (axis,)))

    def padded(self, z: Array, axis: int, before: int, after: int) -> Array:
        """`z` with zeros at both ends of `axis`."""

        def pad(x: Array) -> Array:
            shapes = [(*x.shape[:axis], width, *x.shape[axis + 1 :]) for width in (before, after)]
            ends = [self.zeros(shape, dtype=x.dtype, device=self.device_of(x)) for shape in shapes]
            return self.concat([ends[0], x, ends[1]], axis=axis)

        return each_part(pad, z)

    def window_sum(self, z: Array, axis: int, taps: int | tuple[float, ...]) -> Array:
        """The sum in each whole window along `axis`, of a width or with symmetric weights.

        Each window is summed from its own elements alone: a running sum would carry the
        rounding error of a bright element into its dark neighbours.
        """

        def cut(x: Array, start: int, short_by: int) -> Array:
            return x[(*[slice(None)] * axis, slice(start, start - short_by or None), ...)]

        if isinstance(taps, tuple):
            reach = len(taps) - 1
            result = times(cut(z, reach // 2, reach), taps[reach // 2])
            for k in range(reach // 2):
                result = result + times(cut(z, k, reach) + cut(z, reach - k, reach), taps[k])
            return result
        # Sums of 1, 2, 4, ... neighbours, put together by the binary digits of the width.
        result, done, span = None, 0, 1
        while True:
            if taps & span:
                piece = cut(z, done, taps - span)
                result, done = piece if result is None else result + piece, done + span
            if done == taps:
                return result
            z, span = cut(z, 0, span) + cut(z, span, span), 2 * span

    def finite_window_sum(self, z: Array, axis: int, taps: int | tuple[float, ...]) -> Array:
        """`window_sum`, but a NaN or inf may spoil windows that do not hold it."""
        return self.window_sum(z, axis, taps)

    def chained(self, arrays: Sequence[Array]) -> Array:
        """Many small arrays of one dtype, joined along their first axis."""
        return self.concat(arrays)

    def ranking(self, groups: Array, scores: Array) -> Array:
        """The order by rising group (an index), then by falling score (a float, not NaN), then as given."""
        order = self.argsort(0.0 - scores, stable=True)
        return self.take(order, self.argsort(self.take(groups, order), stable=True))

    # Counting

    def how_many(self, mask: Array) -> Array:
        """The number of true entries, as the widest float."""
        return self.cast(self.sum(self.cast(mask, self.index_dtype(mask))), self.wide(mask))

    def one_hot_along(self, x: Array, axes: Axes) -> Array:
        """Whether `x` is one-hot along any of `axes`."""
        ones = self.cast(x, self.bool)
        counts, found = self.cast(ones, self.int32), None
        for axis in axes:
            single = self.all(self.sum(counts, axis=axis) == 1)
            found = single if found is None else found | single
        return found & self.all(self.cast(ones, x.dtype) == x)

    def count(self, index: Array, weights: Array | None, length: int) -> Array:
        """How often each of 0 … length − 1 is in the flat `index`, or the sum of its weights."""
        device = self.device_of(index)
        if weights is None:
            edges = self.arange(length + 1, dtype=index.dtype, device=device)
            return self.diff(self.searchsorted(self.sort(index), edges))
        # Each bin is summed alone; differences of one running sum would lose the light bins.
        sizes = self.count(index, None, length)
        order = self.argsort(index)
        index, sums = self.take(index, order), self.take(weights, order)
        span = 1
        while span < index.shape[0]:
            carried = self.where(index[span:] == index[:-span], sums[span:], 0)
            sums, span = sums + self.padded(carried, 0, 0, span), 2 * span
        firsts = self.take(self.padded(sums, 0, 0, 1), self.cumulative_sum(sizes) - sizes)
        return self.where(sizes > 0, firsts, 0)
