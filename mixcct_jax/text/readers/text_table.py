"""A table with a text in each row, or with an entity in each, as our CSV writer makes it."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import dropwhile, groupby, islice, tee
from typing import Any

from mixcct_jax.errors import InputError, at
from mixcct_jax.messages import log
from mixcct_jax.text.readers import objects
from mixcct_jax.text.readers.json_values import Objects, loads
from mixcct_jax.text.readers.sheets import (
    HEADER_ROWS,
    HEADINGS,
    TEXT_NAMES,
    Row,
    cell,
    chosen_column,
    trimmed,
    whole_number,
    without_empty_end,
)
from mixcct_jax.text.readers.source import Source
from mixcct_jax.text.sentence import Sentence

ENTITY_COLUMNS = ["record", "id", "text", "start", "end", "type", "entity", "score", "entity_id"]

META_PREFIX = "meta."  # Begins the heading of a user's column that has the name of one of those.
_START = re.compile(r"(char[-_ ])?(start|begin)([-_ ]?(char|offset|index|idx|pos))?")
_END = re.compile(r"(char[-_ ])?(end|stop)([-_ ]?(char|offset|index|idx|pos))?")
_DIGIT = re.compile(r"\d")
_HEADING = re.compile(r"(?=.{0,40}\Z)[^\W\d][^\s.!?]*( [^\s.!?]+){0,2} *|")
_OF_A_FORM = re.compile(r"(?i)name|timestamp|date|e-?mail( address)?|author|user|respondent")


def heads_entities(cells: Sequence[str]) -> bool:
    return {name.strip().lower() for name in cells} >= {"record", "text", "start", "end", "type"}


def read(source: Source, rows: Iterable[Row]) -> Iterator[Sentence]:
    rows, ahead = tee(rows)
    filled = list(islice((row for row in trimmed(ahead) if row[1]), 40))
    del ahead  # Or it would keep every row in memory.
    header, head = _split_header(source, filled)
    above = filled[: len(filled) - len(head)]
    body = dropwhile(lambda row: above and row[0] <= above[-1][0], rows)
    columns = {name.strip().lower(): index for index, name in enumerate(header)}
    # Raw text may have such headings too, as for times, and then each row is a text.
    if heads_entities(header) and (source.labels or "entity" in columns):
        return objects.read(source, _entity_rows(source, header, body))
    if source.labels and _has_a_span_a_row(columns, head):
        raise InputError(
            f"{source.place()} has one span in each row, which is read only under the headings "
            f"`record`, `text`, `start`, `end` and `type`. Its own are {header}. In `record`, give "
            "the rows of one text the same number, and keep them together. For a text without "
            "entities, leave the last three empty."
        )
    if source.labels and not {"annotation_id", *_span_columns(source)} & set(header):
        raise InputError(
            f"{source.place()} is a table without labels that can be read. Give it a word in each "
            "row, under the headings `sentence_id`, `word` and `tag`."
        )
    width = len(header) or max((len(cells) for _, cells in head), default=1)
    names = _distinct(header or [""] * width)
    if (choice := source.reading.text_column) and not source.labels:
        flag = source.reading.flag("text_column")
        column = chosen_column(header, width, choice, flag, source.place())
        names[column] = choice
    return objects.read(source, _text_rows(source, names, body))


def _distinct(header: list[str]) -> list[str]:
    """A column without a heading has its number, and so has a heading's second column."""
    names: dict[str, None] = {}
    for number, name in enumerate(header, 1):
        names[f"{name} {number}".strip() if name in names or not name else name] = None
    return list(names)


def _span_columns(source: Source) -> set[str]:
    return {"entities", "label", "spans", source.reading.tag_column or "label"}


def _has_a_span_a_row(columns: dict[str, int], head: Sequence[Row]) -> bool:
    """A tool's export may have such headings too, but holds its spans as JSON in one cell."""
    has_edges = all(any(map(edge.fullmatch, columns)) for edge in (_START, _END))
    return has_edges and not any(value[:2] in ("[{", "[[") for _, row in head for value in row)


def _split_header(source: Source, head: Sequence[Row]) -> tuple[list[str], Sequence[Row]]:
    choice = (source.reading.text_column or "").casefold()
    width = max((len(cells) for _, cells in head), default=0)
    for index, (_, cells) in enumerate(head[:HEADER_ROWS]):
        names = [name.strip() for name in cells]
        is_named = any(TEXT_NAMES.fullmatch(n) or (n and n.casefold() == choice) for n in names)
        if is_named and (
            len(names) > 1 or width == 1 or index + 1 == len(head) or len(head[index + 1][1]) == 1
        ):
            header = [name.lower() if name.lower() == "id" else name for name in names]
            return header, head[index + 1 :]
    wide = [n for n, (_, cells) in enumerate(head[:HEADER_ROWS]) if len(cells) == width]
    index = wide[0] if wide else HEADER_ROWS
    if wide[1:] and not all(head[index][1][1:]) and any(map(HEADINGS.fullmatch, head[wide[1]][1])):
        index = wide[1]  # The row above names groups of columns.
    if head and index < HEADER_ROWS and _is_unknown_header(source, head[index:]):
        log.info(f"{source.place(head[index][0])}: reading from below the header.")
        return list(head[index][1]), head[index + 1 :]
    return [], head


