"""Standard layers, in the forms that are fast on every kind of device."""

import flax.linen as nn
import jax
import jax.numpy as jnp


class Dense(nn.Module):
    """Weights and results are float32. With `bfloat16`, only the product's inputs are rounded."""

    features: int
    bfloat16: bool = False

    @nn.compact
    def __call__(self, x: jax.Array) -> jax.Array:
        kernel = self.param("kernel", nn.initializers.normal(0.02), (x.shape[-1], self.features))
        bias = self.param("bias", nn.initializers.zeros, (self.features,))
        flat = x.reshape(-1, x.shape[-1])
        product = (_bfloat16_product if self.bfloat16 else _float32_product)(flat, kernel)
        return (product + bias).reshape(*x.shape[:-1], self.features)


def _float32_product(x: jax.Array, kernel: jax.Array) -> jax.Array:
    return jnp.matmul(x, kernel, precision="highest")  # GPUs and TPUs round by default.


def _multiply(left: jax.Array, right: jax.Array) -> jax.Array:
    return jnp.matmul(left, right, preferred_element_type=jnp.float32)


@jax.custom_vjp
def _bfloat16_product(x: jax.Array, kernel: jax.Array) -> jax.Array:
    return _forward(x, kernel)[0]


def _forward(x: jax.Array, kernel: jax.Array) -> tuple[jax.Array, tuple[jax.Array, jax.Array]]:
    rounded = x.astype(jnp.bfloat16), kernel.astype(jnp.bfloat16)
    return _multiply(*rounded), rounded


def _backward(rounded: tuple[jax.Array, jax.Array], grad: jax.Array) -> tuple[jax.Array, jax.Array]:
    x, kernel = rounded
    grad = grad.astype(jnp.bfloat16)
    # The barrier keeps XLA from folding the transpose into the product, which is slower on CPUs.
    return _multiply(grad, kernel.T), _multiply(jax.lax.optimization_barrier(x.T), grad)


_bfloat16_product.defvjp(_forward, _backward)


@jax.checkpoint
def gelu(x: jax.Array) -> jax.Array:
    """Exact GELU. Its input is a block's widest array, so the backward pass keeps only that."""
    return 0.5 * x * (1 + jax.lax.erf(x * 0.5**0.5))


class Dropout(nn.Module):
    """Dropout whose mask hashes each element's index, which is cheaper than `jax.random`."""

    rate: float

    @nn.compact
    def __call__(self, x: jax.Array, train: bool) -> jax.Array:
        if not train or self.rate == 0:
            return x
        seeds = jax.random.key_data(self.make_rng("dropout"))
        bits = jax.lax.iota(jnp.uint32, x.size).reshape(x.shape)
        # MurmurHash3's finaliser, with a word of the key added before each multiplication.
        bits = bits + seeds[0]
        bits = (bits ^ (bits >> 16)) * jnp.uint32(0x85EBCA6B) + seeds[1]
        bits = (bits ^ (bits >> 13)) * jnp.uint32(0xC2B2AE35)
        keep = (bits ^ (bits >> 16)) >= jnp.uint32(int(self.rate * 2**32))
        return jnp.where(keep, x * (1 / (1 - self.rate)), 0)
