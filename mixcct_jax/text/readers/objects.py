"""Reads objects, wherever they come from: finds their text, and the tool that wrote them."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from itertools import chain, islice
from typing import Any

from mixcct_jax.errors import InputError
from mixcct_jax.messages import log
from mixcct_jax.text.readers import doccano, label_studio, prodigy, records
from mixcct_jax.text.readers.json_values import Objects
from mixcct_jax.text.readers.source import Source
from mixcct_jax.text.sentence import Sentence

TEXT_NAMES = re.compile(
    r"(review|full|raw)?[-_ ]?(text|body|content)s?|sentences?|abstracts?|reviews?|documents?",
    re.IGNORECASE,
)
KINDS: dict[str, Callable[[Source, Objects], Iterator[Sentence]]] = {
    "records": records.read,
    "doccano": doccano.read,
    "label-studio": label_studio.read,
    "prodigy": prodigy.read,
}
_SAMPLE = 20  # The objects that show where the text is.


def read(source: Source, objects: Objects) -> Iterator[Sentence]:
    objects = iter(objects)
    head = list(islice(objects, _SAMPLE))
    if not head:
        return
    kind = source.reading.format if source.reading.format in KINDS else _kind(head[0][1])
    if kind == "label-studio":
        head = [(where, label_studio.flattened(task)) for where, task in head]
        objects = ((where, label_studio.flattened(task)) for where, task in objects)
    sample = [each for _, each in head]
    named = not source.reading.text_column and label_studio.labelled_key(sample)
    key = named or _text_key(source, sample)
    yield from KINDS[kind](source, _with_text(source, chain(head, objects), key))


def _kind(first: dict[str, Any]) -> str:
    tools = {"label-studio": label_studio, "prodigy": prodigy, "doccano": doccano}
    return next((name for name, tool in tools.items() if tool.recognises(first)), "records")


def _text_key(source: Source, sample: Sequence[dict[str, Any]]) -> str | None:
    """None where words stand for the text."""
    keys, flag = list(dict.fromkeys(chain(*sample))), source.reading.flag("text_column")
    has_words = bool(records.strings(sample[0], records.WORD_KEYS))
    if choice := source.reading.text_column:
        if found := [key for key in keys if key.strip().casefold() == choice.casefold()]:
            return found[0]
        if not (source.labels and ("text" in keys or has_words)):  # It may be for the raw text.
            raise InputError(f"{source.place()} has no {choice!r}. Give {flag} one of {keys}.")
    if has_words or "text" in keys:
        return None if has_words else "text"
    words: Counter[str] = Counter()
    for record in sample:
        words.update({k: len(v) for k, v in record.items() if isinstance(v, str) and v[:2] != "[{"})
    del words["id"]
    if not words:
        return None
    key = max(words, key=lambda key: (bool(TEXT_NAMES.fullmatch(key.strip())), words[key]))
    if len(words) > 1 and key.strip().casefold() != "text":
        log.info(f"{source.place()}: taking the text from {key!r}. {flag} chooses another.")
    return key


def _with_text(source: Source, objects: Objects, key: str | None) -> Objects:
    for where, record in objects:
        if key not in (None, "text") and not source.labels:
            record = {name: x for name, x in record.items() if name not in records.WORD_KEYS}
        if key is None or records.strings(record, records.WORD_KEYS) is not None:
            yield where, record
        elif record.get(key) is None and not source.labels:
            source.notes.add(f"Records without {key!r}, read as blank", where)
            yield where, record | {"text": ""}
        else:
            yield where, record if key == "text" else record | {"text": record.get(key)}
