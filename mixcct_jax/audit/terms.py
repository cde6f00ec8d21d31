"""Findings about the dictionary: how well it labels train, and whether it knows the test set."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import takewhile
from typing import Any

from mixcct_jax.audit.findings import Finding
from mixcct_jax.audit.labels import Splits
from mixcct_jax.text.dictionary import Dictionary, term_key
from mixcct_jax.text.sentence import Sentence

# MeSH and CTD hold 22 to 33% of the mentions that occur only in their benchmarks' test sets.
# Lists that were made from the labels hold about 90%.
_OUTSIDE, _LEAKING, _ENOUGH_MENTIONS = 0.35, 0.6, 8
_MIN_STEM, _MAX_ENDING = 4, 3


class TermAudit:
    def __init__(self, dictionary: Dictionary, splits: Splits) -> None:
        self._dictionary, self._splits = dictionary, splits
        self._right, self._wrong, self._missed = Counter[str](), Counter[str](), Counter[str]()
        for sentence in splits["train"]:
            gold, matches = _spans(sentence), _spans(dictionary.label(sentence))
            for span, mention in matches.items():
                (self._right if span in gold else self._wrong)[mention] += 1
            self._missed.update(mention for span, mention in gold.items() if span not in matches)

    def figures(self) -> dict[str, Any]:
        right, matches = self._right.total(), self._right.total() + self._wrong.total()
        return {
            "terms": len(self._dictionary),
            "precision": right / matches if matches else None,
            "recall": right / max(1, right + self._missed.total()),
        }

    def findings(self) -> Iterator[Finding]:
        yield from self._quality()
        yield from self._harmful()
        yield from self._near_misses()
        for part, others in [("test", ("train", "dev")), ("dev", ("train",))]:
            yield from self._leakage(part, others)

    def _quality(self) -> Iterator[Finding]:
        precision, recall = (self.figures()[name] for name in ("precision", "recall"))
        if precision is not None and precision < 0.5:
            yield Finding(
                "dictionary-precision",
                "warning",
                f"Only {precision:.0%} of the dictionary's matches in train are labelled so.",
                "Remove its harmful terms, which `mixcct check` lists, and check its types.",
            )
        if recall < 0.05:
            yield Finding(
                "dictionary-recall",
                "note",
                f"The dictionary finds {recall:.0%} of train's entities, so it will add little.",
                "Add terms as people write them, and check the columns with `mixcct match`.",
            )

    def _harmful(self) -> Iterator[Finding]:
        harm = {term: n - self._right[term] for term, n in self._wrong.items() if n > 1}
        if worst := [term for term, excess in Counter(harm).most_common() if excess > 0]:
            yield Finding(
                "harmful-terms",
                "note",
                f"Terms that are more often wrong than right in train: {len(worst):,}.",
                "Remove them from the dictionary, or mend the labels.",
                [f"{t!r}: {self._wrong[t]} wrong, {self._right[t]} right" for t in worst],
            )

    def _near_misses(self) -> Iterator[Finding]:
        """Labelled mentions that differ from a term only in spacing, case or their ending."""
        missed = {m: _squeezed(m) for m in self._missed if m not in self._dictionary}
        terms: dict[str, list[str]] = {_stem(squeezed): [] for squeezed in missed.values()}
        for key in self._dictionary.type_of_key:
            # A mention's stem may lack its own ending, and also one that only the term has.
            squeezed = _squeezed(key)
            for length in range(max(0, len(squeezed) - 2 * _MAX_ENDING), len(squeezed) + 1):
                if squeezed[:length] in terms:
                    terms[squeezed[:length]].append(key)
        near = {}
        for mention, squeezed in missed.items():
            alike = [t for t in terms[_stem(squeezed)] if _is_form(mention, t)]
            if alike:
                near[mention] = min(alike, key=lambda term: abs(len(term) - len(mention)))
        if near:
            frequent = sorted(near, key=lambda mention: -self._missed[mention])
            yield Finding(
                "near-misses",
                "note",
                f"Word forms in train that the dictionary just misses: {len(near):,}.",
                "Terms match only as they are written, so add these forms.",
                [f"{m!r} ({self._missed[m]}), beside the term {near[m]!r}" for m in frequent],
            )

    def _leakage(self, part: str, others: Sequence[str]) -> Iterator[Finding]:
        elsewhere = {m.casefold() for other in others for m in _mentions(self._splits[other])}
        only_here = [m for m in _mentions(self._splits[part]) if m.casefold() not in elsewhere]
        held = [mention for mention in only_here if mention in self._dictionary]
        # Most terms of an outside list are in no labelled set at all.
        new_terms = sum(key.casefold() not in elsewhere for key in self._dictionary.type_of_key)
        is_much = len(held) >= max(_ENOUGH_MENTIONS, _OUTSIDE * len(only_here))
        if is_much and len(held) >= _LEAKING * min(len(only_here), new_terms):
            yield Finding(
                "dictionary-leakage",
                "warning",
                f"The dictionary holds {len(held):,} of the {len(only_here):,} mentions that occur "
                f"only in {part} ({len(held) / len(only_here):.0%}), where an outside list such as "
                f"MeSH holds about a third. If it was made with the {part} labels in view, that "
                "score is too high.",
                "Rebuild it without them, or label new text to score on.",
                held,
            )


def _spans(sentence: Sentence) -> dict[tuple[int, int, str], str]:
    return {
        (e.start, e.end, e.type): term_key(sentence.mention(e)) for e in sentence.entities or ()
    }


def _mentions(sentences: Sequence[Sentence]) -> list[str]:
    return sorted({mention for sentence in sentences for mention in _spans(sentence).values()})


def _squeezed(term: str) -> str:
    return "".join(filter(str.isalnum, term.casefold()))


def _stem(squeezed: str) -> str:
    """What every other form begins with."""
    return squeezed[: max(_MIN_STEM, len(squeezed) - _MAX_ENDING)]


def _is_form(mention: str, term: str) -> bool:
    first, second = _squeezed(mention), _squeezed(term)
    if mention.count(" ") != term.count(" "):
        return first == second
    shared = sum(takewhile(bool, map(str.__eq__, first, second)))
    longest = max(len(first), len(second))
    is_ending = longest - shared <= _MAX_ENDING and min(len(first), len(second)) - shared <= 1
    return first == second or (shared >= _MIN_STEM and is_ending)
