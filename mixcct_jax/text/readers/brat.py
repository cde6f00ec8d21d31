"""brat standoff: a document in a .txt, and its spans in the .ann beside it."""

import re
from collections.abc import Iterator

from mixcct_jax.errors import InputError, at
from mixcct_jax.text.files import (
    BOM,
    brat_partner,
    decode_lines,
    open_bytes,
    place,
    printable,
    stem,
)
from mixcct_jax.text.readers.notes import DISCONTINUOUS
from mixcct_jax.text.readers.source import Source
from mixcct_jax.text.readers.spans import Span, with_spans
from mixcct_jax.text.sentence import Sentence
from mixcct_jax.text.words import sentence_from_text

_PART = r"\d{1,15} \d{1,15}"
_FILLED = re.compile(r"\S")
_SPAN = re.compile(rf"T\S*\s+(\S+)\s+({_PART}(?: ?; ?{_PART})*)(?:\s(.*))?")
_OTHER = re.compile(r"[REAMN#*]\S*\s")


def read(source: Source) -> Iterator[Sentence]:
    text = source.text()
    with at(source.place()):
        document = sentence_from_text(text, id=printable(stem(source.file)))
    file, lines = brat_partner(source.file), []
    if source.labels and file:
        with open_bytes(file) as stream:
            numbered = decode_lines(stream, file, source.reading.encoding)
            stripped = ((n, line.removeprefix(BOM).strip()) for n, line in numbered)
            lines = [(place(file, n), line) for n, line in stripped if line]
    if not (file and lines):  # brat makes an empty .ann for each document that nobody has opened.
        yield document
        return
    spans = []
    for where, line in lines:
        if found := _SPAN.fullmatch(line):
            spans.append(_span(found, document.text, source, where))
        elif _OTHER.match(line):
            source.notes.add("Relations, events, attributes and notes, which are not used", where)
        else:
            raise InputError(
                f"{where}: {line[:80]!r} is no line of brat's, such as 'T1<TAB>LOC 3 7<TAB>Lima'."
            )
    with at(place(file)):
        labelled = with_spans(document, spans, source, place(file))
    yield labelled


def _span(line: re.Match[str], text: str, source: Source, where: str) -> Span:
    edges = sorted(map(int, re.findall(r"\d+", line[2])))
    if any(_FILLED.search(text, *gap) for gap in zip(edges[1:-1:2], edges[2::2], strict=True)):
        source.notes.add(DISCONTINUOUS, where)
        return Span(edges[0], edges[-1], line[1])
    return Span(edges[0], edges[-1], line[1], line[3])
