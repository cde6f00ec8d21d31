"""Turns an entity's raw score into the chance that its span and type are right."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from mixcct_jax.text.sentence import Sentence

_BINS = 10


class Calibration(NamedTuple):
    """Platt's scaling: a rising line in the log-odds, so entities keep their order."""

    slope: float = 1.0
    shift: float = 0.0

    @classmethod
    def of(cls, stored: Sequence[float]) -> "Calibration":
        return cls(*np.asarray_chkfinite(stored, float).reshape(2).tolist())

    def apply(self, sentence: Sentence) -> Sentence:
        if not sentence.entities:
            return sentence
        odds = self.slope * _log_odds([entity.score for entity in sentence.entities]) + self.shift
        scores = np.exp(-np.logaddexp(0, -odds)).round(4).tolist()
        scored = (replace(e, score=s) for e, s in zip(sentence.entities, scores, strict=True))
        return replace(sentence, entities=tuple(scored))


UNCALIBRATED = Calibration()


def fit_calibration(gold: Sequence[Sentence], predicted: Sequence[Sentence]) -> Calibration:
    """A standard normal prior around no change keeps a handful of entities from deciding much."""
    from scipy.optimize import minimize  # Tagging need not wait for it.

    scores, right = _outcomes(gold, predicted)

    def surprise(line: np.ndarray) -> float:
        odds = line[0] * _log_odds(scores) + line[1]
        return np.sum(np.logaddexp(0, odds) - right * odds) + np.sum((line - [1, 0]) ** 2) / 2

    best = minimize(surprise, [1.0, 0.0], bounds=[(0.1, None), (None, None)])
    return Calibration(*best.x.round(4).tolist())


def calibration_error(gold: Sequence[Sentence], predicted: Sequence[Sentence]) -> float | None:
    """The mean gap between score and precision, over ten equal ranges of the score."""
    scores, right = _outcomes(gold, predicted)
    gaps = np.bincount(np.minimum(scores * _BINS, _BINS - 1).astype(int), scores - right)
    return float(np.abs(gaps).sum() / len(scores)) if len(scores) else None


def _outcomes(gold: Sequence[Sentence], predicted: Sequence[Sentence]) -> np.ndarray:
    """[2, N]: each predicted entity's score, and whether it is right."""
    outcomes = []
    for wanted, found in zip(gold, predicted, strict=True):
        spans = wanted.spans
        outcomes += [(e.score, (e.start, e.end, e.type) in spans) for e in found.entities or ()]
    return np.array(outcomes, float).reshape(-1, 2).T


def _log_odds(scores: Sequence[float | None] | np.ndarray) -> np.ndarray:
    inside = np.clip(np.array(scores, float), 1e-5, 1 - 1e-5)
    return np.log(inside / (1 - inside))
