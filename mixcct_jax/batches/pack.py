"""Lays a draw out as arrays, a share for each device.

All streams share one set of rows, so the encoder runs once a step. Targets and weights are
divided here by their totals over the whole step, which leaves the devices only sums to take.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from mixcct_jax.batches.draw import Draw, Labelled
from mixcct_jax.batches.labels import on_every_piece
from mixcct_jax.batches.rows import Mix, Rows, first_fit
from mixcct_jax.batches.shapes import Load, Shape, choose_shape
from mixcct_jax.config import Align


class Batch(NamedTuple):
    """One device's share of a step. A supervised step has no mixed rows."""

    rows: Rows
    targets: Any  # [R, T, C] gold labels at first pieces, and zero elsewhere.
    mix: Mix
    mixed_targets: Any  # [mixed rows, T, C]
    consistency_weights: Any  # [mixed rows, T], above zero at side a's first pieces.


@dataclass(frozen=True)
class Packer:
    align: Align
    devices: int
    padding: int  # The id of [PAD].

    def loads(self, draw: Draw) -> list[Load]:
        return [self._load(share) for share in self._deal(draw)]

    def pack(self, draw: Draw, ladder: Sequence[Shape]) -> list[Batch]:
        shares = self._deal(draw)
        shape = choose_shape(ladder, [self._load(share) for share in shares])
        classes = draw.gold[0].targets.shape[1]
        batches = [self._fill(share, shape, classes) for share in shares]
        _normalise([batch.targets for batch in batches])
        _normalise([batch.mixed_targets for batch in batches])
        _normalise([batch.consistency_weights for batch in batches], classes)
        return batches

    def _slots(self, a: Labelled, b: Labelled) -> tuple[int, int]:
        """Mixing by position reads the shorter side's padding, so both get the longer's room."""
        lengths = len(a.example.ids), len(b.example.ids)
        return (max(lengths), max(lengths)) if self.align == "position" else lengths

    def _deal(self, draw: Draw) -> list[Draw]:
        """Gives each pair, then each gold sentence, to the device that has the least so far."""
        gold: list[list[Labelled]] = [[] for _ in range(self.devices)]
        pairs: list[list[tuple[Labelled, Labelled]]] = [[] for _ in range(self.devices)]
        pieces = [0] * self.devices
        for pair in sorted(draw.pairs, key=lambda pair: -sum(self._slots(*pair))):
            device = pieces.index(min(pieces))
            pairs[device].append(pair)
            pieces[device] += sum(self._slots(*pair))
        for sentence in sorted(draw.gold, key=lambda sentence: -len(sentence.example.ids)):
            device = pieces.index(min(pieces))
            gold[device].append(sentence)
            pieces[device] += len(sentence.example.ids)
        return [Draw(*share, draw.lam) for share in zip(gold, pairs, strict=True)]

    def _load(self, share: Draw) -> Load:
        slots = [self._slots(a, b) for a, b in share.pairs]
        gold = [len(sentence.example.ids) for sentence in share.gold]
        return Load(gold + [slot for pair in slots for slot in pair], [a for a, _ in slots])

    def _fill(self, share: Draw, shape: Shape, classes: int) -> Batch:
        mixed_shape = (shape.mixed_rows, shape.width)
        batch = Batch(
            Rows.empty(shape.rows, shape.width, self.padding),
            np.zeros((shape.rows, shape.width, classes), np.float32),
            Mix.empty(*mixed_shape),
            np.zeros((*mixed_shape, classes), np.float32),
            np.zeros(mixed_shape, np.float32),
        )
        load = self._load(share)
        starts, _ = first_fit(load.slots, shape.width)
        sentences = [*share.gold, *(side for pair in share.pairs for side in pair)]
        for (example, _), start, length in zip(sentences, starts, load.slots, strict=True):
            batch.rows.write(start, example.ids, length)
        for (example, targets), start in zip(share.gold, starts, strict=False):
            batch.targets.reshape(-1, classes)[start + example.starts] = targets

        align = _by_position if self.align == "position" else _by_word
        sources = np.reshape(starts[len(share.gold) :], (-1, 2))
        mixed_starts, _ = first_fit(load.mixed_slots, shape.width)
        for (a, b), (a_start, b_start), start in zip(
            share.pairs, sources, mixed_starts, strict=True
        ):
            partners, lam, targets = align(a, b, share.lam)
            batch.mix.write(start, a_start + np.arange(len(lam)), b_start + partners, lam)
            batch.mixed_targets.reshape(-1, classes)[start : start + len(lam)] = targets
            batch.consistency_weights.flat[start + a.example.starts] = 1
        return batch


def _by_position(a: Labelled, b: Labelled, lam: float) -> tuple[np.ndarray, ...]:
    """For each position of the mix: its partner's position in b, its lambda, and its target."""
    length = max(len(a.example.ids), len(b.example.ids))
    targets = np.zeros((length, a.targets.shape[1]), np.float32)
    targets[: len(a.example.ids)] += lam * on_every_piece(*a)
    targets[: len(b.example.ids)] += (1 - lam) * on_every_piece(*b)
    return np.arange(length), np.full(length, lam), targets


def _by_word(a: Labelled, b: Labelled, lam: float) -> tuple[np.ndarray, ...]:
    """The same, when only the first pieces of words that both sides have are mixed."""
    length, words = len(a.example.ids), min(len(a.targets), len(b.targets))
    paired = a.example.starts[:words]
    partners, lams = np.zeros(length, np.int32), np.ones(length)
    partners[paired], lams[paired] = b.example.starts[:words], lam
    targets = np.zeros((length, a.targets.shape[1]), np.float32)
    targets[a.example.starts] = a.targets
    targets[paired] = lam * a.targets[:words] + (1 - lam) * b.targets[:words]
    return partners, lams, targets


def _normalise(shares: list[np.ndarray], factor: int = 1) -> None:
    total = factor * max(1.0, sum(float(share.sum(dtype=np.float64)) for share in shares))
    for share in shares:
        share /= total
