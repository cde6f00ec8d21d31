"""The two loss functions. Both are plain sums: packing has divided by the totals already."""

import jax
import jax.numpy as jnp


def focal_loss(targets: jax.Array, log_p: jax.Array, gamma: float) -> jax.Array:
    """`-sum t (1 - p)^gamma log p` for soft targets [..., C], which are zero where unlabelled."""
    # At p = 1, a power below one has no finite slope.
    miss = jnp.maximum(-jnp.expm1(log_p), 1e-12)
    return -jnp.sum(targets * miss**gamma * log_p)


def squared_error(q: jax.Array, p: jax.Array, weights: jax.Array) -> jax.Array:
    """The weighted squared distance of two distributions [..., C]."""
    return jnp.sum(weights[..., None] * (q - p) ** 2)
