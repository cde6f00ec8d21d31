"""A table with a word and its tag in each row. A blank row or a new number ends a sentence."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain, islice, pairwise
from typing import NamedTuple

from mixcct_jax.errors import InputError, at
from mixcct_jax.text.readers.notes import ONE_SENTENCE
from mixcct_jax.text.readers.sheets import HEADER_ROWS, Row, cell, column_named
from mixcct_jax.text.readers.source import Source
from mixcct_jax.text.readers.tag_columns import (
    are_tags,
    chosen_tag_column,
    entity_layers,
    refuse_characters,
    with_layers,
)
from mixcct_jax.text.sentence import Sentence
from mixcct_jax.text.tags import from_bare, is_prefixed, is_tag, parse_tag
from mixcct_jax.text.words import checked

WORD_HEADER = re.compile(r"(word|token|text|form)s?", re.IGNORECASE)
TAG_HEADER = re.compile(
    r"(ner|bio|iob|pos)?[-_ ]?(tags?|labels?)|ner|bio|iob|entity|[ux]?pos", re.IGNORECASE
)
SENTENCE_HEADER = re.compile(r"sent(ence)?[-_ ]?(id|idx|#|no|num|number)?", re.IGNORECASE)
LONG_SENTENCE = 500  # Words. A file that is one such sentence has lost its breaks.

_ID_HEADER = re.compile(r"(\w+[-_ ])?(id|idx|no|nr)|doc(ument)?(id)?|file", re.IGNORECASE)
_FORMAT = "Name the columns `sentence_id`, `word` and `tag` in a header."


class _Columns(NamedTuple):
    word: int
    tags: list[int]  # The layer to learn from, and any nested in it.
    groups: list[int]  # Ids of sentences or documents, whose change ends a sentence.
    has_sentence_ids: bool  # Then a blank row ends nothing.
    width: int


def recognises(head: Sequence[Row], labels: bool) -> bool:
    """Single words beside tags, or below a heading that says so."""
    header, rows = _split_header(head)
    filled = [cells for _, cells in rows if cells]
    if 2 * sum(any(len(value.split()) > 2 for value in cells) for cells in filled) > len(filled):
        return False
    if not header:
        top = head[0][1] if head else []
        if len(top) == 2 and column_named(top, SENTENCE_HEADER) == 0:
            return False  # The words are missing, and the ids are none.
        pairs = [(cells[-2].strip(), cells[-1].strip()) for cells in filled if len(cells) > 1]
        words, tags = [word for word, _ in pairs], [tag for _, tag in pairs]
        is_sure = any(map(is_prefixed, tags)) if labels else are_tags(words, tags)
        return 2 * sum(map(is_tag, tags)) > len(filled) and is_sure
    word = column_named(header, WORD_HEADER)
    is_words = 2 * sum(" " in cell(cells, word).strip() for cells in filled) < max(1, len(filled))
    has_tags = any(is_tag(value.strip()) for cells in filled for value in cells[1:])
    return is_words and (has_tags or cell(header, word).strip().lower() != "text")


def has_sentence_column(rows: Sequence[Sequence[str]]) -> bool:
    """By its heading, or as a first column that stays the same from word to word."""
    if any(
        column_named(row, SENTENCE_HEADER) is not None and len(row) > 2
        for row in rows[:HEADER_ROWS]
        if column_named(row, WORD_HEADER) is not None
    ):
        return True
    firsts = [row[0].strip() for row in rows if len(row) > 2]
    return _stays(firsts) and all(re.search(r"\d|^$", first) for first in firsts)


def read(source: Source, rows: Iterable[Row]) -> Iterator[Sentence]:
    rows = iter(rows)
    # All rows show which column has the labels, as its first entity may come late.
    header, head = _split_header(list(islice(rows, None if source.labels else 200)))
    filled = [cells for _, cells in head if cells and cells != header]
    columns = _columns(source, header, filled)
    if source.labels:
        words, tags = (
            [cell(x, n).strip() for x in filled] for n in (columns.word, columns.tags[0])
        )
        refuse_characters(source, words, tags)
    group: list[Row] = []
    current, count = [""] * len(columns.groups), 0
    for number, cells in chain(head, rows, [(0, [])]):
        # Some files give an id in its first row only.
        ids = [cell(cells, n).strip() or id for n, id in zip(columns.groups, current, strict=True)]
        if group and (ids != current or not (cells or (columns.has_sentence_ids and number))):
            if not (count or number) and len(group) > LONG_SENTENCE:
                source.notes.add(ONE_SENTENCE, source.place())
            yield _sentence(source, group, columns)
            group, count = [], count + 1
        current = ids
        if cells and cells != header:  # Joined files repeat it.
            group.append((number, cells))


def _split_header(head: Sequence[Row]) -> tuple[list[str], Sequence[Row]]:
    for index, (_, cells) in enumerate(head[:HEADER_ROWS]):
        others = (column_named(cells, names) for names in (TAG_HEADER, SENTENCE_HEADER))
        if column_named(cells, WORD_HEADER) is not None and set(others) != {None}:
            return cells, head[index + 1 :]
    is_foreign = head and head[0][1] and TAG_HEADER.fullmatch(head[0][1][-1].strip())
    return [], head[1:] if is_foreign else head


def _columns(source: Source, header: list[str], rows: list[list[str]]) -> _Columns:
    if not header:
        width = len(rows[0]) if rows else 2
        numbered = has_sentence_column(rows)
        is_counter = width > 2 and all(row[0].strip().isdecimal() for row in rows)
        word = int(numbered or is_counter)
        named = {f"column {n + 1}": n for n in range(word + 1, width)}
        tags = _tag_columns(source, [], width, named, rows) or [width - 1]
        return _Columns(word, tags, [0] * numbered, numbered, width)
    names = [name.strip() for name in header]
    named = {name: n for n, name in enumerate(names) if TAG_HEADER.fullmatch(name)}
    tags = _tag_columns(source, names, len(names), named, rows)
    if source.labels and not tags:
        raise InputError(f"{source.place()} has no column of tags. {_FORMAT}")
    sentences = [n for n, name in enumerate(names) if SENTENCE_HEADER.fullmatch(name)]
    others = [
        n
        for n, name in enumerate(names)
        if _ID_HEADER.fullmatch(name) and _stays([cell(row, n).strip() for row in rows])
    ]
    word = column_named(header, WORD_HEADER) or 0
    return _Columns(word, tags, sentences + others, bool(sentences), len(header))


def _tag_columns(
    source: Source, header: list[str], width: int, named: dict[str, int], rows: list[list[str]]
) -> list[int]:
    """`named` are the columns that could hold tags."""
    if (chosen := chosen_tag_column(source, header, width)) is not None:
        return [chosen]
    values = {name: [cell(row, n).strip() for row in rows] for name, n in named.items()}
    prefixed = {name: x for name, x in values.items() if 2 * sum(map(is_tag, x)) > len(x)}
    if source.reading.bare_tags or not prefixed:
        return [*(named[name] for name in [n for n in named if n not in prefixed] or named)][-1:]
    return [named[name] for name in entity_layers(source, prefixed)]


def _stays(values: Sequence[str]) -> bool:
    """A sentence's or document's id stays the same from word to word, and a word's does not."""
    repeats = sum(below in (above, "") for above, below in pairwise(values))
    return len(values) > 1 and 2 * repeats >= len(values) - 1


def _sentence(source: Source, rows: list[Row], columns: _Columns) -> Sentence:
    words, layers = [], []
    for number, cells in rows:
        word = cell(cells, columns.word).strip()
        tag, *nested = [cell(cells, n).strip() for n in columns.tags] or [""]
        tag = from_bare(tag) if source.reading.bare_tags and tag else tag
        with at(source.place(number)):
            if len(cells) > columns.width:
                raise InputError(
                    f"There are {len(cells)} cells, {cells}, where {columns.width} are expected. "
                    "Put a word that is a comma or a semicolon in double quotes."
                )
            if source.labels and (not tag or (parse_tag(tag)[0] != "O" and not word)):
                raise InputError(
                    f"The row {cells} lacks its word or its tag. Write O for no entity."
                )
        if word:
            words.append(word)
            layers.append([tag, *(each or "O" for each in nested)])
        else:
            source.notes.add("Rows with a blank word skipped", source.place(number))
    with at(where := source.place(rows[0][0])):
        sentence = checked(Sentence.from_words(words))
        if not (source.labels and layers):
            return replace(sentence, entities=()) if source.labels else sentence
        return with_layers(sentence, list(zip(*layers, strict=True)), source, where)
