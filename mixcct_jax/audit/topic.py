"""Tells whether the raw text is about the things that the labels are about."""

from collections import Counter
from collections.abc import Iterator, Sequence

from mixcct_jax.audit.findings import Finding
from mixcct_jax.text.sentence import Sentence
from mixcct_jax.text.words import content_words

_OFF_TOPIC = 0.25  # Of dev's rate. The built-in sets' own pools have over a third.
_ENOUGH_WORDS = 20  # Of train's entities, found in dev and expected in the raw text.


def audit_topic(
    texts: Sequence[str], train: Sequence[Sentence], dev: Sequence[Sentence]
) -> Iterator[Finding]:
    """Dev shows how often train's entities recur in other text of the same kind."""
    known = _entity_words(train)
    in_dev, dev_words = _count(known, [sentence.text for sentence in dev])
    in_raw, raw_words = _count(known, texts)
    expected = raw_words * in_dev / max(1, dev_words)
    if min(in_dev, expected) >= _ENOUGH_WORDS and in_raw < _OFF_TOPIC * expected:
        yield Finding(
            "off-topic",
            "warning",
            "The raw text seems to be on another topic, and is unlikely to help: the words of "
            f"train's entities make up {in_raw / raw_words:.1%} of it, against "
            f"{in_dev / dev_words:.1%} of dev.",
            "Give --data.unlabeled text that is more like the labelled one.",
        )


def _entity_words(train: Sequence[Sentence]) -> set[str]:
    """Those that mostly stand in entities, unlike the "of" in "Bank of Japan"."""
    everywhere = Counter(word for sentence in train for word in content_words(sentence.text))
    mentions = (s.mention(entity) for s in train for entity in s.entities or ())
    inside = Counter(word for mention in mentions for word in content_words(mention))
    return {word for word, count in inside.items() if 2 * count > everywhere[word]}


def _count(known: set[str], texts: Sequence[str]) -> tuple[int, int]:
    is_known = [word in known for text in texts for word in content_words(text)]
    return sum(is_known), len(is_known)
