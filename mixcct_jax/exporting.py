"""Writes a model as a Hugging Face folder, which needs none of our code."""

from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy
from tokenizers import Regex, Tokenizer, models, pre_tokenizers, processors

from mixcct_jax.batches.pieces import Splitter
from mixcct_jax.errors import InputError
from mixcct_jax.messages import log
from mixcct_jax.model.folder import (
    TOKENIZER,
    WEIGHTS,
    model_folder,
    read_calibration,
    read_description,
    read_origin,
    read_saved_splitter,
    work_folder,
)
from mixcct_jax.model.size import BertSize
from mixcct_jax.model.weights import to_tensors
from mixcct_jax.storage import new_folder, parsing, read_json, stamp, write_json
from mixcct_jax.tagger import read_weights
from mixcct_jax.text.words import WORD_PATTERN

_CLASSES = {
    "bert": "Bert",
    "distilbert": "DistilBert",
    "roberta": "Roberta",
    "xlm-roberta": "XLMRoberta",
}
_CARD = """---
library_name: transformers
pipeline_tag: token-classification
language: "{language}"
tags: [ner, mixcct-jax]
---

# A named-entity tagger

It finds {types}. {training}

{scores}

```python
from transformers import pipeline

tagger = pipeline("token-classification", "PATH/TO/THIS/FOLDER", aggregation_strategy="first")
tagger("Your sentence here.")
```

## Limits

- It was trained on single sentences of up to {max_length} pieces. Split documents first, or give \
`pipeline` a `stride`, or else it cuts long text off.
- Only each word's first piece was trained. `pipeline` does not keep to legal tag sequences, so it \
can score less than `mixcct predict`, which the figures above are from.
- `pipeline`'s scores are not calibrated.
- With a RoBERTa or XLM-R tokenizer, `pipeline` takes punctuation after a word as part of that word.
- The terms of the encoder and of the training data apply to these weights.
"""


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
        card = _card(folder, described)
    with new_folder(Path(target)) as partial:
        (partial / WEIGHTS).write_bytes(safetensors.numpy.save(tensors, {"format": "pt"}))
        write_json(partial / "config.json", _config(size, described))
        _write_tokenizer(splitter, partial)
        (partial / "README.md").write_text(card, "utf-8")
    if not isinstance(splitter.tokenizer.model, models.WordPiece):
        log.warning(
            "With this encoder's tokenizer, `pipeline` guesses words from spaces, and can lose "
            "much F1. The logits are right, and `Tagger` and `OnnxTagger` are not affected."
        )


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


def _write_tokenizer(splitter: Splitter, folder: Path) -> None:
    """It splits raw text into our words first, so that it gives the pieces that training saw."""
    tokenizer, special = Tokenizer.from_str(splitter.tokenizer.to_str()), splitter.special
    words = pre_tokenizers.Split(Regex(WORD_PATTERN), "removed", invert=True)
    tokenizer.pre_tokenizer = pre_tokenizers.Sequence(
        [words, *filter(None, [tokenizer.pre_tokenizer])]
    )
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


def _card(folder: Path, described: dict[str, Any]) -> str:
    training, origin, scores = "It was trained with mixcct-jax.", read_origin(folder), {}
    if origin.get("dev"):
        scores["Dev, which chose this model, so its score is optimistic"] = origin["dev"]
    if workdir := work_folder(folder):
        settings = read_json(workdir / "run.json")["settings"]
        encoder = settings["model.encoder"]
        # A local path would tell the card's readers about the trainer's machine.
        is_local = (
            Path(encoder).exists() or encoder.startswith(("/", ".", "~")) or encoder.count("/") > 1
        )
        method = "supervised" if origin.get("stage") == "supervised" else settings["method"]
        training = f"It was trained with mixcct-jax, method `{method}`, from "
        training += "a local encoder." if is_local else f"`{encoder}`."
        if (workdir / "result.json").is_file():
            result = read_json(workdir / "result.json")
            own = result.get("supervised") if folder.name == "supervised" else result
            scores |= {"Test": own["test"]} if own and own.get("test") else {}
    lines = [
        f"- {name}: F1 {100 * s['f1']:.1f}, precision {100 * s['precision']:.1f} and recall "
        f"{100 * s['recall']:.1f}, on {s['entities']:,} entities with exact spans."
        for name, s in scores.items()
    ]
    return _CARD.format(
        language=described["language"] or "en",
        types=", ".join(f"`{label[2:].replace('`', '')}`" for label in described["labels"][1::2]),
        training=training,
        scores="\n".join(lines) or "No score is recorded for it.",
        max_length=described["max_length"],
    )
