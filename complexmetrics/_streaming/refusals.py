"""The options with which batches could not give the result of one call."""

from typing import Any

import numpy as np

from .._arrays.types import is_constant
from .._engine.job import Job

_ALIGN = (
    "align needs a whole item before it can score any of it, but these items run across batches. "
    "Give an axis that leaves out the first"
)


def before_any_batch(options: dict[str, Any]) -> str | None:
    axis = options.get("dim") if options.get("axis") is None else options["axis"]
    aligned = str(options.get("align")).lower() != "none"
    return _ALIGN if aligned and (axis is None or 0 in np.ravel(axis)) else None


def for_batch(job: Job, options: dict[str, Any], first: Any) -> str | None:
    """`first` is the batch's first array, as it was given."""
    if job.unstreamable:
        return job.unstreamable
    if 0 in job.axes and (job.window or job.formula.finish is None):
        return "the first axis lies within one image or sample. Give each batch a leading axis"
    if 0 in job.axes and job.formula.prior is not None:
        return _ALIGN
    if not options:
        return None
    caxis = options.get("cdim") if options.get("caxis") is None else options["caxis"]
    if caxis is not None:
        shape = tuple(np.shape(first))
        if shape != job.shape and caxis % len(shape) == 0:
            return "caxis is the first axis, along which batches are joined. Move it"
    for name in ("weights", "sample_weight", "vpeak"):
        if is_constant(options.get(name)):
            continue
        shape = np.shape(options[name])
        by_element = name == "weights" and job.formula.finish is not None
        spans_batch = by_element or 0 not in job.axes
        ndim = len(job.shape) - (0 if by_element else len(job.axes))
        if spans_batch and shape and len(shape) == ndim and shape[0] != 1:
            return f"the option {name} runs along the first axis, so it fits one batch only"
    return None
