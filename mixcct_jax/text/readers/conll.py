"""CoNLL columns: a word and its tag on each line, and a blank line after each sentence."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

from mixcct_jax.errors import InputError, at
from mixcct_jax.messages import log
from mixcct_jax.text.files import place
from mixcct_jax.text.readers.notes import ONE_SENTENCE
from mixcct_jax.text.readers.source import Source
from mixcct_jax.text.readers.tag_columns import (
    are_tags,
    chosen_tag_column,
    entity_layers,
    refuse_characters,
    with_layers,
)
from mixcct_jax.text.readers.word_table import (
    LONG_SENTENCE,
    TAG_HEADER,
    WORD_HEADER,
    has_sentence_column,
)
from mixcct_jax.text.sentence import Sentence
from mixcct_jax.text.tags import from_bare, is_prefixed, is_tag, parse_tag
from mixcct_jax.text.words import checked

DOCUMENT_MARK = "-DOCSTART-"

_LAYOUT_LINES = 200  # The columns' meaning is taken from this many lines.
_QUOTED = re.compile(r'".+"')
_FORMAT = (
    "Each line needs a word and its tag, such as 'Lima<TAB>B-LOC', "
    "with a blank line after each sentence."
)


class _Row(NamedTuple):
    line: int
    word: str
    tags: tuple[str, ...]  # One for each layer.


@dataclass(frozen=True)
class _Layout:
    width: int
    word: int
    tag: int
    nested: tuple[int, ...] = ()  # Columns of entities that lie inside those of `tag`.


def recognises(source: Source) -> bool:
    """Whether a file's first lines are columns rather than prose, such as "Take vitamin B"."""
    head = source.head()
    rows = [_cells(line) for line in head if not line.startswith("#")]
    if any(row[:1] == [DOCUMENT_MARK] for row in rows):
        return True
    tagged = [row for row in rows if len(row) > 1 and is_tag(row[-1])]
    aligned = max(Counter(map(len, tagged)).values(), default=0)
    if any("\t" in line.strip() for line in head):
        is_columns = (2 * aligned >= len(rows) and aligned > 0) or _has_bare_tags(rows)
        has_sentences = source.has_blank_line() or any(row[:1] == ["."] for row in rows)
        if is_columns and (source.labels or source.reading.bare_tags or has_sentences):
            return True
    # Inner layers of tags may hold nothing but O.
    width = min(map(len, tagged), default=0)
    words = [row[0] for row in tagged]
    is_tags = any(are_tags(words, [row[n] for row in tagged]) for n in range(-1, -width, -1))
    return 2 * aligned > len(rows) and is_tags


def refuse_raw_lines(source: Source) -> None:
    """For a file that labels are wanted from, and that `recognises` has not recognised."""
    rows = [_cells(line) for line in source.head()]
    tags = [row[-1] for row in rows if len(row) > 1]
    is_doubtful = len(rows) > 1 and all(len(tag) == 1 and is_tag(tag) for tag in tags)
    if tags and is_doubtful and not all(row[0].islower() for row in rows):
        raise InputError(
            f"{source.place()}: lines such as {source.head()[0][:80]!r} may be raw text, which has "
            f"no labels. If they end in tags, add {source.reading.flag('format')} conll."
        )


def _has_bare_tags(rows: list[list[str]]) -> bool:
    """Such as "dog<TAB>NOUN": single words in even columns, of which the last repeats itself."""
    is_even = len({len(row) for row in rows}) == 1 and len(rows[0]) > 1
    is_words = not any(" " in cell for row in rows for cell in row)
    return is_even and is_words and len({row[-1] for row in rows}) < len(rows)


