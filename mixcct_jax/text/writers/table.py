"""CSV for a spreadsheet: a row for each entity, and one for each text that has none."""

import csv
import re
from collections.abc import Iterable
from typing import TextIO

from mixcct_jax.text.readers.text_table import ENTITY_COLUMNS
from mixcct_jax.text.sentence import Sentence

_LONG_TEXT = 1000  # A longer one stands only in its first row.
# A spreadsheet would run these as formulas. The apostrophe itself is here to keep reading exact.
_NEEDS_APOSTROPHE = re.compile(r"[-=+@'\s＝＋－＠]")


def write_csv(sentences: Iterable[Sentence], stream: TextIO) -> None:
    stream.write("\ufeff")  # Without the mark, Excel takes UTF-8 for a local encoding.
    writer = csv.writer(stream)
    writer.writerow(ENTITY_COLUMNS)
    for number, sentence in enumerate(sentences, 1):
        id, text = _id(sentence.id), _as_text(sentence.text)
        if not sentence.entities:
            writer.writerow(
                [number, id, text, "", "", "?" * (sentence.entities is None), "", "", ""]
            )
        for entity in sentence.entities or ():
            kind, mention = _as_text(entity.type), _as_text(sentence.mention(entity))
            span = [entity.start, entity.end, kind, mention, entity.score, _id(entity.id)]
            writer.writerow([number, id, text, *span])
            text = text if len(text) <= _LONG_TEXT else ""


def _as_text(value: str) -> str:
    return f"'{value}" if _NEEDS_APOSTROPHE.match(value) else value


def _id(id: str | int | None) -> str:
    """An id such as "007" must not come back as a number."""
    if isinstance(id, str) and id.isdecimal():
        return f"'{id}"
    return "" if id is None else _as_text(str(id))
