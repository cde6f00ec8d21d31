"""Packs several sentences into each row, so that little of a batch is padding."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np


class Rows(NamedTuple):
    """The encoder's input. Each field is a NumPy or JAX array of shape [R, T]."""

    ids: Any
    positions: Any  # They restart in each sentence.
    segments: Any  # A piece attends only to pieces of its own segment.
    keys: Any  # False where a piece must not be attended to.

    @classmethod
    def empty(cls, rows: int, width: int, padding: int) -> "Rows":
        zeros = np.zeros((rows, width), np.int32)
        return cls(zeros + padding, zeros.copy(), zeros - 1, zeros.astype(bool))

    def write(self, start: int, ids: np.ndarray, length: int) -> None:
        """Puts a sentence, padded to `length`, at `start` of the flattened rows."""
        self.ids.flat[start : start + len(ids)] = ids
        self.keys.flat[start : start + len(ids)] = True
        self.positions.flat[start : start + length] = np.arange(length)
        self.segments.flat[start : start + length] = start


class Mix(NamedTuple):
    """Rows to make as `lam * h[a] + (1 - lam) * h[b]`. Each field has shape [mixed rows, T]."""

    a: Any  # Indices into the flattened `Rows`.
    b: Any
    lam: Any
    segments: Any  # Above the mix, every piece of a segment is a key.

    @classmethod
    def empty(cls, rows: int, width: int) -> "Mix":
        zeros = np.zeros((rows, width), np.int32)
        return cls(zeros.copy(), zeros.copy(), np.ones_like(zeros, np.float32), zeros - 1)

    def write(self, start: int, a: np.ndarray, b: np.ndarray, lam: np.ndarray) -> None:
        """Puts one mixed sentence at `start` of the flattened mixed rows."""
        for field, values in zip(self, (a, b, lam, start), strict=True):
            field.flat[start : start + len(a)] = values


def first_fit(lengths: Sequence[int], width: int) -> tuple[list[int], int]:
    """Where each item starts in flattened rows of `width`, and how many rows that takes.

    The longest goes first, into the first row that has room.
    """
    starts = [0] * len(lengths)
    used: list[int] = []
    row = previous = 0
    for item in sorted(range(len(lengths)), key=lengths.__getitem__, reverse=True):
        length = lengths[item]
        row = row if length == previous else 0  # Earlier rows had no room for an equal one.
        while row < len(used) and used[row] + length > width:
            row += 1
        if row == len(used):
            used.append(0)
        starts[item], previous = row * width + used[row], length
        used[row] += length
    return starts, len(used)
