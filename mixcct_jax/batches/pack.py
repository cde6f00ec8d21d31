"""Lays a draw out as arrays, a share for each device.

All streams share one set of rows, so the encoder runs once a step. Targets and weights are
divided here by their totals over the whole step, which leaves the devices only sums to take.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np

from mixcct_jax.batches.draw import Draw, Labelled
from mixcct_jax.batches.labels import on_every_piece
from mixcct_jax.batches.rows import Mix, Rows, first_fit
from mixcct_jax.batches.shapes import Load, Shape, choose_shape
from mixcct_jax.config import Align


class Batch(NamedTuple):
    """One device's share of a step. A step without pairs has no mixed rows."""

    rows: Rows
    targets: Any  # [R, T, C] gold labels at first pieces, and zero elsewhere.
    unmixed_targets: Any  # [R, T, C] the same for the draw's `unmixed` sentences.
    mix: Mix
    mixed_targets: Any  # [mixed rows, T, C]
    consistency_weights: Any  # [mixed rows, T], above zero at side a's first pieces.
    progress: Any  # The share of the stage's steps that came before this one.


_Targets = Literal["targets", "unmixed_targets"]


class _Unit(NamedTuple):
    """A sentence, and the partner that must go to the same device."""

    a: Labelled
    b: Labelled | None
    teaches: tuple[_Targets | None, _Targets | None]  # Where each side's own labels go.


class _Mixed(NamedTuple):
    """A pair's mix, position by position."""

    partners: np.ndarray  # The position in b.
    lams: np.ndarray
    targets: np.ndarray


@dataclass(frozen=True)
class Packer:
    align: Align
    devices: int  # Those of all hosts, times the parts that each accumulates.
    padding: int  # The id of [PAD].
    classes: int

    def loads(self, draw: Draw) -> list[Load]:
        return [self._load(share) for share in self._deal(draw)]

    def pack(
        self, draw: Draw, ladder: Sequence[Shape], progress: float = 0.0, own: slice = slice(None)
    ) -> list[Batch]:
        """The step's shares, or only this host's `own`."""
        shares = self._deal(draw)
        loads = [self._load(share) for share in shares]
        shape = choose_shape(ladder, loads)
        align = _by_position if self.align == "position" else _by_word
        mixes = [[align(a, b, draw.lam) for a, b, _ in share if b] for share in shares]
        totals = {
            "targets": _total(sentence.targets for sentence in draw.gold),
            "unmixed_targets": _total(sentence.targets for sentence in draw.unmixed),
            "mixed_targets": _total(mixed.targets for share in mixes for mixed in share),
            "consistency_weights": self.classes
            * max(1, sum(len(a.targets) for a, _ in draw.pairs)),
        }
        batches = []
        for share, load, mixed in zip(shares[own], loads[own], mixes[own], strict=True):
            batches.append(self.empty(shape, progress))
            self._fill(batches[-1], share, load, iter(mixed))
            for name, total in totals.items():
                getattr(batches[-1], name)[...] /= total
        return batches

    def _slots(self, unit: _Unit) -> list[int]:
        """Mixing by position reads the shorter side's padding, so both get the longer's room."""
        lengths = [len(side.example.ids) for side in (unit.a, unit.b) if side]
        return [max(lengths)] * len(lengths) if self.align == "position" else lengths

    def _deal(self, draw: Draw) -> list[list[_Unit]]:
        """Gives each pair, then each lone sentence, to the device that has the least so far."""
        shares: list[list[_Unit]] = [[] for _ in range(self.devices)]
        pieces = [0] * self.devices
        for unit in sorted(_units(draw), key=lambda unit: (not unit.b, -sum(self._slots(unit)))):
            device = pieces.index(min(pieces))
            shares[device].append(unit)
            pieces[device] += sum(self._slots(unit))
        return [sorted(share, key=lambda unit: bool(unit.b)) for share in shares]

    def _load(self, share: list[_Unit]) -> Load:
        slots = [self._slots(unit) for unit in share]
        return Load([slot for unit in slots for slot in unit], [s[0] for s in slots if len(s) > 1])

    def empty(self, shape: Shape, progress: float = 0.0) -> Batch:
        plain, mixed = (shape.rows, shape.width), (shape.mixed_rows, shape.width)
        return Batch(
            rows=Rows.empty(*plain, self.padding),
            targets=np.zeros((*plain, self.classes), np.float32),
            unmixed_targets=np.zeros((*plain, self.classes), np.float32),
            mix=Mix.empty(*mixed),
            mixed_targets=np.zeros((*mixed, self.classes), np.float32),
            consistency_weights=np.zeros(mixed, np.float32),
            progress=np.float32(progress),
        )

    def _fill(self, batch: Batch, share: list[_Unit], load: Load, mixes: Iterator[_Mixed]) -> None:
        width = batch.rows.ids.shape[1]
        slots = zip(first_fit(load.slots, width)[0], load.slots, strict=True)
        mixed_starts = iter(first_fit(load.mixed_slots, width)[0])

        def place(sentence: Labelled, teaches: _Targets | None) -> int:
            start, length = next(slots)
            batch.rows.write(start, sentence.example.ids, length)
            if teaches:
                own = getattr(batch, teaches).reshape(-1, self.classes)
                own[start + sentence.example.starts] = sentence.targets
            return start

        for a, b, (a_teaches, b_teaches) in share:
            a_start = place(a, a_teaches)
            if b:
                start, (partners, lams, targets) = next(mixed_starts), next(mixes)
                b_start = place(b, b_teaches)
                batch.mix.write(start, a_start + np.arange(len(lams)), b_start + partners, lams)
                batch.mixed_targets.reshape(-1, self.classes)[start : start + len(lams)] = targets
                batch.consistency_weights.flat[start + a.example.starts] = 1


