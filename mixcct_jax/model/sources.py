"""Finds a pretrained encoder's files, in a folder or on the hub, and reads all but its weights."""

import dataclasses
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import huggingface_hub
import huggingface_hub.errors
from tokenizers import Tokenizer

from mixcct_jax.batches.pieces import SpecialIds, Splitter
from mixcct_jax.errors import InputError
from mixcct_jax.messages import log
from mixcct_jax.model.bert import BertSize
from mixcct_jax.storage import read_json

REMEDY = "Name another hub model or a local folder with --model.encoder."


def find_file(encoder: str, name: str) -> Path | None:
    """The local path of one of the encoder's files, downloaded if need be."""
    if Path(encoder).is_dir():
        return Path(encoder, name) if Path(encoder, name).is_file() else None
    try:
        return Path(huggingface_hub.hf_hub_download(encoder, name))
    except huggingface_hub.errors.EntryNotFoundError:
        return None
    except Exception as error:  # The hub client passes on those of its several transports.
        cause = str(error).strip().partition("\n")[0]
        raise InputError(
            f"The encoder {encoder} is not a folder, and the hub did not give it "
            f"({cause}). {REMEDY}"
        ) from error


def absent(encoder: str, files: str) -> InputError:
    cause = (
        "It has"
        if Path(encoder).is_dir()
        else "It is no folder, and the hub is out of reach or has"
    )
    return InputError(f"The encoder {encoder} cannot be loaded. {cause} no {files}. {REMEDY}")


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


def read_size(encoder: str) -> BertSize:
    path = find_file(encoder, "config.json")
    if path is None:
        raise absent(encoder, "config.json")
    written = read_json(path)
    supported = {"model_type": "bert", "hidden_act": "gelu", "position_embedding_type": "absolute"}
    for name, value in supported.items():
        if written.get(name, value) != value:
            raise InputError(
                f"The encoder {encoder} has {name} {written[name]!r}, "
                f"and only {value!r} is supported. {REMEDY}"
            )
    config = _transformers().BertConfig.from_dict(written)
    return BertSize(**{f.name: getattr(config, f.name) for f in dataclasses.fields(BertSize)})


def read_splitter(encoder: str, lowercase: bool | None, max_length: int) -> Splitter:
    names = ("tokenizer.json", "vocab.txt", "tokenizer_config.json")
    full, vocabulary, settings = (find_file(encoder, name) for name in names)
    path = full or vocabulary
    if path is None:
        raise absent(encoder, "tokenizer.json or vocab.txt")

    source = "--model.lowercase"
    if lowercase is None and settings:
        lowercase, source = read_json(settings).get("do_lower_case"), settings.name
    if lowercase is None and full:
        with reading(full):
            normalizer = Tokenizer.from_file(str(full)).normalizer
        lowercase, source = bool(normalizer) and normalizer.normalize_str("A") == "a", full.name
    if lowercase is None:
        with reading(path):
            pieces = path.read_text("utf-8").split()
        lowercase = not any(piece != piece.lower() and piece.isalpha() for piece in pieces)
        source = "a guess from vocab.txt, which --model.lowercase overrides"
    log.info(f"Casing: text is {'lowercased' if lowercase else 'kept as it is'}, by {source}.")

    tokenizer_class = _transformers().BertTokenizer
    with reading(path):
        loaded = tokenizer_class.from_pretrained(path.parent, do_lower_case=lowercase)
    special = SpecialIds(
        loaded.cls_token_id, loaded.sep_token_id, loaded.unk_token_id, loaded.pad_token_id
    )
    return Splitter(loaded.backend_tokenizer, special, max_length)


def _transformers() -> Any:
    """Imported late, because it takes seconds and trained models do not need it."""
    os.environ.setdefault("TRANSFORMERS_NO_ADVISORY_WARNINGS", "1")  # "PyTorch was not found".
    import transformers

    return transformers
