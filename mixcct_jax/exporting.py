"""Writes a model as a Hugging Face folder, which needs none of our code."""

import json
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy
from tokenizers import Tokenizer, processors

from mixcct_jax.batches.pieces import Splitter
from mixcct_jax.errors import InputError
from mixcct_jax.model.card import example, model_card
from mixcct_jax.model.exported_tokenizer import Json, for_raw_text
from mixcct_jax.model.folder import (
    TOKENIZER,
    WEIGHTS,
    model_folder,
    read_calibration,
    read_description,
    read_saved_splitter,
)
from mixcct_jax.model.size import BertSize
from mixcct_jax.model.weights import to_tensors
from mixcct_jax.storage import new_folder, parsing, read_json, stamp, write_json
from mixcct_jax.tagger import read_weights

_CLASSES = {
    "bert": "Bert",
    "distilbert": "DistilBert",
    "roberta": "Roberta",
    "xlm-roberta": "XLMRoberta",
}


def export(model: str | Path, target: str | Path) -> None:
    """`model` is a work folder or a model folder, and `target` a new folder."""
    folder = model_folder(model)
    described = read_description(folder)
    if described["head_layers"] != 1:
        raise InputError(
            f"{model} has the paper's two-layer head, which transformers has no class for. Train "
            "with --model.head-layers 1; --model.encoder can continue from this model."
        )
    size, params = described["size"], read_weights(folder)
    described["calibration"] = read_calibration(folder)
    splitter, head = read_saved_splitter(folder, described["max_length"]), params["head"]["out"]
    tensors = to_tensors(params["encoder"], size)
    tensors["classifier.weight"] = np.ascontiguousarray(head["kernel"].T)
    tensors["classifier.bias"] = head["bias"]
    with parsing(folder):
        tokenizer = for_raw_text(json.loads(splitter.tokenizer.to_str()))
        card = model_card(folder, described, tokenizer)
    with new_folder(Path(target)) as partial:
        (partial / WEIGHTS).write_bytes(safetensors.numpy.save(tensors, {"format": "pt"}))
        write_json(partial / "config.json", _config(size, described))
        _write_tokenizer(tokenizer, splitter, partial)
        (partial / "README.md").write_text(card, "utf-8")


def usage(folder: str) -> str:
    """The model card's first example, for the export in this folder."""
    max_length = read_json(Path(folder, "config.json"))["mixcct"]["max_length"]
    return example(folder, read_json(Path(folder, TOKENIZER)), max_length)


def _config(size: BertSize, described: dict[str, Any]) -> dict[str, Any]:
    own = {name: described[name] for name in ("language", "max_length", "special", "calibration")}
    return size.as_config() | {
        "architectures": [f"{_CLASSES[size.model_type]}ForTokenClassification"],
        "id2label": dict(enumerate(described["labels"])),
        "label2id": {label: number for number, label in enumerate(described["labels"])},
        "pad_token_id": 1 if "roberta" in size.model_type else described["special"]["padding"],
        "tokenizer_class": "PreTrainedTokenizerFast",
        "mixcct": stamp("export", own),
    }


def _write_tokenizer(written: Json, splitter: Splitter, folder: Path) -> None:
    tokenizer, special = Tokenizer.from_str(json.dumps(written)), splitter.special
    ids = {"cls": special.start, "sep": special.end, "unk": special.unknown, "pad": special.padding}
    names = {role: tokenizer.id_to_token(id) for role, id in ids.items()}
    tokenizer.post_processor = processors.TemplateProcessing(
        single=[names["cls"], "$A", names["sep"]],
        special_tokens=[(names[role], ids[role]) for role in ("cls", "sep")],
    )
    tokenizer.save(str(folder / TOKENIZER))
    settings = {
        "tokenizer_class": "PreTrainedTokenizerFast",  # BERT's own class would rebuild the steps.
        "model_max_length": splitter.max_length,
        "model_input_names": ["input_ids", "attention_mask"],
        "split_special_tokens": True,
    }
    write_json(folder / "tokenizer_config.json", settings | {f"{r}_token": names[r] for r in ids})