def read(source: Source) -> Iterator[Sentence]:
    rows: list[_Row] = []
    document = None
    lengths: list[int] = []  # Of the first sentence and the latest.
    for row in chain(_rows(source), [None]):
        if row and row.word != DOCUMENT_MARK:
            rows.append(row)
            continue
        if rows:
            lines, words, tags = zip(*rows, strict=True)
            with at(source.place(lines[0])):
                sentence = replace(checked(Sentence.from_words(words)), document=document)
            if source.labels:
                layers = list(zip(*tags, strict=True))
                sentence = with_layers(sentence, layers, source, source.place(lines[0]))
            yield sentence
            lengths, rows = [*lengths[:1], len(words)], []
        if row:
            document = 0 if document is None else document + 1
    if len(lengths) == 1 and lengths[0] > LONG_SENTENCE:
        source.notes.add(ONE_SENTENCE, source.place())


def _rows(source: Source) -> Iterator[_Row | None]:
    """None ends a sentence."""
    file, lines, is_bare = source.file, source.lines(), source.reading.bare_tags
    header, head = _split_header(file, list(islice(lines, _LAYOUT_LINES)))
    if source.labels and any(sum(map(is_tag, _cells(line)[1:])) > 1 for _, line in head):
        head += lines  # A column's first entity may come late.
    find_layout = _find_bare_layout if is_bare else _find_layout
    layout = find_layout(source, header, [_cells(line) for _, line in head])
    if source.labels and layout.width == 2:
        rows = [["", *_cells(line)][-2:] for _, line in head if line.strip()]
        refuse_characters(source, [row[0] for row in rows], [row[1] for row in rows])
    for number, line in chain(head, lines):
        cells = _cells(line)
        if not line.strip():
            yield None
        elif cells[0] == DOCUMENT_MARK:
            yield _Row(number, DOCUMENT_MARK, ())
        elif _is_comment(line, cells, layout, is_bare):
            source.notes.add("Comment lines skipped", place(file, number))
        elif line[0] in " \t" and len(cells) == layout.width - 1 and cells[-1] == "O":
            source.notes.add("Lines with a blank word skipped", place(file, number))
        elif source.labels and len(cells) == 1:
            raise InputError(f"{place(file, number)}: {line[:80]!r} has one column. {_FORMAT}")
        elif len(cells) != layout.width:
            raise InputError(
                f"{place(file, number)}: {line[:80]!r} has {len(cells)} columns, but most lines "
                f"have {layout.width}. {_FORMAT}"
            )
        else:
            tag = from_bare(cells[layout.tag]) if is_bare else cells[layout.tag]
            if source.labels:
                _check_tag(file, number, line, tag)
            yield _Row(number, cells[layout.word], (tag, *(cells[n] for n in layout.nested)))


def _cells(line: str) -> list[str]:
    """Where tabs separate the columns, a word may hold spaces."""
    line = line.strip(" \t")
    cells = (cell.strip(" ") for cell in line.split("\t" if "\t" in line else " "))
    filled = [cell for cell in cells if cell]
    # Spreadsheets quote either every cell or only a quotation mark. Any other quote is text.
    if '"' in line and all(map(_QUOTED.fullmatch, filled)):
        return [cell[1:-1].replace('""', '"') for cell in filled]
    return ['"' if cell == '""""' else cell for cell in filled]


def _is_comment(line: str, cells: list[str], layout: _Layout, is_bare: bool) -> bool:
    """A hashtag or a number sign with a tag beside it is data."""
    if not (line.startswith("# ") or line.rstrip() == "#"):
        return False
    if len(cells) == layout.width and is_bare:
        return layout.word > 0 or "=" in cells  # Any cell could be a tag, but for "# key = value".
    if len(cells) == layout.width:
        return layout.width > 1 and not is_tag(cells[layout.tag])
    return True


def _split_header(
    file: Path, head: list[tuple[int, str]]
) -> tuple[list[str], list[tuple[int, str]]]:
    """The column names, if there are any, and the lines below. A title above them is dropped."""
    for index, (number, line) in enumerate(head[:5]):
        cells = _cells(line)
        if len(cells) > 1 and is_tag(cells[-1]):
            break
        if any(map(WORD_HEADER.fullmatch, cells)) and any(map(TAG_HEADER.fullmatch, cells)):
            log.info(f"{place(file, number)}: reading from below the header {line.strip()!r}.")
            return cells, head[index + 1 :]
    return [], head


