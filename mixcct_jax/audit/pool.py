"""Figures and findings about the raw text."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import Any

from mixcct_jax.audit.findings import Finding
from mixcct_jax.text.dictionary import Dictionary
from mixcct_jax.text.overlap import HeldOut
from mixcct_jax.text.sentence import Sentence
from mixcct_jax.text.words import content_words

LIMIT = 50_000  # Sentences that are looked at, so that a large pool takes seconds too.


class PoolAudit:
    def __init__(
        self, text: Iterable[Sentence], held_out: Sequence[Sentence], terms: Dictionary | None
    ) -> None:
        scored, self._has_terms = HeldOut(held_out), terms is not None
        self._count = self._matched = self._words = 0
        self._overlapping: list[str] = []
        self._mentions: Counter[str] = Counter()
        for sentence in islice((s for s in text if s.offsets), LIMIT):
            words = content_words(sentence.text)
            self._count, self._words = self._count + 1, self._words + len(words)
            if words and scored.overlaps(words):
                self._overlapping.append(sentence.text)
            if terms is not None and (matches := terms.label(sentence).entities):
                self._matched += 1
                self._mentions.update(sentence.mention(match).lower() for match in matches)

    def figures(self) -> dict[str, Any]:
        return {
            "sentences": self._count,
            "complete": self._count < LIMIT,
            "coverage": self._matched / max(1, self._count) if self._has_terms else None,
        }

    def findings(self) -> Iterator[Finding]:
        if self._count == len(self._overlapping):
            message = "The raw text has no usable sentence."
            yield Finding("empty-pool", "error", message, "Name other text with --data.unlabeled.")
        if self._overlapping:
            yield Finding(
                "pool-overlap",
                "note",
                f"{len(self._overlapping):,} of {self._count:,} raw sentences repeat dev or test.",
                "Training leaves them out. For a strict score, remove their whole documents.",
                self._overlapping,
            )
        matched_words = sum(n * len(content_words(term)) for term, n in self._mentions.items())
        if self._has_terms and not self._matched:
            message = "The dictionary matches nothing in the raw text."
            advice = "Check its columns, types and language with `mixcct match`."
            yield Finding("dictionary-coverage", "warning", message, advice)
        elif 2 * matched_words > self._words:
            yield Finding(
                "dictionary-coverage",
                "warning",
                f"The dictionary matches most words ({matched_words / self._words:.0%}).",
                "Remove the terms that are not entities.",
                [f"{term!r} ({count:,})" for term, count in self._mentions.most_common()],
            )
