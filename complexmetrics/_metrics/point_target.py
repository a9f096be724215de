"""Point-target analysis: where the brightest scatterer is, how wide, and how high its side lobes are."""

import math
from typing import NamedTuple

from .._arrays import layout
from .._arrays.intake import Inputs, deliver, namespace_of
from .._arrays.namespace import Namespace
from .._arrays.options import integer, number
from .._arrays.types import Array, DType, Parts, each_part, first_array
from .._engine.job import Formula, Job, Operands, Stage
from .._engine.run import quietly, run
from .levels import largest_magnitude, value_of
from .planning import working_dtype

# A chip reaches this many samples to each side of the scatterer: at first, and at most.
_FIRST_RADIUS, _LAST_RADIUS = 64, 1024
_MOST_OVERSAMPLING = 1024

# The eager runner takes all that it is given at once, so it is given this many elements at a time.
_BAND = 1 << 20

# A side lobe with less of the peak's power than this cannot be told from rounding.
_FLOOR = 1e-12

_LARGEST = Formula(largest_magnitude, value_of, delicate=False)


class PointTarget(NamedTuple):
    """Each field has one value per axis."""

    peak: Array
    """The position, in samples from the image's first."""

    pslr: Array
    """The peak side-lobe ratio, in decibels."""

    islr: Array
    """The integrated side-lobe ratio, in decibels."""

    resolution: Array
    """The width at half power, in samples."""


