"""Makes a draw harder than the text that was labelled: other mentions, and masked pieces."""

import dataclasses
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from mixcct_jax.batches.decode import best_legal_tags, word_spans
from mixcct_jax.batches.draw import Draw, Labelled, TaggedExamples
from mixcct_jax.batches.labels import PseudoLabels, one_hot
from mixcct_jax.batches.pieces import Example, Splitter

Words = tuple[tuple[int, ...], ...]  # The pieces of each word.
Mentions = dict[int, list[Words]]  # The different ones of each B class.


class _Known(NamedTuple):
    pseudo: PseudoLabels | None
    mentions: Mentions


class Noise:
    """Swaps a share of gold's mentions, and then masks a share of every sentence's pieces."""

    def __init__(
        self,
        gold: TaggedExamples,
        pool: TaggedExamples,
        splitter: Splitter,
        *,
        classes: int,
        swaps: float,
        masking: float,
    ) -> None:
        self._gold, self._pool, self._classes = gold, pool, classes
        self._swaps, self._masking = swaps, masking
        self._mask, self._max_length = splitter.mask, splitter.max_length
        self._known: _Known | None = None

    def __call__(self, draw: Draw, rng: np.random.Generator, pseudo: PseudoLabels | None) -> Draw:
        mentions = self._mentions(pseudo)
        gold = [self._masked(self._swapped(each, mentions, rng), rng) for each in draw.gold]
        # A sentence that is both mixed and unmixed stays one object, and so is encoded once.
        raw = {id(each): each for group in (*draw.pairs, draw.unmixed) for each in group}
        noisy = {key: self._masked(each, rng) for key, each in raw.items()}
        pairs = [(noisy[id(a)], noisy[id(b)]) for a, b in draw.pairs]
        unmixed = [noisy[id(each)] for each in draw.unmixed]
        return dataclasses.replace(draw, gold=gold, pairs=pairs, unmixed=unmixed)

    def _masked(self, sentence: Labelled, rng: np.random.Generator) -> Labelled:
        ids = sentence.example.ids.copy()
        ids[1:-1][rng.random(len(ids) - 2) < self._masking] = self._mask
        return Labelled(dataclasses.replace(sentence.example, ids=ids), sentence.targets)

    def _swapped(
        self, sentence: Labelled, mentions: Mentions, rng: np.random.Generator
    ) -> Labelled:
        example, targets = sentence
        if targets.max(1).min() < 1:  # Mixed labels fit no other mention.
            return sentence
        words, tags = _words(example), targets.argmax(1)
        for first, end in reversed(word_spans(tags)):
            if rng.random() < self._swaps and (begin := tags[first]) in mentions:
                new = mentions[begin][rng.integers(len(mentions[begin]))]
                words = words[:first] + new + words[end:]
                new_tags = begin + (np.arange(len(new)) > 0)
                tags = np.concatenate([tags[:first], new_tags, tags[end:]])
        bounds = np.cumsum([1, *map(len, words)], dtype=np.int32)
        if bounds[-1] >= self._max_length:
            return sentence
        ids = np.concatenate([example.ids[:1], *words, example.ids[-1:]], dtype=np.int32)
        return Labelled(Example(ids, bounds[:-1]), one_hot(tags, self._classes))

    def _mentions(self, pseudo: PseudoLabels | None) -> Mentions:
        """Those of gold and of this round's pseudo-labels, which a checkpoint keeps."""
        if self._known is None or self._known.pseudo is not pseudo:
            self._known = _Known(pseudo, _different_mentions(self._tagged(pseudo)))
        return self._known.mentions

    def _tagged(self, pseudo: PseudoLabels | None) -> Iterator[tuple[Example, np.ndarray]]:
        for index in _whole(self._gold, range(len(self._gold))):
            example, tags = self._gold[index]
            if tags.ndim == 1:  # SeqMix's have soft labels, and made-up mentions.
                yield example, tags
        if pseudo is not None:
            for index in _whole(self._pool, pseudo.examples.tolist()):
                yield self._pool[index][0], best_legal_tags(pseudo.targets(index, self._classes))


def _whole(windows: TaggedExamples, indices: Iterable[int]) -> Iterator[int]:
    """The windows that hold a whole sentence, since any other may cut a mention."""
    for index in indices:
        this_and_next = range(index, min(index + 2, len(windows)))
        if not any(windows[at][0].first_word for at in this_and_next):
            yield index


def _different_mentions(tagged: Iterable[tuple[Example, np.ndarray]]) -> Mentions:
    """Each counts once, as the rare ones have the most to teach."""
    found: dict[int, set[Words]] = {}
    for example, tags in tagged:
        words = _words(example)
        for first, end in word_spans(tags):
            found.setdefault(int(tags[first]), set()).add(words[first:end])
    return {begin: sorted(mentions) for begin, mentions in found.items()}


def _words(example: Example) -> Words:
    ids, starts = example.ids.tolist(), example.starts.tolist()
    return tuple(tuple(ids[a:b]) for a, b in zip(starts, [*starts[1:], -1], strict=True))
