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
    Sentences that came with weak labels are all kept, beyond `count`.
    """
    in_gold = Counter(word for sentence in gold for word in _words(sentence))
    in_pool, total, weak = Counter[str](), 0, 0
    for sentence in pool:
        words = _words(sentence)
        in_pool.update(word for word in words if word in in_gold)
        total, weak = total + len(words), weak + (sentence.trust == "weak")
    scale = total / in_gold.total()
    gain = {word: math.log1p(scale * in_gold[word] / n) for word, n in in_pool.items()}

    def rank(sentence: Sentence) -> tuple[bool, float]:
        return sentence.trust == "weak", statistics.fmean(gain.get(w, 0) for w in _words(sentence))

    return heapq.nlargest(count + weak, pool, rank)


def _words(sentence: Sentence) -> list[str]:
    return [word.casefold() for word in split_like_raw_text(sentence).words]
