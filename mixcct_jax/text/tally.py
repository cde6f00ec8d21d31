"""Counting what a reader leaves out or changes, so that each kind gets one warning."""

from collections import Counter

from mixcct_jax.messages import log


class Tally:
    def __init__(self) -> None:
        self._counts: Counter[str] = Counter()
        self._first: dict[str, str] = {}

    def add(self, kind: str, example: str) -> None:
        self._counts[kind] += 1
        self._first.setdefault(kind, example)

    def warn(self) -> None:
        for kind, count in self._counts.items():
            log.warning(f"{kind}: {count:,} (first: {self._first[kind]}).")
