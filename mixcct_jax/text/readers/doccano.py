"""doccano's JSON Lines: a text with `[start, end, type]` lists, or with objects for them."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from mixcct_jax.errors import at
from mixcct_jax.text.readers.json_values import Objects
from mixcct_jax.text.readers.records import WORD_KEYS, strings, unlabeled
from mixcct_jax.text.readers.source import Source
from mixcct_jax.text.readers.spans import json_span, with_spans
from mixcct_jax.text.sentence import Sentence

PRELABELLED = "prelabelled"  # Our writer's mark: an empty list then means no entity.

_SPAN_KEYS = ("label", "labels", "entities", "annotations")
_MIN_TAIL, _CHANCE = 5, 1e-3


def recognises(record: dict[str, Any]) -> bool:
    if "entities" in record:
        return "relations" in record or "Comments" in record
    return _spans(record) is not None and strings(record, WORD_KEYS) is None


def read(source: Source, records: Objects) -> Iterator[Sentence]:
    """doccano exports a text that nobody has opened just like one that has no entity."""
    empty: list[tuple[str, Sentence]] = []  # Since the last text with a label.
    total = without = 0
    for where, record in records:
        with at(where):
            sentence, spans = unlabeled(record), _spans(record)
            if source.labels and spans is not None:
                sentence = with_spans(sentence, list(map(json_span, spans)), source, where)
        if source.labels and not spans and not record.get(PRELABELLED):
            empty.append((where, sentence))
            continue
        total, without = total + len(empty) + 1, without + len(empty)
        yield from _as_checked(empty, source)
        yield sentence
        empty = []
    # A run at the end that is too long for chance is where the labelling stopped.
    if len(empty) >= _MIN_TAIL and ((without + 1) / (total + 2)) ** len(empty) < _CHANCE and total:
        kind = "Texts after the last labelled one, taken as not yet labelled"
        for where, sentence in empty:
            source.notes.add(f"{kind} (to keep them, move a labelled one to the end)", where)
            yield replace(sentence, entities=None)
    else:
        yield from _as_checked(empty, source)


def _as_checked(empty: list[tuple[str, Sentence]], source: Source) -> Iterator[Sentence]:
    for where, sentence in empty:
        if sentence.entities is not None:
            kind = "Texts without labels, read as having no entity (export only approved ones)"
            source.notes.add(kind, where)
        yield sentence


def _spans(record: dict[str, Any]) -> list[Any] | None:
    return next((record[key] for key in _SPAN_KEYS if isinstance(record.get(key), list)), None)
