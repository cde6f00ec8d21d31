"""Plain text: a record for each line, or for each paragraph whose lines were wrapped."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice, pairwise

from mixcct_jax.errors import InputError, at
from mixcct_jax.text.files import BOM
from mixcct_jax.text.readers.source import Source
from mixcct_jax.text.sentence import Sentence
from mixcct_jax.text.words import sentence_from_text
from mixcct_jax.text.wrapping import ends_sentence, wrapped_lines

_WINDOW, _CONTEXT = 400, 100  # Lines that are judged together, and those above them that count.
_LONG_PARAGRAPH = 1000  # Lines. It is cut at the next sentence's end, which bounds memory.


def read(source: Source) -> Iterator[Sentence]:
    """Each line is in one record, so even a blank one is a record."""
    if source.labels:
        raise InputError(
            f"{source.place()} is plain text, which has no labels. Name a labelled file."
        )
    lines: list[str] = []
    for number, line, goes_on in _lines(source):
        lines.append(line)
        if not goes_on or (len(lines) > _LONG_PARAGRAPH and ends_sentence(line)):
            with at(source.place(number + 1 - len(lines))):
                sentence = sentence_from_text("".join(lines).rstrip("\r\n"))
            if len(lines) > 1 and not source.reading.format:
                source.notes.inform(
                    "wrapped lines are joined. The format `text` keeps them apart.",
                    source.place(number + 1 - len(lines)),
                )
            yield replace(sentence, is_wrapped=True) if len(lines) > 1 else sentence
            lines = []


def _lines(source: Source) -> Iterator[tuple[int, str, bool]]:
    """Each line with its number and its ending, and whether its text goes on in the next."""
    unread = ((number, line.removeprefix(BOM)) for number, line in source.lines_with_endings())
    if source.reading.format in ("text", "sentences"):
        yield from ((number, line, False) for number, line in unread)
        return
    above: list[str] = []
    window = list(islice(unread, _WINDOW))
    while window:
        following = list(islice(unread, _WINDOW))
        lines = [*above, *(line for _, line in window + following[:_CONTEXT])]
        if source.reading.format == "paragraphs":
            wrapped = {n for n, pair in enumerate(pairwise(lines)) if all(map(str.strip, pair))}
        else:
            wrapped = wrapped_lines(lines)
        for index, (number, line) in enumerate(window, len(above)):
            yield number, line, index in wrapped
        above, window = [line for _, line in window[-_CONTEXT:]], following
