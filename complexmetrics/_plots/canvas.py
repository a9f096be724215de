"""What the plots share: a figure to draw on, users' text, and decibels."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import numpy as np

from .._arrays._numpy import NUMPY
from .._arrays.intake import namespace_of, to_numpy
from .._arrays.types import Array

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

PLAIN: dict[str, Any] = {"parse_math": False, "usetex": False}
"""Text properties under which `$`, `_` and `\\` are ordinary characters."""

_LONGEST_NAME = 60


def new_figure(width: float, height: float) -> "Figure":
    """A figure that pyplot knows of, so that `plt.show()` and notebooks display it."""
    try:
        import matplotlib.pyplot as plt
    except ImportError as error:
        raise ImportError(
            'Plots need Matplotlib, which is in the plot extra: pip install "complexmetrics[plot]"'
        ) from error
    return plt.figure(figsize=(width, height), layout="constrained")


def figure_of(ax: "Axes") -> "Figure":
    """The whole figure, also for axes in a subfigure."""
    return ax.figure.figure


def inches(artist: Any) -> tuple[float, float]:
    """The width and height of an artist as it would be drawn."""
    box, dpi = artist.get_window_extent(), artist.figure.dpi
    return box.width / dpi, box.height / dpi


def shortened(names: list[str], longest: int) -> list[str]:
    """Names of more than `longest` characters lose their middle."""
    half = longest // 2
    return [name if len(name) <= longest else f"{name[:half]}…{name[1 - half :]}" for name in names]


def _text(label: Any) -> str:
    """A name, which xarray and torch hold in an array of no dimensions, and HDF5 files as bytes."""
    if getattr(label, "ndim", None) == 0 and not isinstance(label, np.generic):
        label = label.item()
    return label.decode(errors="replace") if isinstance(label, bytes) else str(label)


def class_names(labels: Iterable[Any] | None, count: int, more: bool = False) -> list[str]:
    """A name for each of `count` classes, cut short if very long. With `more`, extra ones may follow."""
    if labels is None:
        return [str(label) for label in range(count)]
    if isinstance(labels, (str, bytes, dict, set)) or not hasattr(labels, "__iter__"):
        raise TypeError(f"labels must be a list of names in class order, but got a {type(labels).__name__}.")
    if namespace_of(labels) is not NUMPY:
        labels = to_numpy("labels", labels)
    names = [_text(label) for label in labels]
    if len(names) < count or (len(names) > count and not more):
        raise ValueError(f"labels has {len(names)} names, but there are {count} classes. Give one for each.")
    return shortened(names, _LONGEST_NAME)


def decibels(amplitude: Array, floor: float) -> Array:
    """20·log₁₀ of an amplitude, and no less than `floor`. NaN stays."""
    with np.errstate(divide="ignore"):
        return np.maximum(20 * np.log10(amplitude), floor)
