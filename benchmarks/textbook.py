"""The signal metrics as a user would write them, in each library and in each good spelling."""

import dataclasses
import functools
import math
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numexpr
import numpy as np
import skimage.metrics
import sklearn.metrics
import torch

from .harness import Call


@dataclasses.dataclass
class Spelling:
    m: Any
    """numpy, torch or jax.numpy."""

    square: str
    """How |z|² is taken: "abs", "parts", or "dot" where a dot product can do the sum too."""

    axis: Any = None
    weights: Any = None

    def abs2(self, z: Any) -> Any:
        if "complex" not in str(z.dtype):
            return z * z
        return self.m.abs(z) ** 2 if self.square == "abs" else z.real**2 + z.imag**2

    def sum(self, x: Any) -> Any:
        return self.m.sum(x if self.weights is None else x * self.weights, axis=self.axis, keepdims=True)

    def max(self, x: Any) -> Any:
        x = x if self.weights is None else x * (self.weights > 0)
        return self.m.amax(x, axis=tuple(range(x.ndim)) if self.axis is None else self.axis, keepdims=True)

    def count(self, x: Any) -> Any:
        if self.weights is not None:
            return self.m.sum(self.weights, axis=self.axis, keepdims=True)
        return math.prod(
            np.take(x.shape, np.ravel(range(x.ndim) if self.axis is None else self.axis)).tolist()
        )

    def mean(self, x: Any) -> Any:
        return self.sum(x) / self.count(x)

    def inner(self, a: Any, b: Any) -> Any:
        if self.square != "dot":
            return self.sum(a.conj() * b)
        b = b if self.weights is None else b * self.weights
        if self.axis is None:
            return self.m.vdot(a.reshape(-1), b.reshape(-1))
        if self.axis == 0:
            return self.m.einsum("i...,i...->...", a.conj(), b)[None]
        shape = (a.shape[0], *[1] * (a.ndim - 1))
        return self.m.linalg.vecdot(a.reshape(a.shape[0], -1), b.reshape(a.shape[0], -1)).reshape(shape)

    def power(self, z: Any) -> Any:
        return self.inner(z, z).real if self.square == "dot" else self.sum(self.abs2(z))


def _entropy(s: Spelling, x: Any) -> Any:
    intensity = s.abs2(x)
    total = s.sum(intensity)
    return s.m.log2(total) - s.sum(intensity * s.m.log2(intensity + 1e-30)) / total


def _relative_variance(s: Spelling, x: Any) -> Any:
    intensity = s.abs2(x)
    mean = s.mean(intensity)
    return s.power(intensity - mean) / s.count(x) / mean**2


def _amplitude_and_phase(s: Spelling, p: Any, y: Any) -> Any:
    return s.mean(s.m.abs(s.m.abs(p) - s.m.abs(y))), s.mean(s.m.abs(s.m.angle(p * y.conj())))


def _correlation(s: Spelling, p: Any, y: Any) -> Any:
    return s.inner(y, p) / s.m.sqrt(s.power(p) * s.power(y))


def _si_sdr(s: Spelling, p: Any, y: Any) -> Any:
    power = s.power(y)
    gain = s.inner(y, p) / power
    return 10 * s.m.log10(s.abs2(gain) * power / s.power(p - gain * y))


def _aligned(s: Spelling, p: Any, y: Any) -> Any:
    return s.power(s.inner(p, y) / s.power(p) * p - y) / s.power(y)


FORMULAS: dict[str, tuple[Callable[..., Any], dict[str, Any]]] = {
    "mse": (lambda s, p, y: s.power(p - y) / s.count(p), {}),
    "sse": (lambda s, p, y: s.power(p - y), {}),
    "rmse": (lambda s, p, y: s.m.sqrt(s.power(p - y) / s.count(p)), {}),
    "psnr": (lambda s, p, y: 10 * s.m.log10(64.0 / (s.power(p - y) / s.count(p))), {"vpeak": 8}),
    "mae": (lambda s, p, y: s.mean(s.m.abs(p - y)), {}),
    "sae": (lambda s, p, y: s.sum(s.m.abs(p - y)), {}),
    "nmse": (lambda s, p, y: s.power(p - y) / s.power(y), {}),
    "nrmse": (lambda s, p, y: s.m.sqrt(s.power(p - y) / s.power(y)), {}),
    "nmse_db": (lambda s, p, y: 10 * s.m.log10(s.power(p - y) / s.power(y)), {}),
    "evm": (lambda s, p, y: 100 * s.m.sqrt(s.power(p - y) / s.power(y)), {}),
    "nmae": (lambda s, p, y: s.sum(s.m.abs(p - y)) / s.sum(s.m.abs(y)), {}),
    "nmse aligned": (_aligned, {"align": "gain"}),
    "ampphaerror": (_amplitude_and_phase, {}),
    "snr": (lambda s, p, y: 10 * s.m.log10(s.power(p) / s.power(y)), {}),
    "correlation": (_correlation, {}),
    "coherence": (lambda s, p, y: s.m.abs(_correlation(s, p, y)), {}),
    "si_sdr": (_si_sdr, {}),
    "fnorm": (lambda s, x: s.m.sqrt(s.power(x)), {}),
    "pnorm": (lambda s, x: s.sum(s.m.abs(x) ** 3) ** (1 / 3), {"p": 3}),
    "entropy": (_entropy, {}),
    "contrast": (lambda s, x: s.m.sqrt(_relative_variance(s, x)), {}),
    "enl": (lambda s, x: 1 / _relative_variance(s, x), {"intensity": False}),
    "papr": (lambda s, x: 10 * s.m.log10(s.max(intensity := s.abs2(x)) / s.mean(intensity)), {}),
}
"""Each metric's formula, and our options for it. `nsse` and `nsae` are `nmse` and `nmae`."""


