"""Score JAX arrays that are sharded over several devices. Each device reduces its own shard."""

import jax
from jax.sharding import NamedSharding, PartitionSpec

import complexmetrics as cm

jax.config.update("jax_num_cpu_devices", 4)  # stands in for four accelerators

mesh = jax.make_mesh((jax.device_count(),), ("images",))
target, noise = jax.random.normal(jax.random.key(0), (2, 8, 64, 64), dtype=jax.numpy.complex64)
pred, target = jax.device_put((target + 0.1 * noise, target), NamedSharding(mesh, PartitionSpec("images")))

per_image = cm.nmse_db(pred, target, axis=(1, 2), reduction=None)
print(f"NMSE {cm.nmse_db(pred, target):.0f} dB; per image on {len(per_image.devices())} devices")
