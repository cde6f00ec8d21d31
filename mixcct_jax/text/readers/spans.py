"""From a file's character spans to entities. docs/formats.md gives the rules."""

import json
from bisect import bisect_left
from collections.abc import Callable, Sequence
from itertools import accumulate
from typing import Any, NamedTuple

import regex

from mixcct_jax.errors import InputError
from mixcct_jax.reading import Reading
from mixcct_jax.text import limits
from mixcct_jax.text.readers.notes import LOST_ENTITIES, OVERLAPPED
from mixcct_jax.text.readers.source import Source
from mixcct_jax.text.sentence import Entity, Sentence
from mixcct_jax.text.tags import type_name
from mixcct_jax.text.words import (
    check_characters,
    content_words,
    normalized,
    split_words,
    trimmed,
    with_overlapping,
)

EXAMPLE = '{"text": "In Lima", "entities": [{"start": 3, "end": 7, "type": "LOC"}]}'

SPAN_KEYS = ("entities", "label", "labels", "annotations", "spans")
_KINDS_OF_OBJECT = ("span", "entity", "labels")  # What some tools write as a span's `type`.
# How long other programs take a character to be.
_COUNTINGS: dict[str, Callable[[str], int]] = {
    "CRLF as one character": lambda unit: 1 if unit == "\r\n" else len(unit),
    "a line break as CRLF": lambda unit: 2 if unit == "\n" else len(unit),
    "UTF-16 units": lambda unit: len(unit.encode("utf-16-le")) // 2,
    "composed accents": lambda unit: len(normalized("NFC", unit)),
    "decomposed accents": lambda unit: len(normalized("NFD", unit)),
    "UTF-8 bytes": lambda unit: len(unit.encode()),
}


class Span(NamedTuple):
    start: int
    end: int
    type: str
    text: str | None = None  # What the file says that the offsets select.
    score: float | None = None
    id: str | None = None


def is_span_list(value: Any) -> bool:
    """Unlike a text's classes, which may stand under the same keys."""
    return isinstance(value, list) and all(
        isinstance(each, list) or (isinstance(each, dict) and {"start", "start_offset"} & {*each})
        for each in value
    )


def record_spans(record: dict[str, Any], reading: Reading) -> list[Span] | None:
    """From whichever key holds them. None if the record has no list under any such key."""
    keys = [reading.tag_column] if reading.tag_column in record else SPAN_KEYS
    lists = {key: record[key] for key in keys if key and isinstance(record.get(key), list)}
    if any(map(is_span_list, lists.values())):  # Then a list of strings holds classes or tags.
        lists = {k: x for k, x in lists.items() if not all(isinstance(e, str) for e in x) or not x}
    found = {k: [json_span(each, reading) for each in x] for k, x in lists.items() if x}
    if len({frozenset(span[:3] for span in spans) for spans in found.values()}) > 1:
        shown = "; ".join(f"{key!r} has {[s[:3] for s in x[:3]]}" for key, x in found.items())
        raise InputError(
            f"Several keys hold entities: {shown}. Choose one with {reading.flag('tag_column')}."
        )
    return next(iter(found.values()), [] if lists else None)


def json_span(written: Any, reading: Reading) -> Span:
    """From `[start, end, type]`, or from an object under any of the tools' names."""
    fields = written if isinstance(written, dict) else {}
    if isinstance(written, list):
        fields = dict(zip(("start", "end", "type"), written, strict=False))
    start, end = (_whole(fields.get(e, fields.get(f"{e}_offset"))) for e in ("start", "end"))
    name, text, score, id = _type(fields, reading), *map(fields.get, ("text", "score", "id"))
    if not (type(start) is int and type(end) is int and isinstance(name, str) and name.strip()):
        raise InputError(
            f"The entity {json.dumps(written, ensure_ascii=False, default=str)[:200]} needs whole "
            f'numbers "start" and "end", and a "type" name, as in {EXAMPLE}'
        )
    text, score = text if isinstance(text, str) else None, score if type(score) is float else None
    return Span(start, end, name, text, score, id if isinstance(id, str) else None)


def _type(fields: dict[str, Any], reading: Reading) -> Any:
    kind, label = fields.get("type"), fields.get("label")
    if reading.tag_column in ("type", "label") and kind and label:
        name = fields[str(reading.tag_column)]
    elif not kind or (label and str(kind).lower() in _KINDS_OF_OBJECT):
        name = label
    elif label in (None, "", kind, fields.get("text")):
        name = kind
    else:
        raise InputError(
            f'An entity has the "type" {kind!r:.80} and the "label" {label!r:.80}. Choose its '
            f"type with {reading.flag('tag_column')} type or {reading.flag('tag_column')} label."
        )
    if type(name) is int and str(name) not in reading.renamed_types():
        raise InputError(
            f"An entity's label is the number {name}, and this file does not hold the labels' "
            f"names. Name each number, as in {reading.flag('type_map')} {name}=Drug, or export "
            "the labels with their names."
        )
    return str(name) if type(name) is int else name


