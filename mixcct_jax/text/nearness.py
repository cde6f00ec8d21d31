"""Finds the raw sentences that are most like the labelled ones."""

import heapq
import math
import statistics
from collections import Counter
from collections.abc import Iterable

from mixcct_jax.text.sentence import Sentence
from mixcct_jax.text.words import split_like_raw_text


def nearest(pool: Iterable[Sentence], gold: Iterable[Sentence], count: int) -> list[Sentence]:
    """By the mean log-ratio of their words' frequencies in gold and in `pool`, which is read twice.

    Gold's frequencies are smoothed halfway to the pool's, since gold lacks most rare words.
    """
    in_gold = Counter(word for sentence in gold for word in _words(split_like_raw_text(sentence)))
    in_pool, total = Counter[str](), 0
    for sentence in pool:
        in_pool.update(word for word in _words(sentence) if word in in_gold)
        total += len(sentence.offsets)
    scale = total / in_gold.total()
    gain = {word: math.log1p(scale * in_gold[word] / n) for word, n in in_pool.items()}
    return heapq.nlargest(
        count, pool, lambda sentence: statistics.fmean(gain.get(w, 0) for w in _words(sentence))
    )


def _words(sentence: Sentence) -> list[str]:
    return [word.casefold() for word in sentence.words]
