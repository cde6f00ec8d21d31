"""CSV files and workbooks, as rows of text."""

import csv
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

from mixcct_jax.errors import InputError
from mixcct_jax.text.readers.source import OpenFile
from mixcct_jax.text.readers.tabs import tab_rows

Row = tuple[int, list[str]]  # Its first line's number, and its cells, less empty ones at the end.

HEADER_ROWS = 5  # A title may stand above the header.

_SEPARATOR_LINE = re.compile(r'"?sep=(.)"?\s*')  # Excel reads and writes "sep=;".


def delimiter(head: Sequence[str]) -> str:
    """The mark that gives the most lines the same number of cells. One column is split at tabs."""
    if head and (declared := _SEPARATOR_LINE.fullmatch(head[0])):
        return declared[1]

    def evenness(mark: str) -> float:
        unquoted = re.sub(rf'(?m)(?:^|(?<=[{mark}])) *"(?:[^"]|"")*(?:"|\Z)', "", "\n".join(head))
        counts = [line.count(mark) for line in unquoted.split("\n")]
        # A space after each mark shows prose, unless a typed header has that too.
        has_header = any(
            re.fullmatch(rf"[\w #-]+({mark} [\w #-]+)+", h) for h in head[:HEADER_ROWS]
        )
        is_prose = mark != "\t" and unquoted.count(f"{mark} ") == sum(counts) and not has_header
        if is_prose or not any(counts[:HEADER_ROWS]):
            return 0
        return Counter(filter(None, counts)).most_common(1)[0][1] / len(counts)

    return best if evenness(best := max("\t;,", key=evenness)) > 0.5 else "\t"


def csv_rows(source: OpenFile[Any], mark: str) -> Iterator[Row]:
    """Line breaks inside a quoted cell stay as they are."""
    if mark == "\t":
        yield from (
            (n, without_empty_end(cells)) for n, cells in tab_rows(source.lines_with_endings())
        )
        return
    csv.field_size_limit(2**31 - 1)
    lines = (line for _, line in source.lines_with_endings())
    is_typed = all(line.count(f"{mark} ") == line.count(mark) > 0 for line in source.head()[:1])
    reader, number = csv.reader(lines, delimiter=mark, skipinitialspace=is_typed, strict=True), 1
    try:
        for cells in reader:
            if not (number == 1 and _SEPARATOR_LINE.fullmatch(mark.join(cells))):
                yield number, without_empty_end(cells)
            number = reader.line_num + 1
    except csv.Error:
        raise InputError(
            f"{source.place(number)}: the quotes from here on do not pair up. Put a cell that "
            'holds a quotation mark in quotes, and double the mark, as in "a 15"" screen".'
        ) from None


def workbook_sheets(source: OpenFile[Any]) -> Iterator[tuple[str, list[Row]]]:
    """Each sheet that holds something, with its name. A formula gives its last result."""
    import openpyxl

    content = source.seekable()
    try:
        with content.open("rb") if hasattr(content, "open") else content as stream:
            workbook = openpyxl.load_workbook(stream, read_only=True, data_only=True)
            sheets = {sheet.title: _sheet_rows(sheet) for sheet in workbook.worksheets}
    except Exception as error:  # Zip, XML and openpyxl itself each raise their own.
        raise InputError(
            f"{source.place()} is not a whole .xlsx workbook ({error}). Save it again, or as CSV."
        ) from error
    yield from ((name, rows) for name, rows in sheets.items() if any(cells for _, cells in rows))


def _sheet_rows(sheet: Any) -> list[Row]:
    sheet.reset_dimensions()  # Some programs state a wrong size, which would cut rows off.
    return [
        (number, without_empty_end(["" if value is None else str(value) for value in values]))
        for number, values in enumerate(sheet.iter_rows(values_only=True), 1)
    ]


def without_empty_end(cells: list[str]) -> list[str]:
    while cells and not cells[-1].strip():
        cells.pop()
    return cells


def cell(cells: Sequence[str], column: int | None) -> str:
    return cells[column] if column is not None and column < len(cells) else ""


def column_named(header: Sequence[str], names: re.Pattern[str]) -> int | None:
    return next((n for n, name in enumerate(header) if names.fullmatch(name.strip())), None)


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
