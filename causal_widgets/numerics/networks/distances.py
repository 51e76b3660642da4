"""How far apart two batches of representations are, as a penalty that JAX can differentiate."""

from __future__ import annotations

import jax
import jax.numpy as jnp

from .model import Array

_SHARPNESS = 10.0  # of the transport plan, relative to the mean distance
_SINKHORN_ITERATIONS = 10


def standardised(control: Array, treated: Array) -> tuple[Array, Array]:
    """Both arms, centred and scaled together to a mean squared length of one.

    Otherwise a network could meet the penalty by shrinking its representation.
    """
    both = jnp.concatenate([control, treated])
    both -= both.mean(axis=0, keepdims=True)
    both *= jax.lax.rsqrt(jnp.sum(both**2) / len(both) + 1e-12)
    return both[: len(control)], both[len(control) :]


def mmd(control: Array, treated: Array) -> Array:
    """The unbiased estimate of the squared maximum mean discrepancy, with a Gaussian kernel."""
    both = jnp.concatenate([control, treated])
    arm = jnp.arange(len(both)) >= len(control)
    size = jnp.where(arm, len(treated), len(control)).astype(both.dtype)[:, None]
    same_arm = arm[:, None] == arm[None, :]
    weights = jnp.where(same_arm, 1 / (size * (size - 1)), -1 / (size * size.T))
    weights *= 1 - jnp.eye(len(both), dtype=both.dtype)
    return jnp.sum(weights * jnp.exp(-_squared_distances(both, both) / 2))


def wasserstein(control: Array, treated: Array) -> Array:
    """The cost of Sinkhorn's plan for moving one arm onto the other. The plan has no gradient."""
    distances = jnp.sqrt(_squared_distances(control, treated) + 1e-6)
    cost = jax.lax.stop_gradient(_SHARPNESS * distances / distances.mean())
    # This leaves a 1 in every row and column of the kernel, so no sum underflows to 0.
    cost -= cost.min(axis=1, keepdims=True)
    kernel = jnp.exp(cost.min(axis=0, keepdims=True) - cost)

    def scale_rows(columns: Array) -> Array:
        return 1 / (len(control) * (kernel @ columns))

    def iterate(_: int, columns: Array) -> Array:
        return 1 / (len(treated) * (scale_rows(columns) @ kernel))

    columns = jax.lax.fori_loop(0, _SINKHORN_ITERATIONS, iterate, jnp.ones_like(kernel[0]))
    return scale_rows(columns) @ (kernel * distances) @ columns


DISTANCES = {"mmd": mmd, "wasserstein": wasserstein}


def _squared_distances(a: Array, b: Array) -> Array:
    lengths = jnp.sum(a**2, axis=1, keepdims=True) + jnp.sum(b**2, axis=1)[None, :]
    return jnp.maximum(lengths - 2 * a @ b.T, 0)
