"""Sorts a tagger's mistakes by kind, each with the text around it."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from mixcct_jax.text.sentence import Entity, Sentence
from mixcct_jax.text.words import with_overlapping

MEANINGS = {
    "missed": "No predicted entity touches the gold one.",
    "spurious": "The predicted entity touches no gold one.",
    "boundary": "They overlap, but begin or end at different words.",
    "type": "The span is right, and the type is wrong.",
}
_CONTEXT = 100  # Characters on each side.


class Error(NamedTuple):
    number: int  # Of the text, from 1.
    gold: Sentence  # An excerpt, with only the entities at fault.
    predicted: Sentence


def errors_by_kind(
    gold: Sequence[Sentence], predicted: Sequence[Sentence]
) -> dict[str, list[Error]]:
    """Each gold entity that was not found is one error, and so is each spurious prediction."""
    errors: dict[str, list[Error]] = {kind: [] for kind in MEANINGS}
    for number, (truth, guess) in enumerate(zip(gold, predicted, strict=True), 1):
        for kind, wanted, found in _mistakes(truth.all_entities, guess.all_entities):
            start = max(0, min(entity.start for entity in wanted + found) - _CONTEXT)
            end = max(entity.end for entity in wanted + found) + _CONTEXT
            excerpts = (_excerpt(truth, start, end, side) for side in (wanted, found))
            errors[kind].append(Error(number, *excerpts))
    return errors


def _mistakes(
    gold: Sequence[Entity], predicted: Sequence[Entity]
) -> Iterator[tuple[str, list[Entity], list[Entity]]]:
    # Where entities overlap, a right prediction is no mistake about its neighbour.
    right = set(map(_span, gold)) & set(map(_span, predicted))
    gold, predicted = ([e for e in side if _span(e) not in right] for side in (gold, predicted))
    for entity in gold:
        touching = _touching(entity, predicted)
        if not touching:
            yield "missed", [entity], []
        elif same := [other for other in touching if _span(other)[:2] == _span(entity)[:2]]:
            yield "type", [entity], same[:1]
        else:
            yield "boundary", [entity], touching
    yield from (("spurious", [], [entity]) for entity in predicted if not _touching(entity, gold))


def _span(entity: Entity) -> tuple[int, int, str]:
    return entity.start, entity.end, entity.type


def _touching(entity: Entity, others: Sequence[Entity]) -> list[Entity]:
    return [other for other in others if other.start < entity.end and entity.start < other.end]


def _excerpt(sentence: Sentence, start: int, end: int, entities: list[Entity]) -> Sentence:
    before, after = "…" * (start > 0), "…" * (end < len(sentence.text))
    shift = start - len(before)
    moved = tuple(replace(e, start=e.start - shift, end=e.end - shift) for e in entities)
    return with_overlapping(
        Sentence(before + sentence.text[start:end] + after, (), id=sentence.id), moved
    )
