"""TensorFlow's spelling of the primitives, and of the part of the standard that they need.

TensorFlow promotes no types, so complex tensors are computed as `Parts`. In a graph, any length
but that of a class axis may be unknown (None).
"""

import functools
import math
import types
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import tensorflow as tf
from tensorflow.python.eager.record import could_possibly_record

from .library import Kind
from .namespace import Namespace
from .types import Array, Axes, DType, Parts, each_part, is_constant

# Up to this many terms, the order of a single-precision sum cannot cost five digits.
_SHORT_SUM = 128


def _alike(function: Callable[..., Array]) -> Callable[..., Array]:
    """`function`, with a number among its last two arguments given the dtype of the other one."""

    def call(*args: Any) -> Array:
        *first, a, b = args
        dtype = b.dtype if is_constant(a) else a.dtype
        return function(*first, tf.convert_to_tensor(a, dtype), tf.convert_to_tensor(b, dtype))

    return call


_STANDARD = types.SimpleNamespace(
    __name__="tensorflow",
    bool=tf.bool,
    uint8=tf.uint8,
    int32=tf.int32,
    float32=tf.float32,
    float64=tf.float64,
    complex64=tf.complex64,
    complex128=tf.complex128,
    abs=tf.abs,
    all=tf.reduce_all,
    any=tf.reduce_any,
    arange=lambda stop, dtype=tf.int64, device=None: tf.range(stop, dtype=dtype),
    astype=lambda x, dtype, copy=True: tf.cast(x, dtype),
    atan2=tf.atan2,
    broadcast_to=tf.broadcast_to,
    concat=lambda arrays, axis=0: tf.concat(arrays, axis),
    conj=tf.math.conj,
    exp=tf.exp,
    expand_dims=tf.expand_dims,
    expm1=tf.math.expm1,
    imag=tf.math.imag,
    isfinite=tf.math.is_finite,
    isinf=tf.math.is_inf,
    isnan=tf.math.is_nan,
    log=tf.math.log,
    log2=lambda x: tf.math.log(x) * float(np.log2(np.e)),
    log10=lambda x: tf.math.log(x) * float(np.log10(np.e)),
    max=tf.reduce_max,
    maximum=_alike(tf.maximum),
    min=tf.reduce_min,
    minimum=_alike(tf.minimum),
    ones=lambda shape, dtype, device=None: tf.ones(shape, dtype),
    ones_like=tf.ones_like,
    real=tf.math.real,
    reshape=tf.reshape,
    searchsorted=lambda table, x: tf.reshape(tf.searchsorted(table, tf.reshape(x, [-1])), tf.shape(x)),
    sign=tf.sign,
    sort=tf.sort,
    sqrt=tf.sqrt,
    squeeze=tf.squeeze,
    stack=tf.stack,
    sum=tf.reduce_sum,
    take=lambda x, index, axis=0: tf.gather(x, index, axis=axis),
    unique_values=lambda x: tf.unique(tf.reshape(x, [-1])).y,
    unstack=functools.partial(tf.unstack, num=2),
    where=_alike(tf.where),
    zeros_like=tf.zeros_like,
)


