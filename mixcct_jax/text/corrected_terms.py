"""A dictionary that the training labels have corrected."""

from collections import Counter
from collections.abc import Sequence

from mixcct_jax.messages import log
from mixcct_jax.text.dictionary import Dictionary, term_key
from mixcct_jax.text.sentence import Sentence


def corrected(dictionary: Dictionary | None, train: Sequence[Sentence]) -> Dictionary:
    """With train's mentions, and without the terms that are right at most half the time there."""
    given = dictionary.type_of_key if dictionary else {}
    mentions = Counter((term_key(s.mention(e)), e.type) for s in train for e in s.entities or ())
    kept = given | {key: name for (key, name), _ in reversed(mentions.most_common()) if key}
    while wrong := _contradicted(kept, train):  # A dropped term may have hidden a shorter one.
        kept = {key: name for key, name in kept.items() if key not in wrong}
    log.info(
        f"Train adds {len(kept.keys() - given.keys()):,} terms to the dictionary, and removes "
        f"{len(given.keys() - kept.keys()):,}."
    )
    return Dictionary(kept)


def _contradicted(terms: dict[str, str], train: Sequence[Sentence]) -> set[str]:
    matcher, balance = Dictionary(terms), Counter[str]()
    for sentence in train:
        types = {at: e.type for e in sentence.entities or () for at in range(e.start, e.end)}
        for match in matcher.label(sentence).entities or ():
            # A term that only misses an entity's edges still points to the entity.
            is_right = match.type in map(types.get, range(match.start, match.end))
            key = term_key(sentence.mention(match))
            balance[key if key in terms else key.casefold()] += 1 if is_right else -1
    return {key for key, lead in balance.items() if lead <= 0 and key in terms}
