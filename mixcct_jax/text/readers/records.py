"""Our own records, and their kin: a text with `entities`, or `words` with `tags`."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain, islice
from typing import Any

from mixcct_jax.errors import InputError, at
from mixcct_jax.messages import log
from mixcct_jax.text.files import SURROGATE
from mixcct_jax.text.readers import word_spans
from mixcct_jax.text.readers.json_values import Objects
from mixcct_jax.text.readers.soft_labels import with_soft_labels
from mixcct_jax.text.readers.source import Source
from mixcct_jax.text.readers.spans import (
    EXAMPLE,
    Span,
    is_span_list,
    json_span,
    record_spans,
    with_spans,
)
from mixcct_jax.text.sentence import Sentence
from mixcct_jax.text.tags import from_bare, is_tag, to_tags, with_tags
from mixcct_jax.text.tally import Tally
from mixcct_jax.text.words import check_characters, checked, sentence_from_text

WORD_KEYS = ("words", "tokens")
TAG_KEYS = ("ner_tags", "tags", "labels", "ner")
_SAMPLE = 200  # The records that show what their spans count.


def read(source: Source, records: Objects) -> Iterator[Sentence]:
    records = iter(records)
    head = list(islice(records, _SAMPLE if source.labels else 0))
    in_words = _spans_count_words(source, head)
    for where, record in chain(head, records):
        with at(where):
            sentence = unlabeled(record)
            if source.labels:
                sentence = _with_labels(sentence, record, source, where, in_words)
                sentence = with_soft_labels(sentence, record.get("soft_labels"))
        is_weak = source.labels and record.get("weak") is True
        yield replace(sentence, trust="weak") if is_weak else sentence


def strings(record: dict[str, Any], keys: Sequence[str]) -> list[str] | None:
    """The first list of strings under one of the keys."""
    for key in keys:
        value = record.get(key)
        if isinstance(value, list) and all(isinstance(item, str) for item in value):
            return value
    return None


def raw(record: dict[str, Any], where: str, notes: Tally) -> Sentence:
    """A text to tag. A faulty one is mended and named, so that it does not stop the others."""

    def whole(text: str) -> str:
        if text.isascii() or not SURROGATE.search(text):
            return text
        notes.add("Texts with half of a character, which is read as U+FFFD", where)
        return SURROGATE.sub("\ufffd", text)

    text, words = record.get("text"), strings(record, WORD_KEYS)
    if words is None and not isinstance(text, str | list | dict):
        is_missing = str(text) in ("None", "nan", "NaT", "<NA>")  # As pandas and JSON have it.
        kind = "missing, and read as blank" if is_missing else "no strings, and read as printed"
        notes.add(f"Texts that are {kind}", where)
        text = "" if is_missing else str(text)
    mended = {"text": whole(text)} if isinstance(text, str) else {}
    return unlabeled(record | mended | ({"words": list(map(whole, words))} if words else {}))


def unlabeled(record: dict[str, Any]) -> Sentence:
    text, words = record.get("text"), strings(record, WORD_KEYS)
    if isinstance(text, str):
        sentence = sentence_from_text(text) if words is None else checked(_aligned(text, words))
    elif words is not None:
        sentence = checked(Sentence.from_words(words))
    else:
        raise _missing(record, 'a "text" string or a "words" list')
    id: Any = record.get("id")  # Whatever JSON can hold is copied to the output as it is.
    if not (id is None or isinstance(id, str | int)):
        id = json.loads(written := json.dumps(id, ensure_ascii=False, default=str))
        check_characters(written)
    check_characters(sentence.text, id)
    offset, meta = record.get("document_offset"), record.get("meta")
    return replace(
        sentence,
        id=id,
        document_offset=offset if type(offset) is int else 0,
        meta=meta if meta and isinstance(meta, dict) else None,
    )


def _aligned(text: str, words: list[str]) -> Sentence:
    """Finds the given words in the text, so that offsets refer to the text as it is."""
    offsets, end = [], 0
    for word in words:
        start = text.find(word, end)
        if start < 0 or text[end:start].strip():
            break
        end = start + len(word)
        offsets.append((start, end))
    if len(offsets) < len(words) or text[end:].strip():
        raise InputError(
            f"The words differ from the text at {text[end : end + 30]!r}. Make them agree, or "
            "give only one of the two."
        )
    return Sentence(text, tuple(offsets))


def _with_labels(
    sentence: Sentence, record: dict[str, Any], source: Source, where: str, in_words: bool
) -> Sentence:
    has_words = strings(record, WORD_KEYS) is not None
    tags = _tags(record, source) if has_words else None
    if (spans := _spans(record, source)) is not None:
        if in_words and has_words:
            spans = [word_spans.in_characters(span, sentence) for span in spans]
        labelled = with_spans(sentence, spans, source, where, strict=True)
        if tags is not None and to_tags(with_tags(sentence, tags)) != to_tags(labelled):
            raise InputError('The record\'s tags and "entities" disagree. Keep only one of them.')
        return labelled
    if not has_words:
        raise _missing(record, 'an "entities" list (empty if there are none)')
    if tags is None:
        if any(record.get(key) and isinstance(record[key], list) for key in TAG_KEYS):
            raise InputError(
                "The tags are numbers, whose meaning this file does not hold. Write a list of "
                'names such as "B-LOC", or name the `datasets` folder or Parquet file instead.'
            )
        raise _missing(record, 'a "tags" list of names such as "B-LOC", or an "entities" list')
    labelled = with_tags(sentence, tags)
    source.notes.tags(source.file, tags, where)
    if any(entity.start == entity.end for entity in labelled.entities or ()):
        raise InputError("An empty word is tagged as an entity. Remove it, or tag it O.")
    return labelled


def _spans(record: dict[str, Any], source: Source) -> list[Span] | None:
    chosen = record.get(source.reading.tag_column or "")
    is_tags = bool(chosen) and not is_span_list(chosen)
    has_list = isinstance(record.get("entities"), list) or is_span_list(chosen)
    if is_tags or not (has_list or is_span_list(record.get("spans"))):
        return None
    more = record["overlapped"] if is_span_list(record.get("overlapped")) else []
    spans = record_spans(record, source.reading) or []
    return spans + [json_span(each, source.reading) for each in more]


def _tags(record: dict[str, Any], source: Source) -> list[str] | None:
    """Several keys may hold tags, of which at most one may have entities of its own."""
    reading, count = source.reading, len(strings(record, WORD_KEYS) or ())
    keys = [reading.tag_column] if reading.tag_column in record else TAG_KEYS
    lists = {key: tags for key in keys if key and (tags := strings(record, [key])) is not None}
    if reading.bare_tags:
        lists = {key: list(map(from_bare, tags)) for key, tags in lists.items()}
    if len(lists) > 1:
        sound = {key: x for key, x in lists.items() if len(x) == count and all(map(is_tag, x))}
        lists = {key: x for key, x in sound.items() if {*x} - {"O"}} or sound or lists
        if sound and len(set(map(tuple, lists.values()))) > 1:
            shown = "; ".join(f"{key!r} has {tags[:8]}" for key, tags in lists.items())
            flag = reading.flag("tag_column")
            raise InputError(f"Several keys hold tags: {shown}. Choose one with {flag}.")
    return next(iter(lists.values()), None)


def _spans_count_words(source: Source, records: Objects) -> bool:
    found = []
    for where, record in records:
        if strings(record, WORD_KEYS) is not None:
            with at(where):
                found.append((unlabeled(record), _spans(record, source) or []))
    with at(source.place()):
        in_words = word_spans.count_words(found)
    if in_words:
        log.info(f"{source.place()}: the spans count words, and not characters.")
    return in_words


def _missing(record: dict[str, Any], wanted: str) -> InputError:
    keys = [key for key, value in record.items() if key != "meta" and value is not None]
    return InputError(
        f"The record needs {wanted}; its keys are {keys}. A file's first record decides "
        f"its format. Write records such as {EXAMPLE}"
    )
