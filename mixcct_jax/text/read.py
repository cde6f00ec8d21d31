"""Reading sentences from a file, a folder or standard input, in any supported format."""

import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path

from mixcct_jax.errors import InputError
from mixcct_jax.messages import log
from mixcct_jax.text import conll, plain, records
from mixcct_jax.text.files import Encoding, Lines, extension, list_files, place, read_lines
from mixcct_jax.text.sentence import Sentence
from mixcct_jax.text.tags import Labels, entity_types

# Takes the file's name, its lines, and how to read the labels.
Reader = Callable[[Path, Lines, Labels], Iterator[Sentence]]

_READERS: dict[str, Reader] = {
    **dict.fromkeys([".conll", ".iob", ".iob2", ".bio"], conll.read),
    **dict.fromkeys([".jsonl", ".ndjson", ".json"], records.read),
}
UNSUPPORTED_EXTENSIONS = {
    ".csv": "CSV",
    ".ann": "brat",
    ".conllu": "CoNLL-U",
    ".parquet": "Parquet",
    ".arrow": "Arrow",
    ".spacy": "spaCy's DocBin",
    ".xml": "XML",
    **dict.fromkeys([".html", ".htm"], "HTML"),
    **dict.fromkeys([".xlsx", ".xls", ".ods"], "A workbook"),
    **dict.fromkeys([".pdf", ".docx", ".doc", ".odt", ".rtf"], "A formatted document"),
    **dict.fromkeys([".zip", ".tar", ".tgz", ".bz2", ".xz", ".zst"], "An archive"),
}
_UNSUPPORTED_STARTS = {r"\s*<\?xml": "XML", r"\d+\|t\|": "PubTator", r"#FORMAT=WebAnno": "WebAnno"}
_HEAD_LINES = 40  # How much of a file is looked at to tell its format.


def read_labelled(
    path: str | Path, encoding: Encoding = "utf-8", bare_tags: bool = False
) -> list[Sentence]:
    """Every sentence with its entities, in file order."""
    sentences = list(_read(path, encoding, "bare" if bare_tags else "prefixed"))
    spellings: dict[str, str] = {}
    for name in entity_types(sentences):
        if (other := spellings.setdefault(name.casefold(), name)) != name:
            log.warning(f"{path}: {other!r} and {name!r} count as two types. Spell a type one way.")
    return sentences


def read_text(path: str | Path, encoding: Encoding = "utf-8") -> Iterator[Sentence]:
    """Streams sentences without their labels. Each line of plain text is one, even if blank."""
    return _read(path, encoding, None)


def _read(path: str | Path, encoding: Encoding, labels: Labels) -> Iterator[Sentence]:
    files = list_files(path)  # Outside the generator, so that a wrong name fails at once.
    for file in files:
        if extension(file) in UNSUPPORTED_EXTENSIONS:
            raise _unsupported(file, UNSUPPORTED_EXTENSIONS[extension(file)], bool(labels))
    return _read_files(files, encoding, labels)


def _read_files(files: list[Path], encoding: Encoding, labels: Labels) -> Iterator[Sentence]:
    documents: dict[tuple[Path, int], int] = {}  # Each file numbers its own from 0.
    for file in files:
        lines = read_lines(file, encoding)
        head = list(islice(lines, _HEAD_LINES))
        reader = _choose_reader(file, [line for _, line in head if line.strip()], bool(labels))
        for sentence in reader(file, chain(head, lines), labels):
            if sentence.document is not None:
                number = documents.setdefault((file, sentence.document), len(documents))
                sentence = replace(sentence, document=number)
            yield sentence


def _choose_reader(file: Path, head: list[str], labelled: bool) -> Reader:
    if extension(file) in _READERS:
        return _READERS[extension(file)]
    for start, name in _UNSUPPORTED_STARTS.items():
        if head and re.match(start, head[0]):
            raise _unsupported(file, name, labelled)
    if records.recognises(head):
        return records.read
    if conll.recognises(head):
        return conll.read
    has_tabs = any("\t" in line.strip() for line in head)
    if labelled:
        # The column reader can say which line is at fault, unless this is prose.
        is_prose = not has_tabs and 2 * sum(len(line.split()) > 4 for line in head) > len(head)
        return plain.read if is_prose else conll.read
    if has_tabs and extension(file) == ".tsv":
        raise _unsupported(file, "A table of texts", labelled)
    return plain.read


def _unsupported(file: Path, name: str, labelled: bool) -> InputError:
    wanted = (
        'CoNLL columns (word<TAB>tag), or JSON Lines with "text" and "entities"'
        if labelled
        else 'plain text with a sentence a line, or JSON Lines with "text"'
    )
    return InputError(f"{place(file)}: {name} is not supported yet. Save it as {wanted}.")
