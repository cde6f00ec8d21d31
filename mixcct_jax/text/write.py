"""Writing sentences as records."""

import json
import re
from collections.abc import Iterable
from typing import Any, TextIO

from mixcct_jax.text.sentence import Entity, Sentence
from mixcct_jax.text.words import split_words

# Many programs would take the first three for a line's end, and UTF-8 has no half characters.
_ESCAPED = re.compile("[\x85\u2028\u2029\ud800-\udfff]")


def to_record(sentence: Sentence) -> dict[str, Any]:
    """An unlabeled sentence gets no `entities`, so that it never passes for one that has none."""
    record: dict[str, Any] = {} if sentence.id is None else {"id": sentence.id}
    record["text"] = sentence.text
    if sentence.entities is not None:
        record["entities"] = [_span(entity, sentence.text) for entity in sentence.entities]
    if sentence.overlapped:
        record["overlapped"] = [_span(entity, sentence.text) for entity in sentence.overlapped]
    if sentence.soft_labels or sentence.offsets != split_words(sentence.text):
        record["words"] = sentence.words
    if sentence.soft_labels:
        record["soft_labels"] = list(sentence.soft_labels)
    if sentence.document_offset:
        record["document_offset"] = sentence.document_offset
    if sentence.trust == "weak":
        record["weak"] = True
    if sentence.meta:
        record["meta"] = dict(sentence.meta)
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
    return _ESCAPED.sub(
        lambda char: f"\\u{ord(char[0]):04x}", json.dumps(record, ensure_ascii=False)
    )
