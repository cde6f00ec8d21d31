"""Figures and findings about the raw text."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import Any

from mixcct_jax.audit.findings import Finding
from mixcct_jax.text.coverage import Coverage
from mixcct_jax.text.dictionary import Dictionary
from mixcct_jax.text.overlap import HeldOut
from mixcct_jax.text.sentence import Sentence
from mixcct_jax.text.words import content_words

LIMIT = 50_000  # Sentences that are looked at, so that a large pool takes seconds too.


class PoolAudit:
    def __init__(
        self, text: Iterable[Sentence], held_out: Sequence[Sentence], terms: Dictionary | None
    ) -> None:
        scored, self._count = HeldOut(held_out), 0
        self._coverage = None if terms is None else Coverage(terms)
        self._overlapping: list[str] = []
        for sentence in islice((s for s in text if s.offsets), LIMIT):
            self._count += 1
            if (words := content_words(sentence.text)) and scored.overlaps(words):
                self._overlapping.append(sentence.text)
            if self._coverage and sentence.trust != "weak":
                self._coverage.label(sentence)

    def figures(self) -> dict[str, Any]:
        coverage = self._coverage
        return {
            "sentences": self._count,
            "complete": self._count < LIMIT,
            "coverage": coverage and coverage.matched / max(1, coverage.sentences),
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
        if fault := self._coverage and self._coverage.fault():
            yield Finding("dictionary-coverage", "warning", *fault)
