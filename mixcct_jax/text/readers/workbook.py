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
from mixcct_jax.text.readers.sheets import HEADINGS, Row, without_empty_end
from mixcct_jax.text.readers.source import OpenFile

_NOTES = re.compile(
    r"(?i)_?(read[-_ ]?me|notes?|about|info(rmation)?|instructions?|help|cover|legend|licen[cs]e"
    r"|meta[-_ ]?data|change[-_ ]?log|documentation|sources?|liesmich|hinweise|lisez[- ]?moi)\b.*"
)
_REMEDY = "save it as CSV"
_ROW_BYTES, _CELL_BYTES = 200, 8  # About what they take in memory, even if they are empty.


def workbook_sheets(source: OpenFile[Any]) -> Iterator[tuple[str, list[Row]]]:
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
    notes = [name for name, rows in filled.items() if _holds_notes(name, rows)]
    for name, rows in filled.items():
        if name in notes and len(notes) < len(filled):
            source.notes.add("Sheets of notes left out", f"{source.place()}, sheet {name!r}")
        else:
            yield name, rows


def _holds_notes(name: str, rows: list[Row]) -> bool:
    """By its name, unless it is a table of texts or terms that is called "Notes"."""
    if not _NOTES.fullmatch(name.strip()):
        return False
    is_headed = any(HEADINGS.fullmatch(value) or value.lower() == "term" for value in rows[0][1])
    return not (is_headed and "note" in name.lower())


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
