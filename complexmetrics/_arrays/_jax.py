"""JAX's spelling of the primitives."""

import functools
from collections.abc import Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.ad_checkpoint import checkpoint_name

from ._numpy import NUMPY
from .library import Kind
from .namespace import Namespace
from .types import Array, Axes, DType, Parts

jax.tree_util.register_pytree_node(Parts, lambda z: ((z.real, z.imag), None), lambda _, parts: Parts(*parts))

REDUCED = "complexmetrics.reduced"
"""The name by which a `jax.checkpoint` can keep the results of reductions."""


@jax.custom_jvp
def _real_abs(x: Array) -> Array:
    """|x| with slope 0 at 0, where JAX's has slope 1."""
    return jnp.abs(x)


_real_abs.defjvps(lambda tangent, _, x: tangent * jnp.sign(x))


@jax.custom_jvp
def _ratio(a: Array, b: Array) -> Array:
    """a/b. JAX's own gradient has the factor 1/b², which is flushed to 0 for a large b."""
    return a / b


_ratio.defjvps(lambda tangent, _, a, b: tangent / b, lambda tangent, ratio, a, b: -(tangent / b) * ratio)


@jax.custom_jvp
def _abs2(z: Array) -> Array:
    """|z|² of a complex array. From the parts, or with JAX's own gradient, XLA would write out a copy."""
    return jnp.real(z * jnp.conj(z))


_abs2.defjvps(lambda tangent, _, z: jnp.real(tangent * (2 * jnp.conj(z))))


@functools.partial(jax.custom_jvp, nondiff_argnums=(1,))
def _largest(x: Array, axes: Axes) -> Array:
    """XLA's maximum drops NaN in long rows and across devices. The sum keeps it, and is often at hand."""
    top, total = (reduce(x, axes, keepdims=len(axes) < x.ndim) for reduce in (jnp.max, jnp.sum))
    return jnp.where(jnp.isnan(total), total, top)


@_largest.defjvp
def _slope_of_largest(axes: Axes, primals: Any, tangents: Any) -> Any:
    """JAX's own rule, but with a maximum that a checkpoint can keep."""
    (x,), (tangent,) = primals, tangents
    top, kept = checkpoint_name(_largest(x, axes), REDUCED), len(axes) < x.ndim
    at_top = (x == top).astype(x.dtype)
    ties = checkpoint_name(at_top.sum(axes, keepdims=kept), REDUCED)
    return top, (tangent * at_top).sum(axes, keepdims=kept) / ties


class Jax(Namespace):
    readable = False
    differentiable = True
    runner = "jit"

    def device_of(self, x: Array) -> Any:
        return None  # a new array is uncommitted, and follows its operands

    def adopt(self, x: Array, like: Array) -> Array:
        x = np.asarray(x)
        narrow = jax.dtypes.canonicalize_dtype(x.dtype)
        if narrow != x.dtype:
            with np.errstate(all="ignore"):
                wraps = x.dtype.kind in "iu" and not np.array_equal(x.astype(narrow), x)
                x = x.astype(np.float32 if wraps else narrow)
        pinned = not isinstance(like, jax.core.Tracer) and like.committed and len(like.devices()) == 1
        return jax.device_put(x, like.device if pinned else None)

    def host_view(self, x: Array) -> Array | None:
        if isinstance(x, jax.core.Tracer):
            return None
        device, *more = x.devices()
        return np.asarray(x) if device.platform == "cpu" and not more else None

    def to_host(self, x: Array) -> Array:
        return np.asarray(x)

    def concrete(self, x: Array) -> bool:
        return not isinstance(x, jax.core.Tracer)

    def constant(self, x: Array) -> Array:
        return jax.lax.stop_gradient(x)

    def kind(self, x: Array) -> Kind:
        return NUMPY.kind(x)

    def wide(self, like: Array) -> DType:
        return jax.dtypes.canonicalize_dtype(np.float64)

    def index_dtype(self, like: Array) -> DType:
        return jax.dtypes.canonicalize_dtype(np.int64)

    def join(self, z: Array) -> Array:
        return jax.lax.complex(z.real, z.imag) if isinstance(z, Parts) else z

    def ratio(self, a: Array, b: Array) -> Array:
        return _ratio(a, b)

    def abs2(self, z: Array) -> Array:
        return _abs2(z) if self.is_complex(z) and not isinstance(z, Parts) else super().abs2(z)

    def magnitude(self, z: Array) -> Array:
        return jnp.abs(self.join(z)) if self.is_complex(z) else _real_abs(z)

    def exact_sum(self, x: Array, axes: Axes, keepdims: bool) -> Array:
        return self._named(jnp.sum(x, axes, keepdims=keepdims))  # XLA sums in a tree

    def largest(self, x: Array, axes: Axes) -> Array:
        return self._named(_largest(x, axes)) if axes and x.size else super().largest(x, axes)

    def first_largest(self, x: Array, axis: int) -> tuple[Array, Array]:
        index = jnp.argmax(x, axis, keepdims=True)  # that of the first NaN, if there is one
        return index, jnp.take_along_axis(x, index, axis)

    def log_softmax(self, x: Array, axis: int) -> Array:
        return jax.nn.log_softmax(x, axis)

    def _named(self, z: Array) -> Array:
        if self.is_complex(z):  # a checkpoint cannot keep a complex array
            return self.join(self.parts(z).map(self._named))
        return checkpoint_name(z, REDUCED)

    def within(self, margins: Sequence[Array], ceiling: float) -> Any:
        return jnp.all(jnp.asarray([jnp.all((m >= 0) & (m < ceiling)) for m in margins]))

    def chained(self, arrays: Sequence[Array]) -> Array:
        if self.host_view(arrays[0]) is None:
            return jnp.concatenate(arrays)
        # XLA would compile a program for each combination of lengths.
        return self.adopt(np.concatenate([np.asarray(x) for x in arrays]), arrays[0])

    def count(self, index: Array, weights: Array | None, length: int) -> Array:
        # A scatter adds one weight after another, so single precision is dealt out to many rows.
        size = index.shape[0]
        rows = -(-size // 128) if weights is not None and weights.dtype == jnp.float32 else 1
        if rows > 1 and rows * length > max(4 * size, 1 << 22):
            return super().count(index, weights, length)
        # On a mesh with explicit axes, JAX must be told that every device is to get the counts.
        sharding = jax.typeof(index).sharding
        everywhere = sharding.update(spec=jax.sharding.PartitionSpec()) if any(sharding.spec) else None
        weights = jnp.ones_like(index) if weights is None else weights
        counts = jnp.zeros(rows * length, weights.dtype, out_sharding=everywhere)
        index = index + jnp.arange(size) // 128 * length if rows > 1 else index
        return counts.at[index].add(weights, out_sharding=everywhere).reshape(rows, length).sum(0)


JAX = Jax(jnp)


def namespace(arrays: Sequence[Array]) -> Namespace:
    return JAX
