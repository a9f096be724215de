"""Two complex images side by side, with where and how they differ."""

import math
from typing import TYPE_CHECKING, Any

import numpy as np

from .._arrays import layout
from .._arrays.intake import Inputs, to_numpy
from .._arrays.options import number
from .._arrays.types import Array
from .._metrics.errors import ampphaerror, nmse_db, sae
from .._metrics.levels import pnorm
from .._metrics.similarity import coherence
from .._metrics.windows import coherence_map
from .canvas import decibels, new_figure

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_UNDEFINED = "#8fb996"  # a colour that none of the maps has


def _shape(pred: Array, target: Array, caxis: int | None) -> tuple[int, ...]:
    inputs = Inputs({"pred": pred, "target": target})
    shapes = [layout.signal(inputs, name, caxis).shape for name in inputs.arrays]
    layout.check_shapes(("pred", "target"), *shapes)
    if len(shapes[0]) != 2:
        raise ValueError(
            f"pred and target must be 2-D images, but have shape {shapes[0]}. "
            "Select one image, or give caxis for (real, imaginary) pairs."
        )
    return shapes[0]


def _largest(x: Array) -> float:
    return float(np.max(x, initial=0, where=np.isfinite(x)))


def _span(amplitudes: Array) -> float:
    """The decibels below 1, in tens, that hold most of the non-zero `amplitudes`."""
    shown = amplitudes[(amplitudes > 0) & (amplitudes <= 1)]
    faint = float(np.quantile(shown, 0.1)) if shown.size else 1.0
    return min(max(10 * math.ceil(-2 * math.log10(faint)), 30), 100)


def _panel(ax: "Axes", title: str, values: Array, cmap: str, limits: tuple[float, float], **key: Any) -> Any:
    """Draw one image, and return its colour bar."""
    from matplotlib import colormaps

    colours = colormaps[cmap].with_extremes(bad=_UNDEFINED)
    # Colours are resampled, not values: the mean of the phases π and −π is not 0.
    image = ax.imshow(values, colours, aspect="auto", interpolation_stage="rgba", clim=limits)
    ax.set_title(title)
    ax.grid(False)
    return ax.figure.colorbar(image, ax.inset_axes((1.03, 0, 0.05, 1)), **key)


def _summary(ax: "Axes", pred: Array, target: Array, caxis: int | None) -> None:
    rows = {
        "NMSE": f"{nmse_db(pred, target, caxis=caxis):.2f} dB",
        "NMSE, best gain": f"{nmse_db(pred, target, caxis=caxis, align='gain'):.2f} dB",
        "Coherence": f"{coherence(pred, target, caxis=caxis):.4f}",
        "Mean phase error": f"{ampphaerror(pred, target, caxis=caxis).phase:.3f} rad",
    }
    ax.set_axis_off()
    for x, side, column in ((0.0, "left", rows.keys()), (1.15, "right", rows.values())):
        text = "\n".join(column).replace("-", "−")
        ax.text(x, 0.5, text, ha=side, va="center", linespacing=2, transform=ax.transAxes, in_layout=False)


def plot_comparison(
    pred: Array,
    target: Array,
    *,
    caxis: int | None = None,
    window: int | tuple[int, int] = 5,
    dynamic_range: float | None = None,
) -> "Figure":
    """Draw two images' magnitudes on one scale, their error, phase difference and local coherence.

    Levels are in decibels from the larger peak of the two. The phase difference is arg(p·conj(y)).
    Pale green marks what is undefined: NaN, and the phase where either image is 0.

    Args:
        pred: A 2-D image.
        target: The same shape.
        caxis: The axis of (real, imaginary) pairs.
        window: The box of `coherence_map`.
        dynamic_range: The decibels that each scale spans. By default 30 to 100: what it takes to
            show nine in ten of the target's non-zero elements.

    Examples:
        >>> image = np.arange(64.0).reshape(8, 8)
        >>> print([ax.get_title() for ax in cm.plot_comparison(image * 1j, image).axes[:5]])
        ['Prediction', 'Target', 'Error', 'Phase difference', 'Local coherence']
    """
    pred, target = to_numpy("pred", pred), to_numpy("target", target)
    rows, columns = _shape(pred, target, caxis)
    local = np.abs(coherence_map(pred, target, window, caxis=caxis))
    phasors = coherence_map(pred, target, 1, caxis=caxis)
    phase = np.where(phasors == 0, np.nan, np.angle(phasors))
    each: dict[str, Any] = {"caxis": caxis, "axis": (), "reduction": None}
    sizes, error = [pnorm(x, 1, **each) for x in (pred, target)], sae(pred, target, **each)
    peak = max(map(_largest, sizes)) or 1.0
    span = _span(sizes[1] / peak) if dynamic_range is None else number("dynamic_range", dynamic_range)
    top = 20 * math.log10(_largest(error) / peak or 1.0)

    aspect = min(max(rows / columns, 1 / 3), 2)  # pixels are square, unless the image is a strip
    width = max(2.8 / math.sqrt(aspect), 2.2) if aspect > 1 else 2.8 / aspect**0.25
    figure = new_figure(3 * width + 4.2, 2 * width * aspect + 1.2)
    axes = figure.subplots(2, 3, subplot_kw={"box_aspect": aspect}).ravel()
    for ax in axes[1:5]:
        ax.sharex(axes[0])
        ax.sharey(axes[0])
    for ax, title, size in zip(axes, ("Prediction", "Target"), sizes, strict=False):
        _panel(ax, title, decibels(size / peak, -span), "gray", (-span, 0), label="dB")
    _panel(axes[2], "Error", decibels(error / peak, top - span), "magma", (top - span, top), label="dB")
    key = _panel(axes[3], "Phase difference", phase, "twilight_shifted", (-math.pi, math.pi), label="rad")
    key.set_ticks(np.linspace(-math.pi, math.pi, 5), labels=["−π", "−π/2", "0", "π/2", "π"], usetex=False)
    _panel(axes[4], "Local coherence", local, "cividis", (0, 1))
    _summary(axes[5], pred, target, caxis)
    return figure
