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

    def count(self, kind: str) -> int:
        return self._counts[kind]

    def lines(self) -> dict[str, str]:
        return {k: f"{k}: {n:,} (first: {self._first[k]})." for k, n in self._counts.items()}

    def warn(self) -> None:
        for line in self.lines().values():
            log.warning(line)
