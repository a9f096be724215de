"""Between the two layouts: complex dtype, and (real, imaginary) pairs along an axis."""

from .._arrays import layout
from .._arrays.intake import Inputs, deliver
from .._arrays.options import integer
from .._arrays.types import Array, Parts
from .._engine.run import quietly
from .planning import working_dtype


def r2c(x: Array, caxis: int = -1, keepcaxis: bool = False) -> Array:
    """A new complex array from the (real, imaginary) pairs along `caxis`.

    That axis is dropped, or kept with length 1 if `keepcaxis`. An array that is complex already,
    as a dtype or as records, keeps its shape.

    Examples:
        >>> print(cm.r2c([[1, 2], [3, 4]]))
        [1.+2.j 3.+4.j]
    """
    inputs = Inputs({"x": x})
    xp, given = inputs.xp, inputs.arrays["x"]
    z = layout.signal(inputs, "x", integer("caxis", caxis), keepcaxis)
    z = xp.load(z, working_dtype(inputs, z, [layout.kind_of_signal(xp, given)]))
    return deliver(quietly(xp, xp.join, z) if isinstance(z, Parts) else xp.unshared(z, given), inputs.like)


def c2r(x: Array, caxis: int = -1) -> Array:
    """A new real array, with the real and imaginary parts of `x` along a new axis `caxis`.

    Examples:
        >>> print(cm.c2r([1 + 2j, 3 + 4j]))
        [[1. 2.]
         [3. 4.]]
    """
    inputs = Inputs({"x": x})
    xp, z = inputs.xp, inputs.arrays["x"]
    axis = layout.one_axis("caxis", caxis, len(z.shape) + 1, "the result")
    z = xp.load(z, working_dtype(inputs, z, [layout.kind_of_signal(xp, z)]))
    return deliver(xp.pairs(z, axis), inputs.like)
