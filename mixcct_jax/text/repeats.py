"""Recognises sentences that are nearly the same as one seen before."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence

from mixcct_jax.text.overlap import runs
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
        holders = sorted((self._with_word.get(word, []) for word in words), key=len)
        return any(
            _are_alike(words, other) for each in holders[: _telling(words)] for other in each
        )


def repeat_groups(sentences: Sequence[Sentence]) -> Iterator[list[int]]:
    """The sentences' indices, in groups of which no two hold a repeat or a near-repeat.

    Sentences are joined by the same text, by a long run of words, or by most of their words.
    """
    sets = [word_set(sentence) for sentence in sentences]
    frequency = Counter(word for words in sets for word in words)
    # Two sets that are alike share one of their rarest words.
    rarest = [sorted(s, key=lambda w: (frequency[w], w))[: _telling(s)] for s in sets]
    texts = (content_words(sentence.text) for sentence in sentences)
    links = [[("".join(words),), *runs(words)] for words in texts]
    with_word, with_link = defaultdict(set), defaultdict(list)
    for index in range(len(sentences)):
        for word in rarest[index]:
            with_word[word].add(index)
        for link in links[index]:
            with_link[link].append(index)

    placed: set[int] = set()

    def place(indices: set[int]) -> list[int]:
        for index in indices:
            for word in rarest[index]:
                with_word[word].discard(index)
        placed.update(indices)
        return sorted(indices)

    for first in range(len(sentences)):
        group = place({first} - placed)
        for index in group:  # It grows meanwhile.
            near = set().union(*(with_word[word] for word in rarest[index]))
            found = {other for other in near if _are_alike(sets[index], sets[other])}
            found.update(*(with_link.pop(link, ()) for link in links[index]))
            group += place(found - placed)
        if group:
            yield group


def _telling(words: frozenset[str]) -> int:
    """One more than the words that a near-repeat may lack."""
    return 1 + len(words) - math.ceil(SIMILARITY * len(words) - 1e-9)


def _are_alike(words: frozenset[str], other: frozenset[str]) -> bool:
    shared = len(words & other)
    return shared >= SIMILARITY * (len(words) + len(other) - shared) - 1e-9
