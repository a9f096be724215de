"""Forward and backward passes: the signal metrics and the losses, in torch, JAX and Keras."""

import functools
import os
from collections.abc import Callable, Iterator
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import torch

import complexmetrics as cm
import complexmetrics.torch

from . import inputs, signals, textbook
from .harness import Call, Race

LEVEL = 0.9  # within the noise of the same time
SOME = ("mse", "mae", "nmse", "psnr", "entropy", "si_sdr")
BATCHES = {"32 × 10": (32, 10), "2^18 × 16": (1 << 18, 16), "8 × 16 × 256 × 256": (8, 16, 256, 256)}


def backward(function: Callable[..., Any], pred: np.ndarray, *others: np.ndarray) -> Call:
    """A torch forward and backward pass, which returns the gradient."""
    leaf, tensors = torch.from_numpy(pred).requires_grad_(), [torch.from_numpy(x) for x in others]
    return lambda: torch.autograd.grad(_scalar(function(leaf, *tensors)), leaf)[0]


def _scalar(value: Any) -> Any:
    return sum(value) if isinstance(value, (tuple, list)) else value.real


def _jitted(function: Callable[..., Any], gradient: bool, *arrays: np.ndarray) -> Call:
    function = jax.value_and_grad(lambda *a, f=function: _scalar(f(*a))) if gradient else function
    return functools.partial(jax.jit(function), *map(jnp.asarray, arrays))


def _signal(name: str, layout: signals.Layout, mode: str) -> Race:
    arrays = signals.arrays_for(name, layout)

    def ours(*own: Any) -> Any:
        return signals.ours(name, list(own), axis=layout.axis)()

    if mode == "torch backward":
        peer = backward(textbook.formula(name, torch, "abs"), *arrays)
        if name == "mse":
            peer = backward(lambda p, y: (p - y).abs().square().mean(), *arrays)
        return Race(backward(ours, *arrays), {"textbook": peer}, 2 if name == "mse" else LEVEL)
    peer = _jitted(textbook.formula(name, jnp, "abs", axis=layout.axis), mode == "jax.jit grad", *arrays)
    return Race(_jitted(ours, mode == "jax.jit grad", *arrays), {"textbook": peer}, LEVEL)


def cross_entropy(m: Any, pred: Any, target: Any) -> Any:
    """The textbook ACE over axis 1, with labels turned one-hot as Keras' and cvnn's users hold them."""
    if target.ndim < pred.ndim:
        classes = m.arange(pred.shape[1]).reshape(-1, *[1] * (pred.ndim - 2))
        target = target[:, None] == classes
    total = 0
    for part in (pred.real, pred.imag):
        q = m.clip(part / part.sum(axis=1, keepdims=True), 1e-7, 1 - 1e-7)
        total = total - (target * m.log(q)).sum(axis=1).mean()
    return total / 2


def _nll(pred: Any, target: Any) -> Any:
    logs = [(part / part.sum(1, keepdim=True)).clamp(1e-7, 1 - 1e-7).log() for part in (pred.real, pred.imag)]
    return (torch.nn.functional.nll_loss(logs[0], target) + torch.nn.functional.nll_loss(logs[1], target)) / 2


def _logits(pred: Any, target: Any) -> Any:
    entropy = torch.nn.functional.cross_entropy
    return (entropy(pred.real, target) + entropy(pred.imag, target)) / 2


def _compressed(m: Any, pred: Any, target: Any) -> Any:
    p, y = (z * m.clip(m.abs(z), 1e-6, None) ** -0.7 for z in (pred, target))
    return (0.3 * m.abs(p - y) ** 2 + 0.7 * (m.abs(p) - m.abs(y)) ** 2).mean()


