"""Between labels and one-hot arrays."""

from .._arrays import layout
from .._arrays.intake import Inputs
from .._arrays.options import integer
from .._arrays.types import Array
from .._engine.block import Over
from .._engine.job import Formula, Job, Operands
from .._engine.run import metric
from .labels import as_indices, either, flagged
from .planning import working_dtype
from .samples import best_class, ranked

_CONVERTS = "it reduces nothing. Call it on each batch"


def _one_hot(over: Over, labels: Array, columns: Array, offset: int, classes: int) -> Array:
    xp = over.xp
    index, fractional = as_indices(xp, "labels", labels, None)
    index = index - offset
    message = f"labels must be from {offset} to {offset + classes - 1}. Check nclass and offset."
    bad = either(fractional, flagged(xp, (index < 0) | (index >= classes), None, message))
    one_hot = xp.cast(index == columns, over.dtype)
    return one_hot if bad is None else xp.undefined(one_hot, bad)


@metric
def categorical2onehot(labels: Array, nclass: int | None = None, offset: int = 0) -> Job:
    """Labels as a floating one-hot array, along a new last axis. Label ℓ sets column ℓ − offset.

    By default the largest label sets the last column. Give `nclass` under jit and on Dask.

    Examples:
        >>> print(cm.categorical2onehot([1, 3], offset=1))
        [[1. 0. 0.]
         [0. 0. 1.]]
    """
    inputs, offset = Inputs({"labels": labels}), integer("offset", offset)
    xp, labels = inputs.xp, inputs.arrays["labels"]
    kind = layout.kind_of_signal(xp, labels)
    if kind.complex:
        raise TypeError("labels must be real, but they are complex.")
    if nclass is not None:
        classes = integer("nclass", nclass, least=1)
    elif xp.concrete(labels):
        index, _ = xp.call(as_indices, xp, "labels", labels, None)
        classes = max(xp.bounds(index)[1] - offset + 1, int(0 not in labels.shape))
    else:
        raise ValueError("categorical2onehot needs nclass under jit and on Dask, as its shape must be known.")
    columns = xp.arange(classes, dtype=xp.index_dtype(labels), device=xp.device_of(labels))
    operands = Operands((), (labels[..., None], xp.reshape(columns, (*[1] * len(labels.shape), classes))))
    formula = Formula(_one_hot, None, (offset, classes), delicate=False)
    shape, dtype = (*labels.shape, classes), working_dtype(inputs, labels, [kind])
    return Job(xp, inputs.like, formula, operands, shape, (), None, dtype, unstreamable=_CONVERTS)


def _largest_class(over: Over, x: Array, offset: int) -> Array:
    xp = over.xp
    index, bad = best_class(xp, "x", ranked(xp, x, "mean"), over.job.axes[0], None)
    index = xp.cast(index, over.dtype) + offset
    return index if bad is None else xp.undefined(index, bad)


@metric
def onehot2categorical(x: Array, axis: int = -1, offset: int = 0) -> Job:
    """The index of the first largest entry along `axis`, plus `offset`. Complex entries rank by Re + Im.

    Examples:
        >>> print(cm.onehot2categorical([[1, 0, 0], [0.1, 0.2, 0.7]], offset=1))
        [1 3]
    """
    inputs = Inputs({"x": x})
    xp, x = inputs.xp, inputs.arrays["x"]
    shape = tuple(x.shape)
    axis = layout.one_axis("axis", axis, len(shape), "x")
    if shape[axis] == 0:
        raise ValueError(f"x has shape {shape}, with no classes along axis {axis}.")
    formula = Formula(_largest_class, None, (integer("offset", offset),), delicate=False)
    operands, dtype = Operands((), (x,)), xp.index_dtype(x)
    return Job(xp, inputs.like, formula, operands, shape, (axis,), None, dtype, unstreamable=_CONVERTS)
