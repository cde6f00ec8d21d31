"""Fits a few batch shapes to a stage's draws, since each shape costs a compilation."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from mixcct_jax.batches.rows import first_fit


class Shape(NamedTuple):
    """The size of one device's batch."""

    width: int
    rows: int
    mixed_rows: int

    def cost(self, mixed_share: float) -> float:
        """Work in pieces through the whole encoder; mixed rows pass `mixed_share` of it."""
        attention = 1 + self.width / 1024  # Wider rows attend over more masked pieces.
        return (self.rows + mixed_share * self.mixed_rows) * self.width * attention


class Load(NamedTuple):
    """The lengths that one device has to pack."""

    slots: list[int]
    mixed_slots: list[int]


def smallest_shape(loads: Sequence[Load], width: int) -> Shape | None:
    """The shape of this width that just holds each device's load, unless it is too narrow."""
    if _longest(loads) > width:
        return None
    rows = max(first_fit(load.slots, width)[1] for load in loads)
    return Shape(width, rows, max(first_fit(load.mixed_slots, width)[1] for load in loads))


def fit_ladder(sample: Sequence[Sequence[Load]], count: int, mixed_share: float) -> list[Shape]:
    """Up to `count` shapes, cheapest first, that hold the sample's steps with little padding."""
    longest = np.quantile([_longest(loads) for loads in sample], [0.3, 0.5, 0.7, 0.85, 0.95, 1])
    costs: dict[Shape, np.ndarray] = {}  # For each step, or infinite where it does not fit.
    for width in sorted({8 * math.ceil(length / 8) for length in longest}):
        needs = [smallest_shape(loads, width) for loads in sample]
        fitting = {need for need in needs if need}
        for rows in sorted({need.rows for need in fitting}):
            for mixed_rows in sorted({need.mixed_rows for need in fitting}):
                shape = Shape(width, rows, mixed_rows)
                holds = [_holds(shape, need) for need in needs]
                costs[shape] = np.where(holds, shape.cost(mixed_share), np.inf)

    ladder, paid = [], np.full(len(sample), np.inf)
    for _ in range(count):  # The first pick holds every step; each later one saves the most.
        shape = min(costs, key=lambda shape: np.minimum(paid, costs[shape]).sum())
        if np.minimum(paid, costs[shape]).sum() > 0.99 * paid.sum():
            break
        ladder.append(shape)
        paid = np.minimum(paid, costs[shape])
    return sorted(ladder, key=lambda shape: shape.cost(mixed_share))


def choose_shape(ladder: Sequence[Shape], loads: Sequence[Load]) -> Shape:
    """The cheapest shape that holds the loads. A rare outsize step gets a grown top shape."""
    for shape in ladder:
        if _holds(shape, smallest_shape(loads, shape.width)):
            return shape
    top = ladder[-1]
    width = top.width
    while width < _longest(loads):
        width *= 2
    need, scale = smallest_shape(loads, width), top.width / width
    mixed_rows = max(top.mixed_rows, any(load.mixed_slots for load in loads))
    while True:
        scale *= 1.25
        shape = Shape(width, math.ceil(top.rows * scale), math.ceil(mixed_rows * scale))
        if _holds(shape, need):
            return shape


def _longest(loads: Sequence[Load]) -> int:
    return max(max(load.slots, default=0) for load in loads)


def _holds(shape: Shape, need: Shape | None) -> bool:
    return need is not None and need.rows <= shape.rows and need.mixed_rows <= shape.mixed_rows
