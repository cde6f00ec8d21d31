"""The encoder with the head that it was pretrained with, which guesses hidden pieces."""

import flax.linen as nn
import jax
import numpy as np
from flax.traverse_util import flatten_dict, unflatten_dict

from mixcct_jax.batches.rows import Rows
from mixcct_jax.model.bert import Bert, gather
from mixcct_jax.model.layers import Dense, gelu, product
from mixcct_jax.model.network import Params
from mixcct_jax.model.pretrained import Pretrained
from mixcct_jax.model.size import BertSize
from mixcct_jax.model.tensors import Tensors, check_tensors, read_tensors
from mixcct_jax.model.weights import convert, to_tensors

# PyTorch's names for the head's dense layer, its norm, and the owner of its output bias.
_ROBERTA_HEAD = "lm_head.dense", "lm_head.layer_norm", "lm_head"
_HEADS = {
    "bert": (
        "cls.predictions.transform.dense",
        "cls.predictions.transform.LayerNorm",
        "cls.predictions",
    ),
    "distilbert": ("vocab_transform", "vocab_layer_norm", "vocab_projector"),
    "roberta": _ROBERTA_HEAD,
    "xlm-roberta": _ROBERTA_HEAD,
}


class MaskedModel(nn.Module):
    size: BertSize
    dropout: float = 0.0
    bfloat16: bool = False

    @nn.compact
    def __call__(self, rows: Rows, asked: jax.Array, train: bool = False) -> jax.Array:
        """Logits [N, pieces] at N indices into the flattened rows."""
        size, encoder = self.size, Bert(self.size, self.dropout, self.bfloat16, name="encoder")
        h = gather(encoder(rows, train=train).states, asked)
        h = gelu(Dense(size.hidden_size, self.bfloat16, name="dense")(h))
        h = nn.LayerNorm(size.layer_norm_eps, use_fast_variance=False, name="norm")(h)
        pieces = encoder.variables["params"]["embeddings"]["pieces"]
        bias = self.param("bias", nn.initializers.zeros, (size.vocab_size,))
        # On a CPU, XLA has no bfloat16 product with a transposed table.
        return product(h, pieces.T, bfloat16=False) + bias


def read_masked_model(encoder: str, size: BertSize) -> Params:
    source, layout = Pretrained(encoder), _head_layout(size)
    source.config({"tie_word_embeddings": True})
    tensors = read_tensors(source)
    if not any(name in tensors for name, _ in layout.values()):
        raise source.error("has no masked-language head, as RoBERTa, BERT and DistilBERT have.")
    head = {name: tensors.pop(name) for name, _ in layout.values() if name in tensors}
    check_tensors(source, head, dict(layout.values()), spare="")
    params = {ours: np.array(head[name].T, "f4", order="C") for ours, (name, _) in layout.items()}
    return unflatten_dict(params, sep="/") | {"encoder": convert(tensors, size, encoder)}


def masked_model_tensors(params: Params, size: BertSize) -> Tensors:
    """The way back, to the names in PyTorch's masked-language model."""
    flat, layout = flatten_dict(params, sep="/"), _head_layout(size)
    head = {name: np.ascontiguousarray(flat[ours].T) for ours, (name, _) in layout.items()}
    return to_tensors(params["encoder"], size) | head


def _head_layout(size: BertSize) -> dict[str, tuple[str, tuple[int, ...]]]:
    (dense, norm, output), hidden = _HEADS[size.model_type], size.hidden_size
    return {
        "dense/kernel": (f"{dense}.weight", (hidden, hidden)),
        "dense/bias": (f"{dense}.bias", (hidden,)),
        "norm/scale": (f"{norm}.weight", (hidden,)),
        "norm/bias": (f"{norm}.bias", (hidden,)),
        "bias": (f"{output}.bias", (size.vocab_size,)),
    }
