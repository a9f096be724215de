"""The confusion matrix, with precision, recall and accuracy along its edges."""

import math
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from .._arrays.intake import to_numpy
from .._arrays.options import number
from .._arrays.types import Array
from .._metrics.scores import precision, recall
from .canvas import PLAIN, class_names, figure_of, inches, new_figure, shortened

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.colors import Colormap
    from matplotlib.figure import Figure
    from matplotlib.image import AxesImage

_MOST_WITH_TEXT = 24
_MOST_PIXELS = 250  # more classes than this share a cell of the picture
_SMALLEST_FONT = 5.0
_DIGIT = 0.7  # the width of a bold digit, in font sizes
_LETTER = 0.07  # the width of a letter of a name, in inches

_GREENS, _CORALS = ("#dff2df", "#4fb264"), ("#fff1ec", "coral")
_EDGE, _CORNER, _BAR, _RIGHT, _WRONG = "#f0f0f0", "#d9e0ea", "#7d8da3", "#14612a", "#a32a15"


class _Rates(NamedTuple):
    precision: Array
    recall: Array
    accuracy: float


class _Style(NamedTuple):
    linespacing: float
    counts: Mapping[str, Any]
    percentages: Mapping[str, Any]
    pctfmt: str

    def percent(self, share: float) -> str:
        return "–" if math.isnan(share) else (self.pctfmt % (100 * share)).removesuffix("%") + "%"


def _count(value: float) -> str:
    return f"{value:.0f}" if 1000 <= value < 1e15 else f"{value:.4g}"


def _style(linespacing: float, numftd: Any, pctftd: Any, pctfmt: str) -> _Style:
    style = _Style(number("linespacing", linespacing, at_most=0.5), numftd or {}, pctftd or {}, pctfmt)
    for name, given in (("numftd", style.counts), ("pctftd", style.percentages)):
        if not isinstance(given, Mapping):
            raise TypeError(f"{name} must be a dict of text properties, such as fontsize, but got {given!r}.")
    try:
        style.percent(1.0)
    except (TypeError, ValueError, AttributeError):
        raise ValueError(f'pctfmt must format one number, as "%.1f" does, but got {pctfmt!r}.') from None
    return style


def _pooled(counts: Array) -> Array:
    """The largest count in each block of cells. Resampling would drop lone errors, or fade them."""
    starts = np.linspace(0, len(counts), min(len(counts), _MOST_PIXELS), endpoint=False).astype(int)
    return np.maximum.reduceat(np.maximum.reduceat(counts, starts, 1), starts, 0)


def _shade(ax: "Axes", counts: Array, cmap: Any, one_scale: bool) -> dict[str, "AxesImage"]:
    """Colour the cells, and return the layers by name. Shades follow the square root of the count."""
    from matplotlib.colors import LinearSegmentedColormap, PowerNorm

    layers = {"Count": (_pooled(counts), cmap)}
    if cmap is None:
        hits = np.diag(np.diag(counts))
        wrong, right = _pooled(counts - hits), _pooled(hits)
        off_diagonal = ~np.eye(len(right), dtype=bool)
        layers = {
            "Wrong": (wrong, LinearSegmentedColormap.from_list("wrong", _CORALS)),
            "Correct": (
                np.ma.array(right, mask=off_diagonal),
                LinearSegmentedColormap.from_list("right", _GREENS),
            ),
        }
    end, images = len(counts) - 0.5, {}
    for name, (values, colours) in layers.items():
        norm = PowerNorm(0.5, 0, float((counts if one_scale else values).max()) or 1)
        images[name] = ax.imshow(
            values, colours, norm, interpolation="nearest", extent=(-0.5, end, end, -0.5)
        )
    return images


def _ink(image: "AxesImage", count: float) -> str:
    """Black or white, whichever has more contrast with a cell."""
    *colour, opacity = np.ravel(image.to_rgba(np.array([count])))
    light = (1 - opacity * (1 - np.array(colour))) ** 2.2 @ (0.2126, 0.7152, 0.0722)
    return "black" if light > 0.18 else "white"


def _write(ax: "Axes", x: float, y: float, text: str, font: Mapping[str, Any], **defaults: Any) -> None:
    ax.text(x, y, text, ha="center", va="center_baseline", in_layout=False, **PLAIN, **defaults).set(**font)


def _write_rate(ax: "Axes", x: float, y: float, rate: float, style: _Style, size: float, gap: float) -> None:
    font = style.percentages
    _write(ax, x, y - gap, style.percent(rate), font, size=size, color=_RIGHT, weight="bold")
    _write(ax, x, y + gap, style.percent(1 - rate), font, size=size, color=_WRONG)


