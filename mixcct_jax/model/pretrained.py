"""A pretrained model's files, in a folder or on the hub, and the tensors in them."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import huggingface_hub
import huggingface_hub.errors
import numpy as np
import safetensors.numpy

from mixcct_jax.errors import InputError
from mixcct_jax.messages import log
from mixcct_jax.storage import read_json

Tensors = dict[str, np.ndarray]

_WEIGHT_FILES = ("model.safetensors", "flax_model.msgpack", "pytorch_model.bin")


@dataclass(frozen=True)
class Pretrained:
    name: str  # A hub name or a folder.
    role: str = "encoder"
    flag: str = "--model.encoder"

    def find(self, file: str) -> Path | None:
        """The local path of one of the files, downloaded if need be."""
        if Path(self.name).is_dir():
            return Path(self.name, file) if Path(self.name, file).is_file() else None
        try:
            return Path(huggingface_hub.hf_hub_download(self.name, file))
        except huggingface_hub.errors.EntryNotFoundError:
            return None
        except Exception as error:  # The hub client passes on those of its several transports.
            cause = str(error).strip().partition("\n")[0]
            raise self.error(f"is not a folder, and the hub did not give it ({cause}).") from error

    def error(self, fault: str) -> InputError:
        return InputError(
            f"The {self.role} {self.name} {fault} "
            f"Name another hub model or a local folder with {self.flag}."
        )

    def absent(self, files: str) -> InputError:
        elsewhere = "It is no folder, and the hub is out of reach or has"
        cause = "It has" if Path(self.name).is_dir() else elsewhere
        return self.error(f"cannot be loaded. {cause} no {files}.")

    def config(self, supported: dict[str, Any]) -> dict[str, Any]:
        """The content of config.json, whose `supported` settings must have these values."""
        path = self.find("config.json")
        if path is None:
            raise self.absent("config.json")
        written = read_json(path)
        for name, value in supported.items():
            if written.get(name, value) != value:
                raise self.error(f"has {name} {written[name]!r}, and only {value!r} is supported.")
        return written

    def tensors(self) -> Tensors:
        """All weights, named and laid out as in PyTorch's model without a task head."""
        tensors = {}
        for path in self._weight_files():
            reader = {".msgpack": _read_flax, ".bin": self._read_torch}.get(path.suffix)
            with reading(path):
                read = (reader or safetensors.numpy.load_file)(path)
            tensors.update({_modern_name(name): tensor for name, tensor in read.items()})
        return tensors

    def check(self, tensors: Tensors, expected: dict[str, tuple[int, ...]], spare: str) -> None:
        """Refuses missing, misshapen and surplus tensors. Names that match `spare` may be over."""
        unused = sorted(name for name in tensors if name not in expected)
        problems = {
            "Missing": [name for name in expected if name not in tensors],
            "Surplus": [name for name in unused if not re.match(spare, name)],
            "Wrong shape": [
                f"{name} is {tensors[name].shape}, not {shape}"
                for name, shape in expected.items()
                if name in tensors and tensors[name].shape != shape
            ],
        }
        if any(problems.values()):
            lines = [f"{kind}: {', '.join(names)}\n" for kind, names in problems.items() if names]
            raise self.error("has weights that do not fit its config.\n" + "".join(lines))
        if unused:
            groups = sorted({".".join(name.split(".")[:2]) for name in unused})
            log.info(f"Not needed from the {self.role}'s weights: {', '.join(groups)}.")

    def _weight_files(self) -> list[Path]:
        for name in _WEIGHT_FILES:
            if path := self.find(name):
                return [path]
            if index := self.find(f"{name}.index.json"):
                names = sorted(set(read_json(index)["weight_map"].values()))
                shards = {shard: self.find(shard) for shard in names}
                if missing := [shard for shard, path in shards.items() if path is None]:
                    raise self.absent(" or ".join(missing))
                return [path for path in shards.values() if path]
        raise self.absent(" or ".join(_WEIGHT_FILES))

    def _read_torch(self, path: Path) -> Tensors:
        try:
            import torch
        except ImportError:
            raise self.error(
                f"needs PyTorch to read {path.name}. Install mixcct-jax's extra `torch`."
            ) from None
        tensors = torch.load(path, map_location="cpu", weights_only=True)
        return {name: tensor.float().numpy() for name, tensor in tensors.items()}


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Each library has its own errors for a bad file, and some raise plain Exception."""
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        cause = str(error).partition("\n")[0]
        raise InputError(f"{path} is damaged ({cause}). Fetch or copy it again.") from error


def import_transformers() -> Any:
    """Imported late, because it takes seconds and trained models do not need it."""
    os.environ.setdefault("TRANSFORMERS_NO_ADVISORY_WARNINGS", "1")  # "PyTorch was not found".
    import transformers

    return transformers


def _read_flax(path: Path) -> Tensors:
    import flax.serialization  # Late, because `mixcct check` reads tokenizers without JAX.
    from flax.traverse_util import flatten_dict

    tensors = flatten_dict(flax.serialization.msgpack_restore(path.read_bytes()), sep=".")
    return {name: value.T if name.endswith(".kernel") else value for name, value in tensors.items()}


def _modern_name(name: str) -> str:
    name = re.sub(r"^((distil|ro)?berta?\.)?(transformer\.)?", "", name)
    name = re.sub(r"\.(gamma|scale|kernel|embedding)$", ".weight", name)
    return re.sub(r"\.beta$", ".bias", name)
