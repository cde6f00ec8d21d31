"""How much a sentence is worth labelling, from its words' class probabilities [W, C]."""

import itertools
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from mixcct_jax.config import Policy
from mixcct_jax.tagger import Tagger
from mixcct_jax.text.sentence import Sentence


def least_confidence(p: np.ndarray) -> float:
    """`-log P(best sequence)`, which orders as `1 - P` does, and does not underflow."""
    return float(-np.log(p.max(1)).sum())


def token_entropy(p: np.ndarray) -> float:
    """The mean entropy of the words."""
    return float(-np.sum(p * np.log(np.where(p > 0, p, 1))) / len(p))


def entropy_for_effort(p: np.ndarray) -> float:
    """The words' total entropy, over what the sentence costs to label."""
    return token_entropy(p) * len(p) / effort(len(p))


def effort(words: int) -> int:
    """In words. Opening and confirming a sentence takes about as long as reading ten."""
    return words + 10


def vote_entropy(members: Sequence[np.ndarray]) -> float:
    """The mean entropy of the members' votes for each word."""
    votes = [p.argmax(1)[:, None] == np.arange(p.shape[1]) for p in members]
    return token_entropy(np.mean(votes, 0))


_OF_ONE_MODEL = {"lc": least_confidence, "nte": token_entropy, "entropy": entropy_for_effort}


def scored(
    policy: Policy,
    committee: Sequence[Tagger],
    sentences: Iterable[Sentence],
    rng: np.random.Generator,
) -> Iterator[tuple[float, Sentence]]:
    """Each sentence's score, and the sentence as the first member tags it. It must have words."""
    copies = itertools.tee(sentences, len(committee))
    streams = [member.probabilities(copy) for member, copy in zip(committee, copies, strict=True)]
    for answers in zip(*streams, strict=True):
        sentence, p = answers[0]
        if policy == "qbc":
            score = vote_entropy([p for _, p in answers])
        elif policy == "random":
            score = rng.random()
        else:
            score = _OF_ONE_MODEL[policy](p)
        yield score + 0.0, committee[0].decode(sentence, p)  # Adding 0 clears a -0.


def best_first(scores: Sequence[float], rng: np.random.Generator) -> np.ndarray:
    """Indices from the highest score down, with ties in random order."""
    return np.lexsort((rng.random(len(scores)), -np.asarray(scores)))
