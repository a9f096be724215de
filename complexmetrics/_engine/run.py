"""The choice of runner, and the decorator that turns a planner of jobs into a public function."""

import functools
from collections.abc import Callable
from typing import Any, ParamSpec

from .._arrays.intake import deliver
from .._arrays.namespace import Namespace
from .._arrays.types import Array, each_array
from . import blocked, eager
from .job import Job, Stage
from .settings import fuses_cuda

P = ParamSpec("P")


def _runner(name: str) -> Callable[[Job, Stage], Any]:
    if name == "blocked":
        return blocked.run
    if name == "jit":
        from .jit import run
    elif name == "chunked":
        from .chunked import run
    elif name == "fused" and fuses_cuda():
        from .fused import run
    else:
        return eager.run
    return run


def _one_for_all(job: Job) -> Array:
    return job.xp.reshape(_dispatch(job, Stage.RESULT), (1,) * len(job.shape))


def _dispatch(job: Job, stage: Stage) -> Any:
    xp = job.xp
    if job.extras:
        job.extras = tuple([_one_for_all(x) if isinstance(x, Job) else x for x in job.extras])
    result = _runner(xp.runner)(job, stage if job.wrap is None else Stage.ITEMS)
    if job.refusal is not None and not xp.lazy:  # whose runner makes the check a part of its graph
        bad, message = job.refusal
        result = each_array(lambda x: xp.checked(x, bad, message), result)
    if job.wrap is None:
        return result
    return eager.conclude(job, job.wrap(result)) if stage is Stage.RESULT else job.wrap(result)


def quietly(xp: Namespace, function: Callable[..., Any], *args: Any) -> Any:
    """Call `function` without NumPy's warnings about inf and NaN, which are answers here."""
    return function(*args) if xp.traced else xp.call(function, *args)


def run(job: Job, stage: Stage) -> Any:
    """Take a job to `stage`, in the job's own library."""
    return quietly(job.xp, _dispatch, job, stage)


def evaluate(job: Job) -> Any:
    """A job's result, in the library that its arrays came from."""
    if job.vet is not None:
        job.refusal = job.vet(0)
    pools = job.formula.pools
    if pools is not None and pools == job.reduction and not job.operands.weighted:
        job.axes = tuple(range(len(job.shape)))
    result = quietly(job.xp, _dispatch, job, Stage.RESULT)
    return result if job.like is None else deliver(result, job.like)


def metric(planner: Callable[P, Job]) -> Callable[P, Array]:
    """The function that evaluates what `planner` plans. `Accumulator` finds the planner on it."""

    @functools.wraps(planner)
    def function(*args: P.args, **kwargs: P.kwargs) -> Array:
        return evaluate(planner(*args, **kwargs))

    function.planner = planner  # type: ignore[attr-defined]
    # The mark of TensorFlow's `do_not_convert`, without which AutoGraph would rewrite the whole package.
    function.autograph_info__ = None  # type: ignore[attr-defined]
    planner.__annotations__["return"] = function.__annotations__["return"] = Array
    return function
