"""Accumulators of tensors, alone and on two gloo ranks over loopback."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch

import complexmetrics as cm

from ..table import noise

ROOT = Path(__file__).parents[2]

RANK = """
import runpy, sys, torch, torch.distributed as dist
import complexmetrics as cm
from complexmetrics.torch import sync

rank, folder = int(sys.argv[1]), sys.argv[2]
dist.init_process_group("gloo", init_method=f"file://{folder}/meeting", rank=rank, world_size=2)
p, y = torch.randn(2, 7, 5, dtype=torch.complex64, generator=torch.Generator().manual_seed(0))
for shards in ([slice(0, 2), slice(2, 7)], [slice(0, 7), slice(0, 0)], [None, slice(0, 7)]):
    for metric, options in ((cm.si_sdr, {}), (cm.mae, {"axis": 1, "reduction": None})):
        acc = cm.Accumulator(metric, **options)
        if shards[rank] is not None:
            acc.update(p[shards[rank]], y[shards[rank]])
        torch.testing.assert_close(sync(acc).compute(), metric(p, y, **options))

dist.init_process_group = lambda backend: None  # the example joins the group that is open
runpy.run_path("docs/examples/data_parallel.py", run_name="__main__")
"""


def test_two_ranks_with_unequal_and_empty_shards(tmp_path):
    loopback = {"GLOO_SOCKET_IFNAME": "lo0" if sys.platform == "darwin" else "lo"}
    ranks = [
        subprocess.Popen(
            [sys.executable, "-c", RANK, str(rank), str(tmp_path)],
            cwd=ROOT,
            env=os.environ | loopback,
            stdout=subprocess.PIPE,
            text=True,
        )
        for rank in range(2)
    ]
    try:
        printed = [rank.communicate(timeout=180)[0] for rank in ranks]
    finally:
        for rank in ranks:
            rank.kill()
    assert [rank.returncode for rank in ranks] == [0, 0]
    words = printed[0].split()
    assert float(words[2]) == pytest.approx(float(words[6]), abs=1e-3) == pytest.approx(-20, abs=0.1)


def test_no_graph_is_held():
    weights = torch.ones(2, requires_grad=True)
    acc = cm.Accumulator(cm.losses.average_cross_entropy, class_weights=weights)
    acc.update(torch.full((3, 2), 0.5, requires_grad=True), torch.tensor([0, 1, 0]))
    result = acc.compute()
    assert not result.requires_grad
    assert result.item() == pytest.approx(np.log(2))


def test_bfloat16_batches_merge_with_others():
    x = torch.from_numpy(noise((4, 3), np.float32)).bfloat16()
    acc = cm.Accumulator(cm.contrast)
    acc.update(x[:1])
    acc.update(x[1:].float())
    torch.testing.assert_close(acc.compute(), cm.contrast(x.float()))


def test_an_update_under_a_transformation_is_refused():
    with pytest.raises(TypeError, match="vmap"):
        torch.vmap(cm.Accumulator(cm.fnorm).update)(torch.ones(2, 3))
