"""The jit runner: one cached `jax.jit` of the eager runner for each formula and layout."""

import dataclasses
import functools
from typing import Any

import jax
from jax.custom_derivatives import SymbolicZero

from .._arrays._jax import JAX, REDUCED
from . import eager
from .block import CAREFUL, MASKED, attempt, measure, trusted_range
from .job import Job, Operands, Stage

_LAYOUT = ("formula", "shape", "axes", "reduction", "dtype", "integers", "window", "padded")

_checkpoint = functools.partial(
    jax.checkpoint, prevent_cse=False, policy=jax.checkpoint_policies.save_only_these_names(REDUCED)
)


def _job(layout: tuple[Any, ...], arrays: tuple[Operands, tuple[Any, ...]]) -> Job:
    return Job(JAX, None, operands=arrays[0], extras=arrays[1], **dict(zip(_LAYOUT, layout, strict=True)))


@jax.custom_batching.custom_vmap
def _throughout(flag: Any) -> Any:
    """One flag for all lanes of a `vmap`. With one for each, `cond` would run both of its branches."""
    return flag


_throughout.def_vmap(lambda size, batched, flags: (_throughout(flags.all()), False))


def _quick(layout: tuple[Any, ...], arrays: Any, linearised: bool = False) -> tuple[Any, Any]:
    """The first attempt's result, and whether to trust it."""
    job = dataclasses.replace(_job(layout, arrays), linearised=linearised)
    state, margins = attempt(job, measure, job.operands, MASKED, True, eager.edge_pads(job))
    return eager.advance(job, state, Stage.RESULT), JAX.within(margins, trusted_range(job)[1])


def _careful(layout: tuple[Any, ...], arrays: Any) -> Any:
    return eager.unwatched(_job(layout, arrays), CAREFUL, Stage.RESULT)


@functools.partial(jax.custom_jvp, nondiff_argnums=(0,))
def _careful_if_need_be(layout: tuple[Any, ...], arrays: Any) -> Any:
    result, trusted = _quick(layout, arrays)
    return jax.lax.cond(_throughout(trusted), lambda: result, lambda: _careful(layout, arrays))


@functools.partial(_careful_if_need_be.defjvp, symbolic_zeros=True)
def _derivative(layout: tuple[Any, ...], primals: Any, tangents: Any) -> Any:
    """A `cond` of its own, as an attempt that overflowed has a NaN gradient even if its value is dropped.

    XLA writes out whatever crosses into a `cond`. Checkpoints keep that to the inputs and the sums.
    """
    leaves, tree = jax.tree.flatten(primals[0])
    steps = {k: t for k, t in enumerate(jax.tree.leaves(tangents)) if not isinstance(t, SymbolicZero)}
    moving = {k: leaves[k] for k in steps}

    def arrays(moved: dict[int, Any]) -> Any:
        return tree.unflatten([moved.get(k, leaf) for k, leaf in enumerate(leaves)])

    quick = _checkpoint(lambda moved: _quick(layout, arrays(moved), True))
    careful = _checkpoint(lambda moved: _careful(layout, arrays(moved)))
    result, slope, trusted = jax.linearize(quick, moving, has_aux=True)
    trusted = _throughout(trusted)
    return (
        jax.lax.cond(trusted, lambda: result, lambda: careful(moving)),
        jax.lax.cond(trusted, slope, lambda steps: jax.jvp(careful, (moving,), (steps,))[1], steps),
    )


@functools.partial(jax.jit, static_argnums=(0, 1))
def _compiled(layout: tuple[Any, ...], stage: Stage, arrays: Any) -> Any:
    job = _job(layout, arrays)
    if stage is Stage.RESULT and eager.is_delicate(job):
        return _careful_if_need_be(layout, arrays)
    return eager.run(job, stage)


def run(job: Job, stage: Stage) -> Any:
    return _compiled(tuple([getattr(job, name) for name in _LAYOUT]), stage, (job.operands, job.extras))
