"""The jit runner: one cached `jax.jit` of the eager runner for each formula and layout."""

import functools
from typing import Any

import jax

from .._arrays._jax import JAX
from . import eager
from .block import CAREFUL, MASKED, attempt, measure, trusted_range
from .job import Job, Operands, Stage

_LAYOUT = ("formula", "shape", "axes", "reduction", "dtype", "integers", "window", "padded")


def _job(layout: tuple[Any, ...], arrays: tuple[Operands, tuple[Any, ...]]) -> Job:
    return Job(JAX, None, operands=arrays[0], extras=arrays[1], **dict(zip(_LAYOUT, layout, strict=True)))


def _careful(layout: tuple[Any, ...], stage: Stage, arrays: Any) -> Any:
    return eager.unwatched(_job(layout, arrays), CAREFUL, stage)


@functools.partial(jax.custom_jvp, nondiff_argnums=(0, 1))
def _careful_if_need_be(layout: tuple[Any, ...], stage: Stage, arrays: Any) -> Any:
    job = _job(layout, arrays)
    state, margins = attempt(job, measure, job.operands, MASKED, True, eager.edge_pads(job))
    result = eager.advance(job, state, stage)
    trusted = JAX.within(margins, trusted_range(job)[1])
    return jax.lax.cond(trusted, lambda: result, lambda: _careful(layout, stage, arrays))


@_careful_if_need_be.defjvp
def _derivative(layout: tuple[Any, ...], stage: Stage, primals: Any, tangents: Any) -> Any:
    # An attempt that overflowed has a NaN gradient, even where `cond` drops its value.
    return jax.jvp(functools.partial(_careful, layout, stage), primals, tangents)


@functools.partial(jax.jit, static_argnums=(0, 1))
def _compiled(layout: tuple[Any, ...], stage: Stage, arrays: Any) -> Any:
    job = _job(layout, arrays)
    if stage is Stage.RESULT and eager.is_delicate(job):
        return _careful_if_need_be(layout, stage, arrays)
    return eager.run(job, stage)


def run(job: Job, stage: Stage) -> Any:
    return _compiled(tuple([getattr(job, name) for name in _LAYOUT]), stage, (job.operands, job.extras))
