"""Picks a file's reader: by the flag, else by the extension, else by the first records."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from itertools import chain, islice

from mixcct_jax.errors import InputError
from mixcct_jax.messages import log
from mixcct_jax.text.files import extension
from mixcct_jax.text.readers import (
    arrow,
    articles,
    brat,
    conll,
    json_values,
    markup,
    objects,
    page,
    plain,
    pubtator,
    sheets,
    text_table,
    word_table,
    workbook,
)
from mixcct_jax.text.readers.sheets import TEXT_NAMES
from mixcct_jax.text.readers.source import Source
from mixcct_jax.text.sentence import Sentence

Reader = Callable[[Source], Iterator[Sentence]]


def _json(source: Source) -> Iterator[Sentence]:
    return objects.read(source, json_values.objects(source))


def _table(source: Source, rows: Iterable[sheets.Row]) -> Iterator[Sentence]:
    rows = iter(rows)
    start = list(islice(rows, 40))
    head, rows, reading = list(sheets.trimmed(start)), chain(start, rows), source.reading
    is_texts = not source.labels and (reading.format == "csv" or reading.text_column)
    is_texts = is_texts or any(text_table.heads_entities(c) for _, c in head[: sheets.HEADER_ROWS])
    if reading.format == "word-csv" or (
        not is_texts and word_table.recognises(head, source.labels)
    ):
        return word_table.read(source, sheets.trimmed(rows))
    return text_table.read(source, rows)


def _csv(source: Source) -> Iterator[Sentence]:
    return _table(source, sheets.csv_rows(source, sheets.delimiter(source.head())))


def _workbook(source: Source) -> Iterator[Sentence]:
    found = dict(workbook.workbook_sheets(source))
    if len(found) > 1:
        log.info(f"{source.place()} has several sheets, and each is read: {', '.join(found)}.")
    tables = {name for name, rows in found.items() if any(any(cells[1:]) for _, cells in rows)}
    for source.sheet, rows in found.items():
        if source.labels and tables and source.sheet not in tables:
            source.notes.add("Sheets left out because one column holds no labels", source.place())
        elif len(found) > 1:  # Rows of several sheets must be told apart again.
            sheet = {"sheet": source.sheet}
            yield from (replace(s, meta=sheet | {**(s.meta or {})}) for s in _table(source, rows))
        else:
            yield from _table(source, rows)


_BY_FORMAT: dict[str | None, Reader] = {
    **dict.fromkeys(["text", "sentences", "paragraphs"], plain.read),
    **dict.fromkeys(["semeval", "pubmed", "bioc"], articles.read),
    **dict.fromkeys(["csv", "word-csv"], _csv),
    "conll": conll.read,
    "brat": brat.read,
    "pubtator": pubtator.read,
    "xlsx": _workbook,
    "parquet": arrow.read,
    "html": page.read,
}
_BY_EXTENSION: dict[str, Reader] = {
    **dict.fromkeys([".conll", ".iob", ".iob2", ".bio", ".iobes", ".bmes"], conll.read),
    **dict.fromkeys([".jsonl", ".ndjson", ".json"], _json),
    **dict.fromkeys([".parquet", ".arrow"], arrow.read),
    **dict.fromkeys([".html", ".htm"], page.read),
    ".pubtator": pubtator.read,
    ".csv": _csv,
    ".xlsx": _workbook,
    ".xml": articles.read,
}
UNSUPPORTED = {
    ".conllu": "CoNLL-U",
    ".spacy": "spaCy's DocBin",
    **dict.fromkeys([".xls", ".ods", ".numbers"], "A workbook other than .xlsx"),
    **dict.fromkeys([".pdf", ".docx", ".doc", ".odt", ".rtf"], "A formatted document"),
    **dict.fromkeys([".zip", ".tar", ".tgz", ".bz2", ".xz", ".zst"], "An archive"),
    **dict.fromkeys([".png", ".jpg", ".jpeg", ".gif", ".tif", ".tiff", ".webp"], "A picture"),
}


def read_bursts(source: Source) -> Iterator[Iterator[Sentence]]:
    """The file's records. Lines of raw text from a pipe come in a burst for each of its pauses."""
    source.heeds_pauses = not source.labels and source.reading.format != "paragraphs"
    reader = _choose(source)
    source.heeds_pauses &= reader in (plain.read, _json)
    yield reader(source)
    while source.resume():
        yield reader(source)


def _choose(source: Source) -> Reader:
    named, ending = source.reading.format, extension(source.file)
    if named in _BY_FORMAT:
        return _BY_FORMAT[named]
    if named:  # A kind of record, which a table can hold too.
        return _BY_EXTENSION[ending] if ending in (".csv", ".parquet") else _json
    if ending in UNSUPPORTED:
        raise _unsupported(source, UNSUPPORTED[ending])
    return _BY_EXTENSION.get(ending) or _by_first_bytes(source.start) or _by_first_lines(source)


def _by_first_bytes(start: bytes) -> Reader | None:
    if start.startswith(b"PAR1") and not start[:8].isalnum():
        return arrow.read
    if start.startswith(b"PK\x03\x04"):
        return _workbook
    return articles.read if markup.recognises(start) else None


def _by_first_lines(source: Source) -> Reader:
    head = source.head()
    if head and head[0].startswith("#FORMAT=WebAnno"):
        raise _unsupported(source, "WebAnno")
    if head and head[0].lower().startswith("<!doctype html"):
        return page.read
    if json_values.recognises(head):
        return _json
    if pubtator.recognises(head):
        return pubtator.read
    mark = sheets.delimiter(head)
    rows = [[value.strip('" ') for value in line.split(mark)] for line in head]
    if word_table.has_sentence_column(rows) and word_table.recognises(
        list(enumerate(rows)), source.labels
    ):
        return _csv
    if conll.recognises(source):
        return conll.read
    has_text_heading = bool(rows) and len(rows[0]) > 1 and any(map(TEXT_NAMES.fullmatch, rows[0]))
    is_words = mark != "\t" and word_table.recognises(list(enumerate(rows)), source.labels)
    if is_words or (has_text_heading and all(" " not in name for name in rows[0])):
        return _csv
    has_tabs = any("\t" in line.strip() for line in head)
    if source.labels:
        conll.refuse_raw_lines(source)
        # The column reader can say which line is at fault, unless this is prose.
        is_prose = not has_tabs and 2 * sum(len(line.split()) > 4 for line in head) > len(head)
        return plain.read if is_prose else conll.read
    is_table = (
        source.reading.text_column
        and len(rows[0] if rows else ()) > 1
        and source.reading.text_column in rows[0]
    )
    return _csv if is_table or (has_tabs and extension(source.file) == ".tsv") else plain.read


def _unsupported(source: Source, name: str) -> InputError:
    wanted = "CoNLL columns or JSON Lines" if source.labels else "plain text, CSV or JSON Lines"
    remedies = {"An archive": "Unpack it", "A picture": "Move it out of the way"}
    remedy = remedies.get(name, f"Save it as {wanted}")
    return InputError(f"{source.place()}: {name} is not supported. {remedy}.")
