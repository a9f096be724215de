"""What an accumulator keeps of a batch. Each summary has `merge(xp, other)` and `result(xp)`."""

import dataclasses
from typing import Any, NamedTuple

from .._arrays._numpy import NUMPY
from .._arrays.intake import deliver, namespace_of
from .._arrays.namespace import Namespace
from .._arrays.types import Array, Fixed, arrays_in, each_array, first_array, rebuilt
from .._engine import eager
from .._engine.job import Job, Operands, Stage
from .._engine.run import quietly, run


def runs_across_batches(job: Job) -> bool:
    """Whether each item has elements in every batch."""
    return job.formula.finish is not None and (0 in job.axes or not job.shape)


class _Merged(NamedTuple):
    """The state of items that run across batches, or the pool of those that do not."""

    value: Any
    extras: tuple[Any, ...]
    single: bool

    job: Fixed
    """One batch's job, without its library and arrays."""

    def merge(self, xp: Namespace, other: "_Merged") -> "_Merged":
        return _Merged(self.value.merge(xp, other.value), *(other if self.single else self)[1:])

    def result(self, xp: Namespace) -> Any:
        dtype = xp.float32 if self.single else xp.wide(first_array(self.value))
        job = dataclasses.replace(self.job.value, xp=xp, dtype=dtype, extras=self.extras)
        if runs_across_batches(job):
            return eager.advance(job, self.value, Stage.RESULT)
        return eager.conclude(job, self.value)


class _Listed(NamedTuple):
    """A value for each item so far."""

    values: Any

    def merge(self, xp: Namespace, other: "_Listed") -> "_Listed":
        if isinstance(self.values, tuple):
            pairs = zip(self.values, other.values, strict=True)
            return _Listed(rebuilt(self.values, [xp.concat(pair) for pair in pairs]))
        return _Listed(xp.concat([self.values, other.values]))

    def result(self, xp: Namespace) -> Any:
        return self.values


class Batches(NamedTuple):
    """The summary of some batches, and the library that its arrays are in."""

    number: int
    summary: Any
    xp: Namespace

    @staticmethod
    def one(summary: Any) -> "Batches":
        return Batches(1, summary, namespace_of(first_array(summary)))

    def merge(self, other: "Batches") -> "Batches":
        """If only one is on the host, it moves to the other's device."""
        a, b, xp = self.summary, other.summary, self.xp
        if xp is NUMPY and other.xp is not NUMPY:
            xp, a = other.xp, deliver(a, first_array(b))
        elif other.xp is NUMPY and xp is not NUMPY:
            b = deliver(b, first_array(a))
        return Batches(self.number + other.number, quietly(xp, a.merge, xp, b), xp)

    def merges_freely(self) -> bool:
        """Whether a merge is cheap and exact however much is in it: it has a fixed size, in double."""
        _, summary, xp = self
        return isinstance(summary, _Merged) and (xp is NUMPY or xp.wide(first_array(summary)) != xp.float32)

    def result(self, like: Array | None) -> Any:
        xp = self.xp
        value = quietly(xp, self.summary.result, xp)

        def hand_over(values: Any) -> Any:  # a copy, which the user may change
            values = each_array(lambda x: xp.unshared(x, x), values)
            return deliver(values, like) if xp is NUMPY else values

        if isinstance(value, dict):
            return {name: hand_over(x) for name, x in value.items()}
        return hand_over(value)

    def on_host(self) -> "Batches":
        return Batches(self.number, each_array(lambda x: namespace_of(x).to_host(x), self.summary), NUMPY)


def _kept(x: Array) -> Array:
    """`x` with its values, without its gradient, and on NumPy if that costs nothing."""
    x = namespace_of(x).computed(x)
    x = namespace_of(x).constant(x)
    view = namespace_of(x).host_view(x)
    return x if view is None else view


def summarise(job: Job) -> Batches:
    summary: Any
    across = runs_across_batches(job)
    if across or job.reduction is not None:
        value = run(job, Stage.STATE if across else Stage.ITEMS)
        hollow = Job(None, None, job.formula, Operands(()), job.shape, job.axes, job.reduction, None)  # type: ignore[arg-type]
        extras = each_array(lambda x: job.xp.unshared(x, x), job.extras) if across and job.extras else ()
        summary = _Merged(value, extras, job.dtype == job.xp.float32, Fixed(hollow))
    else:
        summary = _Listed(run(job, Stage.RESULT))
    return Batches(1, summary, NUMPY) if job.xp is NUMPY else Batches.one(each_array(_kept, summary))


def is_concrete(job: Job) -> bool:
    return job.xp.in_memory or job.xp.lazy or all(map(job.xp.concrete, arrays_in(job.operands)))
