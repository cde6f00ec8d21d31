"""Picks a term list's reader: by the flag, else by the extension, else by the content."""

import re
from collections.abc import Collection, Iterator

from mixcct_jax.errors import InputError
from mixcct_jax.reading import TermFormat, TermReading
from mixcct_jax.text import limits
from mixcct_jax.text.files import extension
from mixcct_jax.text.readers import json_values, markup
from mixcct_jax.text.readers.choose import UNSUPPORTED
from mixcct_jax.text.readers.source import OpenFile
from mixcct_jax.text.readers.workbook import workbook_sheets
from mixcct_jax.text.terms import lines, mesh, patterns, table
from mixcct_jax.text.terms.entry import FORMAT, Entry

_FEATURE = re.compile(r"=>|[:&;][A-Za-z]\w+=")
_BY_EXTENSION: dict[str, TermFormat] = {
    **dict.fromkeys([".jsonl", ".ndjson", ".json"], "spacy"),
    ".xlsx": "xlsx",
    ".xml": "mesh",
}


def read_entries(source: OpenFile[TermReading], known: Collection[str]) -> list[Entry]:
    """`known` are the case-folded types to expect, which help to tell the columns apart."""
    entries = []
    for entry in _entries(source, known):
        if len(entry.term) > limits.TERM:
            raise InputError(
                f"{entry.where}: the term has {len(entry.term):,} characters, and the limit is "
                f"{limits.TERM:,}. {FORMAT}"
            )
        if entry.term.strip():
            entries.append(entry)
        else:
            source.notes.add("Empty terms left out", entry.where)
    if not entries:
        raise InputError(f"{source.place()} holds no terms. {FORMAT}")
    if source.reading.dictionary_format != "lines" and not any(entry.id for entry in entries):
        _refuse_marks(entries, source.reading)
    return entries


def _refuse_marks(entries: list[Entry], reading: TermReading) -> None:
    """Other tools put a term's features or its clean name behind it, and it would never match."""
    marked = [entry for entry in entries if "=" in entry.term or "|" in entry.term]
    if 2 * len(marked) <= len(entries):
        marked = [entry for entry in marked if _FEATURE.search(entry.term)]
    if marked:
        term = marked[0].term
        mark = _FEATURE.search(term) or re.search("[=|]", term)
        raise InputError(
            f"{marked[0]}, has {term[mark.start() if mark else 0 :]!r:.60} after the term, as the "
            "lists of GATE and FlashText do. Remove such marks, or put a tab before a type. If "
            f"they belong to the terms, add {reading.flag('dictionary_format')} lines."
        )


def _entries(source: OpenFile[TermReading], known: Collection[str]) -> Iterator[Entry]:
    match source.reading.dictionary_format or _format(source):
        case "lines":
            yield from (Entry(source.place(n), t.strip()) for n, t in source.lines() if t.strip())
        case "spacy":
            yield from patterns.read(source)
        case "mesh":
            yield from mesh.read(source)
        case "xlsx":
            for name, rows in workbook_sheets(source, of_terms=True):
                yield from table.read(source, rows, known, sheet=name)
        case "table":
            yield from table.read(source, lines.rows(source, known), known)


def _format(source: OpenFile[TermReading]) -> TermFormat:
    ending = extension(source.file)
    if name := UNSUPPORTED.get(ending) or {".parquet": "Parquet"}.get(ending):
        raise InputError(
            f"{source.place()}: {name} is not supported as a dictionary. Save it as CSV or .xlsx."
        )
    if ending in _BY_EXTENSION:
        return _BY_EXTENSION[ending]
    if source.start.startswith(b"PK\x03\x04"):
        return "xlsx"
    if markup.recognises(source.start):
        return "mesh"
    return "spacy" if json_values.recognises(source.head()) else "table"