def _write_cells(
    ax: "Axes", counts: Array, rates: _Rates, layers: dict[str, "AxesImage"], style: _Style, size: float
) -> None:
    n, total, gap = len(counts), float(counts.sum(dtype=float)) or math.nan, style.linespacing
    for (row, column), count in np.ndenumerate(counts):
        ink = _ink(layers["Count"], count) if "Count" in layers else "black"
        shared = {"size": size, "color": ink, "alpha": 1.0 if count else 0.6}  # zeros step back
        _write(ax, column, row - gap, _count(count), style.counts, weight="bold" if count else None, **shared)
        _write(ax, column, row + gap, style.percent(count / total), style.percentages, **shared)
    for k in range(n):
        _write_rate(ax, n, k, rates.precision[k], style, size, gap)
        _write_rate(ax, k, n, rates.recall[k], style, size, gap)
    lines = np.arange(n) + 0.5
    ax.hlines(lines, -0.5, n + 0.5, "white", linewidth=0.8)
    ax.vlines(lines, -0.5, n + 0.5, "white", linewidth=0.8)


def _draw_bars(ax: "Axes", rates: _Rates, layers: dict[str, "AxesImage"], edge: float) -> None:
    """In place of text: the rates as bars from 0 to 100%, and a key to the colours."""
    from matplotlib.ticker import MaxNLocator

    cuts = np.arange(len(rates.recall) + 1) - 0.5
    right, down = (cuts[-1] + edge * np.nan_to_num(values) for values in (rates.precision, rates.recall))
    ax.stairs(right, cuts, baseline=cuts[-1], orientation="horizontal", fill=True, color=_BAR)
    ax.stairs(down, cuts, baseline=cuts[-1], fill=True, color=_BAR)
    share = 1.06 / len(layers)
    for k, (name, image) in enumerate(layers.items()):
        whole = not np.any(np.asarray(image.get_array()) % 1)
        room = ax.inset_axes((1.03, k * share, 0.025, share - 0.06))
        ax.figure.colorbar(image, room, label=name, ticks=MaxNLocator(4, integer=whole))


def _draw_frame(ax: "Axes", n: int, edge: float) -> None:
    """The background of the extra row and column, which are `edge` cells thick."""
    from matplotlib.patches import Rectangle

    inner, outer = n - 0.5, n - 0.5 + edge
    ax.add_patch(Rectangle((inner, -0.5), edge, n, facecolor=_EDGE, zorder=0))
    ax.add_patch(Rectangle((-0.5, inner), n, edge, facecolor=_EDGE, zorder=0))
    ax.add_patch(Rectangle((inner, inner), edge, edge, facecolor=_CORNER, zorder=0))
    ax.axhline(inner, color="0.3", linewidth=1, zorder=2.5)
    ax.axvline(inner, color="0.3", linewidth=1, zorder=2.5)
    ax.set(xlim=(-0.5, outer), ylim=(outer, -0.5))
    ax.grid(False)
    ax.minorticks_off()


def _name_classes(ax: "Axes", names: list[str], edge: float, cell: float) -> None:
    """Name as many classes as there is room for, at `cell` points each."""
    n, size = len(names), 9.0
    lines = max(name.count("\n") for name in names) + 1
    step = math.ceil(1.6 * size * lines / cell)
    step = step if step < 3 else 5 * math.ceil(step / 5)
    shown, middle = range(0, n, step), n - 0.5 + edge / 2
    ticks, texts = [*shown, middle], [names[k] for k in shown]
    ax.set_yticks(ticks, [*texts, "Recall"], size=size, **PLAIN)
    ax.set_xticks(ticks, [*texts, "Precision"], size=size, **PLAIN)
    *widths, last = (72 * inches(label)[0] for label in ax.get_xticklabels())
    crowded = max(widths) + 4 > step * cell or (widths[-1] + last) / 2 + 4 > (middle - shown[-1]) * cell
    for label in ax.get_xticklabels() if crowded else ():
        label.set(rotation=45, ha="right", rotation_mode="anchor")