class TensorFlow(Namespace):
    """Safe in a graph, under XLA and on every device."""

    readable = False
    traced = True
    splits = True
    differentiable = True

    def device_of(self, x: Array) -> Any:
        return None  # TensorFlow places each operation itself

    def adopt(self, x: Array, like: Array) -> Array:
        return tf.convert_to_tensor(x)

    def to_host(self, x: Array) -> Array:
        return np.asarray(tf.cast(x, tf.float32) if x.dtype == tf.bfloat16 else x)

    def concrete(self, x: Array) -> bool:
        return tf.executing_eagerly()

    def constant(self, x: Array) -> Array:
        return tf.stop_gradient(x)

    def kind(self, x: Array) -> Kind:
        dtype = x.dtype
        if dtype.is_complex:
            return Kind("f", 4 * dtype.size, True)
        if not (dtype.is_floating or dtype.is_integer or dtype.is_bool):
            raise TypeError(f"A TensorFlow tensor must hold numbers, but one has dtype {dtype.name}.")
        code = "f" if dtype.is_floating else "b" if dtype.is_bool else "iu"[dtype.is_unsigned]
        return Kind(code, 8 * dtype.size)

    def wide(self, like: Array) -> DType:
        return tf.float64

    def index_dtype(self, like: Array) -> DType:
        return tf.int64

    def join(self, z: Array) -> Array:
        return tf.complex(z.real, z.imag) if isinstance(z, Parts) else z

    def size_along(self, z: Array, axes: Axes) -> Any:
        if all(z.shape[axis] is not None for axis in axes):
            return super().size_along(z, axes)
        x = z.real if isinstance(z, Parts) else z
        size = tf.reduce_prod(tf.gather(tf.shape(x, tf.int64), axes))
        return tf.cast(size, x.dtype.real_dtype if self.kind(x).code == "f" else tf.float64)

    def spread(self, x: Array, like: Array) -> Array:
        return tf.broadcast_to(x, tf.shape(like))

    def clamp(self, x: Array, low: float | None, high: float | None) -> Array:
        x = x if low is None else self.maximum(x, low)
        return x if high is None else self.minimum(x, high)

    def exact_sum(self, x: Array, axes: Axes, keepdims: bool) -> Array:
        lengths = [x.shape[axis] for axis in axes]
        short = None not in lengths and math.prod(lengths) <= _SHORT_SUM
        terms = x if short else self.at_precision(x, tf.float64)
        return self.cast(tf.reduce_sum(terms, axes, keepdims), x.dtype)

    def largest(self, x: Array, axes: Axes) -> Array:
        top = super().largest(x, axes)
        if not axes or not x.dtype.is_floating:
            return top
        # XLA's maximum drops NaN.
        return self.undefined(top, tf.reduce_any(tf.math.is_nan(x), axes, len(axes) < len(x.shape)))

    def pick(self, z: Array, index: Array, axis: int) -> Array:
        # The gradient of tf.gather is a sparse tensor, and its axis must follow all the batch axes.
        classes = tf.range(z.shape[axis], dtype=index.dtype)
        chosen = index == classes[(slice(None), *[None] * (len(z.shape) - axis - 1))]
        return each_part(lambda x: tf.reduce_sum(self.keep(x, chosen), axis, keepdims=True), z)

    def first_largest(self, x: Array, axis: int) -> tuple[Array, Array]:
        return tf.expand_dims(tf.argmax(x, axis), axis), self.largest(x, (axis,))

    def padded(self, z: Array, axis: int, before: int, after: int) -> Array:
        widths = [(before, after) if other == axis else (0, 0) for other in range(len(z.shape))]
        return each_part(lambda x: tf.pad(x, widths), z)

    def count(self, index: Array, weights: Array | None, length: int) -> Array:
        return tf.math.unsorted_segment_sum(
            tf.ones_like(index) if weights is None else weights, index, length
        )


class EagerTensorFlow(TensorFlow):
    """For CPU tensors outside a graph."""

    readable = True
    traced = False
    autograd = True

    def host_view(self, x: Array) -> Array | None:
        self.kind(x)  # refuses text
        return None if could_possibly_record() else self.to_host(x)

    def bounds(self, z: Array) -> tuple[Any, Any]:
        if self.is_complex(z) or 0 in z.shape:
            return super().bounds(z)
        values = self.to_host(z)
        return values.min().item(), values.max().item()


_GRAPH, _EAGER = TensorFlow(_STANDARD), EagerTensorFlow(_STANDARD)


def namespace(arrays: Sequence[Array]) -> Namespace:
    if not tf.executing_eagerly():
        return _GRAPH
    on_cpu = all(tf.DeviceSpec.from_string(x.device).device_type == "CPU" for x in arrays)
    return _EAGER if on_cpu else _GRAPH
