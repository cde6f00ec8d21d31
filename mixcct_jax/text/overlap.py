"""Tells whether a text repeats a held-out one."""

from collections.abc import Iterable, Iterator

from mixcct_jax.text.sentence import Sentence
from mixcct_jax.text.words import content_words

SHARED_WORDS = 8  # So many in a row make two sentences the same.


class HeldOut:
    def __init__(self, sentences: Iterable[Sentence]) -> None:
        texts = [content_words(sentence.text) for sentence in sentences]
        # Joined without spaces, because CoNLL files split "don't" where raw text does not.
        self._texts = {"".join(words) for words in texts}
        self._runs = {run for words in texts for run in runs(words)}

    def equals(self, words: list[str]) -> bool:
        """`words` are a text's `content_words`."""
        return bool(words) and "".join(words) in self._texts

    def overlaps(self, words: list[str]) -> bool:
        return self.equals(words) or not self._runs.isdisjoint(runs(words))


def runs(words: list[str]) -> Iterator[tuple[str, ...]]:
    return zip(*[words[shift:] for shift in range(SHARED_WORDS)], strict=False)
