"""Reads pretrained BERT weights, strictly, into our parameter names."""

import re
from pathlib import Path

import flax.serialization
import numpy as np
import safetensors.numpy
from flax.traverse_util import flatten_dict, unflatten_dict

from mixcct_jax.errors import InputError
from mixcct_jax.messages import log
from mixcct_jax.model.bert import BertSize
from mixcct_jax.model.network import Params
from mixcct_jax.model.sources import REMEDY, absent, find_file, reading
from mixcct_jax.storage import read_json

Tensors = dict[str, np.ndarray]

_FILES = ("model.safetensors", "flax_model.msgpack", "pytorch_model.bin")
# Heads for other tasks, and index buffers, which are no part of the encoder.
_NOT_ENCODER = re.compile(r"(cls|pooler|classifier|qa_outputs)\.|embeddings\.\w+_ids$")


def read_encoder(encoder: str, size: BertSize) -> Params:
    tensors = {}
    for path in _weight_files(encoder):
        tensors.update({_modern_name(name): tensor for name, tensor in _read(path).items()})
    return convert(tensors, size, encoder)


def convert(tensors: Tensors, size: BertSize, encoder: str) -> Params:
    """Our encoder's parameters, from tensors named and laid out as in PyTorch's `BertModel`."""
    layout = _layout(size)
    expected = {name: shape for names, shape in layout.values() for name in names}
    unused = sorted(name for name in tensors if name not in expected)
    problems = {
        "Missing": [name for name in expected if name not in tensors],
        "Surplus": [name for name in unused if not _NOT_ENCODER.match(name)],
        "Wrong shape": [
            f"{name} is {tensors[name].shape}, not {shape}"
            for name, shape in expected.items()
            if name in tensors and tensors[name].shape != shape
        ],
    }
    if any(problems.values()):
        lines = [f"{kind}: {', '.join(names)}" for kind, names in problems.items() if names]
        raise InputError(
            "\n".join([f"The weights of {encoder} do not fit its config.", *lines, REMEDY])
        )
    if unused:
        groups = sorted({".".join(name.split(".")[:2]) for name in unused})
        log.info(f"Not needed from the encoder's weights: {', '.join(groups)}.")

    params = {}
    for ours, (names, _) in layout.items():
        tensor = np.concatenate([tensors[name] for name in names])
        params[ours] = np.ascontiguousarray(tensor.T if "kernel" in ours else tensor, np.float32)
    return unflatten_dict(params, sep="/")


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


def _weight_files(encoder: str) -> list[Path]:
    for name in _FILES:
        if path := find_file(encoder, name):
            return [path]
        if index := find_file(encoder, f"{name}.index.json"):
            names = sorted(set(read_json(index)["weight_map"].values()))
            shards = {shard: find_file(encoder, shard) for shard in names}
            if missing := [shard for shard, path in shards.items() if path is None]:
                raise absent(encoder, " or ".join(missing))
            return [path for path in shards.values() if path]
    raise absent(encoder, " or ".join(_FILES))


def _read(path: Path) -> Tensors:
    reader = {".msgpack": _read_flax, ".bin": _read_torch}.get(path.suffix)
    with reading(path):
        return (reader or safetensors.numpy.load_file)(path)


def _read_flax(path: Path) -> Tensors:
    tensors = flatten_dict(flax.serialization.msgpack_restore(path.read_bytes()), sep=".")
    return {name: value.T if name.endswith(".kernel") else value for name, value in tensors.items()}


def _read_torch(path: Path) -> Tensors:
    try:
        import torch
    except ImportError:
        raise InputError(
            f"{path} needs PyTorch to be read. Install mixcct-jax's extra `torch`. {REMEDY}"
        ) from None
    tensors = torch.load(path, map_location="cpu", weights_only=True)
    return {name: tensor.float().numpy() for name, tensor in tensors.items()}


def _modern_name(name: str) -> str:
    name = re.sub(r"\.(gamma|scale|kernel|embedding)$", ".weight", name.removeprefix("bert."))
    return re.sub(r"\.beta$", ".bias", name)
