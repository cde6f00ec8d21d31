"""Reads pretrained BERT weights, strictly, into our parameter names."""

import numpy as np
from flax.traverse_util import unflatten_dict

from mixcct_jax.model.bert import BertSize
from mixcct_jax.model.network import Params
from mixcct_jax.model.pretrained import Pretrained, Tensors

# Heads for other tasks, and index buffers, which are no part of the encoder.
_NOT_ENCODER = r"(cls|pooler|classifier|qa_outputs)\.|embeddings\.\w+_ids$"


def read_encoder(encoder: str, size: BertSize) -> Params:
    return convert(Pretrained(encoder).tensors(), size, encoder)


def convert(tensors: Tensors, size: BertSize, encoder: str) -> Params:
    """Our encoder's parameters, from tensors named and laid out as in PyTorch's `BertModel`."""
    Pretrained(encoder).check(tensors, tensor_shapes(size), _NOT_ENCODER)
    params = {}
    for ours, (names, _) in _layout(size).items():
        tensor = np.concatenate([tensors[name] for name in names])
        params[ours] = np.ascontiguousarray(tensor.T if "kernel" in ours else tensor, np.float32)
    return unflatten_dict(params, sep="/")


def tensor_shapes(size: BertSize) -> dict[str, tuple[int, ...]]:
    return {name: shape for names, shape in _layout(size).values() for name in names}


def _layout(size: BertSize) -> dict[str, tuple[list[str], tuple[int, ...]]]:
    """For each of our parameters: the PyTorch tensors that it joins, and the shape of each."""
    hidden, inner = size.hidden_size, size.intermediate_size
    layout: dict[str, tuple[list[str], tuple[int, ...]]] = {}

    def add(ours: str, theirs: list[str], *shape: int) -> None:
        weight = "kernel" if len(shape) == 2 else "scale"
        layout[f"{ours}/{weight}"] = [f"{name}.weight" for name in theirs], shape
        layout[f"{ours}/bias"] = [f"{name}.bias" for name in theirs], shape[:1]

    for ours, theirs, entries in [
        ("pieces", "word", size.vocab_size),
        ("positions", "position", size.max_position_embeddings),
        ("types", "token_type", size.type_vocab_size),
    ]:
        layout[f"embeddings/{ours}"] = [f"embeddings.{theirs}_embeddings.weight"], (entries, hidden)
    add("embeddings/norm", ["embeddings.LayerNorm"], hidden)
    for index in range(size.num_hidden_layers):
        block, layer = f"block_{index + 1}", f"encoder.layer.{index}"
        qkv = [f"{layer}.attention.self.{part}" for part in ("query", "key", "value")]
        add(f"{block}/qkv", qkv, hidden, hidden)
        add(f"{block}/attention_out", [f"{layer}.attention.output.dense"], hidden, hidden)
        add(f"{block}/attention_norm", [f"{layer}.attention.output.LayerNorm"], hidden)
        add(f"{block}/mlp_in", [f"{layer}.intermediate.dense"], inner, hidden)
        add(f"{block}/mlp_out", [f"{layer}.output.dense"], hidden, inner)
        add(f"{block}/mlp_norm", [f"{layer}.output.LayerNorm"], hidden)
    return layout
