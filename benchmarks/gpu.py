"""The fused runner on a GPU, beside eager CuPy, eager torch, torch.compile and jax.jit.

`python -m benchmarks.gpu` needs CuPy, and torch and JAX with CUDA. The card should have 40 GB.
"""

import argparse
import functools
import math
import os
import time
from collections.abc import Callable
from typing import Any, NamedTuple

# Unless told before it starts, JAX takes three quarters of the card for itself.
os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")

import cupy
import jax
import jax.numpy as jnp
import torch

import complexmetrics as cm

Call = Callable[[], Any]

SHARE_OF_COPY, OVER_EAGER, OVER_COMPILED = 0.8, 2.5, 1.0


class Spelling(NamedTuple):
    """The metrics as a user would write them, for cupy, torch or jax.numpy."""

    m: Any

    def mse(self, p: Any, y: Any) -> Any:
        return (self.m.abs(p - y) ** 2).mean()

    def mae(self, p: Any, y: Any) -> Any:
        return self.m.abs(p - y).mean()

    def nmse(self, p: Any, y: Any) -> Any:
        return (self.m.abs(p - y) ** 2).sum() / (self.m.abs(y) ** 2).sum()

    def entropy(self, x: Any) -> Any:
        intensity = self.m.abs(x) ** 2
        share = intensity / intensity.sum()
        return -(share * self.m.log2(share + 1e-30)).sum()

    def coherence(self, p: Any, y: Any) -> Any:
        power = (self.m.abs(p) ** 2).sum() * (self.m.abs(y) ** 2).sum()
        return self.m.abs((p * y.conj()).sum()) / self.m.sqrt(power)


class PairSpelling(NamedTuple):
    """The same for (real, imaginary) pairs, of which a compiler can make one kernel."""

    m: Any

    def _abs2(self, z: Any) -> Any:
        return z[..., 0] ** 2 + z[..., 1] ** 2

    def mse(self, p: Any, y: Any) -> Any:
        return self._abs2(p - y).mean()

    def mae(self, p: Any, y: Any) -> Any:
        return self.m.sqrt(self._abs2(p - y)).mean()

    def nmse(self, p: Any, y: Any) -> Any:
        return self._abs2(p - y).sum() / self._abs2(y).sum()

    def entropy(self, x: Any) -> Any:
        intensity = self._abs2(x)
        total = intensity.sum()
        return self.m.log2(total) - (intensity * self.m.log2(intensity + 1e-30)).sum() / total

    def coherence(self, p: Any, y: Any) -> Any:
        real = (p[..., 0] * y[..., 0] + p[..., 1] * y[..., 1]).sum()
        imag = (p[..., 1] * y[..., 0] - p[..., 0] * y[..., 1]).sum()
        return self.m.sqrt((real**2 + imag**2) / (self._abs2(p).sum() * self._abs2(y).sum()))


def seconds(call: Call, calls: int = 10, rounds: int = 5) -> float:
    """The time of one call in the best of some rounds. The host waits only at the end of a round."""
    best = math.inf
    for _ in range(1 + rounds):  # the first compiles
        start = time.perf_counter()
        for _ in range(calls):
            result = call()
        jax.block_until_ready(result)
        cupy.cuda.Device().synchronize()
        best = min(best, (time.perf_counter() - start) / calls)
    return best


def ours(name: str, *arrays: Any, fuse: bool = True, **options: Any) -> Any:
    with cm.config(fuse_cuda=fuse):
        return getattr(cm, name)(*arrays, **options)


def verdict(ratio: float, goal: float) -> str:
    return f"{ratio:6.2f}  (goal {goal:g}: {'met' if ratio >= goal else 'MISSED'})"


