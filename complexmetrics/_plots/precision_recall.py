"""Precision against recall, for each class of a detector."""

import math
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import numpy as np

from .._arrays.intake import to_numpy
from .._arrays.types import Array
from .._metrics.detection import calc_detection_voc_ap
from .canvas import PLAIN, class_names, figure_of, inches, new_figure

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure
    from matplotlib.legend import Legend
    from matplotlib.lines import Line2D

# With ten colours, these tell 200 classes apart.
_DASHES, _MARKERS = ("-", "--", ":", "-."), "os^Dv"


def _on_host(name: str, curves: Iterable[Array | None]) -> list[Array | None]:
    return [None if curve is None else to_numpy(f"{name}[{k}]", curve) for k, curve in enumerate(curves)]


def _draw_curve(ax: "Axes", prec: Array, rec: Array, number: int) -> "Line2D":
    """Steps from recall 0, with a mark at the last detection."""
    counted = ~np.isnan(prec)
    prec, rec = prec[counted], rec[counted]
    (line,) = ax.plot(
        np.concatenate([np.zeros_like(rec[:1]), rec]),
        np.concatenate([prec[:1], prec]),
        drawstyle="steps-pre",
        color=f"C{number % 10}",
        linestyle=_DASHES[number // 10 % 4],
        marker=_MARKERS[number // 40 % 5],
        markevery=slice(-1, None),
        markersize=4,
        linewidth=1.2,
    )
    return line


def _legend(ax: "Axes", lines: list["Line2D"], entries: list[str], beside: bool) -> "Legend":
    rows = max(25, math.ceil(math.sqrt(len(entries) * max(map(len, entries)) / 2))) if beside else 12
    place: dict[str, Any] = {"loc": "upper left", "bbox_to_anchor": (1, 1), "frameon": False}
    # The texts are set afterwards, as Matplotlib 3.9 leaves out a label that starts with "_".
    legend = ax.legend(
        lines,
        ["class"] * len(lines),
        ncols=math.ceil(len(entries) / rows),
        fontsize="small",
        handlelength=3,
        **(place if beside else {"loc": "lower left"}),
    )
    for text, entry in zip(legend.get_texts(), entries, strict=True):
        text.set(text=entry, **PLAIN)
    return legend


def _fit(ax: "Axes", legend: "Legend") -> None:
    """Grow the figure until square axes are taller than the legend beside them."""
    width, height = inches(legend)
    side = max(5.0, height + 1)
    figure_of(ax).set_size_inches(side + width + 0.3, side)
    # The layout engine starts from here, and would keep room below for a legend that overhangs.
    ax.set_position((0, 0, 0.5, 1))
    ax.set_in_layout(True)


def plot_precision_recall(
    prec: Iterable[Array | None],
    rec: Iterable[Array | None],
    *,
    labels: Iterable[Any] | None = None,
    use_07_metric: bool = False,
    ax: "Axes | None" = None,
) -> "Figure":
    """Draw each class's precision against its recall, with its average precision (AP) in the legend.

    A class in neither input is left out. One that has detections but no truth has no curve, and the
    legend says so.

    Args:
        prec: The first list that `calc_detection_voc_prec_rec` returns.
        rec: The second.
        labels: Names, indexed by label, drawn as plain text. Names of over 60 characters lose their middle.
        use_07_metric: As for `calc_detection_voc_ap`.
        ax: The axes to draw on. By default, a new figure that fits the legend.

    Examples:
        >>> figure = cm.plot_precision_recall([np.array([1, 0.5])], [np.array([0.5, 0.5])], labels=["ship"])
        >>> print(figure.axes[0].get_legend().get_texts()[0].get_text())
        ship (AP 0.500)
    """
    prec, rec = _on_host("prec", prec), _on_host("rec", rec)
    scores = calc_detection_voc_ap(prec, rec, use_07_metric)
    names = class_names(labels, len(prec), more=True)
    fitted = ax is None
    ax = new_figure(6, 5).add_subplot() if ax is None else ax
    lines: list[Line2D] = []
    entries = []
    for name, p, r, score in zip(names, prec, rec, scores, strict=False):
        if p is not None:
            has_truth = r is not None
            lines.append(_draw_curve(ax, p, r, len(lines)) if has_truth else ax.plot([], [], " ")[0])
            entries.append(f"{name} (AP {score:.3f})" if has_truth else f"{name} (no truth)")
    ax.set(xlim=(0, 1.02), ylim=(0, 1.02), xlabel="Recall", ylabel="Precision")
    ax.grid(True, alpha=0.3)
    if entries:
        legend = _legend(ax, lines, entries, beside=fitted or len(entries) > 24)
        if fitted:
            _fit(ax, legend)
    return figure_of(ax)
