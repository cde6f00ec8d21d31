"""Figures and findings about the raw text."""

from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any

from mixcct_jax.audit.findings import Finding
from mixcct_jax.audit.topic import audit_topic
from mixcct_jax.text.coverage import Coverage
from mixcct_jax.text.dictionary import Dictionary
from mixcct_jax.text.overlap import HeldOut
from mixcct_jax.text.sentence import Sentence
from mixcct_jax.text.words import content_words

LIMIT = 50_000  # Sentences that are looked at, so that a large pool takes seconds too.


class PoolAudit:
    def __init__(
        self, text: Iterable[Sentence], splits: dict[str, list[Sentence]], terms: Dictionary | None
    ) -> None:
        scored, self._splits = HeldOut([*splits["dev"], *splits["test"]]), splits
        self._coverage = None if terms is None else Coverage(terms)
        self._usable: list[str] = []
        self._overlapping: list[str] = []
        for sentence in islice((s for s in text if s.offsets), LIMIT):
            if (words := content_words(sentence.text)) and scored.overlaps(words):
                self._overlapping.append(sentence.text)
            else:
                self._usable.append(sentence.text)
            if self._coverage and sentence.trust != "weak":
                self._coverage.label(sentence)
        self._count = len(self._usable) + len(self._overlapping)

    def figures(self) -> dict[str, Any]:
        coverage = self._coverage
        return {
            "sentences": self._count,
            "complete": self._count < LIMIT,
            "coverage": coverage and coverage.matched / max(1, coverage.sentences),
        }

    def findings(self) -> Iterator[Finding]:
        if not self._usable:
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
        yield from audit_topic(self._usable, self._splits["train"], self._splits["dev"])
        if fault := self._coverage and self._coverage.fault():
            yield Finding("dictionary-coverage", "warning", *fault)
