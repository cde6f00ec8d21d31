"""English running text to pool sentences."""

import re
from collections.abc import Iterable, Iterator

# Shorter ones are headings and exclamations; longer ones are lists or lack their full stops.
MIN_WORDS, MAX_WORDS = 4, 80

_BOUNDARY = re.compile(
    r"""
    (?<=[.!?]) (?<!\bvs\.) (?<!\be\.g\.) (?<!\bi\.e\.) (?<!\bet\ al\.) (?<!\b[DM]r\.)
        \s+ (?=["'(\[]?[A-Z0-9])
    | (?<=[a-z]{2}[.!?]) (?=[A-Z][a-z]|I\b)  # The space is missing: "better.The".
    """,
    re.VERBOSE,
)


def split_sentences(texts: Iterable[str]) -> Iterator[str]:
    for text in texts:
        for line in text.splitlines():
            yield from _BOUNDARY.split(line)


def pool_lines(sentences: Iterable[str]) -> Iterator[str]:
    """The sentences of ordinary length. Repeats and dev or test text are `build_pool`'s job."""
    for sentence in sentences:
        if MIN_WORDS <= len(re.findall("[a-z0-9]+", sentence.lower())) <= MAX_WORDS:
            yield " ".join(sentence.split())
