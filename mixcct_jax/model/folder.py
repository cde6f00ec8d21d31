"""A trained model's folder, as far as it can be read without JAX."""

import json
import os
from pathlib import Path
from typing import Any

import safetensors

from mixcct_jax.batches.pieces import SpecialIds, Splitter
from mixcct_jax.errors import InputError, at
from mixcct_jax.model.pretrained import Pretrained
from mixcct_jax.model.size import UNUSED_POSITIONS, BertSize
from mixcct_jax.model.tokenizer import check_ids, read_tokenizer
from mixcct_jax.storage import check_version, parsing, read_json
from mixcct_jax.text.calibration import UNCALIBRATED, Calibration
from mixcct_jax.text.files import digest
from mixcct_jax.text.language import as_sentences
from mixcct_jax.text.overlap import split_caveats
from mixcct_jax.text.read import read_stored
from mixcct_jax.text.tags import label_names

DESCRIPTION, TOKENIZER, WEIGHTS = "tagger.json", "tokenizer.json", "model.safetensors"
_DESCRIBING = (
    *(DESCRIPTION, TOKENIZER, "config.json", "tokenizer_config.json"),
    *("vocab.txt", "vocab.json", "merges.txt"),
)


def find_model(model: str | Path) -> Path | None:
    folders = (Path(model), Path(model, "model"))
    return next((folder for folder in folders if (folder / DESCRIPTION).is_file()), None)


def model_digest(name: str) -> str | None:
    """A hash of a model or an encoder in a folder. None for a hub name, or if it is gone."""
    folder = find_model(name) or Path(name)
    files = sorted(filter(Path.is_file, folder.glob("[!.]*"))) if os.path.isdir(folder) else []
    weights = [file for file in files if file.suffix in (".safetensors", ".msgpack", ".bin")]
    described = [file for file in files if file.name in _DESCRIBING]
    return digest([*weights, *described]) if weights else None


def model_folder(model: str | Path) -> Path:
    if (folder := find_model(model)) is None:
        raise InputError(
            f"{model}: no model here. Give a work folder of `mixcct train`, or its model/."
        )
    return folder


def work_folder(model: Path) -> Path | None:
    """The run that made the model, if that is still in its place."""
    workdir = model.resolve().parent
    return workdir if (workdir / "run.json").is_file() else None


def with_caveats(result: dict[str, Any], workdir: Path) -> dict[str, Any]:
    """A result that was stored without caveats gets those that its run's sentences show."""
    files = {part: workdir / f"{part}.jsonl" for part in ("train", "dev", "test")}
    if "caveats" in result or not all(map(Path.is_file, files.values())):
        return result
    language = read_json(workdir / "run.json")["settings"]["data.language"]
    splits = {part: [*as_sentences(read_stored(file), language)] for part, file in files.items()}
    caveats = [caveat for part in ("dev", "test") for caveat in split_caveats(splits, part)]
    return result | {"caveats": caveats} if caveats else result


def read_description(folder: Path) -> dict[str, Any]:
    """The content of tagger.json, with the encoder's `size`. It may come from a stranger."""
    path = folder / DESCRIPTION
    described = check_version("model", read_json(path), folder)
    with parsing(path), at(str(path)):
        size, labels = BertSize(**described["encoder"]), described["labels"]
        special = vars(SpecialIds(**described["special"])).values()
        fits = {
            "encoder": size.model_type in UNUSED_POSITIONS,
            "labels": tuple(labels) == label_names(label[2:] for label in labels[1::2]),
            "head_layers": described["head_layers"] in (1, 2),
            "max_length": _is_below(described["max_length"] - 3, size.max_position_embeddings - 2),
            "special": all(_is_below(id, size.vocab_size) for id in special),
            "language": isinstance(described["language"], str | None),
        }
        if not all(fits.values()):
            raise ValueError(f"{min(fits, key=lambda name: fits[name])} has an impossible value")
    return described | {"size": size}


def read_saved_splitter(folder: Path, max_length: int) -> Splitter:
    described, tokenizer = read_description(folder), read_tokenizer(folder / TOKENIZER)
    check_ids(Pretrained(str(folder)), tokenizer, described["size"].vocab_size)
    return Splitter(tokenizer, SpecialIds(**described["special"]), max_length)


def read_origin(folder: Path) -> dict[str, Any]:
    """What `write_model` noted with the weights."""
    with (
        parsing(folder / WEIGHTS),
        safetensors.safe_open(folder / WEIGHTS, "numpy") as weights,
    ):
        return dict(json.loads(weights.metadata()["origin"]))


def read_calibration(folder: Path) -> Calibration:
    with parsing(folder / WEIGHTS):
        return Calibration.of(read_origin(folder).get("calibration", UNCALIBRATED))


def _is_below(number: Any, limit: int) -> bool:
    return type(number) is int and 0 <= number < limit
