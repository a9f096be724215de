"""What an array library can do, and how its arrays are moved, typed and laid out."""

import math
import operator
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple

import array_api_compat
import numpy as np

from .types import Array, Axes, DType, Parts, each_part


class Kind(NamedTuple):
    """What a dtype holds: `code` is b, i, u or f, or s for text; `bits` counts one part."""

    code: str
    bits: int
    complex: bool = False


class Library:
    """The standard's functions, and the methods that compute nothing. `Namespace` adds the rest."""

    readable = True
    """Python can look at values, without breaking a trace or stalling a GPU."""

    traced = False
    """The operations are being recorded or transformed, so arrays may have no values."""

    compiled = False
    """A compiler is following the Python code itself, and cannot follow all of NumPy."""

    differentiable = False
    """The library has gradients."""

    autograd = False
    """Each operation may be recorded for a backward pass, one at a time."""

    lazy = False
    """Arrays are graphs, computed when asked."""

    in_memory = False
    """Arrays are the host's, and work on them pays for staying in the cache and for threads."""

    splits = False
    """Complex arrays are computed as `Parts`."""

    runner = "eager"
    """The engine's runner for these arrays."""

    call: Any = staticmethod(np.errstate(all="ignore")(operator.call))
    """Call a function that computes on these arrays, without NumPy's warnings about inf and NaN."""

    def __init__(self, module: Any) -> None:
        self.name: str = module.__name__.removeprefix("array_api_compat.").partition(".")[0]
        self._module = module
        own = set(dir(self))
        vars(self).update({name: value for name, value in vars(module).items() if name not in own})

    if TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any: ...

    @property
    def fft(self) -> Any:
        """The standard's extension, which libraries load on first use."""
        return self._module.fft

    # Moving arrays

    def device_of(self, x: Array) -> Any:
        return array_api_compat.device(x)

    def adopt(self, x: Array, like: Array) -> Array:
        """A NumPy array, in this library and on the device of `like`."""
        if x.dtype.kind in "fc" and self.wide(like) == self.float32:
            x = x.astype(np.complex64 if x.dtype.kind == "c" else np.float32)
        return self.asarray(x, device=self.device_of(like))

    def host_view(self, x: Array) -> Array | None:
        """A NumPy view of `x`, if computing on it loses nothing."""
        return None

    def to_host(self, x: Array) -> Array:
        """`x` as a NumPy array, copied if need be."""
        return np.from_dlpack(x, device="cpu")

    def computed(self, x: Array) -> Array:
        """`x`, or the array that it computes to if it is lazy."""
        return x

    def concrete(self, x: Array) -> bool:
        """Whether the values of `x` exist now, even if reading them means waiting for a GPU."""
        return not self.traced

    def constant(self, x: Array) -> Array:
        """`x` without its gradient."""
        return x

    def at_once(self, function: Callable[[Any, Array], Array], matrix: Array) -> Array:
        """`function(xp, matrix)` for a small square matrix, quietly, and on Dask as one task."""
        return function(self, matrix) if self.traced else self.call(function, self, matrix)

    # Types and layouts

    def kind(self, x: Array) -> Kind:
        if self.isdtype(x.dtype, "bool"):
            return Kind("b", 8)
        if self.isdtype(x.dtype, "integral"):
            code = "u" if self.isdtype(x.dtype, "unsigned integer") else "i"
            return Kind(code, self.iinfo(x.dtype).bits)
        return Kind("f", self.finfo(x.dtype).bits, self.is_complex(x))

    def is_complex(self, z: Array) -> bool:
        return isinstance(z, Parts) or z.dtype in (self.complex64, self.complex128)

    def wide(self, like: Array) -> DType:
        """The widest real dtype on the device of `like`."""
        dtypes = self.__array_namespace_info__().dtypes(device=self.device_of(like))
        return dtypes.get("float64", self.float32)

    def index_dtype(self, like: Array) -> DType:
        """The integer dtype for indices and counts on the device of `like`."""
        return self.__array_namespace_info__().default_dtypes(device=self.device_of(like))["indexing"]

    def cast(self, x: Array, dtype: DType) -> Array:
        return x if x.dtype == dtype else self.astype(x, dtype)

    def at_precision(self, z: Array, dtype: DType) -> Array:
        """`z` with each part of the real `dtype`."""
        if not isinstance(z, Parts) and self.is_complex(z):
            return self.cast(z, self.complex128 if dtype == self.float64 else self.complex64)
        return each_part(lambda part: self.cast(part, dtype), z)

    def widen(self, z: Array) -> Array:
        """`z` as one array, at the widest precision if it is floating."""
        z = self.join(z)
        return self.at_precision(z, self.wide(z)) if self.kind(z).code == "f" else z

    def load(self, z: Array, dtype: DType) -> Array:
        """An input, ready for arithmetic at the precision of `dtype`."""
        return self.at_precision(self.parts(z) if self.splits and self.is_complex(z) else z, dtype)

    def split(self, x: Array, axis: int) -> Array:
        """The complex array whose parts lie along `axis` of `x`."""
        return Parts(*self.unstack(x, axis=axis))

    def parts(self, z: Array) -> Parts:
        if isinstance(z, Parts):
            return z
        return Parts(self.real(z), self.imag(z)) if self.is_complex(z) else Parts(z, self.zeros_like(z))

    def real_arrays(self, z: Array) -> list[Array]:
        """Both parts of a complex `z`, or a real `z` alone."""
        if not self.is_complex(z):
            return [z]
        z = self.parts(z)
        return [z.real, z.imag]

    def join(self, z: Array) -> Array:
        """`Parts` as one array of complex dtype. Anything else is returned as it is."""
        if not isinstance(z, Parts):
            return z
        dtype = self.complex128 if z.real.dtype == self.float64 else self.complex64
        # 1j * inf would put NaN in the real part, so infinite parts are added as constants.
        finite = self.isfinite(z.imag)
        joined = self.astype(z.real, dtype) + self.astype(self.where(finite, z.imag, 0.0), dtype) * 1j
        for odd, value in ((z.imag == math.inf, math.inf), (z.imag == -math.inf, -math.inf)):
            joined = self.where(odd, joined + complex(0, value), joined)
        return self.where(self.isnan(z.imag), joined + complex(0, math.nan), joined)

    def pairs(self, z: Array, axis: int) -> Array:
        """A new real array with the parts of `z` along `axis`."""
        z = self.parts(z)
        return self.stack([z.real, z.imag], axis=axis)

    def unshared(self, x: Array, source: Array) -> Array:
        """`x`, copied if it may be a view of `source`."""
        return self.astype(x, x.dtype, copy=True)

    def size_along(self, z: Array, axes: Axes) -> Any:
        """The number of elements that a reduction over `axes` takes."""
        size, shape = 1.0, z.shape
        for axis in axes:
            size *= shape[axis]
        return size

    def spread(self, x: Array, like: Array) -> Array:
        """`x`, broadcast to the shape of `like`."""
        return self.broadcast_to(x, like.shape)

    def drop_axes(self, x: Array, axes: Axes) -> Array:
        """A reduction's result without the axes that it kept."""
        return self.squeeze(x, axis=axes) if axes and len(x.shape) else x
