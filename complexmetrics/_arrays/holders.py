"""What counts as NumPy: lists, scalars, masked arrays, and the containers of other packages."""

import collections
import itertools
import numbers
import sys
from typing import Any

import numpy as np

from ._numpy import kind_of
from .types import Array

_LISTS = (list, tuple, collections.deque)
_MOST_DIMENSIONS = 64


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


def _as_wide_as_columns(array: Array, frame: Any) -> Array:
    """The objects of a pandas frame have lost the dtypes of its nullable columns."""
    if array.ndim != 2 or array.dtype.kind not in "biuf":
        return array
    columns = [getattr(dtype, "numpy_dtype", dtype) for dtype in getattr(frame, "dtypes", ())]
    known = columns and all(isinstance(dtype, np.dtype) and dtype.kind != "O" for dtype in columns)
    return array.astype(np.result_type(*columns)) if known else array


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


def as_numpy(name: str, value: Any) -> Array:
    """`value` as a NumPy array of numbers or text, masked if it has a mask."""
    try:
        array = _with_masks(value) if _lists_masked_arrays(value) else np.asanyarray(value)
    except ValueError as error:
        raise ValueError(f"{name} is not one rectangular array: {error}") from None
    except (TypeError, RuntimeError) as error:
        raise TypeError(
            f"{name} cannot be read by NumPy. If it is a list of tensors, stack them first."
        ) from error
    if not is_masked(array) and (array.dtype.kind == "O" or (array.dtype.kind == "U" and array is not value)):
        array = _as_wide_as_columns(_from_objects(name, np.asarray(value, object)), value)
    if kind_of(array.dtype) is None:
        given = f"dtype {array.dtype}" if hasattr(value, "dtype") else f"a {type(value).__name__}"
        raise TypeError(
            f"{name} must be an array of numbers, or of records with the fields r and i "
            f"(or real and imag), but got {given}."
        )
    return array if is_masked(array) else np.asarray(array)


def is_masked(x: Array) -> bool:
    masked = sys.modules.get("numpy.ma")
    return masked is not None and isinstance(getattr(x, "_meta", x), masked.MaskedArray)
