"""A table of terms, with or without a header, types, synonyms and ids."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator

from mixcct_jax.errors import InputError
from mixcct_jax.messages import log
from mixcct_jax.reading import TermReading
from mixcct_jax.text import limits
from mixcct_jax.text.readers.sheets import Row, cell, without_empty_end
from mixcct_jax.text.readers.source import OpenFile
from mixcct_jax.text.terms.columns import CTD_HEADING, find_columns, header_index, is_known
from mixcct_jax.text.terms.entry import Entry


def read(
    source: OpenFile[TermReading], written: Iterable[Row], known: Collection[str], sheet: str = ""
) -> Iterator[Entry]:
    prefix = f"{source.place()}, " + (f"sheet {sheet!r}, row " if sheet else "line ")
    stripped = ((n, without_empty_end([value.strip() for value in cells])) for n, cells in written)
    rows = [row for row in stripped if row[1]]
    for number, cells in rows:
        limits.check_columns(len(cells), f"{prefix}{number}")
    header: list[str] = []
    if (index := header_index(rows, source, known)) is not None:
        (number, header), rows = rows[index], rows[index + 1 :]
        log.info(f"{prefix}{number}: reading from below the header {', '.join(header)!r:.80}.")
    if not rows:
        return
    width = max(len(header), 2) if header else _usual_width(rows)
    columns = find_columns(header, rows, width, source.reading, known, f"{prefix}{rows[0][0]}")
    if width > 1 and columns not in [(0, 1, [], None), (0, None, [], None)][: 1 + (width == 2)]:
        used = {columns.term, columns.type, columns.id, *columns.synonyms}
        unused = ", ".join(cell(header, n) or str(n + 1) for n in range(width) if n not in used)
        log.info(f"{source.place()}: taking {columns}." + f" Not used: {unused}." * bool(unused))
    ctd = CTD_HEADING.fullmatch(cell(header, columns.term))
    implied = _ctd_type(ctd[1], source, known) if ctd else ""
    synonyms = [(n, cell(cells, column)) for n, cells in rows for column in columns.synonyms]
    separator = re.compile(r"\|") if ctd else _separator(synonyms, source.reading, prefix)

    for number, cells in rows:
        where = f"{prefix}{number}"
        if len(cells) > width and not sheet:
            raise InputError(
                f"{where}: there are {len(cells)} columns, {cells}, where {width} are expected. "
                "Put a term that holds the separator in double quotes."
            )
        if len(cells) == 1 and not header:
            yield Entry(where, cells[0])
            continue
        name, id = cell(cells, columns.type) or implied, cell(cells, columns.id)
        yield Entry(where, cell(cells, columns.term), name, id)
        for column in columns.synonyms:
            for synonym in filter(None, map(str.strip, separator.split(cell(cells, column)))):
                yield Entry(where, synonym, name, id)


def _separator(cells: list[tuple[int, str]], reading: TermReading, prefix: str) -> re.Pattern[str]:
    """Commas may stand between synonyms or inside them, unless another mark is in use."""
    if reading.synonym_separator:
        return re.compile(f"{re.escape(reading.synonym_separator)}|\n")
    usual, flag = re.compile(r"[|;\n]"), reading.flag("synonym_separator")
    for number, text in () if any(usual.search(text) for _, text in cells) else cells:
        if re.search(r",(?!\d)", text):
            raise InputError(
                f"{prefix}{number}: {text!r:.80} may be several synonyms or one. If commas "
                f"separate them, add {flag} ',' and otherwise {flag} '|'."
            )
    return usual


def _usual_width(rows: list[Row]) -> int:
    """A few rows may lack their last cells, but one with more than most has a stray separator."""
    widths = Counter(len(cells) for _, cells in rows if len(cells) > 1)
    return widths.most_common(1)[0][0] if widths else 1


def _ctd_type(name: str, source: OpenFile[TermReading], known: Collection[str]) -> str:
    """CTD has a file for each kind of thing, which only the header names."""
    if source.reading.dictionary_type:
        return ""
    if known and not is_known(name, known):
        log.warning(f"{source.place()} lists {name} terms, but no type has that name.")
        return ""
    return name
