"""Labelled sentences as tagged windows of pieces."""

import itertools
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from mixcct_jax.batches.labels import on_every_part
from mixcct_jax.batches.pieces import Example, Splitter
from mixcct_jax.text.sentence import Sentence
from mixcct_jax.text.tags import to_tags
from mixcct_jax.text.words import split_like_raw_text

_CHUNK = 4000  # Sentences that are tokenised together, each different word once.


def tagged_windows(
    sentences: Iterable[Sentence], splitter: Splitter, labels: Sequence[str]
) -> Iterator[tuple[Example, np.ndarray]]:
    classes = {label: number for number, label in enumerate(labels)}
    remaining = iter(sentences)
    while chunk := list(itertools.islice(remaining, _CHUNK)):
        # The head learns only at first pieces, and raw text will ask about each part of "Wi-Fi".
        parted = [split_like_raw_text(sentence) for sentence in chunk]
        split = splitter.split([sentence.words for sentence in parted])
        for sentence, parts, windows in zip(chunk, parted, split, strict=True):
            if sentence.soft_labels:
                tags = _soft_targets(sentence, parts, labels)
            else:
                tags = np.array([classes[tag] for tag in to_tags(parts)], np.int32)
            yield from ((window, tags[window.words]) for window in windows)


def _soft_targets(sentence: Sentence, parts: Sentence, labels: Sequence[str]) -> np.ndarray:
    weights = [[word.get(label, 0) for label in labels] for word in sentence.soft_labels or ()]
    first_parts = np.searchsorted(np.array(parts.offsets)[:, 0], np.array(sentence.offsets)[:, 0])
    return on_every_part(np.array(weights, np.float32), first_parts, len(parts.offsets))
