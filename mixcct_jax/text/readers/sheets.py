"""CSV files as rows of text."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from mixcct_jax.errors import InputError
from mixcct_jax.text import limits
from mixcct_jax.text.files import BOM
from mixcct_jax.text.readers.source import OpenFile
from mixcct_jax.text.readers.tabs import tab_rows

Row = tuple[int, list[str]]  # Its first line's number, and its cells.

HEADER_ROWS = 5  # A title may stand above the header.

TEXT_NAMES = re.compile(
    r"(review|full|raw)?[-_ ]?(text|body|content)s?|sentences?|abstracts?|reviews?|documents?",
    re.IGNORECASE,
)
# Usual headings in a table of texts, which no text of its own would be.
HEADINGS = re.compile(
    r"(?i)(\w+[-_ ])?(text|body|content|sentence|abstract|review|document|comment|message|note"
    r"|description|title|tweet|post|summary|question|answer|feedback|word|token|tag|id)s?"
)
_ID = re.compile(r"\S*\d\S*")
_SEPARATOR_LINE = re.compile(r'"?sep=([^"\s]|\t)"?\s*')  # Excel reads and writes "sep=;".


def delimiter(head: Sequence[str]) -> str:
    """The mark that gives the most lines the same number of cells. One column is split at tabs."""
    if head and (declared := _SEPARATOR_LINE.fullmatch(head[0])):
        return declared[1]

    def evenness(mark: str) -> float:
        unquoted = re.sub(rf'(?m)(?:^|(?<=[{mark}])) *"(?:[^"]+|"")*+(?:"|\Z)', "", "\n".join(head))
        counts = [line.count(mark) for line in unquoted.split("\n")]
        # A space after each mark shows prose, unless the lines begin with headings or ids.
        firsts = [line.partition(mark)[0].strip() for line in head]
        is_typed = any(_is_typed_header(line, mark) for line in head[:HEADER_ROWS]) or (
            2 * sum(_ID.fullmatch(first) is not None for first in firsts) > len(firsts)
        )
        is_prose = mark != "\t" and unquoted.count(f"{mark} ") == sum(counts) and not is_typed
        if is_prose or not any(counts[:HEADER_ROWS]):
            return 0
        return Counter(filter(None, counts)).most_common(1)[0][1] / len(counts)

    return best if evenness(best := max("\t;,", key=evenness)) > 0.5 else "\t"


def _is_typed_header(line: str, mark: str) -> bool:
    names = [name.strip() for name in line.split(mark)]
    is_short = all(re.fullmatch(r"[\w#-]+( [\w#-]+)?", name) for name in names)
    return len(names) > 1 and is_short and any(map(HEADINGS.fullmatch, names))


def csv_rows(source: OpenFile[Any], mark: str) -> Iterator[Row]:
    """Line breaks inside a quoted cell stay as they are."""
    rows = tab_rows(source.lines_with_endings()) if mark == "\t" else _quoted_rows(source, mark)
    for number, cells in rows:
        limits.check_columns(len(without_empty_end(cells)), source.place(number))
        yield number, cells


def allow_long_cells() -> None:
    csv.field_size_limit(2**31 - 1)


def _quoted_rows(source: OpenFile[Any], mark: str) -> Iterator[Row]:
    allow_long_cells()
    number = 1  # Of the line that begins the next row.
    lines = (x.removeprefix(BOM) if n == number else x for n, x in source.lines_with_endings())
    is_typed = all(line.count(f"{mark} ") == line.count(mark) > 0 for line in source.head()[:1])
    reader = csv.reader(lines, delimiter=mark, skipinitialspace=is_typed, strict=True)
    try:
        for cells in reader:
            if not (number == 1 and _SEPARATOR_LINE.fullmatch(mark.join(cells))):
                yield number, cells
            number = reader.line_num + 1
    except csv.Error:
        raise InputError(
            f"{source.place(number)}: the quotes from here on do not pair up. Put a cell that "
            'holds a quotation mark in quotes, and double the mark, as in "a 15"" screen".'
        ) from None


def without_empty_end(cells: list[str]) -> list[str]:
    end = len(cells)
    while end and not cells[end - 1].strip():
        end -= 1
    return cells[:end]


def trimmed(rows: Iterable[Row]) -> Iterator[Row]:
    return ((number, without_empty_end(cells)) for number, cells in rows)


def cell(cells: Sequence[str], column: int | None) -> str:
    return cells[column] if column is not None and column < len(cells) else ""


def column_named(header: Sequence[str], names: re.Pattern[str]) -> int | None:
    return next((n for n, name in enumerate(header) if names.fullmatch(name.strip())), None)


def whole_number(text: str) -> int | None:
    """`int` alone takes signs and underscores, and raises for thousands of digits."""
    return int(text) if text.isdecimal() and len(text) < 100 else None


def chosen_column(header: Sequence[str], width: int, choice: str, flag: str, where: str) -> int:
    """The column that a flag names by its heading or its number."""
    headings = [name.strip().casefold() for name in header]
    if choice.strip().casefold() in headings:
        return headings.index(choice.strip().casefold())
    if choice.isdecimal() and 1 <= int(choice) <= width:
        return int(choice) - 1
    named = f"one of {', '.join(map(repr, header))}, or " * bool(header)
    raise InputError(
        f"{where} has no column {choice!r}. Give {flag} {named}a number from 1 to {width}."
    )
