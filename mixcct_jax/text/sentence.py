"""The sentence type that every reader gives."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal


@dataclass(frozen=True, slots=True)
class Entity:
    """A span of a sentence's text. Offsets count code points, and `end` is exclusive."""

    start: int
    end: int
    type: str
    score: float | None = None
    id: str | None = None  # Of the dictionary term that it matches.


@dataclass(frozen=True, slots=True)
class Sentence:
    """A text and its words. Entities are in order, do not overlap, and cover whole words."""

    text: str
    offsets: tuple[tuple[int, int], ...]  # Each word's start and end.
    entities: tuple[Entity, ...] | None = None  # None means unlabeled.
    id: str | int | None = None  # The input record's own id.
    document: int | None = None  # Shared by a document's sentences, where the file marks them.
    # If SeqMix made it: each word's weight for each IOB2 tag. `entities` follow the heaviest.
    soft_labels: tuple[Mapping[str, float], ...] | None = field(default=None, hash=False)
    document_offset: int = 0  # Where the text begins in the record that it was split from.
    # Weak labels are a dictionary's. Unreviewed ones are predictions in a labelling tool's file.
    trust: Literal["gold", "weak", "unreviewed"] = "gold"
    # Entities that lie in or across a longer one. A word has one tag, so only scoring uses them.
    overlapped: tuple[Entity, ...] = ()
    meta: Mapping[str, Any] | None = field(default=None, hash=False)  # The record's other keys.
    is_wrapped: bool = False  # Whether each line break is known to stand for a space.

    @property
    def all_entities(self) -> tuple[Entity, ...]:
        return (*(self.entities or ()), *self.overlapped)

    @property
    def spans(self) -> set[tuple[int, int, str]]:
        """What a score compares."""
        return {(entity.start, entity.end, entity.type) for entity in self.all_entities}

    @property
    def words(self) -> list[str]:
        return [self.text[start:end] for start, end in self.offsets]

    def mention(self, entity: Entity) -> str:
        return self.text[entity.start : entity.end]

    def above(self, min_score: float) -> "Sentence":
        """Without the entities that score less. One that has no score stays."""
        entities, overlapped = (
            tuple(e for e in part if e.score is None or e.score >= min_score)
            for part in (self.entities or (), self.overlapped)
        )
        return replace(self, entities=entities, overlapped=overlapped)

    @classmethod
    def from_words(cls, words: Sequence[str]) -> "Sentence":
        """An unlabeled sentence whose text is the words, joined by single spaces."""
        offsets, start = [], 0
        for word in words:
            offsets.append((start, start + len(word)))
            start += len(word) + 1
        return cls(" ".join(words), tuple(offsets))
