"""CSV for a spreadsheet: a row for each entity, and one for each text that has none."""

import csv
import json
import re
import tempfile
from collections.abc import Iterable, Iterator
from typing import Any, TextIO

from mixcct_jax.text.files import printable
from mixcct_jax.text.readers.text_table import ENTITY_COLUMNS, META_PREFIX
from mixcct_jax.text.sentence import Sentence

_LONG_TEXT = 1000  # A longer one stands only in its first row.
_NUMBER = re.compile(r"-?[0-9]+([.,][0-9]+)?")
# A spreadsheet would run these as formulas. The apostrophe itself is here to keep reading exact.
_NEEDS_APOSTROPHE = re.compile(r"[-=+@'\s＝＋－＠]")


def write_csv(sentences: Iterable[Sentence], stream: TextIO) -> None:
    """The rows wait in a file, since even the last record may add a column to the header."""
    names: dict[str, None] = {}
    with tempfile.TemporaryFile("w+", encoding="utf-8") as waiting:
        for number, sentence in enumerate(sentences, 1):
            meta = {name: _cell(value) for name, value in (sentence.meta or {}).items()}
            names |= dict.fromkeys(meta)
            print(json.dumps([list(_rows(number, sentence)), meta]), file=waiting)
        waiting.seek(0)
        stream.write("\ufeff")  # Without the mark, Excel takes UTF-8 for a local encoding.
        writer = csv.writer(stream)
        writer.writerow([*ENTITY_COLUMNS, *map(_heading, names)])
        for rows, meta in map(json.loads, waiting):
            cells = [meta.get(name, "") for name in names]
            for row in rows:
                writer.writerow([*row, *cells])
                cells = [cell if len(cell) <= _LONG_TEXT else "" for cell in cells]


def _rows(number: int, sentence: Sentence) -> Iterator[list[Any]]:
    id, text = _id(sentence.id), _as_text(sentence.text)
    if not sentence.entities:
        yield [number, id, text, "", "", "?" * (sentence.entities is None), "", "", ""]
    for entity in sentence.all_entities:
        kind, mention = _as_text(entity.type), _as_text(sentence.mention(entity))
        yield [
            number,
            id,
            text,
            entity.start,
            entity.end,
            kind,
            mention,
            entity.score,
            _id(entity.id),
        ]
        text = text if len(text) <= _LONG_TEXT else ""


def _heading(name: str) -> str:
    is_taken = name.strip().lower() in ENTITY_COLUMNS or name.startswith(META_PREFIX)
    return _cell(META_PREFIX * is_taken + name)


def _cell(value: Any) -> str:
    """Of a user's column. A negative number is no formula, and stays a number."""
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    if value is None or _NUMBER.fullmatch(text):
        return "" if value is None else text
    return _as_text(printable(text))


def _as_text(value: str) -> str:
    return f"'{value}" if _NEEDS_APOSTROPHE.match(value) else value


def _id(id: str | int | None) -> str:
    """An id such as "007" must not come back as a number."""
    if isinstance(id, str) and id.isdecimal():
        return f"'{id}"
    return "" if id is None else _as_text(str(id))
