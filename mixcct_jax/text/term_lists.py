"""Term files: a term a line, or a table of terms and types."""

import csv
import re
from collections import Counter
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import NamedTuple

from mixcct_jax.errors import InputError
from mixcct_jax.messages import log
from mixcct_jax.text import records
from mixcct_jax.text.files import Encoding, extension, place, read_lines
from mixcct_jax.text.read import UNSUPPORTED_EXTENSIONS
from mixcct_jax.text.tags import type_name
from mixcct_jax.text.tally import Tally

FORMAT = "Each line needs a term and then its type, such as 'renal failure<TAB>Disease'."

_TERM_HEADER = re.compile(r"(term|name|word|phrase|keyword|pattern|entity|text)s?", re.IGNORECASE)
_TYPE_HEADER = re.compile(r"(entity[-_ ]?)?(type?|label|category|class|tag)s?", re.IGNORECASE)
_COMMENT = re.compile(r"#(\s|$)|sep=.$")  # Excel reads and writes "sep=;".
_HEADER_ROWS = 5  # A title may stand above the header.
_SAMPLE_LINES = 2000

Row = tuple[int, list[str]]  # A line's number and its cells, without empty ones at the end.


class Entry(NamedTuple):
    line: int
    term: str
    type: str  # Empty if the line gives none.


def read_entries(file: Path, types: Sequence[str], encoding: Encoding, tally: Tally) -> list[Entry]:
    """The file's entries. `types` are the ones to expect, which help to tell the columns apart."""
    lines = _content_lines(file, encoding, tally)
    known = {name.casefold() for name in types}
    delimiter = _delimiter(file, [line for _, line in lines], known)
    rows = [(n, cells) for n, line in lines if (cells := _cells(file, n, line, delimiter))]
    header, rows = _split_header(file, rows, known)
    if not rows:
        raise InputError(f"{place(file)} holds no terms. {FORMAT}")
    width = max(len(header), 2) if header else _usual_width(rows)
    term_column, type_column = _columns(file, header, rows, width, known)
    entries = []
    for number, cells in rows:
        if len(cells) > width:
            raise InputError(
                f"{place(file, number)}: there are {len(cells)} columns, {cells}, where {width} "
                f"are expected. Put a term that holds {delimiter!r} in double quotes."
            )
        if len(cells) == 1 and not header:
            entries.append(Entry(number, cells[0], ""))
        else:
            name = "" if type_column is None else _cell(cells, type_column)
            entries.append(Entry(number, _cell(cells, term_column), type_name(name)))
    return entries


def _cell(cells: list[str], column: int) -> str:
    return cells[column] if column < len(cells) else ""


def _content_lines(file: Path, encoding: Encoding, tally: Tally) -> list[tuple[int, str]]:
    name = None if extension(file) == ".csv" else UNSUPPORTED_EXTENSIONS.get(extension(file))
    lines = [] if name else [(n, line) for n, line in read_lines(file, encoding) if line.strip()]
    if extension(file) in (".json", ".jsonl") or records.recognises([t for _, t in lines[:3]]):
        name = "JSON"
    if name:
        raise InputError(
            f"{place(file)}: {name} is not supported as a dictionary yet. Save it as TSV or CSV. "
            f"{FORMAT}"
        )
    content = []
    for number, line in lines:
        if _COMMENT.match(line):
            tally.add("Comment lines skipped", place(file, number))
        else:
            content.append((number, line))
    return content


