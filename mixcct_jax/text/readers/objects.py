"""Reads objects, wherever they come from: their text, their other keys, and which tool's labels."""

import json
from collections.abc import Callable, Iterator
from itertools import chain, islice
from typing import Any

from mixcct_jax.errors import at
from mixcct_jax.text.readers import doccano, label_studio, prodigy, records
from mixcct_jax.text.readers.json_values import Objects
from mixcct_jax.text.readers.source import Source
from mixcct_jax.text.readers.spans import SPAN_KEYS, is_span_list
from mixcct_jax.text.readers.text_key import text_key
from mixcct_jax.text.sentence import Sentence

KINDS: dict[str, Callable[[Source, Objects], Iterator[Sentence]]] = {
    "records": records.read,
    "doccano": doccano.read,
    "label-studio": label_studio.read,
    "prodigy": prodigy.read,
}
_TOOLS = {"label-studio": label_studio, "prodigy": prodigy, "doccano": doccano}
# Keys that our own writers add. A column of the user's may have the name, but not the type.
_OWN_TYPES = {"weak": bool, doccano.PRELABELLED: bool, "document_offset": int, "soft_labels": list}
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
    key = source.text_key or named or text_key(source, sample)
    if source.heeds_pauses:
        source.text_key = key

    def standard() -> Objects:
        for where, record in chain(head, objects):
            with at(where):
                record = _standard(record, key, _tools_keys(kind, record, source), source)
                if kind == "label-studio":
                    label_studio.check_text(record)
            yield where, record

    yield from (KINDS[kind] if source.labels else _read_raw)(source, standard())


def _kind(first: dict[str, Any]) -> str:
    return next((name for name, tool in _TOOLS.items() if tool.recognises(first)), "records")


def _tools_keys(kind: str, record: dict[str, Any], source: Source) -> tuple[str, ...]:
    """A labelling tool's own keys are no part of `meta`."""
    if kind == "label-studio":
        return label_studio.own_keys(record, source.labels)
    return _TOOLS[kind].OWN_KEYS if kind in _TOOLS and source.labels else ()


def _read_raw(source: Source, objects: Objects) -> Iterator[Sentence]:
    for where, record in objects:
        with at(where):
            sentence = records.raw(record, where, source.notes)
        yield sentence


def _standard(
    record: dict[str, Any], key: str | None, of_tool: tuple[str, ...], source: Source
) -> dict[str, Any]:
    """The record with its text under `text`, and what is no text or label under `meta`."""
    words = records.strings(record, records.WORD_KEYS)
    if key not in (None, "text") and not (source.labels and words is not None):
        words, text = None, {"text": record.get(key), **dict.fromkeys(records.WORD_KEYS)}
    else:
        key, text = "text", {}
    chosen = source.reading.tag_column
    of_words = (*records.WORD_KEYS, *records.TAG_KEYS, chosen)

    def is_read(name: str, value: Any) -> bool:
        if name in (key, "id", *of_tool) or type(value) is _OWN_TYPES.get(name):
            return True
        if words is not None and name in of_words and isinstance(value, list):
            return len(value) == len(words) or is_span_list(value)
        if name in (*SPAN_KEYS, "overlapped", "tokens", chosen):
            return is_span_list(value) and bool(value or source.labels or name == "entities")
        return False

    meta = {name: value for name, value in record.items() if not is_read(name, value)}
    own, others = meta.get("meta"), {name: x for name, x in meta.items() if name != "meta"}
    if isinstance(own, dict) and own.keys().isdisjoint(others):  # So that our output reads back.
        meta = own | others
    return record | text | {"meta": _as_json(meta)}


def _as_json(meta: dict[str, Any]) -> dict[str, Any]:
    """A table's dates become text, and its NaN null."""
    if all(type(value) in (str, int) for value in meta.values()):
        return meta
    return json.loads(json.dumps(meta, default=str), parse_constant=lambda _: None)
