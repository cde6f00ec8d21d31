"""Scores with their uncertainty, for seen and unseen mentions, and against another tagger."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from mixcct_jax.text.bootstrap import block_counts, f1_interval
from mixcct_jax.text.dictionary import term_key
from mixcct_jax.text.scores import score
from mixcct_jax.text.sentence import Entity, Sentence
from mixcct_jax.text.words import with_overlapping

MIN_TEXTS = 5  # Fewer give no interval that is worth the name.


def scores_with_interval(gold: Sequence[Sentence], predicted: Sequence[Sentence]) -> dict[str, Any]:
    return score(gold, predicted) | {"interval": _interval(gold, predicted)}


def by_novelty(
    gold: Sequence[Sentence], predicted: Sequence[Sentence], train: Sequence[Sentence]
) -> dict[str, Any]:
    """A mention is seen if train has an entity with its words, in any case."""
    known = {_key(sentence, entity) for sentence in train for entity in sentence.entities or ()}

    def only(seen: bool, sentences: Sequence[Sentence]) -> list[Sentence]:
        return [
            with_overlapping(s, (e for e in s.all_entities if (_key(s, e) in known) == seen))
            for s in sentences
        ]

    figures = {
        name: score(only(seen, gold), only(seen, predicted))
        for name, seen in [("seen", True), ("unseen", False)]
    }
    return {name: {k: x for k, x in part.items() if k != "types"} for name, part in figures.items()}


def difference(
    gold: Sequence[Sentence], new: Sequence[Sentence], old: Sequence[Sentence]
) -> dict[str, Any]:
    """New less old. Both are scored on the same resamples, which cancels most of the noise."""
    ours, theirs, interval = score(gold, new), score(gold, old), _interval(gold, new, old)
    low, high = interval or (0, 0)
    return {
        **{name: ours[name] - theirs[name] for name in ("precision", "recall", "f1")},
        "interval": interval,
        "verdict": "better" if low > 0 else "worse" if high < 0 else "tie",
    }


def _interval(gold: Sequence[Sentence], *predictions: Sequence[Sentence]) -> list[float] | None:
    if len(gold) < MIN_TEXTS:
        return None
    _, low, high = f1_interval(*(np.array([block_counts(gold, each)]) for each in predictions))
    return [low, high]


def _key(sentence: Sentence, entity: Entity) -> str:
    return term_key(sentence.mention(entity)).casefold()
