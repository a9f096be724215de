"""Arrays on several devices, and accumulators whose state stays on the device in single precision."""

import pickle
import subprocess
import sys
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import complexmetrics as cm
from complexmetrics._arrays._jax import JAX

SHARDED = """
import runpy
runpy.run_path("docs/examples/sharded_jax.py")

import jax, numpy as np
from jax.sharding import AxisType, NamedSharding, PartitionSpec
import complexmetrics as cm
from complexmetrics._arrays._jax import JAX
from tests.table import noise

p, y = noise((8, 12, 13)), noise((8, 12, 13), seed=1)
labels = np.arange(8 * 12).reshape(8, 12) % 13
ace = cm.losses.average_cross_entropy
calls = [
    lambda p, y, labels: cm.nmse(p, y, align="gain"),
    lambda p, y, labels: cm.entropy(p, axis=(1, 2), reduction=None),
    lambda p, y, labels: cm.ssim(p, y, "max"),
    lambda p, y, labels: cm.coherence_map(p, y),
    lambda p, y, labels: ace(p, labels, from_logits=True, class_weights=np.arange(13.0)),
    lambda p, y, labels: cm.confusion(p, labels, axis=-1),
    lambda p, y, labels: cm.pnorm(p * np.where(np.arange(8) < 7, 1, np.nan)[:, None, None], np.inf),
]
JAX.to_host = None
for kind in (AxisType.Auto, AxisType.Explicit):
    sharding = NamedSharding(jax.make_mesh((4,), ("n",), (kind,)), PartitionSpec("n"))
    sharded = jax.device_put((p, y, labels), sharding)
    for call in calls:
        result = call(*sharded)
        assert len(result.devices()) == 4
        np.testing.assert_allclose(result, call(p, y, labels), rtol=1e-5, atol=1e-6)
        assert "all-gather" not in jax.jit(call).lower(*sharded).compile().as_text()
    acc = cm.Accumulator(cm.nmse)
    acc.update(*sharded[:2])
    acc.update(*sharded[:2])
    np.testing.assert_allclose(acc.compute(), cm.nmse(p, y), rtol=1e-5)
"""


def test_sharded_arrays_are_not_gathered():
    root = Path(__file__).parents[2]
    printed = subprocess.run(
        [sys.executable, "-c", SHARDED], cwd=root, stdout=subprocess.PIPE, text=True, check=True
    )
    assert printed.stdout == "NMSE -20 dB; per image on 4 devices\n"


@pytest.fixture
def as_on_an_accelerator(monkeypatch):
    monkeypatch.setattr(JAX, "host_view", lambda x: None)


def test_single_precision_does_not_drift(as_on_an_accelerator):
    """Each of the small errors is too small to change a single-precision running sum."""
    acc, zero, one = cm.Accumulator(cm.sae), jnp.zeros(1, jnp.float32), jnp.ones(1, jnp.float32)
    acc.update(one * 2**24, zero)
    for _ in range(2000):
        acc.update(one, zero)
    assert len(acc._stack) <= 11
    assert float(acc.compute()) == pytest.approx(2**24 + 2000, abs=4)


@pytest.mark.parametrize("metric", [cm.mse, cm.correlation, cm.si_sdr])
def test_states_on_the_device_merge(as_on_an_accelerator, metric):
    p, y = (np.random.default_rng(0).standard_normal((2, 6, 8), np.float32) * 1e-15).view(np.complex64)
    acc = cm.Accumulator(metric)
    for start in range(0, 6, 2):
        acc.update(jnp.asarray(p[start : start + 2]), jnp.asarray(y[start : start + 2]))
    np.testing.assert_allclose(acc.compute(), metric(p, y), rtol=1e-5)


def test_an_update_under_jit_is_refused():
    with pytest.raises(TypeError, match="jit"):
        jax.jit(cm.Accumulator(cm.fnorm).update)(jnp.ones(3))


def test_spoilt_counts_stay_spoilt_on_the_host(as_on_an_accelerator):
    bad, good = cm.Accumulator(cm.confusion, nclass=2), cm.Accumulator(cm.confusion, nclass=2)
    bad.update(jnp.array([5]), jnp.array([0]))
    good.update(jnp.array([0, 0, 1]), jnp.array([0, 1, 1]))
    bad, good = pickle.loads(pickle.dumps((bad, good)))
    assert good.merge(bad).compute().tolist() == [[-1, -1], [-1, -1]]
