"""`vpeak`: the value of full scale, as `psnr` and `ssim` take it."""

import dataclasses
import numbers
from typing import Any

from .._arrays import layout
from .._arrays.intake import Inputs
from .._arrays.namespace import Namespace
from .._arrays.options import number, word
from .._arrays.types import Array, DType, is_constant
from .._engine.block import PLAIN, Over
from .._engine.job import Formula, Job
from .._engine.statistics import Max

LARGEST = "max"


def parsed(vpeak: Any) -> Any:
    """None, `LARGEST`, a float or an array."""
    if isinstance(vpeak, str):
        word("vpeak, as a word,", vpeak, (LARGEST,))
        return LARGEST
    return number("vpeak", vpeak) if isinstance(vpeak, (float, int, numbers.Real)) else vpeak


def as_argument(vpeak: Any) -> dict[str, Array]:
    """`vpeak` by name, if it is an array."""
    return {} if is_constant(vpeak) or vpeak is LARGEST else {"vpeak": vpeak}


def given(inputs: Inputs, job: Job, vpeak: Any) -> Any:
    if is_constant(vpeak):
        return vpeak
    if "vpeak" in inputs.masks:
        raise TypeError("vpeak has masked entries, but every item needs a peak. Fill them first.")
    peak, of = inputs.arrays["vpeak"], "one value per item"
    if len(peak.shape) == len(job.shape):  # as `keepdims` leaves it
        return layout.broadcastable(job.xp, "vpeak", peak, job.items_shape, of)
    return layout.per_item(job.xp, "vpeak", peak, job.shape, job.axes, of)


def checked(xp: Namespace, peak: Any, dtype: DType) -> Any:
    if is_constant(peak):
        return peak
    peak = xp.cast(peak, dtype)
    return xp.checked(
        peak, (peak <= 0) | xp.isinf(peak), "vpeak must be positive and finite, but one of its values is not."
    )


def of_dtype(inputs: Inputs) -> float | None:
    """The peak of a target of booleans, or of 8- or 16-bit integers."""
    code, bits, _ = layout.kind_of_signal(inputs.xp, inputs.arrays["target"])
    if code == "f" or bits > 16:
        return None
    return 1.0 if code == "b" else 2.0 ** (bits - (code == "i")) - 1


def _largest_part(over: Over, target: Array) -> tuple[Max]:
    xp = over.xp
    parts = xp.real_arrays(target)
    if over.care != PLAIN:  # NaN spoils its own item, but not the peak of the others
        parts = [xp.keep(part, ~xp.isnan(part)) for part in parts]
    sizes = [xp.abs(xp.constant(part)) for part in parts]
    return (Max.of(over, xp.maximum(*sizes) if len(sizes) == 2 else sizes[0]),)


def _guess(xp: Namespace, n: Any, largest: Max) -> Array:
    m = largest.value
    message = (
        "vpeak cannot be told from the target, whose largest absolute part is neither at most 1 "
        'nor in (127, 255]. Give vpeak as a number, or as "max".'
    )
    return xp.checked(1 + 254 * xp.cast(m > 1, m.dtype), (m > 1) & ((m <= 127) | (m > 255)), message)


def implied(inputs: Inputs, job: Job) -> float | Job:
    """The peak for `vpeak=None`: a number, or the job that guesses it from the whole target."""
    peak = of_dtype(inputs)
    if peak is not None:
        return peak
    job.unstreamable = "vpeak would be guessed from all batches together. Give vpeak"
    return dataclasses.replace(
        job,
        formula=Formula(_largest_part, _guess, delicate=False),
        operands=job.operands._replace(signals=job.operands.signals[1:]),
        axes=tuple(range(len(job.shape))),
    )
