"""From the windows' class probabilities to a sentence's entities."""

import dataclasses
from collections.abc import Sequence

import numpy as np

from mixcct_jax.batches.pieces import Example
from mixcct_jax.text.sentence import Entity, Sentence


def join_windows(windows: Sequence[Example], probabilities: Sequence[np.ndarray]) -> np.ndarray:
    """One [W, C] array. Two windows split the words that they share down the middle."""
    joined = np.empty((windows[-1].words.stop, probabilities[0].shape[1]), np.float32)
    filled = 0
    for window, words in zip(windows, probabilities, strict=True):
        skipped = (filled - window.first_word) // 2
        filled = window.words.stop
        joined[window.first_word + skipped : filled] = words[skipped:]
    return joined


def best_legal_tags(probabilities: np.ndarray) -> np.ndarray:
    """The likeliest classes [W] in which every I continues an entity of its type (Viterbi)."""
    words, classes = probabilities.shape
    tags = probabilities.argmax(1)
    previous = np.concatenate([[0], tags])[:-1]
    if np.all((tags == 0) | (tags % 2 == 1) | (previous == tags) | (previous == tags - 1)):
        return tags

    inside = np.arange(2, classes, 2)
    scores = np.where(np.arange(classes) == 0, 0.0, -np.inf)  # As if an O came first.
    came_from = np.empty((words, classes), np.int32)
    for word, log_probabilities in enumerate(np.log(np.maximum(probabilities, 1e-30))):
        came_from[word] = scores.argmax()
        came_from[word, inside] = np.where(scores[inside] > scores[inside - 1], inside, inside - 1)
        scores = scores[came_from[word]] + log_probabilities
    tags[-1] = scores.argmax()
    for word in range(words - 1, 0, -1):
        tags[word - 1] = came_from[word, tags[word]]
    return tags


def word_spans(tags: np.ndarray) -> list[tuple[int, int]]:
    """Each entity's first word, and the word after its last."""
    spans = []
    for first in np.flatnonzero(tags % 2 == 1).tolist():
        end = first + 1
        while end < len(tags) and tags[end] == tags[first] + 1:
            end += 1
        spans.append((first, end))
    return spans


def decode(sentence: Sentence, probabilities: np.ndarray, labels: Sequence[str]) -> Sentence:
    """The sentence with predicted entities, each scored by its words' mean probability."""
    tags = best_legal_tags(probabilities)
    chosen = probabilities[np.arange(len(tags)), tags]
    entities = []
    for first, end in word_spans(tags):
        span = sentence.offsets[first][0], sentence.offsets[end - 1][1]
        score = round(float(chosen[first:end].mean()), 4)
        entities.append(Entity(*span, labels[tags[first]].removeprefix("B-"), score))
    return dataclasses.replace(sentence, entities=tuple(entities), soft_labels=None)
