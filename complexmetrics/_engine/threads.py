"""The thread pool of the blocked runner."""

import contextlib
import functools
import os
import threading
from collections.abc import Callable, Iterator
from typing import Any, Generic, TypeVar

import numpy as np

from .settings import thread_count

T = TypeVar("T")

# How many results per thread may wait for an earlier one. This bounds their memory.
_LEAD = 4


class _Local(threading.local):
    stop: threading.Event | None = None  # set while this thread must not start others


_local = _Local()


@functools.lru_cache(maxsize=1)
def _pool(workers: int) -> Any:
    from concurrent.futures import ThreadPoolExecutor

    return ThreadPoolExecutor(workers, thread_name_prefix="complexmetrics")


if hasattr(os, "register_at_fork"):  # a child has none of its parent's threads
    os.register_at_fork(after_in_child=_pool.cache_clear)


@contextlib.contextmanager
def alone(stop: threading.Event | None = None) -> Iterator[None]:
    """Keep this thread's work on this thread, because something else runs threads already."""
    before, _local.stop = _local.stop, stop or threading.Event()
    try:
        yield
    finally:
        _local.stop = before


class _Stopped(Exception):
    """Another thread of the same call has failed or was interrupted."""


class _Fold(Generic[T]):
    def __init__(self, work: Callable[[int], T], count: int, merge: Callable[[T, T], T], lead: int) -> None:
        self.work, self.count, self.merge, self.lead = work, count, merge, lead
        self.turn = threading.Condition()
        self.stop = threading.Event()
        self.started = self.merged = 0
        self.waiting: dict[int, T] = {}
        self.value: Any = None

    def serve(self) -> None:
        try:
            with alone(self.stop), np.errstate(all="ignore"):
                index = self.exchange(None, None)
                while index is not None:
                    index = self.exchange(index, self.work(index))
        except _Stopped:
            pass
        except BaseException:
            self.stop.set()
            with self.turn:
                self.turn.notify_all()
            raise

    def exchange(self, index: int | None, value: Any) -> int | None:
        """Hand in a result, and take the next task."""
        with self.turn:
            if index is not None:
                self.waiting[index] = value
                while self.merged in self.waiting:
                    value = self.waiting.pop(self.merged)
                    self.value = self.merge(self.value, value) if self.merged else value
                    self.merged += 1
                self.turn.notify_all()
            while self.started < self.count and not self.stop.is_set():
                if self.started - self.merged < self.lead:
                    self.started += 1
                    return self.started - 1
                self.turn.wait()
            return None


def fold(work: Callable[[int], T], count: int, merge: Callable[[T, T], T], parallel: bool = True) -> T:
    """`work(0)` … `work(count - 1)`, merged in that order however many threads share them.

    The caller works too. So a call never waits for a free thread, and Ctrl-C is seen within a task.
    """
    stop = _local.stop
    threads = thread_count() if parallel and count > 1 and stop is None else 1
    if threads == 1:
        value = work(0)
        for index in range(1, count):
            if stop is not None and stop.is_set():
                raise _Stopped
            value = merge(value, work(index))
        return value
    shared, helpers = _Fold(work, count, merge, _LEAD * threads), []
    try:
        with contextlib.suppress(RuntimeError):  # no thread starts once the interpreter is shutting down
            for _ in range(min(threads, count) - 1):
                helpers.append(_pool(threads - 1).submit(shared.serve))
        shared.serve()
        for helper in helpers:
            if not helper.cancel():
                helper.result()
    except BaseException:
        shared.stop.set()
        raise
    return shared.value
