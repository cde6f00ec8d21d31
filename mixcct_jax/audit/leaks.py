"""Keeps training sentences out of a score, and words what else a score must be read with."""

from collections.abc import Callable, Iterator, Sequence

from mixcct_jax.audit.findings import Finding
from mixcct_jax.messages import log
from mixcct_jax.text.language import as_sentences, split_sentences
from mixcct_jax.text.overlap import HeldOut
from mixcct_jax.text.readers.notes import EMPTY_TAIL, LOST_ENTITIES, NOT_LABELLED, Notes
from mixcct_jax.text.sentence import Sentence
from mixcct_jax.text.words import content_words

# A share of the scored words. Published splits repeat a few percent, and must stay as they are.
FEW = 0.1


def repeated_share(scored: Sequence[Sentence], known: Sequence[Sentence]) -> float:
    """Of the scored sentences' words, those in a sentence that is among the known ones."""
    held, texts = HeldOut(known), [content_words(sentence.text) for sentence in scored]
    return sum(map(len, filter(held.equals, texts))) / max(1, sum(map(len, texts)))


def without_dev(train: list[Sentence], dev: Sequence[Sentence]) -> list[Sentence]:
    """Train without a dev set that it holds, as if its folder did not have dev's file."""
    if repeated_share(dev, train) <= 1 - FEW:
        return train
    held = HeldOut(dev)
    rest = [sentence for sentence in train if not held.equals(content_words(sentence.text))]
    if not any(sentence.entities for sentence in rest):  # They are one set, as a caveat will say.
        return train
    log.info(f"{len(train) - len(rest):,} sentences are left out of train, as they are dev.")
    return rest


def without_repeats(
    records: list[Sentence],
    train: Sequence[Sentence],
    language: str | None,
    part: str,
    report: Callable[[Finding], None],
) -> tuple[list[Sentence], list[str]]:
    """A dev or test set without train's sentences, unless they are few, and a caveat on that."""
    sentences = list(as_sentences(records, language))
    if (share := repeated_share(sentences, train)) <= FEW:
        return records, []
    held, kept, removed = HeldOut(train), list[Sentence](), 0
    for record in records:
        own = split_sentences(record, language)
        new = [sentence for sentence in own if not held.equals(content_words(sentence.text))]
        kept += [record] if len(new) == len(own) else new
        removed += len(own) - len(new)
    found = f"{removed:,} of {len(sentences):,} {part} sentences are also in train"
    if share > 1 - FEW or not any(sentence.entities for sentence in kept):
        if part == "test":
            message = f"{found}, so a score on them would say nothing about new text."
            advice = "Give --data.test other sentences, and keep its file out of train's folder."
            report(Finding("leaked-split", "error", message, advice))
        return records, []
    caveat = f"{found}, and are left out of the {part} score."
    report(Finding("leaked-split", "warning", caveat, "Split your data by document."))
    return kept, [caveat]


def label_caveats(name: str, sentences: Sequence[Sentence], notes: Notes) -> Iterator[str]:
    """What the reading of a scored set has shown about its labels."""
    if any(s.trust != "gold" or any(e.score for e in s.entities or ()) for s in sentences):
        yield f"{name} holds weak labels or predictions, so its score is only agreement."
    if notes.drift():
        yield f"{name} has many spans that cut through words, so its offsets are probably wrong."
    if count := notes.count(LOST_ENTITIES):
        yield f"{name} has entities that select no text, and are not scored: {count:,}."
    if count := notes.count(NOT_LABELLED):
        yield (
            f"{name} has texts without labels, which are not scored: {count:,}. If they have no "
            "entity, precision is too high."
        )
    if count := notes.count(EMPTY_TAIL):
        yield (
            f"{name} ends with {count:,} texts without an entity. If nobody has labelled them, "
            "precision is too low."
        )
