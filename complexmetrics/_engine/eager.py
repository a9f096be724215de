"""The eager runner: the whole job as one block of plain `xp` code. The others must agree with it."""

import functools
import math
import operator
from typing import Any

from .._arrays.types import arrays_in, each_array, each_part
from .block import CAREFUL, MASKED, Pads, State, attempt, measure, quick_state, widened
from .job import Job, Stage
from .pooling import Counted, Tally, as_result

# Up to this many squares of differences of amplitude 1e15 add up within single precision.
_SAFE_SIZE = 1 << 25


def is_delicate(job: Job) -> bool:
    return job.formula.delicate or math.prod([n or 1 for n in job.shape]) > _SAFE_SIZE


def edge_pads(job: Job) -> Pads:
    return tuple([(axis, width // 2, width // 2) for axis, width in job.window]) if job.padded else ()


def item_values(job: Job, state: State, extras: tuple[Any, ...]) -> Any:
    finish = job.formula.finish
    return state.statistics if finish is None else finish(job.xp, state.n, *state.statistics, *extras)


def _separable_values(job: Job, state: State) -> Any:
    """`item_values`, where an item that is inf or NaN has gradient 0, so that the caller may drop it."""
    xp = job.xp
    fixed = item_values(job, each_array(lambda z: each_part(xp.constant, z), state), job.extras)
    finite = functools.reduce(operator.and_, [xp.isfinite(x) for x in arrays_in(fixed)])
    harmless = each_array(lambda z: each_part(lambda x: xp.where(finite, x, 1.0), z), state)
    others = iter(arrays_in(fixed))
    values = item_values(job, harmless, job.extras)
    return each_array(
        lambda z: each_part(lambda x: xp.where(finite, x, xp.constant(next(others))), z), values
    )


def gathered(job: Job, values: Any) -> Any:
    """The `ITEMS` stage, from the items' values."""
    if job.reduction is None:
        return values.value if isinstance(values, Counted) else values
    return job.formula.pool.of(job.xp, values)


def conclude(job: Job, items: Any) -> Any:
    """The `RESULT` stage, from the `ITEMS` stage."""
    xp = job.xp
    if job.reduction is not None:
        return items.result(xp, job.reduction, job.dtype)
    items = each_array(lambda z: each_part(lambda x: xp.drop_axes(x, job.axes), z), items)
    return as_result(xp, items, job.dtype)


def advance(job: Job, state: State, stage: Stage) -> Any:
    """Any stage, from the state of all items."""
    if stage is Stage.STATE:
        return widened(job.xp, state)
    separate = job.reduction is None and job.formula.finish is not None and len(job.axes) < len(job.shape)
    if separate and job.xp.differentiable:
        values = _separable_values(job, state)
    else:
        values = item_values(job, state, job.extras)
    if stage is Stage.ITEMS:
        items = gathered(job, values)
        return items if job.reduction is None else widened(job.xp, items)
    if len(job.axes) == len(job.shape) and job.formula.pool is Tally and not job.extras:
        return as_result(job.xp, values, job.dtype)  # one item is its own sum and mean
    return conclude(job, gathered(job, values))


def unwatched(job: Job, care: int, stage: Stage) -> Any:
    """`stage`, from one attempt that nothing will check."""
    return advance(job, attempt(job, measure, job.operands, care, False, edge_pads(job))[0], stage)


def run(job: Job, stage: Stage) -> Any:
    if not job.xp.readable:
        return unwatched(job, CAREFUL if is_delicate(job) else MASKED, stage)
    state, failed = quick_state(job, measure, job.operands, edge_pads(job))
    return unwatched(job, CAREFUL, stage) if failed else advance(job, state, stage)