def _is_unknown_header(source: Source, rows: Sequence[Row]) -> bool:
    """Headings are short, and stand above something of another kind."""
    (number, names), below = rows[0], [cells for _, cells in rows[1:]]
    if len(names) > 1 and any(map(_OF_A_FORM.fullmatch, names)):  # The others may be questions.
        return not any(cells[:1] == names[:1] or cells[1:2] == names[1:2] for cells in below)
    if not all(map(_HEADING.fullmatch, names)):
        return False
    if len(names) > 1:
        # "R1" above "R2" is an id, and "Ann" above "7" a heading.
        is_id = any(
            _DIGIT.search(name) and all(_DIGIT.search(cell(cells, n)) for cells in below)
            for n, name in enumerate(names)
        )
        differs = not all(_HEADING.fullmatch(value) for cells in below for value in cells)
        return any(map(HEADINGS.fullmatch, names)) or (differs and not is_id)
    is_word = re.fullmatch(r"[\w-]+", names[0], re.ASCII) is not None
    if source.reading.text_column or not is_word:
        return False
    if HEADINGS.fullmatch(names[0]) or "_" in names[0]:
        return True
    if below and all(" " in cells[0].strip() for cells in below):
        flag = source.reading.flag("text_column")
        raise InputError(
            f"{source.place(number)}: {names[0]!r} may be a heading or a text. If it is a heading, "
            f"add {flag} {names[0]}, and otherwise {flag} 1."
        )
    return False


def _text_rows(source: Source, names: list[str], rows: Iterable[Row]) -> Objects:
    """A blank row is a record too. An empty line is such a row only between those of one column."""
    waiting: list[int] = []
    for number, row in rows:
        cells = without_empty_end(row)
        if not cells and (len(row) < 2 or source.labels):
            waiting += [number] * (len(names) == 1)
            continue
        yield from ((source.place(blank), {names[0]: ""}) for blank in waiting)
        waiting = []
        if len(cells) > len(names):
            raise InputError(
                f"{source.place(number)}: there are {len(cells)} cells where {len(names)} are "
                "expected. Put a text that holds the separator in double quotes."
            )
        record: dict[str, Any] = {name: cell(row, n) for n, name in enumerate(names)}
        for key in _span_columns(source) & record.keys():
            with at(source.place(number)), suppress(json.JSONDecodeError):
                record[key] = loads(record[key]) if record[key][:1] == "[" else record[key]
        yield source.place(number), record


def _entity_rows(source: Source, header: list[str], rows: Iterable[Row]) -> Objects:
    """Rows with one `record` number belong together. Those of a long text give it only once."""
    columns = {name.strip().lower(): n for n, name in reversed(list(enumerate(header)))}
    own = {columns.get(name) for name in ENTITY_COLUMNS}
    others = {
        _unescaped(name).removeprefix(META_PREFIX): n
        for n, name in enumerate(_distinct(header))
        if n not in own
    }
    filled = (row for row in rows if without_empty_end(row[1]))
    seen = set()
    for key, group in groupby(filled, lambda row: cell(row[1], columns["record"])):
        numbers, written = zip(*group, strict=True)
        cells = [{name: cell(row, columns.get(name)) for name in ENTITY_COLUMNS} for row in written]
        where, id = source.place(numbers[0]), cells[0]["id"]
        if key in seen and source.labels:
            raise InputError(f"{where}: record {key} has rows apart. Sort the table by `record`.")
        seen.add(key if source.labels else "")
        record: dict[str, Any] = {
            "id": (_unescaped(id) or None) if whole_number(id) is None else int(id),
            "text": _unescaped(max((row["text"] for row in cells), key=len)),
            "meta": {name: _unescaped(cell(written[0], n)) for name, n in others.items()},
        }
        if cells[0]["type"] != "?":
            record["entities"] = [_entity(row) for row in cells if row["start"] or row["type"]]
        yield where, record


def _entity(row: dict[str, str]) -> dict[str, Any]:
    entity: dict[str, Any] = {
        "type": _unescaped(row["type"]),
        "text": _unescaped(row["entity"]),
        "id": _unescaped(row["entity_id"]) or None,
    }
    for name, number in [("start", int), ("end", int), ("score", float)]:
        with suppress(ValueError):  # The record's reader names what is missing.
            entity[name] = number(row[name].replace(",", "."))
    return entity


def _unescaped(value: str) -> str:
    return value.removeprefix("'")
