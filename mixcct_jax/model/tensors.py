"""A pretrained model's weight files, and the checks of what is in them."""

import pickle
import re
import zipfile
from pathlib import Path

import flax.serialization
import jax.numpy as jnp
import numpy as np
import safetensors.numpy
from flax.traverse_util import flatten_dict

from mixcct_jax.messages import log
from mixcct_jax.model.pretrained import Pretrained
from mixcct_jax.storage import parsing, read_json

Tensors = dict[str, np.ndarray]

_WEIGHT_FILES = ("model.safetensors", "flax_model.msgpack", "pytorch_model.bin")
_SAFE_TORCH = "2.10"  # Before it, a file could run code despite `weights_only` (CVE-2026-24747).
_LISTED = 10


def read_tensors(source: Pretrained) -> Tensors:
    """All weights, named and laid out as in PyTorch's model without a task head."""
    tensors = {}
    for path in _weight_files(source):
        with parsing(path):
            if path.suffix == ".bin":
                read = _read_torch(source, path)
            elif path.suffix == ".msgpack":
                read = _read_flax(path)
            else:
                read = safetensors.numpy.load_file(path)
            tensors.update({_modern_name(name): np.asarray(t) for name, t in read.items()})
    return tensors


def check_tensors(
    source: Pretrained, tensors: Tensors, expected: dict[str, tuple[int, ...]], spare: str
) -> None:
    """Refuses missing, unusable and surplus tensors. Names that match `spare` may be over."""
    unused = sorted(name for name in tensors if name not in expected)
    used = {name: tensors[name] for name in expected if name in tensors}
    floats = {name: t for name, t in used.items() if jnp.issubdtype(t.dtype, jnp.floating)}
    with np.errstate(over="ignore"):
        infinite = [n for n, t in floats.items() if not np.isfinite(np.asarray(t, "f4")).all()]
    problems = {
        "Missing": [name for name in expected if name not in tensors],
        "Surplus": [name for name in unused if not re.match(spare, name)],
        "Wrong shape": [
            f"{name} is {tensor.shape}, not {expected[name]}"
            for name, tensor in used.items()
            if tensor.shape != expected[name]
        ],
        "Not floating-point": [name for name in used if name not in floats],
        "Not finite": infinite,
    }
    if any(problems.values()):
        lines = [f"{kind}: {_some(names)}\n" for kind, names in problems.items() if names]
        raise source.error(
            "has weights that are damaged or do not fit its config.\n" + "".join(lines)
        )
    if unused:
        groups = sorted({".".join(name.split(".")[:2]) for name in unused})
        log.info(f"Not needed from the {source.role}'s weights: {_some(groups)}.")


def _some(names: list[str]) -> str:
    more = f" and {len(names) - _LISTED:,} more" * (len(names) > _LISTED)
    return ", ".join(name[:200] for name in names[:_LISTED]) + more


def _weight_files(source: Pretrained) -> list[Path]:
    for name in _WEIGHT_FILES:
        if path := source.find(name):
            return [path]
        if index := source.find(f"{name}.index.json"):
            return [_shard(source, shard) for shard in _shard_names(index, Path(name).suffix)]
    raise source.absent(" or ".join(_WEIGHT_FILES))


def _shard_names(index: Path, suffix: str) -> list[str]:
    with parsing(index):
        names = sorted(set(read_json(index)["weight_map"].values()))
        for name in names:
            # The suffix chooses the reader, and an index of safetensors must not lead to pickle.
            if not re.fullmatch(rf"\w[\w.-]*{re.escape(suffix)}", name):
                raise ValueError(f"the shard {name[:100]!r} is no {suffix} file in the same folder")
    return names


def _shard(source: Pretrained, name: str) -> Path:
    if (path := source.find(name)) is None:
        raise source.absent(name)
    return path


def _read_torch(source: Pretrained, path: Path) -> Tensors:
    try:
        import torch
    except ImportError:
        torch = None
    if torch is None or torch.__version__ < _SAFE_TORCH:  # It compares as a version.
        raise source.error(
            f"needs PyTorch {_SAFE_TORCH} or newer to read {path.name}. Install mixcct-jax's "
            "extra `torch`."
        )
    # Compression, or many views of one number, would let a small file fill the memory.
    room, too_large = 2 * path.stat().st_size, ValueError("it unpacks to far more than its size")
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > room:
                raise too_large
    try:
        tensors = torch.load(path, map_location="cpu", weights_only=True)
    except pickle.UnpicklingError as error:  # PyTorch's message advises to run the file's code.
        raise source.error(f"has a {path.name} that holds something other than tensors.") from error
    if sum(tensor.numel() for tensor in tensors.values()) > room:
        raise too_large
    return {
        name: (tensor.float() if tensor.is_floating_point() else tensor).detach().numpy()
        for name, tensor in tensors.items()
    }


def _read_flax(path: Path) -> Tensors:
    tensors = flatten_dict(flax.serialization.msgpack_restore(path.read_bytes()), sep=".")
    return {name: value.T if name.endswith(".kernel") else value for name, value in tensors.items()}


def _modern_name(name: str) -> str:
    name = re.sub(r"^((distil|ro)?berta?\.)?(transformer\.)?", "", name)
    name = re.sub(r"\.(gamma|scale|kernel|embedding)$", ".weight", name)
    return re.sub(r"\.beta$", ".bias", name)
