"""The sentence type that every reader gives."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field


@dataclass(frozen=True, slots=True)
class Entity:
    """A span of a sentence's text. Offsets count code points, and `end` is exclusive."""

    start: int
    end: int
    type: str
    score: float | None = None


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

    @property
    def words(self) -> list[str]:
        return [self.text[start:end] for start, end in self.offsets]

    @classmethod
    def from_words(cls, words: Sequence[str]) -> "Sentence":
        """An unlabeled sentence whose text is the words, joined by single spaces."""
        offsets, start = [], 0
        for word in words:
            offsets.append((start, start + len(word)))
            start += len(word) + 1
        return cls(" ".join(words), tuple(offsets))
