"""Pairs another tool's predictions with the gold texts, whatever their order and spacing."""

from collections import defaultdict, deque
from collections.abc import Iterable, Sequence
from dataclasses import replace

from mixcct_jax.errors import InputError
from mixcct_jax.messages import log
from mixcct_jax.text.sentence import Sentence
from mixcct_jax.text.words import with_overlapping, without_labels


def aligned(gold: Sequence[Sentence], predicted: Iterable[Sentence], name: str) -> list[Sentence]:
    waiting: dict[str, deque[Sentence]] = defaultdict(deque)
    for sentence in predicted:
        if sentence.entities is not None and sentence.offsets:
            waiting[_squeezed(sentence)].append(sentence)
    paired = []
    for number, truth in enumerate(gold, 1):
        if not (queue := waiting[_squeezed(truth)]):
            raise InputError(
                f"{name} has no prediction for gold text {number}, {truth.text[:60]!r}. It needs "
                "one record for each of the labelled file's, as `mixcct predict` prints them, with "
                "the same characters in the same Unicode form."
            )
        paired.append(_on_text_of(truth, queue.popleft()))
    if spare := sum(map(len, waiting.values())):
        log.warning(
            f"{name}: predictions without a labelled text, which are not scored: {spare:,}."
        )
    return paired


def _squeezed(sentence: Sentence) -> str:
    return "".join(sentence.text.split())


def _on_text_of(truth: Sentence, guess: Sentence) -> Sentence:
    visible = [[at for at, c in enumerate(s.text) if not c.isspace()] for s in (guess, truth)]
    moved = dict(zip(*visible, strict=True))
    entities = [
        replace(entity, start=moved[inside[0]], end=moved[inside[-1]] + 1)
        for entity in guess.all_entities
        if (inside := [at for at in range(entity.start, entity.end) if at in moved])
    ]
    return with_overlapping(without_labels(truth), entities)
