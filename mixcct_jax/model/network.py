"""The encoder with its main head, and an auxiliary head for each mix layer."""

from typing import Any, NamedTuple, cast

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np

from mixcct_jax.batches.rows import Mix, Rows
from mixcct_jax.model.bert import Bert
from mixcct_jax.model.layers import Dense, Dropout
from mixcct_jax.model.size import BertSize

Params = dict[str, Any]


class LogProbabilities(NamedTuple):
    main: jax.Array  # [R, T, C]
    main_without_dropout: jax.Array  # The same encoder pass, with the head's dropout off.
    mixed: list[jax.Array]  # [mixed rows, T, C] for each mix layer.


class Head(nn.Module):
    classes: int
    layers: int
    dropout: float = 0.0
    bfloat16: bool = False

    @nn.compact
    def __call__(self, h: jax.Array, train: bool = False) -> jax.Array:
        if self.layers == 2:
            h = jnp.tanh(Dense(h.shape[-1], self.bfloat16, name="hidden")(h))
        return jax.nn.log_softmax(Dense(self.classes, name="out")(Dropout(self.dropout)(h, train)))


class Network(nn.Module):
    size: BertSize
    classes: int
    head_layers: int = 1
    mix_layers: tuple[int, ...] = ()
    dropout: float = 0.0
    bfloat16: bool = False
    auxiliary_heads: bool = True  # Without them, the main head reads the mixed rows too.
    remat: bool = False

    @nn.compact
    def __call__(self, rows: Rows, mix: Mix | None = None, train: bool = False) -> LogProbabilities:
        encoder = Bert(self.size, self.dropout, self.bfloat16, self.remat, name="encoder")
        states, mixed = encoder(rows, mix, mix_layer=self.mix_layers, train=train)
        heads = {
            name: Head(self.classes, layers, self.dropout, self.bfloat16, name=name)
            for name, layers in self._head_depths().items()
        }
        return LogProbabilities(
            heads["head"](states, train),
            heads["head"](states, False),
            [heads.get(f"auxiliary_{k}", heads["head"])(h, train) for k, h in mixed.items()],
        )

    @nn.nowrap
    def log_probabilities(
        self, params: Params, rows: Rows, mix: Mix | None = None, key: jax.Array | None = None
    ) -> LogProbabilities:
        """The network as a pure function. Dropout is on if there is a `key`."""
        rngs = None if key is None else {"dropout": key}
        outputs = self.apply({"params": params}, rows, mix, key is not None, rngs=rngs)
        return cast(LogProbabilities, outputs)

    @nn.nowrap
    def _head_depths(self) -> dict[str, int]:
        layers = self.mix_layers if self.auxiliary_heads else ()
        return {"head": self.head_layers} | {f"auxiliary_{layer}": 2 for layer in layers}

    @nn.nowrap
    def with_new_heads(self, params: Params, seed: int) -> Params:
        """`params`, with random weights for each head that it lacks."""
        states = np.zeros((1, self.size.hidden_size), np.float32)
        new = {}
        for number, (name, layers) in enumerate(self._head_depths().items()):
            if name not in params:
                key = jax.random.fold_in(jax.random.key(seed), number)
                new[name] = jax.jit(Head(self.classes, layers, parent=None).init)(key, states)[
                    "params"
                ]
        return params | new
