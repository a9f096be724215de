"""`Accumulator`."""

import functools
import inspect
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from .._arrays._numpy import NUMPY
from .._arrays.intake import namespace_of, to_numpy
from .._arrays.options import reduction_word
from .._arrays.types import Array, first_array
from .._engine.job import Job
from . import refusals, summaries
from .summaries import Batches


class _Layout(NamedTuple):
    """What must agree between batches."""

    items: Any = "any"
    peak: float | None = None


def _items(job: Job) -> Any:
    """The shape of the items that batches share or line up."""
    kept = tuple([n for axis, n in enumerate(job.shape) if axis not in job.axes])
    if summaries.runs_across_batches(job):
        return kept
    return ("any number", *kept[1:]) if job.reduction is None else "any"


def _same_option(a: Any, b: Any) -> bool:
    if isinstance(a, str) or isinstance(b, str) or a is None or b is None:
        return str(a).lower() == str(b).lower()
    return a is b or np.array_equal(
        np.atleast_1d(to_numpy("option", a)), np.atleast_1d(to_numpy("option", b))
    )


class Accumulator:
    """A metric of data that arrives in batches, or is spread over processes.

    `compute()` equals one call of `metric` on all batches joined along their first axis, however
    they were split or merged. Items may differ in size from batch to batch. The state does not
    grow, except for `reduction=None` and for detection scores, and it holds no autograd graph.
    It pickles, for sending between processes of one version; that is no storage format.

    Args:
        metric: Any reducing metric or loss, `accuracy`, `confusion` or `eval_detection_voc`.
        options: That function's options.

    Examples:
        >>> acc = cm.Accumulator(cm.mse)
        >>> acc.update([1j], [0])
        >>> acc.update([3, 3, 3], [0, 0, 0])
        >>> print(acc.compute())
        7.0
    """

    def __init__(self, metric: Callable[..., Any], **options: Any) -> None:
        if not hasattr(metric, "planner") and not hasattr(metric, "summarise"):
            raise TypeError(
                f"metric must be a reducing function of complexmetrics, such as cm.mse, but got {metric!r}. "
                "For a score of the confusion matrix, accumulate cm.confusion."
            )
        parameters = inspect.signature(metric).parameters
        defaults = {name: p.default for name, p in parameters.items() if p.default is not p.empty}
        if unknown := sorted(set(options) - set(defaults)):
            raise TypeError(f"{metric.__name__} has no option {unknown[0]}. It has {', '.join(defaults)}.")
        self._metric, self._options, self._defaults = metric, options, defaults
        reduction_word(options.get("reduction"))
        self._refuse(refusals.before_any_batch(options))
        self._arrays = [name for name in parameters if name not in defaults or name == "gt_difficults"]
        self._weights_name = next((name for name in ("weights", "sample_weight") if name in defaults), None)
        self._like: Array | None = None
        self.reset()

    def reset(self) -> None:
        """Forget all batches."""
        self._layout: Any = None
        self._vetted = False
        self._stack: tuple[Batches, ...] = ()  # oldest first

    def cleared(self) -> "Accumulator":
        """A new, empty accumulator of the same metric and options, whose results go to the same device."""
        other = self._copy()
        other.reset()
        return other

    def _copy(self) -> "Accumulator":
        other = object.__new__(type(self))  # copy.copy would go through __getstate__
        vars(other).update(vars(self))
        return other

    def update(self, *arrays: Any, weights: Array | None = None) -> None:
        """Add a batch. For a loss, `weights` are its `sample_weight`. If this raises, nothing is added."""
        options = self._options
        if len(arrays) > len(self._arrays):
            raise TypeError(
                f"update takes {', '.join(self._arrays)}. Give options to the Accumulator itself."
            )
        if weights is not None:
            if self._weights_name is None:
                raise TypeError(f"{self._metric.__name__} takes no weights.")
            if options.get(self._weights_name) is not None:
                raise TypeError(
                    f"{self._weights_name} was given to the Accumulator already. Give weights once."
                )
            options = {**options, self._weights_name: weights}
        batch = [x.detach() if getattr(x, "requires_grad", False) else x for x in arrays]
        if hasattr(self._metric, "summarise"):
            summary, like = self._metric.summarise(*batch, **options)
            self._add(Batches.one(summary), like, _Layout())
            return
        job = self._metric.planner(*batch, **options)  # type: ignore[attr-defined]
        self._refuse(refusals.for_batch(job, self._options, batch[0]))
        if not summaries.is_concrete(job):
            raise TypeError(
                "An Accumulator keeps values, so it cannot be updated under jit, vmap or compile."
            )
        peak = None  # one that the target's dtype implies
        if "vpeak" in self._defaults and options.get("vpeak") is None:
            (peak,) = job.extras or job.operands.others
        layout = _Layout(_items(job), peak)
        self._check_layout(layout)
        like = job.like if job.xp is NUMPY else first_array(job.operands)
        # What holds of all batches joined holds of the first, but says nothing of the axis that joins them.
        if job.vet is not None and not self._vetted:
            job.refusal = job.vet(1)
        self._add(summaries.summarise(job), like, layout)
        self._vetted = self._vetted or 0 not in job.shape

    def _refuse(self, reason: str | None) -> None:
        if reason is not None:
            raise ValueError(f"Batches cannot give the exact {self._metric.__name__} in one pass: {reason}.")

    def _check_layout(self, layout: _Layout) -> None:
        if not self._stack or layout == self._layout:
            return
        if layout.peak != self._layout.peak:
            self._refuse(
                f"the targets' dtypes imply the peaks {self._layout.peak} and {layout.peak}. Give vpeak"
            )
        raise ValueError(
            f"The items so far have the shape {self._layout.items}, but the new ones {layout.items}. "
            "Batches must agree on every axis but the first and those in `axis`."
        )

    def _add(self, batches: Batches, like: Array | None, layout: Any) -> None:
        home = self._home_with(like)
        stack = self._stack
        # Merging only summaries of like size keeps single precision from drifting, and keeps
        # growing ones from being copied for every batch. All others are merged at once.
        while stack and (stack[-1].number <= batches.number or batches.merges_freely()):
            batches, stack = stack[-1].merge(batches), stack[:-1]
        self._stack, self._like, self._layout = (*stack, batches), home, layout

    def _home_with(self, like: Array | None) -> Array | None:
        """An empty array of the library and device that results go to."""
        if like is None or type(like) is type(self._like):
            return self._like
        xp = namespace_of(like)
        if self._like is None:
            return xp.adopt(np.empty(0, np.float32), like)
        if (name := namespace_of(self._like).name) != xp.name:
            raise TypeError(f"The batches so far came from {name}, but this one from {xp.name}. Convert it.")
        return self._like

    def _all(self) -> Batches:
        return functools.reduce(lambda later, earlier: earlier.merge(later), reversed(self._stack))

    def merge(self, other: "Accumulator") -> "Accumulator":
        """A new accumulator with the batches of this one, and then those of `other`."""
        if not isinstance(other, Accumulator):
            raise TypeError(f"other must be an Accumulator, but got a {type(other).__name__}.")
        if other._metric is not self._metric:
            raise ValueError(
                f"Cannot merge accumulators of {self._metric.__name__} and {other._metric.__name__}."
            )
        for name, default in self._defaults.items():
            mine, theirs = self._options.get(name, default), other._options.get(name, default)
            if not _same_option(mine, theirs):
                raise ValueError(f"Cannot merge accumulators whose {name} differs: {mine!r} and {theirs!r}.")
        merged = self._copy()
        if other._stack:
            self._check_layout(other._layout)
            merged._add(other._all(), other._like, other._layout)
        return merged

    def compute(self) -> Any:
        """The metric of all batches so far."""
        if not self._stack:
            raise ValueError(
                f"There is no {self._metric.__name__} to compute: call update() with a batch first."
            )
        return self._all().result(self._like)

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_stack": self._stack and (self._all().on_host(),)}

    def __repr__(self) -> str:
        options = "".join(f", {name}={value!r}" for name, value in self._options.items())
        return f"Accumulator({self._metric.__name__}{options})"