def race(name: str, arrays: list[Any], copy_rate: float) -> None:
    tensors, constants = list(map(torch.from_dlpack, arrays)), list(map(jnp.from_dlpack, arrays))
    pairs = list(map(torch.view_as_real, tensors))
    jax_pairs = list(map(jnp.from_dlpack, pairs))

    def bound(function: Callable[..., Any], given: list[Any]) -> Call:
        return functools.partial(function, *given)

    mine = {"CuPy": bound(ours, [name, *arrays]), "torch": bound(ours, [name, *tensors])}
    compiled = torch.compile(getattr(PairSpelling(torch), name), fullgraph=True)
    peers = [
        ("eager CuPy", "CuPy", OVER_EAGER, bound(getattr(Spelling(cupy), name), arrays)),
        ("eager torch", "torch", OVER_EAGER, bound(getattr(Spelling(torch), name), tensors)),
        ("torch.compile", "torch", OVER_COMPILED, bound(compiled, pairs)),
        ("jax.jit", "CuPy", OVER_COMPILED, bound(jax.jit(getattr(Spelling(jnp), name)), constants)),
        (
            "jax.jit, pairs",
            "CuPy",
            OVER_COMPILED,
            bound(jax.jit(getattr(PairSpelling(jnp), name)), jax_pairs),
        ),
    ]
    value = float(mine["CuPy"]())
    for label, call in [("ours on torch", mine["torch"]), *[(peer[0], peer[-1]) for peer in peers]]:
        if not math.isclose(float(call()), value, rel_tol=1e-3):
            raise AssertionError(f"{name}: {label} gives {float(call())}, but ours on CuPy gives {value}.")
    times, read = {library: seconds(call) for library, call in mine.items()}, sum(x.nbytes for x in arrays)
    print(f"\n{name}")
    for library, taken in times.items():
        share = verdict(read / taken / copy_rate, SHARE_OF_COPY)
        print(f"  {'ours on ' + library:22}{taken * 1e3:8.3f} ms  share of the copy rate {share}")
    for label, library, goal, call in peers:
        taken = seconds(call)
        ratio = verdict(taken / times[library], goal)
        print(f"  {label:22}{taken * 1e3:8.3f} ms  {'over ours on ' + library:23}{ratio}")
    for label, given in (("ours on CuPy, unfused", arrays), ("ours on JAX", constants)):
        print(f"  {label:22}{seconds(functools.partial(ours, name, *given, fuse=False)) * 1e3:8.3f} ms")


def layouts(pred: Any, target: Any) -> None:
    """The fused runner against the eager one, where there is no goal."""
    weights = cupy.arange(1024, dtype=cupy.float32) % 3
    cases: dict[str, tuple[Callable[[Any], Any], dict[str, Any]]] = {
        "64 items": (lambda z: z.reshape(64, -1), {"axis": 1}),
        "items of 1024": (lambda z: z.reshape(-1, 1024), {"axis": 1}),
        "items of 8": (lambda z: z.reshape(-1, 8), {"axis": 1}),
        "odd size": (lambda z: z[1:], {}),
        "pairs": (lambda z: z.view(cupy.float32).reshape(-1, 2), {"caxis": -1}),
        "planes": (lambda z: z.view(cupy.float32).reshape(16, 2, -1), {"caxis": 1}),
        "broadcast weights": (lambda z: z.reshape(-1, 1024), {"weights": weights}),
        "1024 elements": (lambda z: z[:1024], {}),
    }
    print(f"\n{'mse on CuPy':24}{'fused':>11}{'unfused':>13}   ratio")
    for label, (view, options) in cases.items():
        call = functools.partial(ours, "mse", view(pred), view(target), **options)
        fused, eager = seconds(call), seconds(functools.partial(call, fuse=False))
        print(f"  {label:22}{fused * 1e3:8.3f} ms  {eager * 1e3:8.3f} ms  {eager / fused:6.2f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--power", type=int, default=27, help="use 2**POWER complex64 elements")
    size = 2 ** parser.parse_args().power
    torch.manual_seed(0)
    target, error = (torch.randn(size, dtype=torch.complex64, device="cuda") for _ in range(2))
    arrays = [cupy.from_dlpack(x) for x in (error.mul_(0.5).add_(target), target)]
    copy_rate = (
        2 * target.nbytes / seconds(functools.partial(cupy.copyto, cupy.empty_like(arrays[1]), arrays[1]))
    )
    print(f"{torch.cuda.get_device_name()}, {size:,} complex64 elements")
    print(f"CuPy {cupy.__version__}, torch {torch.__version__}, JAX {jax.__version__}")
    print(f"A copy reads and writes {copy_rate / 1e9:,.0f} GB/s in all.")
    for name in ("mse", "mae", "nmse", "entropy", "coherence"):
        race(name, arrays[:1] if name == "entropy" else arrays, copy_rate)
    layouts(*arrays)


if __name__ == "__main__":
    main()
