"""The pool of `mixcct-plus`, whose pseudo-labels a dictionary and a teacher correct."""

from collections.abc import Sequence

import numpy as np

from mixcct_jax.batches.pieces import Example, Splitter
from mixcct_jax.config import PlusConfig
from mixcct_jax.tagging import Tagging
from mixcct_jax.text.sentence import Sentence
from mixcct_jax.text.words import split_like_raw_text
from mixcct_jax.training.examples import tagged_windows


class GuidedPool:
    """Windows with their weak tags, in memory."""

    def __init__(
        self,
        sentences: Sequence[Sentence],
        splitter: Splitter,
        labels: Sequence[str],
        config: PlusConfig,
    ) -> None:
        self._sentences = [split_like_raw_text(sentence) for sentence in sentences]
        self._windows = list(tagged_windows(self._sentences, splitter, labels))
        self._labels, self._config = labels, config
        self._teachers_votes: list[np.ndarray] = []  # For each window.
        self._new_to_teacher = np.zeros(len(labels), bool)  # In a refit, types that only dev has.

    def __len__(self) -> int:
        return len(self._windows)

    def __getitem__(self, index: int) -> tuple[Example, np.ndarray]:
        return self._windows[index]

    def consult(self, teacher: Tagging) -> None:
        """The teacher has its own pieces and windows, but the words are the same."""
        found = np.concatenate([p for _, p in teacher.probabilities(self._sentences)])
        words = np.zeros((len(found), len(self._labels)), np.float32)
        words[:, [self._labels.index(label) for label in teacher.labels]] = found
        self._new_to_teacher = ~np.isin(self._labels, teacher.labels)
        ends = np.cumsum([len(tags) for _, tags in self._windows])
        self._teachers_votes = np.split(words, ends[:-1])

    @property
    def has_teacher(self) -> bool:
        return bool(self._teachers_votes)

    def dismiss_teacher(self) -> None:
        self._teachers_votes = []

    def asks_supervised(self) -> bool:
        """Whether the supervised model must vote, for want of a teacher that knows every type."""
        is_needed = not self.has_teacher or bool(self._new_to_teacher.any())
        return is_needed and self._config.teacher_weight > 0

    def targets(
        self, index: int, p: np.ndarray, supervised: np.ndarray | None = None
    ) -> np.ndarray:
        """A window's pseudo-labels, from the model's own probabilities [W, C].

        The supervised model's stand in for what no teacher knows. Left to its own labels, a model
        would add the dictionary's vote anew in each round, until every match is an entity.
        """
        vote = self._vote(index, stand_in=p if supervised is None else supervised)
        p = p + self._config.teacher_weight * (vote - p)
        _, weak = self._windows[index]
        # A term often lies inside a longer entity, so it votes for its type's B and I alike.
        same_type = (weak[:, None] + 1) // 2 == (np.arange(p.shape[1]) + 1) // 2
        matches = same_type & (weak > 0)[:, None]  # No match says nothing.
        logits = np.log(np.maximum(p, 1e-30)) + self._config.dictionary_weight * matches
        logits /= self._config.temperature
        return np.exp(logits - np.logaddexp.reduce(logits, 1, keepdims=True)).astype(np.float32)

    def _vote(self, index: int, stand_in: np.ndarray) -> np.ndarray:
        """The teacher shares out what the stand-in leaves, after the types that only it knows."""
        if not self.has_teacher:
            return stand_in
        new = stand_in * self._new_to_teacher
        return new + (1 - new.sum(1, keepdims=True)) * self._teachers_votes[index]
