"""A function of ours, applied to each sample of a batch. `Loss` and `Metric` reduce what it gives."""

import inspect
from collections.abc import Callable
from typing import Any, NamedTuple

import keras
import numpy as np

import complexmetrics

from .. import losses
from .._adapting import check_option_names, checked_class_weights
from .._arrays.intake import namespace_of, to_numpy
from .._arrays.types import Array, Shape
from .._engine.block import Over
from .._engine.job import Job
from .._engine.pooling import Counted
from .._engine.run import evaluate
from .._metrics.labels import both
from .batch import Batch, complex_shape, leading, of_equal_rank, per_sample, without_label_axis


def _compares(function: Any) -> bool:
    names = list(inspect.signature(function).parameters) if hasattr(function, "planner") else []
    is_real = function is not complexmetrics.correlation
    return names[:2] == ["pred", "target"] and "reduction" in names and is_real


_PUBLIC = {name: getattr(complexmetrics, name) for name in complexmetrics.__all__} | {
    f"losses.{name}": getattr(losses, name) for name in losses.__all__
}
FUNCTIONS = {name: function for name, function in _PUBLIC.items() if _compares(function)}
"""The functions that can be applied, by the names that saved models know them by."""


def _stored_name(fn: Callable[..., Array] | str) -> str:
    for name, function in FUNCTIONS.items():
        if fn is function or fn == name:
            return name
    raise ValueError(
        f"fn must be one of complexmetrics' {', '.join(FUNCTIONS)}, but got {getattr(fn, '__name__', fn)!r}. "
        "Give its options as keywords. For classification, use ComplexAccuracy and the classes beside it."
    )


def kept(name: str, value: Any) -> Any:
    """An option that belongs to no backend, and that its caller can no longer change."""
    if value is None or type(value) in (str, bool, int, float):
        return value
    array = checked_class_weights(value) if name == "class_weights" else to_numpy(name, value)
    return array.tolist() if array.ndim == 0 or name in ("axis", "dim") else array.copy()


class Values(NamedTuple):
    """What each sample gave. The other fields broadcast to `value`, and None stands for all ones."""

    value: Any
    """Times the weights, and 0 for a sample that is left out. A named tuple if the function gives one."""

    weights: Array | None

    counted: Array | None
    """False for the samples that are masked or unlabelled."""

    def count(self, weighted: bool) -> Array:
        """The number of samples that count, or the sum of their weights."""
        value = self.value[0] if isinstance(self.value, tuple) else self.value
        xp = namespace_of(value)
        shares = xp.ones_like(value)
        if weighted and self.weights is not None:
            shares = shares * self.weights
        return xp.sum(shares if self.counted is None else xp.keep(shares, self.counted))


class _Labelled(NamedTuple):
    value: Array
    labelled: Array


def _keeping_counts(over: Over, *arguments: Any) -> Any:
    """The formula that is the last argument. Without a reduction, the engine would drop its counts."""
    values = arguments[-1](over, *arguments[:-1])
    return _Labelled(*values) if isinstance(values, Counted) else values


def _evaluate(job: Job) -> tuple[Any, Array | None]:
    """The value of each item, and whether it is labelled."""
    formula = job.formula
    if formula.finish is None:
        options = (*formula.options, formula.statistics)
        job.formula = formula._replace(statistics=_keeping_counts, options=options)
    result = evaluate(job)
    return (result.value, result.labelled != 0) if isinstance(result, _Labelled) else (result, None)