def _find_layout(source: Source, header: list[str], rows: list[list[str]]) -> _Layout:
    """The word comes first and the tag last, unless the content shows otherwise."""
    rows = [row for row in rows if row and row[0] != DOCUMENT_MARK]
    rows = [row for row in rows if row[0] != "#"] or [row for row in rows if is_tag(row[-1])]
    tagged = [row for row in rows if len(row) > 1 and is_tag(row[-1])]
    width = Counter(map(len, tagged or rows)).most_common(1)[0][0] if rows else 2
    rows = [row for row in rows if len(row) == width]
    word = int(_is_numbered(source.file, header, rows, width))
    header = header if len(header) == width else []
    columns = list(range(word + 1, width))
    if header:
        word = next(n for n, name in enumerate(header) if WORD_HEADER.fullmatch(name))
        columns = [n for n, name in enumerate(header) if TAG_HEADER.fullmatch(name)]
    elif width == 2 and len(rows) > 1 and all(is_tag(row[0]) for row in rows) and rows != tagged:
        return _Layout(width, word=1, tag=0)
    if (chosen := chosen_tag_column(source, header, width)) is not None:
        return _Layout(width, word, chosen)
    # One faulty tag gets its message later, and must not hand the choice to another column.
    tags = [n for n in columns if 2 * sum(is_tag(row[n]) for row in rows) > len(rows)]
    named = {header[n] if header else f"column {n + 1}": n for n in tags or columns[-1:] or [0]}
    layers = entity_layers(source, {name: [row[n] for row in rows] for name, n in named.items()})
    tag, *nested = (named[name] for name in layers)
    return _Layout(width, word, tag, tuple(nested))


def _find_bare_layout(source: Source, header: list[str], rows: list[list[str]]) -> _Layout:
    """The tags are in the last column that has bare ones, as a chunk or entity column has none."""
    file = source.file
    rows = [row for row in rows if row and row[0] != DOCUMENT_MARK]
    data = [row for row in rows if row[0] != "#"] or rows
    width = Counter(map(len, data)).most_common(1)[0][0] if data else 2
    data = [row for row in data if len(row) == width]
    word = int(_is_numbered(file, header, data, width))
    columns = list(range(word + 1, width))
    if len(header) == width:
        word = next(c for c, name in enumerate(header) if WORD_HEADER.fullmatch(name))
        columns = [c for c, name in enumerate(header) if TAG_HEADER.fullmatch(name)]
    bare = [c for c in columns if any(not is_prefixed(row[c]) and row[c] != "_" for row in data)]
    if (chosen := chosen_tag_column(source, header, width)) is not None:
        return _Layout(width, word, chosen)
    tag, flag = (bare or columns or [0])[-1], source.reading.flag("tag_column")
    if width > 2:
        log.info(f"{place(file)}: reading bare tags from column {tag + 1}. {flag} chooses another.")
    words, tags = (len({row[column] for row in data}) for column in (word, tag))
    if tags > words and source.labels:
        raise InputError(
            f"{place(file)} begins with {tags} different tags for {words} different words. If the "
            f"columns are swapped, put the word first. If not, add {flag} {tag + 1}."
        )
    return _Layout(width, word, tag)


def _is_numbered(file: Path, header: list[str], rows: list[list[str]], width: int) -> bool:
    """Whether the first column numbers the words."""
    if has_sentence_column([header, *rows] if header else rows):
        raise InputError(
            f"{place(file)} has a column of sentence numbers. Separate its columns by tabs or "
            "commas, and name the file .csv."
        )
    return width > 2 and len(rows) > 1 and all(row[0].isdecimal() for row in rows)


def _check_tag(file: Path, number: int, line: str, tag: str) -> None:
    try:
        parse_tag(tag)
    except InputError as error:
        # A line of prose ends in a word that is no tag, and needs more than a spelling.
        advice = f"{error} {_FORMAT}" if "\t" not in line else error
        raise InputError(f"{place(file, number)}: {advice}") from None
