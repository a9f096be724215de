"""`cm.config`, and the thread pool under forks, other threads and Ctrl-C."""

import os
import subprocess
import sys
import textwrap
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import complexmetrics as cm
from complexmetrics._engine import settings
from complexmetrics._engine.settings import thread_count
from complexmetrics._engine.threads import fold

from ..table import noise

posix = pytest.mark.skipif(os.name != "posix", reason="needs fork and signals")


@pytest.fixture(autouse=True)
def defaults(monkeypatch):
    monkeypatch.delenv("COMPLEXMETRICS_NUM_THREADS", raising=False)
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    monkeypatch.setitem(settings._settings, "threads", None)


def printed_by(script):
    """The output of a fresh interpreter that has two threads and a large `x`."""
    start = "import numpy as np, complexmetrics as cm\ncm.config(threads=2)\nx = np.ones(1 << 20)\n"
    command = [sys.executable, "-c", start + textwrap.dedent(script)]
    return subprocess.run(command, capture_output=True, text=True, timeout=60, check=True).stdout.split()


def test_default_is_own_variable_then_openmp_then_cpus(monkeypatch):
    monkeypatch.setattr(os, "sched_getaffinity", lambda pid: {0, 2, 4}, raising=False)
    assert thread_count() == 3
    for value, expected in (("5", 5), ("4,2", 4), ("", 3), ("0", 3), ("many", 3)):
        monkeypatch.setenv("OMP_NUM_THREADS", value)
        assert thread_count() == expected
    monkeypatch.setenv("OMP_NUM_THREADS", "5")
    monkeypatch.setenv("COMPLEXMETRICS_NUM_THREADS", "7")
    assert thread_count() == 7
    cm.config(threads=2)
    assert thread_count() == 2


@pytest.mark.parametrize("value", ["0", "-1", "two", "1.5"])
def test_bad_variable(monkeypatch, tiny_blocks, value):
    monkeypatch.setenv("COMPLEXMETRICS_NUM_THREADS", value)
    with pytest.raises(ValueError, match=f"COMPLEXMETRICS_NUM_THREADS.*{value}"):
        cm.fnorm(noise())


@pytest.mark.parametrize("threads", [0, -2, 1.5, "2", True])
def test_bad_number_of_threads(threads):
    with pytest.raises(ValueError, match="threads must be an integer of at least 1"):
        cm.config(threads=threads)


def test_config_as_a_context_manager():
    cm.config(threads=3)
    with cm.config(threads=np.int64(5)):
        with pytest.raises(KeyError), cm.config(threads=1):
            raise KeyError
        assert thread_count() == 5
    assert thread_count() == 3


@pytest.mark.parametrize("threads", [1, 3])
def test_as_many_threads_work_as_were_asked_for(threads):
    together = threading.Barrier(threads, timeout=30)

    def work(index):
        together.wait()
        return [(index, threading.get_ident())]

    with cm.config(threads=threads):
        order, workers = zip(*fold(work, 12, list.__add__), strict=True)
    assert order == tuple(range(12))
    assert len(set(workers)) == threads


def test_calls_from_several_threads(tiny_blocks):
    arrays = [noise((400,), seed=seed) for seed in range(24)]
    expected = [cm.entropy(x) for x in arrays]

    def call(k):
        cm.config(threads=2 + k % 3)
        return cm.entropy(arrays[k])

    with ThreadPoolExecutor(6) as pool:
        assert list(pool.map(call, range(24), timeout=60)) == expected


def test_callers_floating_point_settings_change_nothing(tiny_blocks):
    with cm.config(threads=3), np.errstate(all="raise"):
        assert np.isnan(cm.entropy(np.zeros((50, 50)), axis=1))
        assert np.geterr()["invalid"] == "raise"


@posix
def test_fork_after_the_pool_has_started():
    script = """
        import multiprocessing, threading

        def child(_):
            return cm.sae(x, 0 * x), threading.active_count()

        child(0)
        with multiprocessing.get_context("fork").Pool(1) as pool:
            print(*pool.map_async(child, [0]).get(30)[0])
    """
    assert printed_by(script) == ["1048576.0", "2"]


@posix
def test_ctrl_c_stops_a_long_call_and_its_threads():
    script = """
        import signal, time

        signal.signal(signal.SIGALRM, signal.default_int_handler)
        endless = np.broadcast_to(x, (1 << 20, 1 << 20))
        for axis in (None, 1):
            signal.setitimer(signal.ITIMER_REAL, 0.2)
            try:
                cm.entropy(endless, axis=axis)
            except KeyboardInterrupt:
                print("stopped")
        time.sleep(0.2)
        before = time.process_time()
        time.sleep(0.2)
        print(time.process_time() - before < 0.05, cm.fnorm(x))
    """
    assert printed_by(script) == ["stopped", "stopped", "True", "1024.0"]


def test_call_while_the_interpreter_exits():
    assert printed_by("import atexit; cm.fnorm(x); atexit.register(lambda: print(cm.fnorm(x)))") == ["1024.0"]
