"""BERT on packed rows, which can mix two inputs after any block."""

import functools
from typing import NamedTuple

import flax.linen as nn
import jax
import jax.numpy as jnp

from mixcct_jax.batches.rows import Mix, Rows
from mixcct_jax.model.layers import Dense, Dropout, attend, gelu, same_segment
from mixcct_jax.model.size import BertSize


class Encoded(NamedTuple):
    states: jax.Array  # [R, T, D] final states of the unmixed rows.
    mixed: dict[int, jax.Array]  # Final states [mixed rows, T, D] for each mix layer.


class Bert(nn.Module):
    size: BertSize
    dropout: float = 0.0
    bfloat16: bool = False
    remat: bool = False  # The backward pass keeps each block's input, and recomputes the rest.

    @nn.compact
    def __call__(
        self,
        rows: Rows,
        mix: Mix | None = None,
        mix_layer: int | tuple[int, ...] = (),
        train: bool = False,
    ) -> Encoded:
        """Encodes `rows`, and mixes them as `mix` says after each block in `mix_layer` (from 1).

        Mixed rows join the batch and ride along through the blocks that remain, so all mix
        layers share one trunk, and each block runs once.
        """
        mix_layers = sorted({mix_layer} if isinstance(mix_layer, int) else set(mix_layer))
        depth = self.size.num_hidden_layers
        if not all(mix is not None and 1 <= layer <= depth for layer in mix_layers):
            raise ValueError(f"mix_layer={mix_layer} needs a mix, and blocks from 1 to {depth}.")

        h = Embeddings(self.size, name="embeddings")(rows)
        h = Dropout(self.dropout)(h, train)
        mask = same_segment(rows.segments) & rows.keys[:, None, :]
        block = nn.remat(Block, static_argnums=(3,)) if self.remat else Block
        first_rows = []
        for layer in range(1, depth + 1):
            h = block(self.size, self.dropout, self.bfloat16, name=f"block_{layer}")(h, mask, train)
            if mix is not None and layer in mix_layers:
                lam = mix.lam[..., None]
                mixed = lam * gather(h, mix.a) + (1 - lam) * gather(h, mix.b)
                first_rows.append(len(h))
                h = jnp.concatenate([h, mixed])
                mask = jnp.concatenate([mask, same_segment(mix.segments)])
        states, *mixed_states = jnp.split(h, first_rows)
        return Encoded(states, dict(zip(mix_layers, mixed_states, strict=True)))


def gather(x: jax.Array, indices: jax.Array) -> jax.Array:
    """The vectors of `x` [R, T, ...] at indices into its flattened rows."""
    return x.reshape(-1, x.shape[-1])[indices]


class Embeddings(nn.Module):
    size: BertSize

    @nn.compact
    def __call__(self, rows: Rows) -> jax.Array:
        size = self.size

        def table(name: str, entries: int) -> jax.Array:
            shape = (entries, size.hidden_size)
            return jnp.asarray(self.param(name, nn.initializers.normal(0.02), shape))

        h = table("pieces", size.vocab_size)[rows.ids]
        h += table("positions", size.max_position_embeddings)[rows.positions]
        if size.type_vocab_size:
            h += table("types", size.type_vocab_size)[0]
        return _layer_norm(size, "norm")(h)


class Block(nn.Module):
    size: BertSize
    dropout: float
    bfloat16: bool

    @nn.compact
    def __call__(self, h: jax.Array, mask: jax.Array, train: bool) -> jax.Array:
        """`mask` [R, T, T] says which keys each query may attend to."""
        size, hidden = self.size, self.size.hidden_size
        qkv = Dense(3 * hidden, self.bfloat16, name="qkv")(h)
        dropout = functools.partial(Dropout(self.dropout), train=train)
        attended = attend(qkv, mask, size.num_attention_heads, self.bfloat16, dropout)
        attended = Dense(hidden, self.bfloat16, name="attention_out")(attended)
        h = _layer_norm(size, "attention_norm")(h + Dropout(self.dropout)(attended, train))

        inner = Dense(size.intermediate_size, self.bfloat16, name="mlp_in")(h)
        out = Dense(hidden, self.bfloat16, name="mlp_out")(gelu(inner))
        return _layer_norm(size, "mlp_norm")(h + Dropout(self.dropout)(out, train))


def _layer_norm(size: BertSize, name: str) -> nn.LayerNorm:
    return nn.LayerNorm(size.layer_norm_eps, use_fast_variance=False, name=name)
