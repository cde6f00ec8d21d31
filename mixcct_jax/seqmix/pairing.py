"""The pairing function: spans of equal length, from different sentences, rich in entity words."""

import itertools
import math
from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from typing import NamedTuple, TypeVar

import numpy as np

from mixcct_jax.config import SeqMixConfig

T = TypeVar("T")


class Span(NamedTuple):
    sentence: int
    start: int
    stop: int

    @property
    def words(self) -> slice:
        return slice(self.start, self.stop)


Pair = tuple[Span, Span]


class Pairs:
    """All pairs that sentences with these IOB2 tags allow, without listing them."""

    def __init__(self, tags: Sequence[Sequence[str]], config: SeqMixConfig) -> None:
        kinds: dict[Hashable, dict[int, list[Span]]] = defaultdict(lambda: defaultdict(list))
        for number, sentence in enumerate(tags):
            for span in _dense_spans(number, sentence, config):
                labels = tuple(sentence[span.words])
                kind = labels if config.variant == "label-constrained" else len(labels)
                kinds[kind][number].append(span)
        # A group holds the spans that can be mixed with each other, in a list for each sentence.
        self._groups = [list(group.values()) for group in kinds.values() if len(group) > 1]
        self._choices: dict[int, list[tuple[Span, list[list[Span]]]]] = defaultdict(list)
        for group in self._groups:
            for span in itertools.chain(*group):
                self._choices[span.sentence].append((span, group))

    @property
    def sentences(self) -> int:
        """How many sentences are in some pair."""
        return len(self._choices)

    @property
    def count(self) -> int:
        sizes = [[len(spans) for spans in group] for group in self._groups]
        return sum(sum(group) ** 2 - sum(size**2 for size in group) for group in sizes) // 2

    def sample(self, rng: np.random.Generator, attempts: int) -> Iterator[Pair]:
        """Up to `attempts` different pairs, in random order."""
        if self.count <= attempts:
            pairs = [
                pair
                for group in self._groups
                for spans in itertools.combinations(group, 2)
                for pair in itertools.product(*spans)
            ]
            yield from (pairs[index] for index in rng.permutation(len(pairs)))
            return
        # Sentences are drawn before spans, so that no dense one parents most of the output.
        sentences, seen = list(self._choices.values()), set()
        for _ in range(attempts):
            first, group = _pick(rng, _pick(rng, sentences))
            second = first
            while second.sentence == first.sentence:
                second = _pick(rng, _pick(rng, group))
            if frozenset((first, second)) not in seen:
                seen.add(frozenset((first, second)))
                yield first, second


def _dense_spans(number: int, tags: Sequence[str], config: SeqMixConfig) -> Iterator[Span]:
    length = len(tags) if config.variant == "whole-sequence" else config.window
    needed = math.ceil(config.density * length - 1e-9)
    for start in range(len(tags) - length + 1 if tags else 0):
        stop = start + length
        cuts_mention = any(edge < len(tags) and tags[edge][0] == "I" for edge in (start, stop))
        if not cuts_mention and sum(tag != "O" for tag in tags[start:stop]) >= needed:
            yield Span(number, start, stop)


def _pick(rng: np.random.Generator, items: Sequence[T]) -> T:
    return items[int(rng.integers(len(items)))]
