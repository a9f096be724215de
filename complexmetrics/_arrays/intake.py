"""Taking a call's arguments in: finding their library, and bringing them all to it."""

import collections
import functools
import itertools
import numbers
import sys
from collections.abc import Sequence
from typing import Any

import array_api_compat
import numpy as np

from ._numpy import NUMPY, kind_of, record_fields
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
_LISTS = (list, tuple, collections.deque)
_MOST_DIMENSIONS = 64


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


def _from_objects(name: str, objects: Array) -> Array:
    """Python objects, as pandas holds text and nullable numbers, in a dtype of their own if they have one."""
    classes = set(map(type, objects.flat))
    text = {cls for cls in classes if issubclass(cls, (str, bytes))}
    if text and text != classes:
        other = next(x for x in objects.flat if type(x) not in text)
        raise TypeError(
            f"{name} mixes text with {other!r}. Fill or drop the missing entries, or convert them."
        )
    if not text and not all(issubclass(cls, (numbers.Number, np.bool)) for cls in classes):
        return objects
    array = np.array(objects.tolist())
    return array.astype(float) if array.dtype.kind == "O" else array


def _lists_masked_arrays(value: Any) -> bool:
    """Whether nested lists hold a masked array, whose mask `numpy.asarray` would drop."""
    masked, level = sys.modules.get("numpy.ma"), [value]
    for _ in range(_MOST_DIMENSIONS if masked and isinstance(value, _LISTS) else 0):
        level = list(itertools.chain.from_iterable(level))
        classes = set(map(type, level))
        if any(issubclass(cls, np.ma.MaskedArray) for cls in classes):
            return True
        if not any(issubclass(cls, _LISTS) for cls in classes):
            break
        level = [x for x in level if isinstance(x, _LISTS)]
    return False


def _with_masks(value: Any) -> Array:
    return np.ma.stack(list(map(_with_masks, value))) if isinstance(value, _LISTS) else value


def _as_numpy(name: str, value: Any) -> Array:
    """`value` as a NumPy array of numbers or text, masked if it has a mask."""
    try:
        array = _with_masks(value) if _lists_masked_arrays(value) else np.asanyarray(value)
    except ValueError as error:
        raise ValueError(f"{name} is not one rectangular array: {error}") from None
    except (TypeError, RuntimeError) as error:
        raise TypeError(
            f"{name} cannot be read by NumPy. If it is a list of tensors, stack them first."
        ) from error
    if not _is_masked(array) and (
        array.dtype.kind == "O" or (array.dtype.kind == "U" and array is not value)
    ):
        array = _from_objects(name, np.asarray(value, object))
        if array.ndim == 2 and array.dtype.kind in "biuf":  # pandas' nullable columns know their width
            columns = [getattr(dtype, "numpy_dtype", dtype) for dtype in getattr(value, "dtypes", ())]
            if columns and all(isinstance(dtype, np.dtype) and dtype.kind != "O" for dtype in columns):
                array = array.astype(np.result_type(*columns))
    if kind_of(array.dtype) is None:
        given = f"dtype {array.dtype}" if hasattr(value, "dtype") else f"a {type(value).__name__}"
        raise TypeError(
            f"{name} must be an array of numbers, or of records with the fields r and i "
            f"(or real and imag), but got {given}."
        )
    return array if _is_masked(array) else np.asarray(array)


def _is_masked(x: Array) -> bool:
    masked = sys.modules.get("numpy.ma")
    return masked is not None and isinstance(getattr(x, "_meta", x), masked.MaskedArray)


def _fields(x: Array) -> Array:
    fields = record_fields(x.dtype)
    return Parts(x[fields[0]], x[fields[1]]) if fields else x


def _move(xp: Namespace, x: Array, like: Array) -> Array:
    """A NumPy array in another library, which may not take odd strides, byte orders or dtypes."""
    if xp.lazy:
        return xp.adopt(x, like)

    def clean(part: Array) -> Array:
        kind, dtype = NUMPY.kind(part), part.dtype.newbyteorder("=")
        if kind.code == "f":
            dtype = np.dtype(f"{'fc'[kind.complex]}{(4 if kind.bits <= 32 else 8) * (1 + kind.complex)}")
        return xp.adopt(np.require(part, dtype, ["C", "A", "W"]), like)

    return each_part(clean, _fields(x))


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
                x = value if name in foreign else _as_numpy(name, value)
                if name not in foreign and NUMPY.kind(x).code == "s" and (originals or not text):
                    raise TypeError(f"{name} must hold numbers, but got text of dtype {x.dtype}.")
                arrays[name] = self._unmask(name, x, maskable) if _is_masked(x) else x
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
