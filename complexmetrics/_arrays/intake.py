"""Taking a call's arguments in: finding their library, and bringing them all to it."""

import functools
import sys
from collections.abc import Sequence
from typing import Any

import array_api_compat
import numpy as np

from ._numpy import NUMPY, record_fields
from .holders import as_numpy, is_masked
from .namespace import Namespace
from .types import Array, Parts, each_array, each_part

# A library that was never imported has made no array, so none is imported to ask.
_ARRAY_CLASSES = (
    ("torch", "Tensor"),
    ("jax", "Array"),
    ("dask.array", "Array"),
    ("cupy", "ndarray"),
    ("tensorflow", "Tensor"),
    ("tensorflow", "Variable"),
)
_AS_NUMPY = (np.ndarray, np.generic, float, int, complex, list, tuple)


def _library(value: Any) -> Any:
    """The name of a known library, the namespace of another, or None for what counts as NumPy."""
    if isinstance(value, _AS_NUMPY):
        return None
    for name, cls in _ARRAY_CLASSES:
        module = sys.modules.get(name)
        if module is not None and isinstance(value, getattr(module, cls)):
            return name
    return array_api_compat.array_namespace(value) if hasattr(value, "__array_namespace__") else None


_standard = functools.cache(Namespace)


def _namespace(library: Any, arrays: Sequence[Array]) -> Namespace:
    if library is None:
        return NUMPY
    # Import statements, which torch.compile can follow.
    if library == "torch":
        from ._torch import namespace
    elif library == "jax":
        from ._jax import namespace
    elif library == "dask.array":
        from ._dask import namespace
    elif library == "cupy":
        from ._cupy import namespace
    elif library == "tensorflow":
        from ._tensorflow import namespace
    else:
        return _standard(library)
    return namespace(arrays)


def namespace_of(x: Array) -> Namespace:
    """The namespace of one array."""
    return _namespace(_library(x), (x,))


def _fields(x: Array) -> Array:
    fields = record_fields(x.dtype)
    return Parts(x[fields[0]], x[fields[1]]) if fields else x


def portable(x: Array) -> Array:
    """A NumPy array for another library, which may not take odd strides, byte orders or dtypes."""
    kind, dtype = NUMPY.kind(x), x.dtype.newbyteorder("=")
    if kind.code == "f" or kind.complex:
        real = NUMPY.float32 if kind.code == "f" and kind.bits <= 32 else NUMPY.float64
        x = np.asarray(NUMPY.load(x, real))
        dtype = x.dtype
    return np.require(x, dtype, ["C", "A", "W"])


def _move(xp: Namespace, x: Array, like: Array) -> Array:
    if xp.lazy:
        return xp.adopt(x, like)
    return each_part(lambda part: xp.adopt(portable(part), like), _fields(x))


class Inputs:
    """A call's array arguments, by name, in the library that will compute on them.

    That is NumPy for tensors that can be viewed as NumPy arrays. `like` is then one of the
    originals, and `deliver` takes a result back to it.
    """

    __slots__ = ("arrays", "like", "masks", "xp")

    def __init__(self, named: dict[str, Any], maskable: bool = False, text: bool = False) -> None:
        self.xp: Namespace = NUMPY
        self.like: Array | None = None
        self.arrays: dict[str, Array] = named
        self.masks: dict[str, Array] = {}
        for value in named.values():
            if type(value) is not np.ndarray or value.dtype.kind not in "fciub":
                self._gather(named, maskable, text)
                break

    def _gather(self, named: dict[str, Any], maskable: bool, text: bool) -> None:
        library, foreign = None, {}
        for name, value in named.items():
            found = _library(value)
            if found is not None:
                if library is not None and found != library:
                    raise TypeError(
                        f"{next(iter(foreign))} and {name} come from different array libraries, "
                        f"{getattr(library, '__name__', library)} and {getattr(found, '__name__', found)}. "
                        "Convert one of them."
                    )
                library, foreign[name] = found, value
        originals = list(foreign.values())
        xp = _namespace(library, originals)
        if xp.compiled:
            self.xp = xp
            self.arrays = {
                name: x if name in foreign else xp.adopt(x, originals[0]) for name, x in named.items()
            }
            return
        self.arrays = arrays = foreign
        if len(foreign) < len(named) or xp.lazy:
            self.arrays = arrays = {}
            for name, value in named.items():
                x = value if name in foreign else as_numpy(name, value)
                if name not in foreign and NUMPY.kind(x).code == "s" and (originals or not text):
                    raise TypeError(f"{name} must hold numbers, but got text of dtype {x.dtype}.")
                arrays[name] = self._unmask(name, x, maskable) if is_masked(x) else x
        views = {}
        for name, x in foreign.items():
            views[name] = xp.host_view(x)
            if views[name] is None:
                self._move_to(xp, foreign, originals[0])
                return
        self.like = originals[0] if originals else None
        arrays.update(views)

    def _move_to(self, xp: Namespace, foreign: dict[str, Array], like: Array) -> None:
        self.xp = xp
        for group in (self.arrays, self.masks) if self.arrays is not foreign else ():
            for name, x in group.items():
                if name not in foreign:
                    group[name] = _move(xp, x, like)

    def _unmask(self, name: str, x: Array, maskable: bool) -> Array:
        if not maskable:
            raise TypeError(
                f"{name} is a masked array, but this function has no weights to leave masked "
                "entries out with. Fill them, or select the others, first."
            )
        if isinstance(x, np.ndarray):
            if np.ma.getmask(x) is not np.ma.nomask:
                self.masks[name] = np.ma.getmask(x)
            return np.asarray(x.data)
        lazy = sys.modules["dask.array"].ma
        self.masks[name] = lazy.getmaskarray(x)
        return lazy.getdata(x)

    def mask_of(self, name: str) -> Array:
        """The mask of an argument: `Parts` if the argument is made of records."""
        mask = self.masks[name]
        return mask if isinstance(mask, Parts) or not getattr(mask.dtype, "names", None) else _fields(mask)


def deliver(result: Any, like: Array | None) -> Any:
    """The arrays in `result`, taken from NumPy back to the library and device of `like`."""
    if like is None:
        return result
    xp = namespace_of(like)
    return each_array(lambda x: xp.adopt(x, like), result)


def to_numpy(name: str, value: Any) -> Array:
    """Any argument as a NumPy array on the host."""
    inputs = Inputs({name: value})
    return inputs.xp.to_host(inputs.arrays[name])
