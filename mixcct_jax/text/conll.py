"""CoNLL columns: a word and its tag on each line, and a blank line after each sentence."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, islice, pairwise
from pathlib import Path

from mixcct_jax.errors import InputError
from mixcct_jax.messages import log
from mixcct_jax.text.files import Lines, place
from mixcct_jax.text.sentence import Sentence
from mixcct_jax.text.tags import is_tag, parse_tag, with_tags
from mixcct_jax.text.tally import Tally

DOCUMENT_MARK = "-DOCSTART-"

_LAYOUT_LINES = 200  # The columns' meaning is taken from this many lines.
_WORD_HEADER = re.compile(r"(word|token|text|form)s?", re.IGNORECASE)
_TAG_HEADER = re.compile(r"(ner|bio|iob)?[-_ ]?(tags?|labels?)|ner|bio|iob|entity", re.IGNORECASE)
_FORMAT = (
    "Each line needs a word and its tag, such as 'Lima<TAB>B-LOC', "
    "with a blank line after each sentence."
)


@dataclass(frozen=True)
class _Layout:
    width: int
    word: int
    tag: int


def recognises(head: Sequence[str]) -> bool:
    """Whether a file's first lines are columns rather than prose, such as "Take vitamin B"."""
    rows = [_cells(line) for line in head if not line.startswith("#")]
    if any(row[:1] == [DOCUMENT_MARK] for row in rows):
        return True
    tagged = [row for row in rows if len(row) > 1 and is_tag(row[-1])]
    aligned = max(Counter(map(len, tagged)).values(), default=0)
    has_tabs = any("\t" in line.strip() for line in head)
    has_outside = any(row[-1] in ("O", "o") for row in tagged)
    if has_tabs:
        return 2 * aligned >= len(rows) and aligned > 0
    return 2 * aligned > len(rows) and aligned > 1 and (has_outside or aligned == len(rows))


def read(file: Path, lines: Lines, labelled: bool) -> Iterator[Sentence]:
    words: list[str] = []
    tags: list[str] = []
    document = None
    for row in chain(_rows(file, lines, labelled), [None]):
        if row and row[0] != DOCUMENT_MARK:
            words.append(row[0])
            tags.append(row[1])
            continue
        if words:
            sentence = replace(Sentence.from_words(words), document=document)
            yield with_tags(sentence, tags) if labelled else sentence
            words, tags = [], []
        if row:
            document = 0 if document is None else document + 1


def _rows(file: Path, lines: Lines, labelled: bool) -> Iterator[tuple[str, str] | None]:
    """Each line's word and tag, or None at the end of a sentence."""
    lines = iter(lines)
    head = _without_header(file, list(islice(lines, _LAYOUT_LINES)))
    layout = _find_layout([_cells(line) for _, line in head])
    tally = Tally()
    for number, line in chain(head, lines):
        cells = _cells(line)
        fits = len(cells) == layout.width
        if not line.strip():
            yield None
        elif cells[0] == DOCUMENT_MARK:
            yield DOCUMENT_MARK, "O"
        elif _is_comment(line, cells, layout):
            tally.add("Comment lines skipped", place(file, number))
        elif line[0] in " \t" and len(cells) == layout.width - 1 and cells[-1] == "O":
            tally.add("Lines with a blank word skipped", place(file, number))
        elif labelled and len(cells) == 1:
            raise InputError(f"{place(file, number)}: {line[:80]!r} has one column. {_FORMAT}")
        elif not fits:
            raise InputError(
                f"{place(file, number)}: {line[:80]!r} has {len(cells)} columns, but most lines "
                f"have {layout.width}. {_FORMAT}"
            )
        else:
            if labelled:
                _check_tag(file, number, line, cells[layout.tag])
            yield cells[layout.word], cells[layout.tag]
    tally.warn()


def _cells(line: str) -> list[str]:
    """Where tabs separate the columns, a word may hold spaces."""
    line = line.strip(" \t")
    cells = (cell.strip(" ") for cell in line.split("\t" if "\t" in line else " "))
    return [cell for cell in cells if cell]


def _is_comment(line: str, cells: list[str], layout: _Layout) -> bool:
    """A hashtag or a number sign with a tag beside it is data."""
    if not (line.startswith("# ") or line.rstrip() == "#"):
        return False
    if len(cells) == layout.width:
        return layout.width > 1 and not is_tag(cells[layout.tag])
    return True


def _without_header(file: Path, head: list[tuple[int, str]]) -> list[tuple[int, str]]:
    """Drops a row of column names, and any title above it."""
    for index, (number, line) in enumerate(head[:5]):
        cells = _cells(line)
        if len(cells) > 1 and is_tag(cells[-1]):
            break
        if any(map(_WORD_HEADER.fullmatch, cells)) and any(map(_TAG_HEADER.fullmatch, cells)):
            log.info(f"{place(file, number)}: reading from below the header {line.strip()!r}.")
            return head[index + 1 :]
    return head


def _find_layout(rows: list[list[str]]) -> _Layout:
    """The word comes first and the tag last, unless the content shows otherwise."""
    rows = [row for row in rows if row and row[0] != DOCUMENT_MARK]
    rows = [row for row in rows if row[0] != "#"] or [row for row in rows if is_tag(row[-1])]
    tagged = [row for row in rows if len(row) > 1 and is_tag(row[-1])]
    width = Counter(map(len, tagged or rows)).most_common(1)[0][0] if rows else 2
    rows = [row for row in rows if len(row) == width]
    if width == 2 and len(rows) > 1 and all(is_tag(row[0]) for row in rows) and rows != tagged:
        return _Layout(width, word=1, tag=0)
    if width > 2 and _counts_words([row[0] for row in rows]):
        # With nested entities, as in GermEval, the outer ones come first.
        columns = (c for c in range(2, width) if all(is_tag(row[c]) for row in rows))
        return _Layout(width, word=1, tag=next(columns, -1))
    return _Layout(width, word=0, tag=-1)


def _counts_words(column: list[str]) -> bool:
    if len(column) < 2 or not all(cell.isdecimal() for cell in column):
        return False
    return any(int(second) == int(first) + 1 for first, second in pairwise(column))


def _check_tag(file: Path, number: int, line: str, tag: str) -> None:
    try:
        parse_tag(tag)
    except InputError as error:
        advice = error if "\t" in line or len(_cells(line)) == 2 else f"{error} {_FORMAT}"
        raise InputError(f"{place(file, number)}: {advice}") from None
