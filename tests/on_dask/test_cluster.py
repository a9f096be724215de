"""Two worker processes on loopback."""

import runpy
import time
from pathlib import Path

import dask.array as da
import distributed
import numpy as np
import pytest

import complexmetrics as cm

from ..table import noise

# A worker that is stopped midway leaves its sockets for the garbage collector.
pytestmark = pytest.mark.filterwarnings(
    "ignore::ResourceWarning", "ignore::pytest.PytestUnraisableExceptionWarning"
)


def test_the_answer_survives_a_stopped_worker():
    def slowly(chunk):
        time.sleep(0.05)
        return chunk

    p, y = noise((40, 50)), noise((40, 50), seed=1)
    with (
        distributed.LocalCluster(
            n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
        ) as cluster,
        distributed.Client(cluster) as client,
    ):
        lazy = da.from_array(p, (1, 50)).map_blocks(slowly, dtype=p.dtype), da.from_array(y, (7, 25))
        expected = [cm.nmse(p, y, align="gain"), cm.si_sdr(p, y)]
        assert client.compute(cm.si_sdr(*lazy)).result(60) == pytest.approx(expected[1], rel=1e-5)

        futures = client.compute(
            [cm.nmse(*lazy, align="gain"), cm.si_sdr(*lazy, zero_mean=False, axis=(0, 1))]
        )
        for _ in range(3000):
            if all(client.has_what().values()):
                break
            time.sleep(0.01)
        assert not futures[0].done()
        victim = next(iter(cluster.workers.values()))
        client.sync(victim.kill)
        np.testing.assert_allclose([future.result(60) for future in futures], expected, rtol=1e-5)


def test_the_example_of_a_stack_on_a_cluster(tmp_path):
    example = runpy.run_path(str(Path(__file__).parents[2] / "docs/examples/zarr_cluster.py"))
    nmse_db, entropy = example["main"](tmp_path, shape=(4, 64, 64))
    assert nmse_db == pytest.approx(-20, abs=0.2)
    assert entropy.shape == (4,)