def _fit(ax: "Axes", side: float, key: float) -> None:
    """Grow the figure until the matrix is `side` inches wide, with its names and colour key around it."""
    left = max(inches(label)[0] for label in ax.get_yticklabels()) + inches(ax.yaxis.label)[0]
    below = max(inches(label)[1] for label in ax.get_xticklabels()) + inches(ax.xaxis.label)[1]
    title_width, title_height = inches(ax.title)
    width, height = max(side, title_width) + left + key + 0.35, side + below + title_height + 0.45
    figure_of(ax).set_size_inches(width, height)
    ax.set_aspect("auto")  # the layout engine misjudges the margins of axes with a fixed aspect


def _room(ax: "Axes", names: list[str]) -> float:
    """The inches that the matrix will have on given axes, once a layout engine has made room for names."""
    width, height = inches(ax)
    taken = _LETTER * max(map(len, names)) if figure_of(ax).get_layout_engine() else 0.0
    return max(min(width - taken, height - 0.7 * taken), 0.1)


def plot_confusion(
    C: Array,
    cmap: "Colormap | str | None" = None,
    xlabel: str = "Target",
    ylabel: str = "Predicted",
    title: str = "Confusion matrix",
    *,
    labels: Iterable[Any] | None = None,
    linespacing: float = 0.15,
    numftd: Mapping[str, Any] | None = None,
    pctftd: Mapping[str, Any] | None = None,
    pctfmt: str = "%.1f",
    ax: "Axes | None" = None,
) -> "Figure":
    """Draw a confusion matrix, whose rows are predictions and columns targets.

    Each cell has its count and its share of the total. An extra column has each row's `precision`, an
    extra row each column's `recall`, and the corner the accuracy, each above its complement. With more
    than 24 classes, or where text would not fit, a colour key and bars take the place of the text.

    Args:
        C: The matrix, as `confusion` gives it.
        cmap: A colour map for the counts. By default the diagonal is green and the rest coral.
        xlabel: Like `ylabel`, `title` and `labels`, drawn as plain text.
        labels: A name for each class. Names of over 60 characters, or too long for `ax`, lose their middle.
        linespacing: How far each of a cell's two lines is from its centre, in cells.
        numftd: Text properties for the counts, such as `{"fontsize": 12}`.
        pctftd: Text properties for the percentages.
        pctfmt: The format of a percentage.
        ax: The axes to draw on. By default, a new figure that fits the matrix and its names.

    Examples:
        >>> figure = cm.plot_confusion(cm.confusion([0, 1, 1], [0, 1, 0]), labels=["sea", "land"])
        >>> print(*[text.get_text() for text in figure.axes[0].texts[:2]])
        1 33.3%
    """
    counts = to_numpy("C", C)
    rates = _Rates(precision(counts), recall(counts), float(recall(counts, "micro")))
    counts, n = counts.astype(float), len(counts)
    if not n or not np.isfinite(counts).all():
        raise ValueError("C must have at least one class, and finite counts.")
    names, style = class_names(labels, n), _style(linespacing, numftd, pctftd, pctfmt)
    texts = [style.percent(1.0), *map(_count, counts.flat if n <= _MOST_WITH_TEXT else ())]
    digits = _DIGIT * max(map(len, texts)) + 0.5

    fitted = ax is None
    if ax is None:
        side = max((n + 1) * max(0.5, digits * 7 / 72), min(0.8 * (n + 1), 6.5), 3.0)
        side = side if n <= _MOST_WITH_TEXT else 7.5
        ax = new_figure(side, side).add_subplot()
    else:
        names = shortened(names, max(16, int(0.4 * min(inches(ax)) / _LETTER)))
        side = _room(ax, names)
    cell = 72 * side / (n + 1)
    size = min(12.0, 0.25 * cell, cell / digits)
    with_text = n <= _MOST_WITH_TEXT and size >= _SMALLEST_FONT
    edge = 1.0 if with_text else n / 10

    layers = _shade(ax, counts, cmap, one_scale=with_text)
    if with_text:
        _write_cells(ax, counts, rates, layers, style, size)
    else:
        _draw_bars(ax, rates, layers, edge)
        cell = 72 * side / (n + edge)
        size = min(10.0, edge * cell / (_DIGIT * len(texts[0])))
    if size >= _SMALLEST_FONT:
        middle = n - 0.5 + edge / 2
        _write_rate(ax, middle, middle, rates.accuracy, style, size, style.linespacing * edge)
    _draw_frame(ax, n, edge)
    _name_classes(ax, names, edge, cell)
    ax.set_xlabel(xlabel, **PLAIN)
    ax.set_ylabel(ylabel, **PLAIN)
    ax.set_title(title, **PLAIN)
    if fitted:
        _fit(ax, side, 0.0 if with_text else 1.2)
    return figure_of(ax)
