"""Prodigy's JSON Lines: a text with `spans`, and the annotator's `answer`."""

from collections.abc import Iterator
from typing import Any

from mixcct_jax.errors import InputError, at
from mixcct_jax.text.readers.json_values import Objects
from mixcct_jax.text.readers.records import WORD_KEYS, strings, unlabeled
from mixcct_jax.text.readers.source import Source
from mixcct_jax.text.readers.spans import record_spans, with_spans
from mixcct_jax.text.sentence import Sentence

OWN_KEYS = (
    *("answer", "relations", "_input_hash", "_task_hash", "_view_id", "_is_binary"),
    *("_session_id", "_annotator_id", "_timestamp"),
)


def recognises(record: dict[str, Any]) -> bool:
    is_answered = record.get("answer") in ("accept", "reject", "ignore")
    has_spans = "spans" in record and strings(record, WORD_KEYS) is None  # Its tokens are objects.
    return "entities" not in record and (is_answered or has_spans or "_task_hash" in record)


def read(source: Source, records: Objects) -> Iterator[Sentence]:
    latest: dict[str, Sentence] = {}
    for where, record in records:
        sentence, key = _task(source, where, record), repr(record.get("_input_hash", where))
        if sentence.entities is None:
            key = where
        elif key in latest:
            source.notes.add("Texts accepted again, of which the last answer is used", where)
        latest[key] = sentence
    yield from latest.values()


def _task(source: Source, where: str, record: dict[str, Any]) -> Sentence:
    with at(where):
        sentence = unlabeled({key: record.get(key) for key in ("text", "id", "meta")})
        answer = record.get("answer", "accept" if "spans" in record else None)
        if answer != "accept":
            return sentence
        view = record.get("_view_id", "other" if {"label", "accept"} & {*record} else "ner_manual")
        if "spans" not in record and view not in ("ner_manual", "spans_manual"):
            return sentence  # It was asked about something else, such as its class.
        if view == "ner":
            raise InputError(
                "This is a yes-or-no answer about one span, and the text's other entities are "
                "unknown. Complete such tasks with Prodigy's ner.silver-to-gold."
            )
        spans = record.get("spans") or []
        listed = record | {"spans": spans if isinstance(spans, list) else [spans]}
        return with_spans(sentence, record_spans(listed, source.reading) or [], source, where)
