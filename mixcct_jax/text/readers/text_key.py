"""Finds the key or column that holds the text, and stops where two could."""

import re
from collections.abc import Sequence
from statistics import fmean
from typing import Any

from mixcct_jax.errors import InputError
from mixcct_jax.messages import log
from mixcct_jax.text.readers import records
from mixcct_jax.text.readers.sheets import TEXT_NAMES
from mixcct_jax.text.readers.source import Source
from mixcct_jax.text.words import content_words

_ADDRESS = re.compile(r"\S*(://|[/\\]\S*\.\w+$)\S*")
_PROSE = 2  # Words in the mean. Ids, classes and dates have fewer.
_LEAD = 3  # A column with so many times another's words is the text, and that one its title.


def text_key(source: Source, sample: Sequence[dict[str, Any]]) -> str | None:
    """None where words stand for the text."""
    keys = list(dict.fromkeys(key for record in sample for key in record))
    flag = source.reading.flag("text_column")
    has_words = bool(records.strings(sample[0], records.WORD_KEYS))
    if choice := source.reading.text_column:
        if found := [key for key in keys if key.strip().casefold() == choice.casefold()]:
            return found[0]
        if not (source.labels and ("text" in keys or has_words)):  # It may be for the raw text.
            raise InputError(f"{source.place()} has no {choice!r}. Give {flag} one of {keys}.")
    if has_words:
        return None
    texts = {key: found for key in keys if key != "id" and (found := _texts(sample, key))}
    words = {key: fmean(map(_count_words, values)) for key, values in texts.items()}
    numeric = {key for key, values in texts.items() if not any(map(str.isalpha, "".join(values)))}
    if "text" in keys and (source.labels or "text" not in numeric):
        return "text"
    named = [key for key in keys if TEXT_NAMES.fullmatch(key.strip()) and key not in numeric]
    if not (candidates := _candidates(words, named, len(keys) == 1)):
        if source.labels:  # The record's reader names what is missing.
            return None
        raise InputError(f"{source.place()} has no text. Give {flag} one of {keys}.")
    key, *rivals = candidates
    if rivals:
        shown = "; ".join(f"{each!r} has {texts[each][0][:50]!r}" for each in (key, *rivals[:3]))
        remedy = f"Choose one with {flag}."
        if key.isdecimal():
            remedy += f" If each line is one text, add {source.reading.flag('format')} text."
        raise InputError(f"{source.place()}: several columns could be the text: {shown}. {remedy}")
    if len(texts) > 1 and key.strip().casefold() != "text":
        log.info(f"{source.place()}: taking the text from {key!r}. {flag} chooses another.")
    return key


def _candidates(words: dict[str, float], named: list[str], is_alone: bool) -> list[str]:
    """The likeliest first. `words` is each key's mean number of them. A lone key needs none."""
    longest = sorted(words, key=lambda key: -words[key])
    prose = [key for key in longest if words[key] >= _PROSE]
    if not prose:
        return named[:1] or [key for key in longest if words[key] or is_alone][:1]
    if named and not set(named) & words.keys():  # The sample's texts are blank.
        return named[:1]
    if named and not set(named) & set(prose):  # Its heading says text, and its content does not.
        return [prose[0], *(key for key in named if key in words)]
    prose = [key for key in prose if key in named] or prose
    # Without headings, two columns of prose may be the halves of one sentence.
    return [key for key in prose if key.isdecimal() or _LEAD * words[key] > words[prose[0]]]


def _texts(sample: Sequence[dict[str, Any]], key: str) -> list[str]:
    values = (record.get(key) for record in sample)
    written = (str(value) for value in values if type(value) in (str, int, float))
    return [text for text in written if text.strip() not in ("", "nan") and text[:2] != "[{"]


def _count_words(text: str) -> int:
    """Those of letters. An address has none, and R17 or a date is no word."""
    if _ADDRESS.fullmatch(text := text[:1000].strip()):
        return 0
    count = sum(not any(map(str.isdigit, word)) for word in content_words(text))
    return min(count, 1) if text.isascii() and len(text.split()) == 1 else count