class Chip(NamedTuple):
    """The samples around the scatterer, held as a spectrum whose band is in the middle of its bins."""

    xp: Namespace
    spectrum: Array
    corner: tuple[int, ...]

    def _waves(self, axis: int, origin: float, offsets: Array) -> Array:
        """The inverse transform along `axis`, with a row for each position origin + offset."""
        length = self.spectrum.shape[axis]
        turns = (offsets[:, None] + (origin - self.corner[axis])) / length
        return _phasors(self.xp, turns * (_ramp(self.xp, length, self.spectrum) - length // 2))

    def power(self, centre: tuple[float, ...], reach: tuple[float, ...], points: int) -> Array:
        """The power on a grid of `points` a side, which spans `reach` to each side of `centre`."""
        steps = _ramp(self.xp, points, self.spectrum) * (2 / (points - 1)) - 1
        down, across = (self._waves(axis, centre[axis], steps * reach[axis]) for axis in (0, 1))
        return self.xp.abs2(down @ self.spectrum @ across.T)

    def summit(self, start: tuple[float, ...]) -> tuple[float, ...]:
        """The position of the most power near `start`, from ever finer grids."""
        for reach in (2, 1 / 4, 1 / 32):
            best = divmod(int(self.xp.argmax(self.power(start, (reach, reach), 33))), 33)
            start = tuple(at + (k / 16 - 1) * reach for at, k in zip(start, best, strict=True))
        return start

    def line(self, peak: tuple[float, ...], axis: int, oversample: int) -> Array:
        """One period of the power along `axis`, from `peak` onwards and relative to it."""
        xp, here = self.xp, _ramp(self.xp, 1, self.spectrum)
        down, across = (self._waves(k, peak[k], here) for k in (0, 1))
        spectrum = xp.sum(self.spectrum * down.T * across, axis=1 - axis)
        power = xp.abs2(xp.fft.ifft(spectrum, n=spectrum.shape[0] * oversample))
        return power / power[0]


class Side(NamedTuple):
    """The power from the peak outwards, in one direction. Distances count oversampled steps."""

    power: Array
    half: float
    null: int

    def end(self, extent: float) -> int:
        """Where the side lobes stop counting."""
        return self.null + math.ceil(min(extent * self.null, 2.0**53))


class Response(NamedTuple):
    """A scatterer's measured response. `sides` has a pair per axis, cut where the side lobes end."""

    chip: Chip
    peak: tuple[float, ...]
    sides: list[tuple[Side, ...]]
    oversample: int

    def figures(self) -> PointTarget:
        """The figures, as tuples of numbers."""
        xp, rows = self.chip.xp, []
        for peak, sides in zip(self.peak, self.sides, strict=True):
            lobes = xp.concat([side.power[side.null + 1 :] for side in sides])
            main = 1 + sum(float(xp.sum(side.power[1 : side.null + 1])) for side in sides)
            pslr, islr = 10 * math.log10(float(xp.max(lobes))), 10 * math.log10(float(xp.sum(lobes)) / main)
            rows.append((peak, pslr, islr, sum(side.half for side in sides) / self.oversample))
        return PointTarget(*zip(*rows, strict=True))


def _ramp(xp: Namespace, length: int, like: Array) -> Array:
    return xp.arange(length, dtype=xp.wide(like), device=xp.device_of(like))


def _phasors(xp: Namespace, turns: Array) -> Array:
    return xp.join(Parts(xp.cos(2 * math.pi * turns), xp.sin(2 * math.pi * turns)))


def _first(xp: Namespace, mask: Array) -> int | None:
    found = xp.nonzero(mask)[0]
    return int(found[0]) if found.shape[0] else None


def _brightest_row(xp: Namespace, z: Array, dtype: DType) -> tuple[int, float]:
    """The first row that holds the largest magnitude, and that magnitude."""
    height, width = z.shape
    step = max(_BAND // width, 1) if xp.runner == "eager" else height
    bands = (z[top : min(top + step, height), :] for top in range(0, height, step))
    jobs = (
        Job(xp, None, _LARGEST, Operands((band,)), tuple(band.shape), (1,), None, dtype) for band in bands
    )
    sizes = xp.computed(xp.concat([run(job, Stage.RESULT) for job in jobs]))
    xp = namespace_of(sizes)
    if (row := _first(xp, ~xp.isfinite(sizes))) is not None:
        raise ValueError(
            f"image has NaN or inf in row {row}, so it has no brightest scatterer. "
            "Replace them with 0, or crop the image around the scatterer."
        )
    return int(xp.argmax(sizes)), float(xp.max(sizes))


def _samples(xp: Namespace, z: Array) -> tuple[Namespace, Array]:
    """A piece of the image as one array of the widest precision, and the namespace that holds it."""
    z = xp.computed(xp.join(xp.load(z, xp.wide(first_array(z)))))
    return namespace_of(z) if xp.lazy else xp, z


def _brightest(xp: Namespace, z: Array, dtype: DType) -> tuple[tuple[int, int], float]:
    row, size = _brightest_row(xp, z, dtype)
    if size == 0:
        raise ValueError("image is all zero, so it has no scatterer to measure.")
    xp, samples = _samples(xp, z[row, :])
    return (row, int(xp.argmax(xp.magnitude(samples)))), size


def _centre_frequency(xp: Namespace, z: Array) -> float:
    """The middle of the band along the first axis, in cycles per sample.

    It is the phase step between neighbours. Bright pairs count extra: the side lobes alternate in
    sign, and would cancel the main lobe's step where the band fills the spectrum.
    """
    steps = z[1:, :] * xp.conj(z[:-1, :])
    step = complex(xp.sum(steps * xp.abs(steps)))
    return math.atan2(step.imag, step.real) / (2 * math.pi)


def _chip(xp: Namespace, z: Array, pixel: tuple[int, int], size: float, radii: list[int]) -> Chip:
    rows, columns = (
        slice(max(at - radius, 0), min(at + radius + 1, length))
        for at, radius, length in zip(pixel, radii, z.shape, strict=True)
    )
    xp, z = _samples(xp, z[rows, columns])
    if not xp.is_complex(z) and float(xp.min(z)) >= 0 and int(xp.count_nonzero(z)) > 1:
        raise ValueError(
            "image is real and never negative, like a magnitude or an intensity, which cannot be "
            "oversampled without its phase. Give the complex image, or cast this one to a complex "
            "dtype if it is the signal itself."
        )
    z = xp.join(xp.parts(z).map(lambda part: part / size))
    for _ in range(2):
        length = z.shape[0]
        shift = (length - 1) / (2 * length) - _centre_frequency(xp, z)
        z = xp.fft.fft(z * _phasors(xp, shift * _ramp(xp, length, z))[:, None], axis=0).T
    return Chip(xp, z, (rows.start, columns.start))


def _side(xp: Namespace, power: Array) -> Side | None:
    """None if there is no null, which is the first minimum below half power."""
    if power.shape[0] < 3:
        return None
    null = _first(xp, (power[:-1] < 0.5) & (power[1:] > power[:-1]))
    below = _first(xp, power < 0.5)
    if null is None or below is None:
        return None
    inner, outer = (math.sqrt(float(power[k])) for k in (below - 1, below))
    return Side(power, below - (math.sqrt(0.5) - outer) / (inner - outer), null)


def _sides(chip: Chip, peak: tuple[float, ...], axis: int, oversample: int) -> list[Side | None]:
    """Backwards and forwards from the peak, as far as the chip goes."""
    xp, line, at = chip.xp, chip.line(peak, axis, oversample), peak[axis] - chip.corner[axis]
    backwards = xp.concat([line[:1], xp.flip(line)])
    rooms = (at, chip.spectrum.shape[axis] - 1 - at)
    return [
        _side(xp, power[: min(int(max(room, 0) * oversample) + 1, line.shape[0])])
        for power, room in zip((backwards, line), rooms, strict=True)
    ]


def _radius_wanted(
    xp: Namespace, side: Side | None, room: int, radius: int, oversample: int, extent: float, where: str
) -> int:
    """The chip radius that one side needs, where the image has `room` samples. Raises if none will do."""
    at_edge, at_limit = room <= radius, radius == _LAST_RADIUS
    if side is None and not (at_edge or at_limit):
        return 2 * radius
    if side is None:
        raise ValueError(
            f"image has no null {where} within {min(room, radius)} samples. The scatterer is "
            f"{'too near the edge' if at_edge else 'too wide'} to measure, or is not a point target."
        )
    if side.half < 1.5:
        raise ValueError(f"oversample={oversample} is too coarse to find the nulls {where}. Raise it.")
    end = side.end(extent)
    if float(xp.max(side.power[side.null : min(end + 1, side.power.shape[0])])) < _FLOOR:
        raise ValueError(f"image has no null {where}: the response fades away, and has no side lobes.")
    reach = math.ceil(end / oversample)
    if end >= side.power.shape[0] and (at_edge or at_limit):
        lack = (
            f"The scatterer is too near the edge, which is {room} samples away"
            if at_edge
            else f"At most {radius} are measured"
        )
        raise ValueError(
            f"With extent={extent:g}, the side lobes {where} reach {reach} samples. {lack}: "
            f"lower extent, or give {'a larger' if at_edge else 'a decimated'} image."
        )
    # Interpolation is poor near the chip's own edges, so they are kept well away.
    return radius if 1.5 * reach + 2 <= radius else 2 * reach + 2


def _measure(xp: Namespace, z: Array, dtype: DType, oversample: int, extent: float) -> Response:
    pixel, size = _brightest(xp, z, dtype)
    radii, wanted = [0, 0], [_FIRST_RADIUS, _FIRST_RADIUS]
    while wanted != radii:
        radii = wanted.copy()
        chip = _chip(xp, z, pixel, size, radii)
        peak = chip.summit(pixel)
        found = [_sides(chip, peak, axis, oversample) for axis in (0, 1)]
        for axis, sides in enumerate(found):
            where = f"along axis {axis} from the brightest sample {pixel}"
            for side, room in zip(sides, (pixel[axis], z.shape[axis] - 1 - pixel[axis]), strict=True):
                radius = _radius_wanted(chip.xp, side, room, radii[axis], oversample, extent, where)
                wanted[axis] = min(max(wanted[axis], radius), _LAST_RADIUS)
    cuts = [tuple(s._replace(power=s.power[: s.end(extent) + 1]) for s in sides if s) for sides in found]
    return Response(chip, peak, cuts, oversample)


def _dtype(inputs: Inputs) -> DType:
    image = inputs.arrays["image"]
    return working_dtype(inputs, image, [layout.kind_of_signal(inputs.xp, image)])


def response_of(inputs: Inputs, oversample: int, extent: float, caxis: int | None) -> Response:
    """The response of the brightest scatterer in the argument `image`."""
    oversample, extent = integer("oversample", oversample, least=1), number("extent", extent)
    number("oversample", oversample, at_most=_MOST_OVERSAMPLING)
    xp = inputs.xp
    if not xp.lazy and not xp.concrete(inputs.arrays["image"]):
        raise TypeError(
            "point_target is eager only, as the size of its chip depends on the values of image. "
            "Call it outside jit, vmap, grad and torch.compile."
        )
    z = each_part(xp.constant, layout.signal(inputs, "image", caxis))
    if len(z.shape) != 2 or 0 in z.shape:
        raise ValueError(
            f"image must be 2-D and not empty, but has shape {tuple(z.shape)}. "
            "Select one image, or give caxis for (real, imaginary) pairs."
        )
    return quietly(xp, _measure, xp, z, _dtype(inputs), oversample, extent)


def point_target(
    image: Array, oversample: int = 32, extent: float = 10, *, caxis: int | None = None
) -> PointTarget:
    """The position, side-lobe ratios and resolution of the scatterer at a 2-D image's brightest sample.

    They are measured on a cut through the peak along each axis. The main lobe lies between the first
    nulls, which are the first minima below half power. With P = |image|²,
    PSLR = 10·log₁₀(max P in the side lobes / P at the peak), and
    ISLR = 10·log₁₀(ΣP in the side lobes / ΣP in the main lobe).

    The spectrum may be off centre. Only a chip around the scatterer is oversampled, so the scene may
    be large. Eager only: there is no gradient, and a Dask array is computed at once.

    Args:
        image: A complex image, with all of the side lobes inside it.
        oversample: Points per sample on each cut, up to 1024.
        extent: The side lobes reach this many peak-to-null distances beyond each null.
        caxis: The axis of (real, imaginary) pairs.

    Returns:
        `peak` (the sub-pixel position), `pslr` and `islr` (dB), and `resolution` (the width at half
        power, in samples), each with one value per axis.

    Examples:
        >>> rows, columns = np.ogrid[:128, :128]
        >>> found = cm.point_target(np.sinc((rows - 60.25) / 2) * np.sinc((columns - 70) / 3) * 1j)
        >>> print(found.peak.round(2), found.pslr.round(1), found.resolution.round(2))
        [60.25 70.  ] [-13.3 -13.3] [1.77 2.66]
    """
    inputs = Inputs({"image": image})
    response = response_of(inputs, oversample, extent, caxis)
    xp, spectrum = response.chip.xp, response.chip.spectrum
    fields = [
        xp.asarray(pair, dtype=_dtype(inputs), device=xp.device_of(spectrum)) for pair in response.figures()
    ]
    return deliver(PointTarget(*fields), inputs.like if xp is inputs.xp else image)
