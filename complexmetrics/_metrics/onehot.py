"""Between labels and one-hot arrays."""

import math

from .._arrays import layout
from .._arrays.intake import Inputs, deliver
from .._arrays.options import integer
from .._arrays.types import Array
from .._engine.run import quietly
from .planning import working_dtype
from .samples import NAN_SCORE, ranked


def categorical2onehot(labels: Array, nclass: int | None = None, offset: int = 0) -> Array:
    """Labels as a floating one-hot array, along a new last axis. Label ℓ sets column ℓ − offset.

    By default the largest label sets the last column. Give `nclass` under jit and on Dask.

    Examples:
        >>> print(cm.categorical2onehot([1, 3], offset=1))
        [[1. 0. 0.]
         [0. 0. 1.]]
    """
    inputs, offset = Inputs({"labels": labels}), integer("offset", offset)
    xp, given = inputs.xp, inputs.arrays["labels"]
    kind = layout.kind_of_signal(xp, given)
    if kind.complex:
        raise TypeError("labels must be real, but they are complex.")
    if nclass is None and not xp.concrete(given):
        raise ValueError("categorical2onehot needs nclass under jit and on Dask, as its shape must be known.")

    def compute() -> Array:
        index = xp.cast(given, xp.index_dtype(given))
        fractional = xp.cast(index, given.dtype) != given
        index = xp.checked(
            index - offset, fractional, "labels must be whole numbers, but one is fractional or NaN."
        )
        classes = max(xp.bounds(index)[1] + 1, 0) if nclass is None else integer("nclass", nclass, least=1)
        columns = xp.arange(classes, dtype=index.dtype, device=xp.device_of(index))
        one_hot = xp.cast(index[..., None] == columns, working_dtype(inputs, given, [kind]))
        message = f"labels must be from {offset} to {offset + classes - 1}. Check nclass and offset."
        return xp.checked(one_hot, ((index < 0) | (index >= classes))[..., None], message)

    return deliver(quietly(xp, compute), inputs.like)


def onehot2categorical(x: Array, axis: int = -1, offset: int = 0) -> Array:
    """The index of the first largest entry along `axis`, plus `offset`. Complex entries rank by Re + Im.

    Examples:
        >>> print(cm.onehot2categorical([[1, 0, 0], [0.1, 0.2, 0.7]], offset=1))
        [1 3]
    """
    inputs, offset = Inputs({"x": x}), integer("offset", offset)
    xp, given = inputs.xp, inputs.arrays["x"]
    axis = layout.one_axis("axis", axis, len(given.shape), "x")
    if given.shape[axis] == 0:
        raise ValueError(f"x has shape {tuple(given.shape)}, with no classes along axis {axis}.")

    def compute() -> Array:
        scores = ranked(xp, given, "mean")
        index = (
            xp.cast(xp.squeeze(xp.first_largest(scores, axis), axis=axis), xp.index_dtype(scores)) + offset
        )
        if xp.kind(scores).code != "f" or (xp.readable and not math.isnan(xp.least(scores))):
            return index
        return xp.checked(index, xp.any(xp.isnan(scores), axis=axis), NAN_SCORE.format("x"))

    return deliver(quietly(xp, compute), inputs.like)
