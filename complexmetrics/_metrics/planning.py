"""The five options that signal metrics share, turned into a job."""

from typing import Any

from .._arrays import layout
from .._arrays.intake import Inputs
from .._arrays.library import Kind
from .._arrays.options import reduction_word
from .._arrays.types import Array, Axis, DType, first_array
from .._engine.job import Formula, Job, Operands


def working_dtype(inputs: Inputs, sample: Array, kinds: list[Kind]) -> DType:
    """Single precision if every input is floating with at most 32 bits a part, else the widest."""
    for kind in kinds:
        if kind.code != "f" or kind.bits > 32:
            return inputs.xp.wide(first_array(sample))
    return inputs.xp.float32


def take(named: dict[str, Any], weights: Array | None = None, **more: Any) -> Inputs:
    """The arguments of a function that has weights."""
    if weights is not None:
        named = {**named, "weights": weights}
    return Inputs({**named, **more} if more else named, True)


def plan_signals(
    formula: Formula,
    inputs: Inputs,
    names: tuple[str, ...],
    caxis: int | None,
    keepcaxis: bool,
    axis: Axis,
    reduction: str | None,
) -> Job:
    xp, arrays = inputs.xp, inputs.arrays
    signals, kinds, integers = [], [], True
    for name in names:
        kind = layout.kind_of_signal(xp, arrays[name])
        kinds.append(kind)
        integers = integers and kind.code != "f"
        signals.append(arrays[name] if caxis is None else layout.signal(inputs, name, caxis, keepcaxis))
    shape = tuple(signals[0].shape)
    if len(names) > 1 and tuple(signals[1].shape) != shape:
        layout.check_shapes(names, shape, signals[1].shape)
    axes = layout.item_axes(axis, len(shape), "the complex array" if caxis is not None else names[0])
    if "weights" in arrays or inputs.masks:
        operands = Operands(tuple(signals), (), *layout.weights(inputs, shape, names, caxis, keepcaxis))
    else:
        operands = Operands(tuple(signals))
    reduction = reduction if reduction == "mean" else reduction_word(reduction)
    dtype = working_dtype(inputs, signals[0], kinds)
    return Job(xp, inputs.like, formula, operands, shape, axes, reduction, dtype, integers)


def plan_one(
    formula: Formula,
    x: Array,
    caxis: int | None,
    keepcaxis: bool,
    axis: Axis,
    reduction: str | None,
    weights: Array | None,
) -> Job:
    return plan_signals(formula, take({"x": x}, weights), ("x",), caxis, keepcaxis, axis, reduction)


def plan_two(
    formula: Formula,
    pred: Array,
    target: Array,
    caxis: int | None,
    keepcaxis: bool,
    axis: Axis,
    reduction: str | None,
    weights: Array | None,
) -> Job:
    inputs = take({"pred": pred, "target": target}, weights)
    return plan_signals(formula, inputs, ("pred", "target"), caxis, keepcaxis, axis, reduction)
