"""Splitting text into words."""

import re
import unicodedata
from collections.abc import Iterable
from dataclasses import replace
from itertools import pairwise
from typing import Literal

import regex

from mixcct_jax.errors import InputError
from mixcct_jax.text import limits
from mixcct_jax.text.files import SURROGATE
from mixcct_jax.text.sentence import Entity, Sentence

Offsets = tuple[tuple[int, int], ...]

# Scripts that put no spaces between words. Each of their characters is taken as one.
UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
_FILLED = r"[^\s\x1c-\x1f]"  # `str.strip` takes these four for space too.
# Soft hyphens and other invisible marks, which text from a web page or PDF has inside its words.
INVISIBLE = "\u00ad\u2060\ufeff"
_LETTERS = rf"[[\w\p{{N}}]&&[^{UNSPACED}]]+"
# One unspaced character, a run of other word characters, or one symbol. Unlike `re`, this library
# counts combining marks as word characters; \p{N} adds back the likes of "²", which `re` counts.
WORD_PATTERN = rf"[{UNSPACED}]\p{{M}}*|{_LETTERS}(?:[{INVISIBLE}]+{_LETTERS})*|{_FILLED}\p{{M}}*"
_WORD = regex.compile(WORD_PATTERN, regex.V1)
# For ASCII text, these do the same in half the time.
_ASCII_WORD, _ASCII_CONTENT = re.compile(r"\w+|\S"), re.compile("[a-z0-9]+")
_MANY_MARKS = regex.compile(r"([\p{M}\uff9e\uff9f]{100})")
_PLAIN_PUNCTUATION = str.maketrans("‘’ʼ“”‐–—−", "'''\"\"----", f"{INVISIBLE}\u200b")


def split_words(text: str) -> Offsets:
    """Each word's start and end. Every punctuation mark is a word."""
    if text.isascii():
        return tuple(map(re.Match.span, _ASCII_WORD.finditer(text)))
    return tuple([match.span() for match in _WORD.finditer(text)])


def is_unspaced(word: str) -> bool:
    """In these scripts one character can be a whole term."""
    return regex.match(f"[{UNSPACED}]", word) is not None


def normalized(form: Literal["NFC", "NFD", "NFKC"], text: str) -> str:
    """Python sorts a run of combining marks in quadratic time, so long runs go in parts."""
    parts = _MANY_MARKS.split(text) if len(text) > 1000 else [text]
    return "".join([unicodedata.normalize(form, part) for part in parts])


def comparable_words(text: str) -> list[str]:
    """The words in one Unicode form, with plain quotes and hyphens. Case is kept."""
    if text.isascii():
        return _ASCII_WORD.findall(text)
    return _WORD.findall(normalized("NFKC", text).translate(_PLAIN_PUNCTUATION))


def content_words(text: str) -> list[str]:
    """The words that decide whether two texts are the same: no case, no punctuation."""
    if text.isascii():
        return _ASCII_CONTENT.findall(text.lower())
    words = comparable_words(text.replace("_", " "))
    return [word.casefold() for word in words if word[0].isalnum()]


def sentence_from_text(
    text: str, entities: Iterable[Entity] | None = None, id: str | int | None = None
) -> Sentence:
    """A sentence of raw text. Without entities it is unlabeled."""
    limits.check_text(len(text))  # Its offsets take many times its memory.
    sentence = checked(Sentence(text, split_words(text), id=id))
    return sentence if entities is None else with_entities(sentence, entities)


def checked(sentence: Sentence) -> Sentence:
    limits.check_text(len(sentence.text))
    limits.check_words(sentence.text, sentence.offsets)
    return sentence


def check_characters(*values: object) -> None:
    """JSON can spell what no encoding can write."""
    for value in values:
        if isinstance(value, str) and (found := SURROGATE.search(value)):
            raise InputError(
                f"{value[max(0, found.start() - 20) : found.end()]!r} ends in half of a character, "
                "from a lone \\u escape. Remove it."
            )


def split_like_raw_text(sentence: Sentence) -> Sentence:
    """Splits words such as "U.S." further, as `split_words` would. Entities keep their spans."""
    text = sentence.text
    if not sentence.soft_labels and sentence.offsets == split_words(text):
        return sentence
    parts = (
        [match.span() for match in _WORD.finditer(text, start, end)] or [(start, end)]
        for start, end in sentence.offsets
    )
    offsets = tuple(part for word in parts for part in word)
    return replace(sentence, offsets=offsets, soft_labels=None)


def without_labels(sentence: Sentence) -> Sentence:
    """Words that an entity's edge had split are joined again, so that they give nothing away."""
    edges = {edge for entity in sentence.entities or () for edge in (entity.start, entity.end)}
    offsets = sentence.offsets
    if cuts := edges.intersection(a[1] for a, b in pairwise(offsets) if a[1] == b[0]):
        cuts.difference_update(*split_words(sentence.text))
        starts = (start for start, _ in offsets if start not in cuts)
        offsets = tuple(zip(starts, (end for _, end in offsets if end not in cuts), strict=True))
    return replace(
        sentence, offsets=offsets, entities=None, overlapped=(), soft_labels=None, trust="gold"
    )


def with_entities(sentence: Sentence, entities: Iterable[Entity]) -> Sentence:
    """Adds character spans, less any space at their ends, and splits the words that they cut."""
    spans = sorted((trimmed(entity, sentence.text) for entity in entities), key=lambda e: e.start)
    for first, second in pairwise(spans):
        if second.start < first.end:
            raise InputError(
                f"The entities at {first.start}-{first.end} and {second.start}-{second.end} "
                "overlap. Keep one of them."
            )
    return replace(sentence, offsets=split_at(sentence.offsets, spans), entities=tuple(spans))


def with_overlapping(sentence: Sentence, entities: Iterable[Entity]) -> Sentence:
    """A word has one tag, so the longest of overlapping entities gets it, then the earliest."""
    kept: list[Entity] = []
    overlapped: list[Entity] = []
    covered: set[int] = set()
    distinct = {(e.start, e.end, e.type): e for e in entities}.values()
    for entity in sorted(distinct, key=lambda e: (e.start - e.end, e.start)):
        characters = range(entity.start, entity.end)
        if covered.isdisjoint(characters):
            kept.append(entity)
            covered.update(characters)
        else:
            overlapped.append(entity)
    overlapped.sort(key=lambda entity: entity.start)
    return replace(with_entities(sentence, kept), overlapped=tuple(overlapped))


def trimmed(entity: Entity, text: str) -> Entity:
    """The entity without space at its ends, which labelling tools often include."""
    mention = text[entity.start : entity.end]
    if not (0 <= entity.start < entity.end <= len(text) and mention.strip()):
        raise InputError(
            f"The entity at {entity.start}-{entity.end} is blank or lies outside the text's "
            f"{len(text)} characters. Offsets count code points from 0, and the end is exclusive."
        )
    start = entity.end - len(mention.lstrip())
    return replace(entity, start=start, end=start + len(mention.strip()))


def split_at(offsets: Offsets, entities: Iterable[Entity]) -> Offsets:
    """Splits each word that an entity begins or ends in."""
    cuts = {cut for entity in entities for cut in (entity.start, entity.end)}
    words: list[tuple[int, int]] = []
    for start, end in offsets:
        words += pairwise([start, *sorted(cuts.intersection(range(start + 1, end))), end])
    return tuple(words)