def _units(draw: Draw) -> list[_Unit]:
    """A gold or unmixed sentence that is also a side of a pair is encoded once, for both."""
    streams: dict[_Targets, Sequence[Labelled]] = {
        "targets": draw.gold,
        "unmixed_targets": draw.unmixed,
    }
    unplaced = Counter((name, id(s)) for name, stream in streams.items() for s in stream)

    def take(sentence: Labelled, names: Iterable[_Targets]) -> _Targets | None:
        for name in names:
            if unplaced[name, id(sentence)]:
                unplaced[name, id(sentence)] -= 1
                return name
        return None

    units = [_Unit(a, b, (take(a, streams), take(b, streams))) for a, b in draw.pairs]
    for name, stream in streams.items():
        units += [_Unit(s, None, (name, None)) for s in stream if take(s, [name])]
    return units


def _by_position(a: Labelled, b: Labelled, lam: float) -> _Mixed:
    length = max(len(a.example.ids), len(b.example.ids))
    targets = np.zeros((length, a.targets.shape[1]), np.float32)
    targets[: len(a.example.ids)] += lam * on_every_piece(*a)
    targets[: len(b.example.ids)] += (1 - lam) * on_every_piece(*b)
    return _Mixed(np.arange(length), np.full(length, lam), targets)


def _by_word(a: Labelled, b: Labelled, lam: float) -> _Mixed:
    """Only the first pieces of words that both sides have are mixed."""
    length, words = len(a.example.ids), min(len(a.targets), len(b.targets))
    paired = a.example.starts[:words]
    partners, lams = np.zeros(length, np.int32), np.ones(length)
    partners[paired], lams[paired] = b.example.starts[:words], lam
    targets = np.zeros((length, a.targets.shape[1]), np.float32)
    targets[a.example.starts] = a.targets
    targets[paired] = lam * a.targets[:words] + (1 - lam) * b.targets[:words]
    return _Mixed(partners, lams, targets)


def _total(targets: Iterable[np.ndarray]) -> float:
    return max(1.0, sum(float(array.sum(dtype=np.float64)) for array in targets))
