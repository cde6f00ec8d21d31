"""Word labels as vectors. Class 0 is O, and each type has an odd B and the even I after it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from mixcct_jax.batches.pieces import Example

# Enough for the whole softmax of seven types, and a bound on memory for two hundred.
KEPT_CLASSES = 16


def one_hot(tags: np.ndarray, classes: int) -> np.ndarray:
    return (tags[:, None] == np.arange(classes)).astype(np.float32)


def on_every_part(targets: np.ndarray, starts: np.ndarray, parts: int) -> np.ndarray:
    """Word targets [W, C] for each of the words' parts. Later parts continue a word's entity."""
    continued = targets.copy()
    continued[:, 2::2] += targets[:, 1::2]
    continued[:, 1::2] = 0
    spread = continued[starts.searchsorted(np.arange(parts), "right") - 1]
    spread[starts] = targets
    return spread


def on_every_piece(example: Example, targets: np.ndarray) -> np.ndarray:
    pieces = np.zeros((len(example.ids), targets.shape[1]), np.float32)
    pieces[1:-1] = on_every_part(targets, example.starts - 1, len(example.ids) - 2)
    return pieces


def likeliest_classes(words: np.ndarray) -> tuple[np.ndarray, ...]:
    """Of probabilities [W, C]: each word's K likeliest classes, and their probabilities."""
    classes = np.argsort(-words, axis=1, kind="stable")[:, :KEPT_CLASSES].astype(np.int32)
    return classes, np.take_along_axis(words, classes, axis=1)


@dataclass(frozen=True)
class PseudoLabels:
    """The main head's probabilities for some pool examples, word after word.

    Each word keeps its K likeliest classes, and the others share what is left.
    """

    examples: np.ndarray  # [N] pool indices, sorted.
    bounds: np.ndarray  # [N + 1] where each example's words begin.
    classes: np.ndarray  # [all words, K]
    probabilities: np.ndarray  # [all words, K]

    @classmethod
    def join(cls, examples: np.ndarray, kept: Sequence[tuple[np.ndarray, ...]]) -> "PseudoLabels":
        """From each example's `likeliest_classes`."""
        classes, probabilities = zip(*kept, strict=True)
        bounds = np.cumsum([0, *map(len, classes)])
        return cls(examples, bounds, np.concatenate(classes), np.concatenate(probabilities))

    def targets(self, example: int, classes: int) -> np.ndarray:
        at = np.searchsorted(self.examples, example)
        if at == len(self.examples) or self.examples[at] != example:
            raise KeyError(f"Pool example {example} was not pseudo-labelled for this round.")
        words = slice(self.bounds[at], self.bounds[at + 1])
        kept = self.probabilities[words]
        rest = np.maximum(0, 1 - kept.sum(1, keepdims=True)) / max(1, classes - kept.shape[1])
        targets = np.repeat(rest, classes, axis=1)
        np.put_along_axis(targets, self.classes[words], kept, axis=1)
        return targets

    def entity_count(self) -> int:
        """How many words most likely begin an entity."""
        return int(np.sum(self.classes[:, 0] % 2 == 1))