def _loss(kind: str, shape: tuple[int, ...], mode: str) -> Race:
    pred, target = inputs.probabilities(shape, 1), inputs.labels((shape[0], *shape[2:]), shape[1])
    m = {"torch backward": torch, "NumPy": np, "jax.jit grad": jnp}[mode]
    ours: Any = functools.partial(cm.losses.average_cross_entropy, axis=1)
    peers = {"textbook": functools.partial(cross_entropy, m)}
    if kind == "ACE, one-hot":
        target = np.ascontiguousarray(np.moveaxis(np.eye(shape[1], dtype=np.float32)[target], -1, 1))
    elif kind == "ACE, labels" and m is torch:
        ours, peers["nll_loss"] = complexmetrics.torch.ComplexAverageCrossEntropy(), _nll
    elif kind == "ACE, logits":
        ours, peers = (
            complexmetrics.torch.ComplexAverageCrossEntropy(from_logits=True),
            {"cross_entropy": _logits},
        )
    elif kind == "complex MSE":
        pred, target = inputs.pair(shape, "complex64")
        ours = complexmetrics.torch.ComplexMeanSquareError() if m is torch else cm.losses.mean_square_error
        peers = {"textbook": lambda p, y: (m.abs(p - y) ** 2).mean()}
    elif kind == "compressed error":
        pred, target = inputs.pair(shape, "complex64")
        ours, peers = cm.losses.compressed_spectral_error, {"textbook": functools.partial(_compressed, m)}

    def bound(function: Callable[..., Any]) -> Call:
        if m is np:
            return functools.partial(function, pred, target)
        return backward(function, pred, target) if m is torch else _jitted(function, True, pred, target)

    goal = {"ACE, one-hot": 1.5, "ACE, labels": 2, "complex MSE": 2}.get(kind, LEVEL) if m is torch else 2
    goal = LEVEL if m is jnp else 1 / 1.3 if shape == BATCHES["32 × 10"] else goal
    return Race(bound(ours), {name: bound(peer) for name, peer in peers.items()}, round(goal, 2))


def _keras_step(shape: tuple[int, ...]) -> Race:
    os.environ["KERAS_BACKEND"] = "jax"
    import keras

    import complexmetrics.keras

    class Textbook(keras.losses.Loss):
        dtype = None

        def call(self, y_true: Any, y_pred: Any) -> Any:
            return cross_entropy(jnp, y_pred, y_true)

    x = inputs.noise(shape, "float32")
    y = np.eye(shape[1], dtype=np.float32)[inputs.labels(shape[:1], shape[1])]

    def step(loss: Any) -> Call:
        features = keras.Input(shape[1:])
        parts = [keras.layers.Dense(shape[1], activation="softmax")(features) for _ in range(2)]
        model = keras.Model(
            features, keras.layers.Lambda(lambda z: jax.lax.complex(*z), output_shape=shape[1:])(parts)
        )
        model.compile("sgd", loss)
        return lambda: model.train_on_batch(x, y)

    ours = step(complexmetrics.keras.ComplexAverageCrossEntropy())
    return Race(ours, {"textbook": step(Textbook())}, LEVEL, agrees=None)


def cases() -> Iterator[tuple[str, Callable[[], Race]]]:
    for mode in ("torch backward", "jax.jit", "jax.jit grad"):
        for dtype in ("complex64", "float32"):
            for name in textbook.FORMULAS:
                if dtype == "complex64" or name in SOME:
                    layout = signals.Layout((2040, 2060), dtype)
                    yield f"{name}, {mode}, {dtype}", functools.partial(_signal, name, layout, mode)
    for name in SOME:
        layout = signals.Layout((1_000_000, 4), axis=(1,))
        yield f"{name}, jax.jit, tiny items, complex64", functools.partial(_signal, name, layout, "jax.jit")
    for mode in ("torch backward", "NumPy", "jax.jit grad"):
        for kind in ("complex MSE", "ACE, labels", "ACE, one-hot", "ACE, logits", "compressed error"):
            for label, shape in BATCHES.items():
                if mode == "torch backward" or (
                    kind != "ACE, logits" and (mode != "NumPy" or shape[0] != 32)
                ):
                    yield f"{kind}, {mode}, {label}", functools.partial(_loss, kind, shape, mode)
    for label, shape in list(BATCHES.items())[:2]:
        yield f"ACE, one-hot, Keras step, {label}", functools.partial(_keras_step, shape)
