"""Taking a share of the training sentences, and holding out a dev set."""

import hashlib
import random
from collections import defaultdict
from collections.abc import Sequence

from mixcct_jax.text.repeats import repeat_groups
from mixcct_jax.text.sentence import Sentence
from mixcct_jax.text.words import comparable_words

MIN_DOCUMENTS = 20  # With fewer, the share that whole documents give is too far off.
MIN_DEV_SENTENCES = 5


def take_fraction(sentences: Sequence[Sentence], fraction: float, seed: int) -> list[Sentence]:
    """A random share, in file order. For one seed, a smaller share is part of every larger one."""
    # Python promises the same `random()` sequence in every version, but not the same `shuffle`.
    generator = random.Random(seed)
    order = sorted(range(len(sentences)), key=lambda _: generator.random())
    return [sentences[index] for index in sorted(order[: round(fraction * len(sentences))])]


def hold_out_dev(
    sentences: Sequence[Sentence], share: float
) -> tuple[list[Sentence], list[Sentence]]:
    """Train and dev. Dev is empty if there is too little to score on or to learn from.

    A hash of the text decides, so a document keeps its side when others are added or reordered.
    Near-repeats all go to the side of one of them.
    """
    documents = defaultdict(list)
    for sentence in sentences:
        if sentence.document is not None:
            documents[sentence.document].append(sentence)
    by_sentence = [_position([sentence]) for sentence in sentences]
    choices = [by_sentence]
    if len(documents) >= MIN_DOCUMENTS:
        positions = {number: _position(document) for number, document in documents.items()}
        by_document = [
            own if sentence.document is None else positions[sentence.document]
            for sentence, own in zip(sentences, by_sentence, strict=True)
        ]
        choices.insert(0, by_document)
    groups = [group for group in repeat_groups(sentences) if len(group) > 1]
    for choice in map(list, choices):
        for group in groups:
            is_large = len(group) > max(MIN_DEV_SENTENCES, share * len(sentences) / 2)
            # The first by text, as the lowest position would send most groups to dev.
            first = min(group, key=lambda index: (sentences[index].text, choice[index]))
            position = 1.0 if is_large else choice[first]  # A large one would be most of dev.
            for index in group:
                choice[index] = position
        train = [s for s, position in zip(sentences, choice, strict=True) if position >= share]
        dev = [s for s, position in zip(sentences, choice, strict=True) if position < share]
        if len(dev) >= MIN_DEV_SENTENCES and _has_entity(train) and _has_entity(dev):
            return train, dev
    return list(sentences), []


def _position(sentences: Sequence[Sentence]) -> float:
    """A number from 0 to 1 that depends on the text alone, and not on how it is spaced."""
    text = "".join(word for sentence in sentences for word in comparable_words(sentence.text))
    return int.from_bytes(hashlib.sha256(text.encode()).digest()[:6]) / 2**48


def _has_entity(sentences: Sequence[Sentence]) -> bool:
    return any(sentence.entities for sentence in sentences)
