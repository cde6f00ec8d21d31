"""Findings about how the encoder splits this text."""

from collections.abc import Iterator, Sequence

import numpy as np

from mixcct_jax.audit.findings import Finding
from mixcct_jax.batches.pieces import Splitter
from mixcct_jax.text.sentence import Sentence
from mixcct_jax.text.words import split_like_raw_text

_MAX_PIECES, _MAX_UNKNOWN = 2.0, 0.05  # For each word of letters.


def audit_pieces(
    sentences: Sequence[Sentence], splitter: Splitter, name: str, flag: str = "--model.encoder"
) -> Iterator[Finding]:
    words = [split_like_raw_text(sentence).words for sentence in sentences]
    split = splitter.split(words)
    if long := [s.text for s, windows in zip(sentences, split, strict=True) if len(windows) > 1]:
        yield Finding(
            "long-sentences",
            "note",
            f"Sentences of more than {splitter.max_length} pieces: {len(long):,}. They are read "
            "in windows, and nothing is cut off.",
            "If they are whole documents, check --data.language, or put a blank line between the "
            "sentences of a CoNLL file.",
            long,
        )
    letters = [[word for word in sentence if word[:1].isalpha()] for sentence in words]
    ids = [window.ids[1:-1] for windows in splitter.split(letters) for window in windows]
    if not ids:
        return
    pieces, count = np.concatenate(ids), sum(map(len, letters))
    unknown = np.sum(pieces == splitter.special.unknown) / count
    if len(pieces) / count > _MAX_PIECES or unknown > _MAX_UNKNOWN:
        yield Finding(
            "many-pieces",
            "warning",
            f"{name} splits a word of this text into {len(pieces) / count:.1f} pieces, and does "
            f"not know {unknown:.0%} of them. It was probably made for another language or field.",
            f"Set --data.language, or name an encoder for this text with {flag}.",
        )
