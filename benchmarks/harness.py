"""Timing one case against its peers, and printing the line."""

import dataclasses
import functools
import sys
import time
import tracemalloc
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np

from complexmetrics._engine.settings import thread_count

Call = Callable[[], Any]

_PAUSE = 0.02  # lets the last library's idle threads stop spinning


@dataclasses.dataclass
class Race:
    """Our time against the best peer's."""

    ours: Call
    peers: dict[str, Call]

    goal: float
    """The ratio of the best peer's time to ours that is wanted."""

    reads: tuple[np.ndarray, ...] = ()
    """The input, where reading it at the memory's rate also meets the goal, as nothing could be faster."""

    agrees: float | None = 1e-3
    """How closely the best peer's value must agree with ours, so that both do the same job."""


@dataclasses.dataclass
class Limit:
    """A measured quantity, and the most that it may be."""

    value: float
    most: float
    unit: str


def _finished(value: Any) -> Any:
    return sys.modules["jax"].block_until_ready(value) if "jax" in sys.modules else value


def _once(call: Call, loops: int) -> float:
    start = time.perf_counter()
    for _ in range(loops):
        value = call()
    _finished(value)
    return (time.perf_counter() - start) / loops


def best_times(calls: dict[str, Call], rounds: int) -> tuple[dict[str, float], dict[str, Any]]:
    """Each call's best time, from rounds in which they take turns, and each one's value."""
    values, times = {}, {}
    for name, call in calls.items():
        values[name] = _finished(call())
        times[name] = _once(call, 1)
        if times[name] < 0.5:  # one unlucky run must not drop a peer from the rounds
            times[name] = min(times[name], _once(call, 1))
    for _ in range(rounds):
        fastest_peer = min((t for name, t in times.items() if name not in ("ours", "read")), default=0)
        for name, call in calls.items():
            if name in ("ours", "read") or times[name] < 1.6 * fastest_peer + 1e-4:
                time.sleep(_PAUSE)
                loops = min(1000, max(1, int(0.003 / times[name])))
                repeats = min(4, max(1, int(0.04 / times[name] / loops)))
                times[name] = min(times[name], *[_once(call, loops) for _ in range(repeats)])
    return times, values


@functools.cache
def _readers() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(thread_count())


def read(*arrays: np.ndarray) -> None:
    """Merely read the arrays, on as many threads as the library uses."""
    shares = zip(*[np.array_split(x.ravel("K").view(np.uint8), thread_count()) for x in arrays], strict=True)
    list(_readers().map(lambda share: [piece.max() for piece in share], shares))


def extra_memory(call: Call) -> float:
    """The peak of what `call` allocates through Python and NumPy, in MiB."""
    tracemalloc.start()
    call()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 2**20


def _numbers(value: Any) -> np.ndarray:
    if isinstance(value, (tuple, list)):
        return np.concatenate([_numbers(part) for part in value])
    return np.ravel(value.detach() if hasattr(value, "detach") else value)


def duration(seconds: float) -> str:
    return (
        f"{seconds * 1e6:.3g} µs"
        if seconds < 9.995e-4
        else f"{seconds * 1e3:.{3 if seconds < 0.999 else 4}g} ms"
    )


def judge(name: str, case: Race | Limit, rounds: int) -> dict[str, Any]:
    """Run a case, print its line, and return its record."""
    if isinstance(case, Limit):
        verdict = "met" if case.value <= case.most else "MISSED"
        print(f"{name:58} {case.value:9.3g} {case.unit:4} at most {case.most:<6g} {verdict}", flush=True)
        return {"name": name, "verdict": verdict, **dataclasses.asdict(case)}
    calls = {"ours": case.ours, **case.peers} | ({"read": lambda: read(*case.reads)} if case.reads else {})
    times, values = best_times(calls, rounds)
    peers = sorted(case.peers, key=times.__getitem__)
    ratio = times[peers[0]] / times["ours"]
    verdict = "met" if ratio >= case.goal else "MISSED"
    if verdict == "MISSED" and case.reads and times[peers[0]] < 1.25 * times["read"] and ratio >= 0.9:
        verdict = "level at the read rate"
    if case.agrees is not None:
        ours, theirs = _numbers(values["ours"]), _numbers(values[peers[0]])
        if not np.nanmean(np.abs(ours - theirs)) <= case.agrees * np.nanmean(np.abs(ours)):
            verdict += ", but the peer DISAGREES"
    others = ", ".join(f"{peer} {duration(times[peer])}" for peer in (*peers, *["read"] * bool(case.reads)))
    print(
        f"{name:58} {duration(times['ours']):>9} {ratio:6.2f}x of {case.goal:<4g} {verdict:7} {others}",
        flush=True,
    )
    return {
        "name": name,
        "verdict": verdict,
        "ratio": ratio,
        "goal": case.goal,
        "peer": peers[0],
        "times": times,
    }