class Samplewise:
    def __init__(self, owner: str, fn: Callable[..., Array] | str, options: dict[str, Any]) -> None:
        self.name = _stored_name(fn)
        function = FUNCTIONS[self.name]
        check_option_names(owner, function, options, without=("reduction", "dim", "cdim"))
        self.options = {name: kept(name, value) for name, value in options.items()}
        self.parameters = tuple(inspect.signature(function).parameters)

    def config(self) -> dict[str, Any]:
        return {name: x.tolist() if isinstance(x, np.ndarray) else x for name, x in self.options.items()}

    def __call__(self, batch: Batch) -> Values:
        pred, target, options = self._arguments(batch)
        job = self._plan(pred, target, options)
        if batch.weights is None and batch.mask is None:
            value, labelled = _evaluate(job)
            return Values(value, None, labelled)

        xp = namespace_of(pred)
        samples = tuple([n for axis, n in enumerate(job.shape) if axis not in job.axes])
        weights = per_sample("sample_weight", batch.weights, samples)
        mask, element_mask = self._masks(batch.mask, job, samples)
        keep = both(mask, None if weights is None else xp.cast(weights, xp.bool))
        if "sample_weight" in self.parameters:
            options["sample_weight"] = keep
        elif "weights" in self.parameters:
            options["weights"] = self._element_weights(job, keep, element_mask)
        else:
            pred = xp.keep(pred, leading(keep, len(pred.shape)))
        value, labelled = _evaluate(self._plan(pred, target, options))

        if weights is not None:
            dtype = (value[0] if isinstance(value, tuple) else value).dtype
            message = "sample_weight must be non-negative, but one is negative or NaN."
            weights = xp.nonnegative(xp.cast(weights, dtype), message)

        def weigh(x: Array) -> Array:
            return xp.keep(x, keep) if weights is None else xp.keep(x, keep) * weights

        value = type(value)(*[weigh(x) for x in value]) if isinstance(value, tuple) else weigh(value)
        return Values(value, weights, both(mask, labelled))

    def _arguments(self, batch: Batch) -> tuple[Array, Array, dict[str, Any]]:
        """The prediction, the target, and options that make each sample an item."""
        options: dict[str, Any] = {**self.options, "reduction": None}
        pred, target, caxis = batch.pred, batch.target, options.get("caxis")
        if "class_weights" in self.parameters:
            return (
                pred,
                without_label_axis(target, complex_shape(pred, caxis), options.get("axis", -1)),
                options,
            )
        if caxis is None:
            pred, target = of_equal_rank(pred, target)
        if "axis" in self.parameters and options.get("axis") is None:
            axes = tuple(range(1, len(complex_shape(pred, caxis, options.get("keepcaxis", False)))))
            is_loss = "sample_weight" in self.parameters and "axis" not in options
            options["axis"] = axes[-1:] if is_loss else axes
        return pred, target, options

    def _plan(self, pred: Array, target: Array, options: dict[str, Any]) -> Job:
        job: Job = FUNCTIONS[self.name].planner(pred, target, **options)
        if job.unstreamable is not None:
            raise ValueError(f"{self.name} cannot be applied batch by batch: {job.unstreamable}.")
        if 0 in job.axes and len(job.shape) > 1:
            raise ValueError(
                f"{self.name} would reduce the axes {job.axes} of y_pred, but axis 0 is the batch. "
                "Name the axes of one sample, counting the batch axis as 0."
            )
        return job

    def _masks(self, mask: Array | None, job: Job, samples: Shape) -> tuple[Array | None, Array | None]:
        """The mask of the samples, and that of their elements if it hides only a part of a sample."""
        if mask is None or "weights" not in self.parameters:
            return per_sample("The mask of y_pred", mask, samples), None
        xp, mask = namespace_of(mask), leading(mask, len(job.shape))
        return xp.any(mask, axis=job.axes) if job.axes else mask, mask

    def _element_weights(self, job: Job, keep: Array, mask: Array | None) -> Array:
        """The `weights` option, with 0 for what is left out: that keeps its NaN out of the gradient."""
        index = [None if axis in job.axes else slice(None) for axis in range(len(job.shape))]
        keep, given = both(keep[(*index, ...)], mask), self.options.get("weights")
        if given is None:
            return keep
        return namespace_of(keep).keep(keras.ops.convert_to_tensor(given, "float32"), keep)