def _delimiter(file: Path, lines: list[str], known: set[str]) -> str:
    """A tab, unless commas or semicolons make columns rather than being part of the terms."""
    sample = lines[:_SAMPLE_LINES]
    is_csv = extension(file) == ".csv"
    with_tabs = sum("\t" in line.strip() for line in lines)
    if with_tabs > (len(lines) // 2 if is_csv else 0):
        return "\t"
    tables = {mark: [_split(line, mark) for line in sample] for mark in ";,"}
    mark = max(tables, key=lambda mark: sum(len(row) > 1 for row in tables[mark]))
    split = [row for row in tables[mark] if len(row) > 1]
    # "Aspirin,Drug" is two columns, but "Leukemia, acute" and "1,2-diol" are terms.
    tight = sum(row[1][:1].isalpha() for row in split)
    typed = sum(any(_is_known(cell, known) for cell in row) for row in split)
    if is_csv:
        has_columns = typed > 0 or 2 * len(split) > len(sample) or 2 * tight > len(split)
    else:
        has_columns = 2 * typed > len(sample) or tight == len(sample)
    return mark if has_columns else "\t"


def _split(line: str, mark: str) -> list[str]:
    """A rough split that minds quotes, and is only good for telling the delimiter."""
    return re.sub(r'"[^"]*"', lambda quoted: quoted[0][1:-1].replace(mark, ""), line).split(mark)


def _is_known(cell: str, known: Collection[str]) -> bool:
    return type_name(cell).casefold() in known


def _cells(file: Path, number: int, line: str, delimiter: str) -> list[str]:
    cells = line.split(delimiter)
    if '"' in line:
        # Line by line, so that a stray quote cannot swallow the lines below it.
        reader = csv.reader(
            [line.rstrip()], delimiter=delimiter, skipinitialspace=True, strict=True
        )
        try:
            cells = next(reader)
        except csv.Error:
            if delimiter != "\t":
                raise InputError(
                    f"{place(file, number)}: the quotes in {line[:80]!r} do not pair up. Keep each "
                    "term on one line, and double any quote inside a quoted term."
                ) from None
    cells = [cell.strip() for cell in cells]
    while cells and not cells[-1]:
        cells.pop()
    return cells


def _split_header(file: Path, rows: list[Row], known: set[str]) -> tuple[list[str], list[Row]]:
    for index, (number, cells) in enumerate(rows[:_HEADER_ROWS]):
        below = rows[index + 1 :]
        names = sum(bool(_TERM_HEADER.fullmatch(c) or _TYPE_HEADER.fullmatch(c)) for c in cells)
        if len(cells) == 1:
            is_header = index == 0 and cells[0].lower() in ("term", "terms", "name", "names")
            is_header = is_header and all(len(row) == 1 for _, row in below[:_HEADER_ROWS])
        else:
            # A type may be called "Category" and a term "name", but then the type comes again.
            values = known | {cell.casefold() for _, row in below[:_SAMPLE_LINES] for cell in row}
            fresh = not any(_is_known(cell, values) for cell in cells if cell)
            titled = all(len(row) == 1 for _, row in rows[:index])
            is_header = (names > 1 and index == 0) or (names > 0 and fresh and titled)
        if is_header:
            log.info(f"{place(file, number)}: reading from below the header {cells}.")
            return cells, below
    return [], rows


def _usual_width(rows: list[Row]) -> int:
    widths = Counter(len(cells) for _, cells in rows if len(cells) > 1)
    return widths.most_common(1)[0][0] if widths else 1


def _columns(
    file: Path, header: list[str], rows: list[Row], width: int, known: set[str]
) -> tuple[int, int | None]:
    """The term's column and the type's."""
    sample = [cells for _, cells in rows if len(cells) > 1]
    columns = [Counter(_cell(cells, index) for cells in sample) for index in range(width)]
    hits = [sum(n for cell, n in c.items() if known and _is_known(cell, known)) for c in columns]
    type_column = next((i for i, name in enumerate(header) if _TYPE_HEADER.fullmatch(name)), None)
    if type_column is None and any(hits):
        type_column = max(reversed(range(width)), key=hits.__getitem__)
    elif not header and width == 2:
        # Types repeat and terms do not.
        type_column = 0 if max(len(columns[0]), 2) < len(columns[1]) else 1
    elif not header and width > 2:
        raise InputError(
            f"{place(file, rows[0][0])}: it is unclear which of the {width} columns hold the term "
            "and the type. Add a header that names them 'term' and 'type'."
        )
    others = [index for index in range(width) if index != type_column]
    filled = [index for index in others if any(columns[index])] or others
    named = [index for index in others if _TERM_HEADER.fullmatch(_cell(header, index))]
    term_column = (named or filled)[0]
    if sample and (term_column, type_column, width) != (0, 1, 2):
        source = "no types" if type_column is None else f"types from column {type_column + 1}"
        log.info(f"{place(file)}: taking terms from column {term_column + 1}, and {source}.")
    return term_column, type_column
