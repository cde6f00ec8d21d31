"""Tells whether a text repeats a held-out one."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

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


def repeat_caveats(
    scored: Sequence[Sentence], known: Sequence[Sentence], part: str, other: str
) -> Iterator[str]:
    """Both are sentences. `part` names the scored ones, and `other` the known ones."""
    held = HeldOut(known)
    texts = [words for s in scored if (words := content_words(s.text)) and held.overlaps(words)]
    whole = sum(map(held.equals, texts))
    if texts:
        near = f", and {len(texts) - whole:,} share {SHARED_WORDS} words in a row with it"
        yield (
            f"{whole:,} of {len(scored):,} {part} sentences are also in {other}"
            f"{near * (len(texts) > whole)}. That flatters the score."
        )


def split_caveats(splits: Mapping[str, Sequence[Sentence]], part: str) -> Iterator[str]:
    """For the score on dev or test. `splits` has those and train, as sentences."""
    for other in ("train", "dev") if part == "test" else ("train",):
        yield from repeat_caveats(splits[part], splits[other], part, other)


def runs(words: list[str]) -> Iterator[tuple[str, ...]]:
    return zip(*[words[shift:] for shift in range(SHARED_WORDS)], strict=False)
