"""A trained model's folder, as far as it can be read without JAX."""

from pathlib import Path
from typing import Any

from tokenizers import Tokenizer

from mixcct_jax.batches.pieces import SpecialIds, Splitter
from mixcct_jax.errors import InputError
from mixcct_jax.model.pretrained import reading
from mixcct_jax.storage import check_version, read_json

DESCRIPTION, TOKENIZER, WEIGHTS = "tagger.json", "tokenizer.json", "model.safetensors"


def find_model(model: str | Path) -> Path | None:
    folders = (Path(model), Path(model, "model"))
    return next((folder for folder in folders if (folder / DESCRIPTION).is_file()), None)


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


def read_description(folder: Path) -> dict[str, Any]:
    return {"language": None} | check_version("model", read_json(folder / DESCRIPTION), folder)


def read_saved_splitter(folder: Path, max_length: int) -> Splitter:
    with reading(folder / TOKENIZER):
        tokenizer = Tokenizer.from_file(str(folder / TOKENIZER))
    return Splitter(tokenizer, SpecialIds(**read_description(folder)["special"]), max_length)
