"""Plain text: a sentence a line."""

from collections.abc import Iterator
from pathlib import Path

from mixcct_jax.errors import InputError
from mixcct_jax.text.files import Lines, place
from mixcct_jax.text.sentence import Sentence
from mixcct_jax.text.tags import Labels
from mixcct_jax.text.words import sentence_from_text


def read(file: Path, lines: Lines, labels: Labels) -> Iterator[Sentence]:
    if labels:
        raise InputError(f"{place(file)} is plain text, which has no labels. Name a labelled file.")
    return (sentence_from_text(line) for _, line in lines)
