"""Chooses a step's sentences, partners and lambda from the seed and the step number alone."""

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

from mixcct_jax.batches.labels import PseudoLabels, one_hot
from mixcct_jax.batches.pieces import Example
from mixcct_jax.errors import InputError

_GOLD, _DOMINANT, _PARTNER, _LAMBDA, _OTHER = range(5)


class Labelled(NamedTuple):
    example: Example
    targets: np.ndarray  # [W, C], soft or one-hot.


class TaggedExamples(Protocol):
    """Examples with their words' classes [W] or soft labels [W, C], in a list or on disk."""

    def __len__(self) -> int: ...
    def __getitem__(self, index: int, /) -> tuple[Example, np.ndarray]: ...


@dataclass(frozen=True)
class Draw:
    """What a step learns from, whatever the layout and the number of devices."""

    gold: Sequence[Labelled]
    pairs: Sequence[tuple[Labelled, Labelled]] = ()  # The dominant side first. It may be in `gold`.
    lam: float = 1.0
    unmixed: Sequence[Labelled] = ()  # Further sentences, whose targets are kept apart from gold's.
    mix_layer: int | None = None  # By default, the pairs are mixed at every mix layer.


class Streams:
    """What a method can draw in one step. Each stream gives a batch of sentences."""

    def __init__(self, sampler: "Sampler", step: int, pseudo: PseudoLabels | None) -> None:
        self._sampler, self._step, self._pseudo = sampler, step, pseudo
        self.mix_layers = sampler.mix_layers
        self.due: list[int] = []  # The pool examples whose pseudo-labels were asked for.

    def gold(self) -> list[Labelled]:
        gold = self._sampler.gold
        return [self._tagged(gold, index) for index in self._batch(_GOLD, len(gold))]

    def pseudo(self) -> list[Labelled]:
        """Sentences from the whole pool, with the softmax that the round's first weights gave."""
        return [self._pseudo_labelled(index) for index in self._batch(_DOMINANT, len(self._pool))]

    def weak(self) -> list[Labelled]:
        """Other pool sentences, with dictionary matches. If none has one, with pseudo-labels."""
        matched = self._sampler.matched
        candidates = range(len(self._pool)) if matched is None else matched
        dominant = self._batch(_DOMINANT, len(self._pool))
        partners = []
        for a, at in zip(dominant, self._batch(_PARTNER, len(candidates)), strict=True):
            # A partner is another sentence than the dominant ones, as far as the pool allows.
            following = (
                int(candidates[(at + i) % len(candidates)]) for i in range(len(dominant) + 1)
            )
            partners.append(min(following, key=lambda b: (b == a, b in dominant)))
        if matched is None:
            return [self._pseudo_labelled(index) for index in partners]
        return [self._tagged(self._pool, index) for index in partners]

    def lam(self) -> float:
        """The dominant side's share: Beta(alpha, alpha), folded to at least one half."""
        alpha = self._sampler.mix_alpha
        lam = np.random.default_rng([*self._sampler.seed, _LAMBDA, self._step]).beta(alpha, alpha)
        return max(lam, 1 - lam)

    @functools.cached_property
    def rng(self) -> np.random.Generator:
        """For any other choice. It is seeded by the step, so a resumed run chooses alike."""
        return np.random.default_rng([*self._sampler.seed, _OTHER, self._step])

    @property
    def _pool(self) -> TaggedExamples:
        if self._sampler.pool is None:
            raise InputError("This method draws from raw text. Name it with --data.unlabeled.")
        return self._sampler.pool

    def _batch(self, stream: int, size: int) -> list[int]:
        seed, batch_size = self._sampler.seed, self._sampler.batch_size
        places = range(self._step * batch_size, (self._step + 1) * batch_size)
        return [int(_shuffled(seed, stream, size, at // size)[at % size]) for at in places]

    def _tagged(self, examples: TaggedExamples, index: int) -> Labelled:
        example, tags = examples[index]
        return Labelled(example, one_hot(tags, self._sampler.classes) if tags.ndim == 1 else tags)

    def _pseudo_labelled(self, index: int) -> Labelled:
        self.due.append(index)
        if self._pseudo is None:
            return self._tagged(self._pool, index)
        return Labelled(self._pool[index][0], self._pseudo.targets(index, self._sampler.classes))


@dataclass(frozen=True, kw_only=True)
class Sampler:
    """Cycles through gold, and through the pool if there is one, reshuffling on each pass."""

    compose: Callable[[Streams], Draw]  # The method's way to make a draw.
    gold: TaggedExamples
    classes: int
    batch_size: int
    seed: tuple[int, int]  # The run's seed and the stage's number.
    pool: TaggedExamples | None = None
    matched: np.ndarray | None = None  # Pool examples with a dictionary match, if any has one.
    mix_alpha: float = 0.75
    mix_layers: tuple[int, ...] = ()
    noise: Callable[[Draw, np.random.Generator], Draw] | None = None

    def draw(self, step: int, pseudo: PseudoLabels | None = None) -> Draw:
        """Without `pseudo`, weak labels take their place, which serves for sizing and timing."""
        streams = Streams(self, step, pseudo)
        draw = self.compose(streams)
        return self.noise(draw, streams.rng) if self.noise else draw

    def due(self, steps: range) -> np.ndarray:
        """The pool examples that need a pseudo-label in these steps."""
        due: set[int] = set()
        for step in steps if self.pool is not None else ():
            streams = Streams(self, step, None)
            self.compose(streams)
            due.update(streams.due)
        return np.array(sorted(due), np.int64)


@functools.lru_cache(maxsize=8)
def _shuffled(seed: tuple[int, int], stream: int, size: int, epoch: int) -> np.ndarray:
    return np.random.default_rng([*seed, stream, epoch]).permutation(size)
