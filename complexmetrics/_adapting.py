"""What the Keras and PyTorch adapters check when a loss is made, long before its first batch."""

import inspect
from collections.abc import Callable, Collection
from typing import Any

from ._arrays._numpy import NUMPY
from ._arrays.intake import to_numpy
from ._arrays.types import Array

_PER_CALL = ("pred", "target", "sample_weight")


def check_option_names(
    owner: str, function: Callable[..., Any], given: Collection[str], without: Collection[str] = ()
) -> None:
    allowed = [name for name in inspect.signature(function).parameters if name not in (*_PER_CALL, *without)]
    for name in given:
        if name not in allowed:
            raise TypeError(f"{owner} has no option {name!r}. Its options are {', '.join(allowed)}.")


def checked_class_weights(weights: Array) -> Array:
    """The weights as a NumPy array. A compiled training step could only answer bad ones with NaN."""
    values = to_numpy("The list of class weights", weights)
    if values.ndim != 1 or NUMPY.is_complex(values) or not (values >= 0).all():
        raise ValueError(f"The class weights must be one non-negative number per class, but got {values}.")
    return values
