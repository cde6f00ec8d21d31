"""The sheets of an .xlsx workbook, as rows of text."""

import re
import zipfile
from collections.abc import Iterator
from contextlib import suppress
from typing import IO, Any
from xml.etree.ElementTree import ParseError

from mixcct_jax.errors import InputError
from mixcct_jax.text import limits
from mixcct_jax.text.readers import markup
from mixcct_jax.text.readers.sheets import HEADER_ROWS, HEADINGS, TEXT_NAMES, Row, without_empty_end
from mixcct_jax.text.readers.source import OpenFile

_NOTES = re.compile(
    r"(?i)_?(read[-_ ]?me( first|\.\w+)?|notes?|about|info(rmation)?|instructions?|help|cover"
    r"|overview|legend|licen[cs]e|meta[-_ ]?data|change[-_ ]?log|documentation|liesmich|hinweise)"
)
_REMEDY = "save it as CSV"
_ROW_BYTES, _CELL_BYTES = 200, 8  # About what they take in memory, even if they are empty.


def workbook_sheets(
    source: OpenFile[Any], of_terms: bool = False
) -> Iterator[tuple[str, list[Row]]]:
    """Each sheet that holds something, with its name. A formula gives its last result."""
    try:
        with source.seekable() as (stream, packed):
            _check_parts(stream, packed, source.place())
            sheets = _sheets(stream, packed, source.place())
    except InputError:
        raise
    except Exception as error:  # Zip, XML and openpyxl itself each raise their own.
        raise InputError(
            f"{source.place()} is not a whole .xlsx workbook ({error}). Save it again, or as CSV."
        ) from error
    filled = {name: rows for name, rows in sheets.items() if rows}
    notes = [name for name, rows in filled.items() if _holds_notes(name, rows, of_terms)]
    for name, rows in filled.items():
        if name in notes and len(notes) < len(filled):
            source.notes.add("Sheets of notes left out", f"{source.place()}, sheet {name!r}")
        else:
            yield name, rows


def _holds_notes(name: str, rows: list[Row], of_terms: bool) -> bool:
    """By its name or, among terms, by its sentences. A sheet with a known header holds data."""
    filled = [cells for _, cells in rows if any(cells)]
    headings = [
        v.lower() for cells in filled[:HEADER_ROWS] for v in cells if v.lower() != name.lower()
    ]
    if any(v in ("term", "type") or TEXT_NAMES.fullmatch(v) for v in headings):
        return False
    if _NOTES.fullmatch(name.strip()):
        return not any(map(HEADINGS.fullmatch, headings)) or of_terms
    sentences = sum(len(cells) == 1 and len(cells[0].split()) > 3 for cells in filled)
    return of_terms and len(filled) < 30 and 2 * sentences > len(filled)


def _check_parts(stream: IO[bytes], packed: int, where: str) -> None:
    """openpyxl has no limits, and how safe its XML parser is depends on the environment."""
    with zipfile.ZipFile(stream) as archive:
        parts = archive.infolist()
        limits.check_unpacked(sum(part.file_size for part in parts), packed, where, _REMEDY)
        for part in parts:
            # With the other methods, zipfile does not stop at the stated size.
            if part.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                raise zipfile.BadZipFile("it is not packed with Deflate")
            # Pictures are no XML, and openpyxl complains of a broken part that it needs.
            with archive.open(part) as content, suppress(ParseError):
                list(markup.parse(markup.chunks(content), (), f"{where}, {part.filename}"))


def _sheets(stream: IO[bytes], packed: int, where: str) -> dict[str, list[Row]]:
    """Cells can share one long text, or lie far apart, so the size is counted again."""
    import openpyxl

    workbook = openpyxl.load_workbook(stream, read_only=True, data_only=True, keep_links=False)
    sheets: dict[str, list[Row]] = {}
    size = 0
    for sheet in workbook.worksheets:
        sheet.reset_dimensions()  # Some programs state a wrong size, which would cut rows off.
        rows = sheets[sheet.title] = []
        for number, values in enumerate(sheet.iter_rows(values_only=True), 1):
            cells = ["" if value is None else str(value) for value in values]
            size += _ROW_BYTES + _CELL_BYTES * len(cells) + sum(map(len, cells))
            limits.check_unpacked(size, packed, where, _REMEDY)
            rows.append((number, without_empty_end(cells) or ["", ""]))  # As ",", a row in CSV.
        while rows and not any(rows[-1][1]):
            rows.pop()
    return sheets
