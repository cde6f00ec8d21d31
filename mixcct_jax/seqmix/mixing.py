"""Turns pairs of spans into sentences with soft labels."""

import dataclasses
import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from mixcct_jax.seqmix.fit import Fit
from mixcct_jax.seqmix.lexicon import Lexicon
from mixcct_jax.seqmix.pairing import Pair, Span
from mixcct_jax.text.sentence import Sentence
from mixcct_jax.text.tags import to_tags, with_tags
from mixcct_jax.text.write import to_record


@dataclass(frozen=True)
class Mixed:
    sentence: Sentence
    parents: tuple[tuple[Sentence, Span], ...]  # The words around the span are the first one's.
    lam: float  # The first parent's share.
    perplexity: float | None = None

    def record(self) -> dict[str, Any]:
        parents = [
            to_record(parent) | {"index": span.sentence, "window": [span.start, span.stop]}
            for parent, span in self.parents
        ]
        perplexity = self.perplexity and round(self.perplexity, 2)
        return to_record(self.sentence) | {
            "parents": parents,
            "lambda": self.lam,
            "perplexity": perplexity,
        }


class _Position(NamedTuple):
    """The two tagged words that meet at one place of a window."""

    first: str
    first_tag: str
    second: str
    second_tag: str
    lam: float

    @property
    def dominant(self) -> tuple[str, str]:
        return (self.first, self.first_tag) if self.lam >= 0.5 else (self.second, self.second_tag)

    @property
    def soft_label(self) -> dict[str, float]:
        if self.first_tag == self.second_tag:
            return {self.first_tag: 1.0}
        return {self.first_tag: self.lam, self.second_tag: round(1 - self.lam, 4)}


def mix(
    gold: Sequence[Sentence],
    pairs: Sequence[Pair],
    lams: Sequence[float],
    lexicon: Lexicon,
    fit: Fit | None,
) -> Iterator[Mixed]:
    """For each pair, both parents with their span replaced by the same mixed one.

    Where the spans are whole sentences, the two are equal.
    """

    def tagged(span: Span) -> list[tuple[str, str]]:
        sentence = gold[span.sentence]
        return list(zip(sentence.words, to_tags(sentence), strict=True))[span.words]

    windows = [
        [_Position(*u, *v, lam) for u, v in zip(tagged(first), tagged(second), strict=True)]
        for (first, second), lam in zip(pairs, lams, strict=True)
    ]
    positions = list(itertools.chain(*windows))
    found = iter(
        lexicon.between(
            [position.first for position in positions],
            [position.second for position in positions],
            [position.lam for position in positions],
            [fit.masks(*position.dominant) if fit else [] for position in positions],
        )
    )
    for pair, lam, window in zip(pairs, lams, windows, strict=True):
        words = [next(found) for _ in window]
        parents = tuple((gold[span.sentence], span) for span in pair)
        yield Mixed(_replaced(*parents[0], words, window), parents, lam)
        yield Mixed(_replaced(*parents[1], words, window), parents[::-1], round(1 - lam, 4))


def _replaced(parent: Sentence, span: Span, mixed: list[str], window: list[_Position]) -> Sentence:
    words, tags = parent.words, to_tags(parent)
    soft_labels = [{tag: 1.0} for tag in tags]
    words[span.words] = mixed
    tags[span.words] = [position.dominant[1] for position in window]
    soft_labels[span.words] = [position.soft_label for position in window]
    # Records drop the space at an entity's ends, which would put words and labels out of step.
    words = [word.strip() or "_" for word in words]
    sentence = with_tags(Sentence.from_words(words), tags)
    return dataclasses.replace(sentence, soft_labels=tuple(soft_labels))