_NO_SQUARES = ("mae", "sae", "nmae", "pnorm", "ampphaerror")


def arity(name: str) -> int:
    return FORMULAS[name][0].__code__.co_argcount - 1


def _as_signal(m: Any, x: Any, caxis: int | None) -> Any:
    if "int" in str(x.dtype) or "float16" in str(x.dtype):  # single is the peers' fastest right answer
        x = x.float() if m is torch else x.astype(np.float32)
    if caxis is None:
        return x
    if m is torch:
        return torch.view_as_complex(x) if caxis == -1 else torch.complex(*x.unbind(caxis))
    if m is np and caxis == -1:
        return x.view(np.complex64)[..., 0]
    real, imag = m.unstack(x, axis=caxis)
    return real + 1j * imag if m is np else jax.lax.complex(real, imag)


def formula(name: str, m: Any, square: str, caxis: int | None = None, axis: Any = None) -> Callable[..., Any]:
    """The metric's mean over the items, as a function of its arrays and then any weights."""

    def function(*arrays: Any) -> Any:
        signals = [_as_signal(m, x, caxis) for x in arrays[: arity(name)]]
        values = FORMULAS[name][0](Spelling(m, square, axis, *arrays[arity(name) :]), *signals)
        return [value.mean() for value in values] if isinstance(values, tuple) else values.mean()

    return function


def _stock(name: str, p: np.ndarray, y: np.ndarray, caxis: int | None) -> dict[str, Call]:
    """The peers' own functions, for a whole array with no weights."""
    peers: dict[str, Call] = {}
    parts = 2 if p.dtype.kind == "c" or caxis is not None else 1
    real_p, real_y = (x.view(x.real.dtype).reshape(-1) for x in (p, y))
    if name == "mse" and p.dtype.kind in "fc":
        a, b = torch.from_numpy(real_p), torch.from_numpy(real_y)
        peers["torch mse_loss"] = lambda: parts * torch.nn.functional.mse_loss(a, b)
        peers["numexpr"] = lambda: parts * numexpr.evaluate("(p - y)**2", {"p": real_p, "y": real_y}).mean()
    if name == "mse":
        peers["scikit-image"] = lambda: parts * skimage.metrics.mean_squared_error(real_y, real_p)
        peers["scikit-learn"] = lambda: parts * sklearn.metrics.mean_squared_error(real_y, real_p)
    if name == "mae" and p.dtype.kind in "fc" and caxis is None:
        peers["torch l1_loss"] = lambda: torch.nn.functional.l1_loss(torch.from_numpy(p), torch.from_numpy(y))
        peers["numexpr"] = lambda: numexpr.evaluate(
            "real(abs(p - y))" if parts == 2 else "abs(p - y)", {"p": p, "y": y}
        ).mean()
    return peers


def in_jax(array: np.ndarray) -> Any:
    with jax.enable_x64(True):
        return jnp.asarray(array)


def _jitted(function: Callable[..., Any], arrays: list[np.ndarray]) -> Call:
    """JAX holds dense arrays only, so gathering a strided view is part of its time. Any other move is not."""
    compiled, double = jax.jit(function), arrays[0].real.dtype == np.float64
    own = [in_jax(x) if x.flags.forc else x for x in arrays]

    def call() -> Any:
        with jax.enable_x64(double):
            return compiled(*own)

    return call


def peers(
    name: str,
    arrays: list[np.ndarray],
    caxis: int | None = None,
    axis: Any = None,
    libraries: tuple[str, ...] = ("numpy", "torch", "jax"),
) -> dict[str, Call]:
    """Every spelling of a metric on `arrays`."""
    is_complex = arrays[0].dtype.kind == "c" or caxis is not None
    squares = ("abs", "parts") if is_complex and name not in _NO_SQUARES else ("abs",)
    dots = axis in (None, 0, tuple(range(1, arrays[0].ndim - (caxis is not None)))) and name not in (
        *_NO_SQUARES,
        "entropy",
        "papr",
    )
    found: dict[str, Call] = {}
    for library in libraries:
        m = {"numpy": np, "torch": torch, "jax": jnp}[library]
        own = [torch.from_numpy(x) if m is torch else x for x in arrays]
        for square in (*squares, *["dot"] * dots):
            function = formula(name, m, square, caxis, axis)
            label = "jax.jit" if m is jnp else library
            found[f"{label} {square}"] = (
                _jitted(function, own) if m is jnp else functools.partial(function, *own)
            )
    plain = arrays[0].flags.c_contiguous and arrays[0].dtype != np.float16 and not np.isnan(arrays[0]).any()
    if axis is None and len(arrays) == arity(name) == 2 and plain:
        stock = _stock(name, *arrays, caxis)
        found |= {
            label: call
            for label, call in stock.items()
            if "numpy" in libraries or label.split()[0] in libraries
        }
    return found
