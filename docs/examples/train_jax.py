"""Train a network with complex weights in JAX, with optax."""

import jax
import jax.numpy as jnp
import numpy as np
import optax
from gaussians import correlated_gaussians, optimal_accuracy

import complexmetrics as cm

Layers = list[tuple[jax.Array, jax.Array]]
OPTIMIZER = optax.sgd(0.1)


def dense(rng: np.random.Generator, inputs: int, units: int) -> tuple[jax.Array, jax.Array]:
    real, imag = rng.normal(scale=(3 * inputs) ** -0.5, size=(2, inputs, units))
    return jnp.asarray(real + 1j * imag, jnp.complex64), jnp.zeros(units, jnp.complex64)


@jax.jit
def predict(layers: Layers, z: jax.Array) -> jax.Array:
    for (kernel, bias), activation in zip(layers, (jax.nn.relu, jax.nn.softmax), strict=True):
        z = z @ kernel + bias
        z = jax.lax.complex(activation(z.real), activation(z.imag))
    return z


@jax.jit
def step(layers: Layers, state: optax.OptState, x: jax.Array, y: jax.Array) -> tuple[Layers, optax.OptState]:
    grads = jax.grad(lambda layers: cm.losses.average_cross_entropy(predict(layers, x), y))(layers)
    # For a complex weight, JAX gives ∂L/∂Re − i·∂L/∂Im. The way uphill is the conjugate of that.
    updates, state = OPTIMIZER.update(jax.tree.map(jnp.conj, grads), state)
    return optax.apply_updates(layers, updates), state


def main(per_class: int = 10_000, length: int = 128, epochs: int = 6) -> tuple[float, float]:
    rng = np.random.default_rng(0)
    (x, labels), held_out = (correlated_gaussians(per_class, length, seed) for seed in (0, 1))
    layers = [dense(rng, length, 50), dense(rng, 50, 2)]
    state = OPTIMIZER.init(layers)
    for _ in range(epochs):
        for batch in np.array_split(rng.permutation(len(x)), len(x) // 100):
            layers, state = step(layers, state, x[batch], labels[batch])
    accuracy = cm.accuracy(predict(layers, held_out[0]), held_out[1], axis=-1)
    return float(accuracy), optimal_accuracy(*held_out)


if __name__ == "__main__":
    print("Held-out accuracy {:.4f}; the optimal rule has {:.4f}".format(*main()))
