"""A point target's oversampled response, and its cut along each axis."""

from typing import TYPE_CHECKING

import numpy as np

from .._arrays.intake import Inputs
from .._arrays.types import Array
from .._metrics.point_target import PointTarget, Response, response_of
from .canvas import decibels, new_figure

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_POINTS = 321
_AXIS_NAMES = ("Row", "Column")


def _draw_response(ax: "Axes", response: Response, floor: float) -> None:
    chip, (row, column) = response.chip, response.peak
    down, across = (
        min(s.power.shape[0] - 1 for s in sides) / response.oversample for sides in response.sides
    )
    power = chip.xp.to_host(chip.power(response.peak, (down, across), _POINTS))
    levels = decibels(np.sqrt(power / power[_POINTS // 2, _POINTS // 2]), floor)
    down, across = (reach * _POINTS / (_POINTS - 1) for reach in (down, across))  # to the pixels' edges
    extent = (column - across, column + across, row + down, row - down)
    image = ax.imshow(levels, "magma", aspect="auto", extent=extent, clim=(floor, 0))
    ax.set(title=f"Peak at ({row:.2f}, {column:.2f})", xlabel=_AXIS_NAMES[1], ylabel=_AXIS_NAMES[0])
    ax.ticklabel_format(useOffset=False)
    ax.locator_params(nbins=5)
    ax.grid(False)
    ax.figure.colorbar(image, ax=ax, label="dB", pad=0.02)


def _draw_cut(ax: "Axes", response: Response, figures: PointTarget, axis: int, floor: float) -> None:
    (before, after), step = response.sides[axis], 1 / response.oversample
    backwards, forwards = (response.chip.xp.to_host(side.power) for side in (before, after))
    offsets = np.arange(1 - len(backwards), len(forwards)) * step
    _, pslr, islr, width = (field[axis] for field in figures)
    ax.plot(offsets, decibels(np.sqrt(np.concatenate([backwards[:0:-1], forwards])), floor - 1), color="C0")
    half_power = decibels(np.sqrt([0.5, 0.5]), floor)
    ax.plot([-before.half * step, after.half * step], half_power, "C2|-", label=f"Width {width:.2f} samples")
    ax.axhline(pslr, color="C3", linestyle="--", linewidth=1, label=f"PSLR {pslr:.2f} dB".replace("-", "−"))
    label = f"ISLR {islr:.2f} dB".replace("-", "−")
    ax.axvspan(offsets[0], -before.null * step, color="C1", alpha=0.1, linewidth=0, label=label)
    ax.axvspan(after.null * step, offsets[-1], color="C1", alpha=0.1, linewidth=0)
    ax.set(xlim=(offsets[0], offsets[-1]), ylim=(floor, 2), ylabel="dB", title=f"Cut along axis {axis}")
    ax.set_xlabel(f"{_AXIS_NAMES[axis]}s from the peak")
    ax.legend(loc="center left", bbox_to_anchor=(1, 0.5), frameon=False)


def plot_point_target(
    image: Array, oversample: int = 32, extent: float = 10, *, caxis: int | None = None
) -> "Figure":
    """Draw what `point_target` measures: the oversampled response, and both cuts with their figures.

    The arguments are those of `point_target`. Levels are in decibels from the peak, and the side lobes
    that count are shaded. Of an image on a GPU, only what is drawn is copied to the host.

    Examples:
        >>> line = np.sinc((np.arange(128) - 60.25) / 2)
        >>> print(cm.plot_point_target(np.outer(line, line * 1j)).axes[0].get_title())
        Peak at (60.25, 60.25)
    """
    response = response_of(Inputs({"image": image}), oversample, extent, caxis)
    figures = response.figures()
    floor = min(-50.0, 10 * (min(figures.pslr) // 10) - 20)
    figure = new_figure(12.5, 5)
    axes = figure.subplot_mosaic("ab;ac", width_ratios=(1, 1.1))
    _draw_response(axes["a"], response, floor)
    for axis, name in enumerate("bc"):
        _draw_cut(axes[name], response, figures, axis, floor)
    return figure