def _whole(offset: Any) -> Any:
    """pandas and spreadsheets turn 3 into 3.0 or "3"."""
    return int(float(offset)) if regex.fullmatch(r"[0-9]{1,15}(\.0)?", str(offset)) else offset


def with_spans(
    sentence: Sentence, spans: Sequence[Span], source: Source, where: str, strict: bool = False
) -> Sentence:
    """With `strict`, offsets must count code points, as our own records' do."""
    text, notes = sentence.text, source.notes
    _check_overlap(spans, text)
    words = split_words(text)

    def cuts_word(*edges: int) -> bool:
        return any((n := bisect_left(words, (edge,))) and edge < words[n - 1][1] for edge in edges)

    def fits(span: Span) -> bool:
        if not _selects_text(span, text):
            return False
        return _agrees(span, text) if span.text else not cuts_word(span.start, span.end)

    if not strict and not all(map(fits, spans)):
        for name, recounted in _recounted(spans, text):
            if all(map(fits, recounted)):
                notes.add(f"Records whose offsets count {name}, and were converted", where)
                spans = recounted
                break

    entities = []
    for span in spans:
        if span.type.strip() == "O":
            notes.add("Spans left out because their type is O, which means no entity", where)
            continue
        if not strict and not span.text and not _selects_text(span, text):
            notes.span(source.file, f"{where}: {span.start}-{span.end} selects no text")
            notes.add(LOST_ENTITIES, where)
            continue
        entity = _entity(span if strict else span._replace(id=None), text)  # A tool's is no term's.
        cuts = cuts_word(entity.start, entity.end)
        notes.span(source.file, f"{where}: {_in_context(entity, text)!r}" if cuts else None)
        if cuts:
            notes.add("Entities whose edge splits a word; check the offsets", where)
        notes.type_places.setdefault(entity.type, where)
        entities.append(entity)
    return with_noted_overlaps(sentence, entities, source, where)


def with_noted_overlaps(
    sentence: Sentence, entities: Sequence[Entity], source: Source, where: str
) -> Sentence:
    labelled = with_overlapping(sentence, entities)
    for _ in labelled.overlapped:
        source.notes.add(OVERLAPPED, where)
    return labelled


def _check_overlap(spans: Sequence[Span], text: str) -> None:
    """Each span's text is looked at, so many long ones would take quadratic time."""
    covered = sum(max(0, min(span.end, len(text)) - max(span.start, 0)) for span in spans)
    if covered > limits.NESTING * max(len(text), 1000):
        raise InputError(
            f"The entities cover the text {covered // len(text):,} times over, and the limit is "
            f"{limits.NESTING}. A word can have only one tag, so remove those that overlap."
        )


def _selects_text(span: Span, text: str) -> bool:
    return 0 <= span.start < span.end <= len(text) and not text[span.start : span.end].isspace()


def _agrees(span: Span, text: str) -> bool:
    """Tools write a mention's line breaks and quotes in their own ways."""
    stated, selected = (span.text or "").replace("\\n", " "), text[span.start : span.end]
    words = content_words(selected.replace("\\n", " "))
    return "".join(content_words(stated)) == "".join(words) and (
        bool(words) or stated.split() == selected.split()
    )


def _recounted(spans: Sequence[Span], text: str) -> list[tuple[str, list[Span]]]:
    """The spans in code points, for each other way that their offsets may have been counted."""
    # Flags come first, as \X takes quadratic time to pair up a run of their letters.
    units, found = regex.findall(r"\p{Regional_Indicator}{2}|\X", text), []
    ours = [0, *accumulate(map(len, units))]
    for name, length in _COUNTINGS.items():
        theirs = [0, *accumulate(map(length, units))]
        at = {edge: bisect_left(theirs, edge) for span in spans for edge in span[:2]}
        if theirs != ours and all(theirs[n : n + 1] == [edge] for edge, n in at.items()):
            moved = [s._replace(start=ours[at[s.start]], end=ours[at[s.end]]) for s in spans]
            found.append((name, moved))
    return found


def _entity(span: Span, text: str) -> Entity:
    check_characters(span.type, span.id)
    if span.text and not _agrees(span, text):
        raise InputError(
            f"The entity's text is {span.text[:200]!r}, but offsets {span.start}-{span.end} select "
            f"{text[span.start : span.end][:200]!r}. Offsets must count code points, not bytes or "
            "UTF-16 units, in the text as it stands, line breaks and accents included."
        )
    return trimmed(Entity(span.start, span.end, type_name(span.type), span.score, span.id), text)


def _in_context(entity: Entity, text: str) -> str:
    start, end = entity.start, entity.end
    return f"{text[max(0, start - 12) : start]}[{text[start:end][:60]}]{text[end : end + 12]}"
