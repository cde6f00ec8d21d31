"""JSON records: `text` with `entities`, or `words` with `tags`."""

import json
import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any

from mixcct_jax.errors import InputError
from mixcct_jax.text.files import Lines, place
from mixcct_jax.text.sentence import Entity, Sentence
from mixcct_jax.text.soft_labels import with_soft_labels
from mixcct_jax.text.tags import Labels, from_bare, to_tags, type_name, with_tags
from mixcct_jax.text.tally import Tally
from mixcct_jax.text.words import sentence_from_text, trimmed, with_entities

_WORD_KEYS = ("words", "tokens")
_TAG_KEYS = ("tags", "labels", "ner_tags")
_TOOL_OF_KEY = {"label": "doccano", "spans": "Prodigy", "annotations": "Label Studio"}
_EXAMPLE = '{"text": "In Lima", "entities": [{"start": 3, "end": 7, "type": "LOC"}]}'

_START = re.compile(r'\s*(\[\s*)?\{\s*"')
_SURROGATE = re.compile("[\ud800-\udfff]")


def recognises(head: Sequence[str]) -> bool:
    return _START.match(" ".join(head[:3])) is not None


def read(file: Path, lines: Lines, labels: Labels) -> Iterator[Sentence]:
    tally = Tally()
    for where, record in _parse(file, lines):
        try:
            sentence = _unlabeled(record)
            if labels:
                sentence = _with_labels(sentence, record, labels, tally, where)
                sentence = with_soft_labels(sentence, record.get("soft_labels"))
        except InputError as error:
            raise InputError(f"{where}: {error}") from None
        yield sentence
    tally.warn()


def _parse(file: Path, lines: Lines) -> Iterator[tuple[str, Any]]:
    """Each record and its place, from JSON Lines or from a file that is one JSON value."""
    lines = iter(lines)
    for number, line in lines:
        if line.lstrip().startswith("[") or line.strip() == "{":
            value = _loads("\n".join(chain([line], (rest for _, rest in lines))), file, number)
            for index, record in enumerate(value if isinstance(value, list) else [value], 1):
                yield f"{place(file)}, record {index}", record
        elif line.strip():
            yield place(file, number), _loads(line, file, number)


def _loads(text: str, file: Path, first_line: int) -> Any:
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        raise InputError(
            f"{place(file, first_line + error.lineno - 1)}: this is not valid JSON ({error.msg}, "
            f"column {error.colno}). Each line needs one record, such as {_EXAMPLE}"
        ) from None


def _strings(record: dict[str, Any], keys: Sequence[str]) -> list[str] | None:
    """The first list of strings under one of the keys."""
    for key in keys:
        value = record.get(key)
        if isinstance(value, list) and all(isinstance(item, str) for item in value):
            return value
    return None


def _unlabeled(record: Any) -> Sentence:
    if not isinstance(record, dict):
        raise InputError(f"A record must be a JSON object, such as {_EXAMPLE}")
    text, words = record.get("text"), _strings(record, _WORD_KEYS)
    if isinstance(text, str):
        sentence = sentence_from_text(text) if words is None else _aligned(text, words)
    elif words is not None:
        sentence = Sentence.from_words(words)
    else:
        raise _missing(record, 'a "text" string or a "words" list')
    if _SURROGATE.search(sentence.text):
        raise InputError("The text holds half of a character, as a lone \\u escape. Remove it.")
    return replace(sentence, id=record.get("id"))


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
    sentence: Sentence, record: dict[str, Any], labels: Labels, tally: Tally, where: str
) -> Sentence:
    tags = _strings(record, _TAG_KEYS) if _strings(record, _WORD_KEYS) is not None else None
    if tags and labels == "bare":
        tags = list(map(from_bare, tags))
    if record.get("weak"):
        tally.add("Records with a dictionary's weak labels, read as if they were gold", where)
    if isinstance(record.get("entities"), list):
        entities = [_entity(span, sentence.text) for span in record["entities"]]
        labelled = with_entities(sentence, _without_overlaps(entities, tally, where))
        if len(labelled.offsets) > len(sentence.offsets):
            tally.add("Records in which an entity's edge splits a word; check the offsets", where)
        if tags is not None and to_tags(with_tags(sentence, tags)) != to_tags(labelled):
            raise InputError('The record\'s tags and "entities" disagree. Keep only one of them.')
        return labelled
    if _strings(record, _WORD_KEYS) is None:
        raise _missing(record, 'an "entities" list (empty if there are none)')
    if tags is None:
        raise _missing(record, 'a "tags" list of names such as "B-LOC", or an "entities" list')
    labelled = with_tags(sentence, tags)
    if any(entity.start == entity.end for entity in labelled.entities or ()):
        raise InputError("An empty word is tagged as an entity. Remove it, or tag it O.")
    return labelled


def _missing(record: dict[str, Any], wanted: str) -> InputError:
    tool = next(
        (tool for key, tool in _TOOL_OF_KEY.items() if isinstance(record.get(key), list)), ""
    )
    cause = f" It looks like a {tool} export, which is not supported yet." if tool else ""
    return InputError(
        f"The record needs {wanted}; its keys are {list(record)}.{cause} Write records such as "
        f"{_EXAMPLE}"
    )


def _entity(span: Any, text: str) -> Entity:
    fields = span if isinstance(span, dict) else {}
    start, end, name = (
        fields.get("start"),
        fields.get("end"),
        fields.get("type", fields.get("label")),
    )
    if not (type(start) is int and type(end) is int and isinstance(name, str) and name.strip()):
        raise InputError(
            f'The entity {json.dumps(span, ensure_ascii=False)} needs whole numbers "start" and '
            f'"end", and a "type", as in {_EXAMPLE}'
        )
    stated = fields.get("text")
    if isinstance(stated, str) and _visible(stated) != _visible(text[start:end]):
        raise InputError(
            f"The entity's text is {stated!r}, but offsets {start}-{end} select "
            f"{text[start:end]!r}. Offsets must count code points, not bytes or UTF-16 units, in "
            "the text as it stands, line breaks included."
        )
    return trimmed(Entity(start, end, type_name(name), fields.get("score")), text)


def _visible(text: str) -> str:
    return unicodedata.normalize("NFC", text.strip())


def _without_overlaps(entities: list[Entity], tally: Tally, where: str) -> list[Entity]:
    """A word has one tag, so the longest of overlapping entities wins, then the earliest."""
    kept: list[Entity] = []
    covered: set[int] = set()
    for entity in sorted(entities, key=lambda e: (e.start - e.end, e.start)):
        characters = range(entity.start, entity.end)
        if covered.isdisjoint(characters):
            kept.append(entity)
            covered.update(characters)
        else:
            tally.add("Entities left out because they overlap a longer or earlier one", where)
    return kept
