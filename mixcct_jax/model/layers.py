"""Standard layers, in the forms that are fast on every kind of device."""

import functools
from collections.abc import Callable

import flax.linen as nn
import jax
import jax.numpy as jnp
from jax.experimental.layout import Layout, with_layout_constraint


class Dense(nn.Module):
    """Weights and results are float32. With `bfloat16`, only the product's inputs are rounded."""

    features: int
    bfloat16: bool = False

    @nn.compact
    def __call__(self, x: jax.Array) -> jax.Array:
        kernel = self.param("kernel", nn.initializers.normal(0.02), (x.shape[-1], self.features))
        bias = self.param("bias", nn.initializers.zeros, (self.features,))
        flat = product(x.reshape(-1, x.shape[-1]), kernel, self.bfloat16)
        return (flat + bias).reshape(*x.shape[:-1], self.features)


def product(x: jax.Array, kernel: jax.Array, bfloat16: bool) -> jax.Array:
    flat = (_bfloat16_product if bfloat16 else _float32_product)(x.reshape(-1, len(kernel)), kernel)
    return flat.reshape(*x.shape[:-1], kernel.shape[1])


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
    return _multiply(grad, _transposed(kernel)), _multiply(_transposed(x), grad)


def _transposed(x: jax.Array) -> jax.Array:
    """On a CPU it is a row-major copy, as XLA multiplies any other layout in float32."""
    return jax.lax.platform_dependent(
        x, cpu=lambda x: with_layout_constraint(x.T, Layout((0, 1))), default=jnp.transpose
    )


_bfloat16_product.defvjp(_forward, _backward)


def same_segment(segments: jax.Array) -> jax.Array:
    return segments[:, :, None] == segments[:, None, :]


def attend(
    qkv: jax.Array,
    mask: jax.Array,
    heads: int,
    bfloat16: bool,
    dropout: Callable[[jax.Array], jax.Array] = lambda weights: weights,
) -> jax.Array:
    """Attention from [R, T, 3 D] to [R, T, D]. `mask` [R, T, T] gives each query's keys.

    It is written out because `jax.nn.dot_product_attention` has no dropout.
    """
    rows, width, hidden = *qkv.shape[:2], qkv.shape[2] // 3
    query, key, value = (  # Each [R, H, T, D / H].
        part.reshape(rows, width, heads, hidden // heads).swapaxes(1, 2)
        for part in jnp.split(qkv, 3, axis=-1)
    )
    matmul = functools.partial(jnp.matmul, precision=None if bfloat16 else "highest")
    scores = matmul(query * query.shape[-1] ** -0.5, key.mT)
    weights = dropout(jax.nn.softmax(scores + jnp.where(mask, 0, -1e9)[:, None]))
    return matmul(weights, value).swapaxes(1, 2).reshape(rows, width, hidden)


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
