"""Writing sentences as records."""

import json
from collections.abc import Iterable
from typing import Any, TextIO

from mixcct_jax.text.sentence import Entity, Sentence
from mixcct_jax.text.words import split_words

# JSON allows these in a string, but many programs would take them for the end of the line.
_ESCAPED_BREAKS = {ord(char): f"\\u{ord(char):04x}" for char in "\x85\u2028\u2029"}


def to_record(sentence: Sentence) -> dict[str, Any]:
    """An unlabeled sentence gets no `entities`, so that it never passes for one that has none."""
    record: dict[str, Any] = {} if sentence.id is None else {"id": sentence.id}
    record["text"] = sentence.text
    if sentence.entities is not None:
        record["entities"] = [_span(entity, sentence.text) for entity in sentence.entities]
    if sentence.soft_labels or sentence.offsets != split_words(sentence.text):
        record["words"] = sentence.words
    if sentence.soft_labels:
        record["soft_labels"] = list(sentence.soft_labels)
    if sentence.document_offset:
        record["document_offset"] = sentence.document_offset
    if sentence.trust == "weak":
        record["weak"] = True
    return record


def _span(entity: Entity, text: str) -> dict[str, Any]:
    start, end = entity.start, entity.end
    span = {"start": start, "end": end, "type": entity.type, "text": text[start:end]}
    extras = {"score": entity.score, "id": entity.id}
    return span | {key: value for key, value in extras.items() if value is not None}


def write_jsonl(sentences: Iterable[Sentence], stream: TextIO) -> None:
    for sentence in sentences:
        write_record(to_record(sentence), stream)


def write_record(record: dict[str, Any], stream: TextIO) -> None:
    stream.write(json_line(record) + "\n")


def json_line(record: dict[str, Any]) -> str:
    return json.dumps(record, ensure_ascii=False).translate(_ESCAPED_BREAKS)
