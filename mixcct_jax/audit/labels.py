"""Findings about the labelled sets: sizes, types, contradictions and overlap."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations

from mixcct_jax.audit.findings import Finding, Severity
from mixcct_jax.text.overlap import SHARED_WORDS, HeldOut
from mixcct_jax.text.sentence import Sentence
from mixcct_jax.text.words import comparable_words, content_words

Splits = Mapping[str, Sequence[Sentence]]  # Train, dev and test, as sentences.

FEW_TO_SCORE = 100  # Entities. With fewer, one of them is worth about a point of F1 or more.
_RARE, _FEW_TO_LEARN = 10, 100
_SHORT = 4  # So few words, as in "Thank you", repeat by chance.


def count_types(sentences: Sequence[Sentence]) -> Counter[str]:
    return Counter(entity.type for sentence in sentences for entity in sentence.entities or ())


def audit_labels(splits: Splits) -> Iterator[Finding]:
    yield from _sizes(splits)
    yield from _types(splits)
    yield from _conflicts(splits)
    for first, second in combinations(splits, 2):
        yield from _overlap(first, second, splits)


def _sizes(splits: Splits) -> Iterator[Finding]:
    if len(splits["train"]) < _FEW_TO_LEARN:
        message = f"Train has only {len(splits['train'])} sentences."
        advice = "Label a few hundred; `mixcct suggest` picks the most useful ones."
        yield Finding("small-train", "note", message, advice)
    for part in ("dev", "test"):
        if 0 < (entities := count_types(splits[part]).total()) < FEW_TO_SCORE:
            message = f"The {part} set has only {entities} entities, so its F1 is rough."
            advice = f"Label more {part} text before you trust a difference of a few points."
            yield Finding(f"small-{part}", "note", message, advice)


def _types(splits: Splits) -> Iterator[Finding]:
    counts = count_types(splits["train"])
    if rare := [f"{name} ({n})" for name, n in sorted(counts.items()) if n < _RARE]:
        more = f" and {len(rare) - 20} more" * (len(rare) > 20)
        yield Finding(
            "rare-type",
            "warning",
            f"Types with fewer than {_RARE} examples in train: {', '.join(rare[:20])}{more}.",
            "Label more, or merge or drop a type with --data.type-map OLD=NEW or OLD=O.",
        )
    if unseen := sorted(count_types([*splits["dev"], *splits["test"]]).keys() - counts.keys()):
        yield Finding(
            "unseen-type",
            "warning",
            f"Dev or test has types that train lacks: {', '.join(unseen)}. They cannot be "
            "learned, and count as missed.",
            "Add examples to train, or rename them with --data.type-map.",
        )


def _conflicts(splits: Splits) -> Iterator[Finding]:
    labellings: dict[str, dict[tuple[tuple[str, str], ...], str]] = defaultdict(dict)
    for part, sentences in splits.items():
        for sentence in (s for s in sentences if not s.soft_labels):
            found = [(sentence.mention(entity), entity.type) for entity in sentence.entities or ()]
            listed = ", ".join(f"{mention} ({name})" for mention, name in found) or "nothing"
            key = tuple((_plain(mention), name) for mention, name in found)
            shown = f"{sentence.text[:60]!r} has {listed} in {part}"
            labellings[_plain(sentence.text)].setdefault(key, shown)
    conflicts = [list(ways.values())[:2] for ways in labellings.values() if len(ways) > 1]
    if conflicts:
        yield Finding(
            "conflicting-labels",
            _by_share(len(conflicts), len(labellings)),
            f"Texts that are labelled in two ways: {len(conflicts):,}.",
            "Decide which is right, and remove the other.",
            [f"{first}, but {second.rpartition(' has ')[2]}" for first, second in conflicts],
        )


def _overlap(first: str, second: str, splits: Splits) -> Iterator[Finding]:
    earlier = HeldOut(splits[first])
    texts = ((sentence.text, content_words(sentence.text)) for sentence in splits[second])
    shared = [(text, words) for text, words in texts if words and earlier.overlaps(words)]
    if shared:
        shared.sort(key=lambda found: -len(found[1]))
        yield Finding(
            "split-overlap",
            _by_share(sum(len(words) >= _SHORT for _, words in shared), len(splits[second])),
            f"{len(shared):,} of {len(splits[second]):,} {second} sentences are also in {first}, "
            f"whole or for {SHARED_WORDS} words in a row. That flatters the {second} score.",
            "Remove them from one of the two, and split by document.",
            [text for text, _ in shared],
        )


def _by_share(count: int, total: int) -> Severity:
    """One in fifty can move a score by about a point."""
    return "warning" if 50 * count >= total else "note"


def _plain(text: str) -> str:
    return "".join(comparable_words(text))
