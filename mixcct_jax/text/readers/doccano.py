"""doccano's JSON Lines: a text with `[start, end, type]` lists, or with objects for them."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from mixcct_jax.errors import InputError, at
from mixcct_jax.text.readers.json_values import Objects
from mixcct_jax.text.readers.notes import EMPTY_TAIL
from mixcct_jax.text.readers.records import WORD_KEYS, strings, unlabeled
from mixcct_jax.text.readers.source import Source
from mixcct_jax.text.readers.spans import SPAN_KEYS, record_spans, with_spans
from mixcct_jax.text.sentence import Sentence

PRELABELLED = "prelabelled"  # Our writer's mark: an empty list then means no entity.

OWN_KEYS = ("relations", "Comments", "annotation_approver")
_EMPTY = "Texts without labels, read as having no entity (export only approved ones)"
_MIN_TAIL, _CHANCE = 5, 1e-3


def recognises(record: dict[str, Any]) -> bool:
    if strings(record, WORD_KEYS) is not None:
        return False
    if "entities" in record:
        return "relations" in record or "Comments" in record
    return any(isinstance(record.get(key), list) for key in SPAN_KEYS)


def read(source: Source, records: Objects) -> Iterator[Sentence]:
    """doccano exports a text that nobody has opened just like one that has no entity."""
    empty: list[tuple[str, Sentence]] = []  # Since the last text with a label.
    total = without = 0
    for where, record in records:
        with at(where):
            sentence, spans = unlabeled(record), record_spans(record, source.reading)
            if spans is not None:
                sentence = with_spans(sentence, spans, source, where)
        if not spans and not record.get(PRELABELLED):
            empty.append((where, sentence))
            continue
        total, without = total + len(empty) + 1, without + len(empty)
        yield from _noted(empty, _EMPTY, source)
        yield sentence
        empty = []
    # A run at the end that is too long for chance may be where the labelling stopped.
    tail = [where for where, sentence in empty if sentence.entities is not None]
    chance = ((without + 1) / (total + 2)) ** len(tail)
    if source.reading.empty_tail == "drop" and total:
        yield from (replace(sentence, entities=None) for _, sentence in empty)
    elif len(tail) < _MIN_TAIL or chance >= _CHANCE or not total:
        yield from _noted(empty, _EMPTY, source)
    elif source.reading.empty_tail == "keep":
        yield from _noted(empty, EMPTY_TAIL, source)
    else:
        flag = source.reading.flag("empty_tail")
        raise InputError(
            f"{tail[0]}: the {len(tail):,} texts from here on have no label. If they were checked "
            f"and have no entity, add {flag} keep. If the labelling stopped here, add {flag} drop."
        )


def _noted(empty: list[tuple[str, Sentence]], kind: str, source: Source) -> Iterator[Sentence]:
    for where, sentence in empty:
        if sentence.entities is not None:
            source.notes.add(kind, where)
        yield sentence
