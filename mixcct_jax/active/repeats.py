"""Recognises sentences that are nearly the same as one seen before."""

import math
import re
from collections import defaultdict
from collections.abc import Iterable

from mixcct_jax.text.sentence import Sentence
from mixcct_jax.text.words import content_words

SIMILARITY = 0.7  # The least share of two sentences' different words that both must have.


def word_set(sentence: Sentence) -> frozenset[str]:
    """Without case, punctuation or order, and with all numbers alike."""
    return frozenset(re.sub(r"\d+", "0", word) for word in content_words(sentence.text))


class Seen:
    def __init__(self, sentences: Iterable[Sentence] = ()) -> None:
        self._with_word: dict[str, list[frozenset[str]]] = defaultdict(list)
        for sentence in sentences:
            self.add(word_set(sentence))

    def add(self, words: frozenset[str]) -> None:
        for word in words:
            self._with_word[word].append(words)

    def resembles(self, words: frozenset[str]) -> bool:
        # A match lacks only so many of the words, so it has one of that many plus one, the rarest.
        may_lack = len(words) - math.ceil(SIMILARITY * len(words) - 1e-9)
        holders = sorted((self._with_word.get(word, []) for word in words), key=len)
        return any(
            len(words & other) >= SIMILARITY * len(words | other) - 1e-9
            for others in holders[: may_lack + 1]
            for other in others
        )
