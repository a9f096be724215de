"""The thread pool of the blocked runner."""

import contextlib
import contextvars
import functools
import itertools
import os
import threading
from collections.abc import Callable, Iterator
from typing import Any, Generic, TypeVar

from .settings import thread_count

T = TypeVar("T")

# How many results per thread may wait for an earlier one. This bounds their memory.
_LEAD = 8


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
    def __init__(
        self,
        work: Callable[[int], T],
        count: int,
        merge: Callable[[T, T], T],
        ready: Callable[[T], T],
        lead: int,
    ) -> None:
        self.work, self.count, self.merge, self.ready, self.lead = work, count, merge, ready, lead
        self.tickets = itertools.count()
        self.turn = threading.Condition()
        self.stop = threading.Event()
        self.waiting: dict[int, T] = {}
        self.merged = 0
        self.value: Any = None
        self.errors: list[BaseException] = []

    def serve(self) -> None:
        try:
            with alone(self.stop):
                for index in self.tickets:
                    if index >= self.count or index - self.merged >= self.lead:
                        self.catch_up(index + 1 - self.lead if index < self.count else 0)
                    if index >= self.count or self.stop.is_set():
                        return
                    self.waiting[index] = self.work(index)
        except BaseException as error:
            self.errors.append(error)
            self.stop.set()

    def catch_up(self, least: int) -> None:
        """Merge the results that are next in order, and wait until the first `least` are merged.

        Merging many at once finds the code in the cache, from which each block's data drives it.
        """
        with self.turn:
            while not self.stop.is_set():
                while self.merged in self.waiting:
                    value = self.ready(self.waiting.pop(self.merged))
                    self.value = self.merge(self.value, value) if self.merged else value
                    self.merged += 1
                self.turn.notify_all()
                if self.merged >= least:
                    return
                self.turn.wait(0.01)


def fold(
    work: Callable[[int], T],
    count: int,
    merge: Callable[[T, T], T],
    parallel: bool = True,
    ready: Callable[[T], T] = lambda value: value,
) -> T:
    """`work(0)` … `work(count - 1)`, each made `ready` and merged in that order, on however many threads.

    The caller works too. So a call never waits for a free thread, and Ctrl-C is seen within a task.
    """
    stop = _local.stop
    threads = thread_count() if parallel and count > 1 and stop is None else 1
    if threads == 1:
        value = ready(work(0))
        for index in range(1, count):
            if stop is not None and stop.is_set():
                raise _Stopped
            value = merge(value, ready(work(index)))
        return value
    shared = _Fold(work, count, merge, ready, _LEAD * threads)
    try:
        with contextlib.suppress(RuntimeError):  # no thread can start: a limit, or the interpreter's exit
            for _ in range(min(threads, count) - 1):
                context = contextvars.copy_context()  # which holds NumPy's settings
                _pool(threads - 1).submit(context.run, shared.serve)
        shared.serve()
        shared.catch_up(count)
        if shared.errors:
            raise shared.errors.pop(0)
        return shared.value
    finally:  # a helper that is still queued must find nothing to do, and keep no array alive
        shared.stop.set()
        del shared.work, shared.value
