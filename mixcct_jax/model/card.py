"""An export's model card, and the code that it gives for using the model."""

import json
import re
from pathlib import Path
from typing import Any

from mixcct_jax.model.exported_tokenizer import Json, marks_continuations
from mixcct_jax.model.folder import read_origin, with_caveats, work_folder
from mixcct_jax.storage import read_json

_FOLDER = "PATH/TO/THIS/FOLDER"
_PIPELINE = """\
from transformers import pipeline

tag = pipeline("token-classification", {folder}, aggregation_strategy="first", stride={stride})
print(tag("Your sentence here."))
"""
_BY_WORDS = """\
from transformers import AutoModelForTokenClassification, AutoTokenizer

folder = {folder}
tokenizer = AutoTokenizer.from_pretrained(folder)
model = AutoModelForTokenClassification.from_pretrained(folder).requires_grad_(False)


def tag(text):
    words = tokenizer.backend_tokenizer.pre_tokenizer[0].pre_tokenize_str(text)
    pieces = tokenizer(
        [word for word, _ in words], is_split_into_words=True, return_tensors="pt",
        truncation=True, padding=True, return_overflowing_tokens=True,
    )
    logits = model(pieces["input_ids"], pieces["attention_mask"]).logits
    scores = {{}}  # A word has the scores of its first piece.
    for row, window in enumerate(logits.tolist()):
        for word, own in zip(pieces.word_ids(row), window):
            if word is not None:
                scores.setdefault(word, own)
    best = [(0.0, ["O"])]  # For each label, the likeliest legal sequence that ends in it.
    for own in scores.values():
        earlier, best = best, []
        for number, label in model.config.id2label.items():
            legal = [b for b in earlier if label[0] != "I" or label[2:] == b[1][-1][2:]]
            if legal:
                total, labels = max(legal)
                best.append((total + own[number], [*labels, label]))
    entities = []
    for word, label in zip(scores, max(best)[1][1:]):
        if label != "O":
            start, end = words[word][1]
            start = entities.pop()["start"] if label[0] == "I" else start
            entities.append(dict(entity_group=label[2:], word=text[start:end], start=start, end=end))
    return entities


print(tag("Your sentence here."))
"""  # noqa: E501
_CARD = """\
---
library_name: transformers
pipeline_tag: token-classification
language: {language}
tags: [ner, mixcct-jax]
---

# A named-entity tagger

It finds {types}. {training}

{scores}

## Use

{use}
## Limits

- It was trained on single sentences, so split documents into sentences first.
- Its probabilities are not calibrated.
- The terms of the encoder and of the training data apply to these weights.
"""


def example(folder: str, tokenizer: Json, max_length: int) -> str:
    """The shortest program that tags text rightly with the export in `folder`."""
    code = _PIPELINE if marks_continuations(tokenizer) else _BY_WORDS
    return code.format(folder=_quoted(folder), stride=(max_length - 2) // 4)


def model_card(model: Path, described: dict[str, Any], tokenizer: Json) -> str:
    origin, workdir = read_origin(model), work_folder(model)
    has_result = workdir is not None and (workdir / "result.json").is_file()
    result = (
        with_caveats(read_json(workdir / "result.json"), workdir) if workdir and has_result else {}
    )
    own = result.get("supervised") if model.name == "supervised" else result
    caveats = [*(origin.get("caveats") or ()), *(result.get("caveats") or ())]
    scores = _scores(origin.get("dev"), (own or {}).get("test"))
    return _CARD.format(
        language=json.dumps(described["language"] or "en"),
        types=", ".join(_code(label[2:]) for label in described["labels"][1::2]),
        training=_training(origin, workdir),
        scores="\n\n".join([scores, *map(_prose, dict.fromkeys(caveats))]),
        use=_use(tokenizer, described["max_length"]),
    )


def _training(origin: dict[str, Any], workdir: Path | None) -> str:
    if workdir is None:
        return "It was trained with mixcct-jax."
    settings = read_json(workdir / "run.json")["settings"]
    encoder = settings["model.encoder"]
    # A local path would tell the card's readers about the trainer's machine.
    is_local = (
        Path(encoder).exists() or encoder.startswith(("/", ".", "~")) or encoder.count("/") > 1
    )
    method = "supervised" if origin.get("stage") == "supervised" else settings["method"]
    source = "a local encoder" if is_local else _code(encoder)
    return f"It was trained with mixcct-jax, method {_code(str(method))}, from {source}."


def _scores(dev: dict[str, Any] | None, test: dict[str, Any] | None) -> str:
    named = {"Dev, which chose this model, so its score is optimistic": dev, "Test": test}
    lines = [
        f"- {name}: F1 {100 * s['f1']:.1f}, precision {100 * s['precision']:.1f} and recall "
        f"{100 * s['recall']:.1f}, on {s['entities']:,} entities with exact spans."
        for name, s in named.items()
        if s
    ]
    return "\n".join(lines) or "No score is recorded for it."


def _use(tokenizer: Json, max_length: int) -> str:
    first = f"```python\n{example(_FOLDER, tokenizer, max_length)}```\n"
    if not marks_continuations(tokenizer):
        return f"This tokenizer cannot tell `pipeline` where words end, so use this:\n\n{first}"
    cases = "has a soft hyphen or a separate accent"
    if tokenizer["model"]["type"] == "BPE":
        cases = "is a bare space or has a character outside ASCII, such as `Ö` or `’`"
    return (
        f"{first}\n`pipeline` joins a word to the one before it if its first piece {cases}. "
        "It also takes each word's likeliest tag, legal or not. This function does neither, like "
        "`mixcct predict`, which the scores are from:\n\n"
        f"```python\n{_BY_WORDS.format(folder=_quoted(_FOLDER))}```\n"
    )


def _quoted(text: str) -> str:
    """As a Python string."""
    return json.dumps(text, ensure_ascii=False)


def _code(text: str) -> str:
    """A Markdown code span that nothing in the text can end."""
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    margin = " " * ("`" in text)
    return fence + margin + " ".join(text.split()) + margin + fence


def _prose(text: str) -> str:
    """One Markdown paragraph that shows the text as it is. It may quote a user's type names."""
    return re.sub(r"[\\`*_\[\]<>&~$]|^[#+-]", r"\\\g<0>", " ".join(text.split()))
