"""Raw text with pieces to guess, for masked-language training."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from mixcct_jax.batches.draw import TaggedExamples
from mixcct_jax.batches.pieces import Splitter
from mixcct_jax.batches.rows import Rows

ASKED = 0.2  # The share of pieces to guess.
MASKED, REPLACED = 0.8, 0.1  # The shares of those that are masked, or random. The rest stay.


class Cloze(NamedTuple):
    """One device's share of a step."""

    rows: Rows
    asked: Any  # [N] indices into the flattened rows.
    answers: Any  # [N] the pieces that stood there.
    weights: Any  # [N] sums to 1 over the step, and is 0 in spare places.


def fill_rows(lengths: np.ndarray, width: int, rng: np.random.Generator) -> list[np.ndarray]:
    """The examples of each row of one pass, in a random order."""
    order, firsts, used = rng.permutation(len(lengths)), [], 0
    for at, length in enumerate(lengths[order].tolist()):
        if used + length > width:
            firsts.append(at)
            used = 0
        used += length
    return np.split(order, firsts)


def make_clozes(
    pool: TaggedExamples,
    contents: Sequence[np.ndarray],
    splitter: Splitter,
    shape: tuple[int, int],
    rng: np.random.Generator,
) -> list[Cloze]:
    """A step's shares. `contents` are its rows' examples, and `shape` is (shares, rows in each)."""
    shares, rows = shape
    clozes = [_cloze(pool, contents[at::shares], splitter, rows, rng) for at in range(shares)]
    total = sum(cloze.weights.sum() for cloze in clozes)
    return [cloze._replace(weights=cloze.weights / total) for cloze in clozes]


def _cloze(
    pool: TaggedExamples,
    contents: Sequence[np.ndarray],
    splitter: Splitter,
    count: int,
    rng: np.random.Generator,
) -> Cloze:
    width = splitter.max_length
    text: list[int] = []  # The places of all but special pieces.
    rows = Rows.empty(count, width, splitter.special.padding)
    for row, examples in enumerate(contents):
        start = row * width
        for index in examples.tolist():
            ids = pool[index][0].ids
            rows.write(start, ids, len(ids))
            text += range(start + 1, start + len(ids) - 1)
            start += len(ids)

    chosen = rng.permutation(text)[: int(np.ceil(ASKED * len(text)))].astype(np.int32)
    asked = np.zeros(int(np.ceil(ASKED * rows.ids.size)), np.int32)
    asked[: len(chosen)] = chosen
    answers, fate = rows.ids.flat[asked], rng.random(len(chosen))
    others = rng.integers(splitter.tokenizer.get_vocab_size(), size=len(chosen))
    rows.ids.flat[chosen] = np.select(
        [fate < MASKED, fate < MASKED + REPLACED], [splitter.mask, others], rows.ids.flat[chosen]
    )
    return Cloze(rows, asked, answers, (np.arange(len(asked)) < len(chosen)).astype(np.float32))
