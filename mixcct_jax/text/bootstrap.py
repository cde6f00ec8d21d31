"""Intervals for F1, by resampling the test text, and the seeds if there are several."""

import hashlib
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from mixcct_jax.text.sentence import Sentence

BLOCKS = 100  # Runs of neighbouring sentences, which tend to share their entities and errors.
_RESAMPLES = 4000


class Interval(NamedTuple):
    """An estimate with its 95% limits."""

    value: float
    low: float
    high: float


def block_counts(gold: Sequence[Sentence], predicted: Sequence[Sentence]) -> np.ndarray:
    """[3, blocks]: the correct, predicted and gold entities in each."""
    counts = np.zeros((3, min(BLOCKS, len(gold))), np.int64)
    for index, pair in enumerate(zip(gold, predicted, strict=True)):
        truth, guess = (sentence.spans for sentence in pair)
        block = index * counts.shape[1] // len(gold)
        counts[:, block] += len(truth & guess), len(guess), len(truth)
    return counts


def f1_interval(counts: np.ndarray, against: np.ndarray | None = None) -> Interval:
    """Of the mean F1 of `counts` [seeds, 3, blocks], less that of `against` on the same draws."""
    seeds, _, blocks = counts.shape

    def mean_f1(block_weights: np.ndarray, seed_weights: np.ndarray) -> np.ndarray:
        f1 = _f1(counts, block_weights) - (0 if against is None else _f1(against, block_weights))
        return (f1 * seed_weights).sum(-1) / seeds

    draws = mean_f1(_times_drawn(blocks, b"blocks"), _times_drawn(seeds, b"seeds"))
    value = mean_f1(np.ones((1, blocks)), np.ones((1, seeds)))[0]
    low, high = np.quantile(draws, [0.025, 0.975])
    if seeds > 1:  # Resampling a few seeds never leaves their range, and so ranks equal methods.
        margin = _t_margin(mean_f1(np.ones((1, blocks)), seeds * np.eye(seeds)))
        low, high = min(low, value - margin), max(high, value + margin)
    return Interval(float(value), float(low), float(high))


def _t_margin(by_seed: np.ndarray) -> float:
    """Half of Student's 95% interval for their mean."""
    from scipy.special import stdtrit  # One model's evaluation need not wait for it.

    return stdtrit(len(by_seed) - 1, 0.975) * by_seed.std(ddof=1) / np.sqrt(len(by_seed))


def _f1(counts: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """[resamples, seeds]"""
    correct, predicted, gold = np.einsum("skb,rb->krs", counts, weights)
    return 2 * correct / np.maximum(1, predicted + gold)


def _times_drawn(items: int, name: bytes) -> np.ndarray:
    """[resamples, items]. They come from a hash, as NumPy's streams may change with its version."""
    bits = np.frombuffer(hashlib.shake_128(name).digest(4 * _RESAMPLES * items), "<u4")
    drawn = bits.reshape(_RESAMPLES, items) % items
    return np.stack([np.bincount(row, minlength=items) for row in drawn])
