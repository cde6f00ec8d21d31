"""Which words can stand in for a tagged one.

Commas, initials and function words lie near the middle of the embedding space, as does a mix of
two unrelated words. Left to itself, the search would tag a full stop as a person.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence

import numpy as np

from mixcct_jax.text.language import stop_words
from mixcct_jax.text.sentence import Sentence
from mixcct_jax.text.tags import to_tags

_FUNCTION_WORDS = stop_words("en") | {"a", "i", "'s"}


class Fit:
    def __init__(self, words: Sequence[str], labelled: Iterable[Sentence]) -> None:
        place = {word: index for index, word in enumerate(words)}
        self._shapes: dict[str, np.ndarray] = defaultdict(lambda: np.zeros(len(words), bool))
        self._types: dict[str, np.ndarray] = defaultdict(lambda: np.zeros(len(words), bool))
        self._unlabelled = np.ones(len(words), bool)
        for word, index in place.items():
            self._shapes[shape(word)][index] = True
        for sentence in labelled:
            for word, tag in zip(sentence.words, to_tags(sentence), strict=True):
                if word in place:
                    self._types[tag[2:]][place[word]] = True
                    self._unlabelled[place[word]] = False

    def masks(self, word: str, tag: str) -> list[np.ndarray]:
        """The words of the same shape, and those whose labels so far do not contradict `tag`."""
        return [self._shapes[shape(word)], self._types[tag[2:]] | self._unlabelled]


def shape(word: str) -> str:
    letters = "".join(filter(str.isalpha, word))
    if not letters:
        return "number" if any(map(str.isdigit, word)) else "mark"
    case = "upper" if letters.isupper() else "title" if letters[0].isupper() else "lower"
    if word.lower() in _FUNCTION_WORDS:
        return f"{case} function word"
    return f"{case} letter" if len(letters) == 1 else case
