"""Chooses a step's sentences, partners and lambda from the seed and the step number alone."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

from mixcct_jax.batches.labels import PseudoLabels, one_hot
from mixcct_jax.batches.pieces import Example

_GOLD, _DOMINANT, _PARTNER, _LAMBDA = range(4)


class Labelled(NamedTuple):
    example: Example
    targets: np.ndarray  # [W, C], soft or one-hot.


class TaggedExamples(Protocol):
    """Examples with a class for each word, in a list or on disk."""

    def __len__(self) -> int: ...
    def __getitem__(self, index: int, /) -> tuple[Example, np.ndarray]: ...


@dataclass(frozen=True)
class Draw:
    """What a step learns from, whatever the layout and the number of devices."""

    gold: Sequence[Labelled]
    pairs: Sequence[tuple[Labelled, Labelled]] = ()  # The dominant side comes first.
    lam: float = 1.0


@dataclass(frozen=True, kw_only=True)
class Sampler:
    """Cycles through gold, and through the pool if there is one, reshuffling on each pass."""

    gold: TaggedExamples
    classes: int
    batch_size: int
    seed: tuple[int, int]  # The run's seed and the stage's number.
    pool: TaggedExamples | None = None
    matched: np.ndarray | None = None  # Pool examples with a dictionary match, if any has one.
    mix_alpha: float = 0.75

    def draw(self, step: int, pseudo: PseudoLabels | None = None) -> Draw:
        """Without `pseudo`, weak labels take their place, which serves for sizing and timing."""
        gold = [self._tagged(self.gold, i) for i in self._batch(_GOLD, len(self.gold), step)]
        if self.pool is None:
            return Draw(gold)
        pool = self.pool

        def pseudo_labelled(index: int) -> Labelled:
            if pseudo is None:
                return self._tagged(pool, index)
            return Labelled(pool[index][0], pseudo.targets(index, self.classes))

        pairs = [
            (
                pseudo_labelled(a),
                pseudo_labelled(b) if self.matched is None else self._tagged(pool, b),
            )
            for a, b in self.pairs(step)
        ]
        lam = np.random.default_rng([*self.seed, _LAMBDA, step]).beta(
            self.mix_alpha, self.mix_alpha
        )
        return Draw(gold, pairs, max(lam, 1 - lam))

    def pairs(self, step: int) -> list[tuple[int, int]]:
        """Pool indices: the dominant side from all of it, the partner from its matches."""
        assert self.pool is not None
        candidates = range(len(self.pool)) if self.matched is None else self.matched
        dominant = self._batch(_DOMINANT, len(self.pool), step)
        pairs = []
        for a, at in zip(dominant, self._batch(_PARTNER, len(candidates), step), strict=True):
            # A partner is another sentence than the dominant ones, as far as the pool allows.
            following = (
                int(candidates[(at + i) % len(candidates)]) for i in range(len(dominant) + 1)
            )
            pairs.append((a, min(following, key=lambda b: (b == a, b in dominant))))
        return pairs

    def due(self, steps: range) -> np.ndarray:
        """The pool examples that need a pseudo-label in these steps."""
        pairs = np.array([self.pairs(step) for step in steps])
        return np.unique(pairs if self.matched is None else pairs[..., 0])

    def _batch(self, stream: int, size: int, step: int) -> list[int]:
        places = range(step * self.batch_size, (step + 1) * self.batch_size)
        return [int(_shuffled(self.seed, stream, size, at // size)[at % size]) for at in places]

    def _tagged(self, examples: TaggedExamples, index: int) -> Labelled:
        example, tags = examples[index]
        return Labelled(example, one_hot(tags, self.classes))


@functools.lru_cache(maxsize=8)
def _shuffled(seed: tuple[int, int], stream: int, size: int, epoch: int) -> np.ndarray:
    return np.random.default_rng([*seed, stream, epoch]).permutation(size)
