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
        load = self._load(share)
        starts, _ = first_fit(load.slots, shape.width)
        rows = Rows.empty(shape.rows, shape.width, self.padding)
        sentences = [*share.gold, *(side for pair in share.pairs for side in pair)]
        for (example, _), start, length in zip(sentences, starts, load.slots, strict=True):
            rows.write(start, example.ids, length)

        targets = np.zeros((rows.ids.size, classes), np.float32)
        for (example, words), start in zip(share.gold, starts, strict=False):
            targets[start + example.starts] = words

        size = shape.mixed_rows * shape.width
        mix = Mix(
            *np.zeros((2, size), np.int32), np.ones(size, np.float32), np.full(size, -1, np.int32)
        )
        mixed_targets = np.zeros((size, classes), np.float32)
        weights = np.zeros(size, np.float32)
        align = _by_position if self.align == "position" else _by_word
        pair_starts = np.reshape(starts[len(share.gold) :], (-1, 2))
        mixed_starts, _ = first_fit(load.mixed_slots, shape.width)
        for (a, b), (a_start, b_start), start in zip(
            share.pairs, pair_starts, mixed_starts, strict=True
        ):
            partners, lam, mixed = align(a, b, share.lam)
            slot = slice(start, start + len(partners))
            mix.a[slot] = a_start + np.arange(len(partners))
            mix.b[slot] = b_start + partners
            mix.lam[slot], mix.segments[slot], mixed_targets[slot] = lam, start, mixed
            weights[start + a.example.starts] = 1

        mixed_shape = (shape.mixed_rows, shape.width)
        return Batch(
            rows,
            targets.reshape(*rows.ids.shape, classes),
            Mix(*(array.reshape(mixed_shape) for array in mix)),
            mixed_targets.reshape(*mixed_shape, classes),
            weights.reshape(mixed_shape),
        )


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
