"""Weak labels and ids from a list of terms."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import replace
from functools import lru_cache

from mixcct_jax.text.sentence import Entity, Sentence
from mixcct_jax.text.words import comparable_words

MAX_ABBREVIATION = 4  # Capitals up to this length keep their case: "ALL" is not "all".

_TAIL = 64  # Of a longer prefix only the end is kept, or memory would be quadratic in its length.


class Dictionary:
    """Terms with their types and ids, under the keys that `term_key` makes."""

    def __init__(
        self, type_of_key: Mapping[str, str], id_of_key: Mapping[str, str] | None = None
    ) -> None:
        self.type_of_key, self.id_of_key = dict(type_of_key), dict(id_of_key or {})
        # Each term's first word, first two, and so on. Unlike a set, a dict of strings is not
        # walked by every full garbage collection, which would make long jobs quadratic.
        self._prefixes: dict[str, None] = {}
        self._longest = 0
        for key in self.type_of_key:
            folded = key if key.casefold() == key else key.casefold()  # It shares the memory.
            self._longest = max(self._longest, end := len(folded))
            while end > 0:
                self._prefixes[folded[max(0, end - _TAIL) : end]] = None
                end = folded.rfind(" ", 0, end)

    def __len__(self) -> int:
        return len(self.type_of_key)

    def __contains__(self, mention: str) -> bool:
        return _look_up(mention, self.type_of_key) is not None

    def types(self) -> set[str]:
        return set(self.type_of_key.values())

    def digest(self) -> str:
        """Equal for dictionaries with the same terms and types, whatever files they came from."""
        return hashlib.sha256(json.dumps(sorted(self.type_of_key.items())).encode()).hexdigest()

    def label(self, sentence: Sentence) -> Sentence:
        """Matches whole words from left to right, the longest term first, without overlaps."""
        words = [w if w.isascii() and w.isalnum() else _spaced(w) for w in sentence.words]
        find, prefixes, offsets = self.type_of_key.get, self._prefixes, sentence.offsets
        entities, free = [], 0
        for first in [n for n, word in enumerate(words) if word.casefold()[-_TAIL:] in prefixes]:
            last, phrase, longest = first, words[first], None
            while first >= free and (folded := phrase.casefold())[-_TAIL:] in prefixes:
                if name := find(phrase) or find(folded):
                    longest = last, name
                last += 1
                if last == len(words) or len(phrase) >= self._longest:
                    break
                phrase += " " + words[last]
            if longest:
                entities.append(Entity(offsets[first][0], offsets[longest[0]][1], longest[1]))
                free = longest[0] + 1
        return replace(sentence, entities=tuple(entities), overlapped=())

    def with_ids(self, sentence: Sentence) -> Sentence:
        """An entity whose text is a listed term gets that term's id, whatever its type."""
        entities = (
            replace(entity, id=_look_up(sentence.mention(entity), self.id_of_key))
            for entity in sentence.entities or ()
        )
        return replace(sentence, entities=tuple(entities))

    def with_missed(self, sentence: Sentence) -> Sentence:
        """Adds the matches that touch none of the sentence's entities."""
        own = sentence.entities or ()
        taken = {at for entity in own for at in range(entity.start, entity.end)}
        matches = self.label(sentence).entities or ()
        missed = [match for match in matches if taken.isdisjoint(range(match.start, match.end))]
        return replace(sentence, entities=tuple(sorted([*own, *missed], key=lambda e: e.start)))


def term_key(term: str) -> str:
    """Its words joined by spaces, and case-folded unless it is an abbreviation."""
    words = comparable_words(term)
    is_abbreviation = term.isupper() and sum(map(len, words)) <= MAX_ABBREVIATION
    return " ".join(words) if is_abbreviation else " ".join(words).casefold()


@lru_cache(maxsize=2**16)
def _spaced(text: str) -> str:
    """Splits anew, so that it does not matter whether "Wi-Fi" came as one word or three."""
    return " ".join(comparable_words(text))


def _look_up(mention: str, table: Mapping[str, str]) -> str | None:
    return table.get(_spaced(mention)) or table.get(_spaced(mention).casefold())
