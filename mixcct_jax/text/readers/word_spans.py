"""Spans that count words, as SpERT's do. Only many together show that they count no characters."""

from bisect import bisect_left
from collections.abc import Sequence

from mixcct_jax.errors import InputError
from mixcct_jax.text.readers.spans import Span
from mixcct_jax.text.sentence import Sentence

_INCLUSIVE = (
    'The spans seem to count words, with the last word as their "end". Add 1 to each "end". If '
    'they are right as they are, give each entity its "text".'
)


def count_words(records: Sequence[tuple[Sentence, Sequence[Span]]]) -> bool:
    """Whether nearly all spans fit the list of words, and most do not fit its characters."""
    spans = [(sentence, span) for sentence, own in records for span in own]
    within = sum(span.end <= len(sentence.offsets) for sentence, span in spans)
    misfits = sum(not _is_on_edges(span, sentence) for sentence, span in spans)
    if not spans or within < 0.9 * len(spans) or 2 * misfits < len(spans):
        return False
    if 2 * sum(_stops_inside_name(span, sentence) for sentence, span in spans) > len(spans):
        raise InputError(_INCLUSIVE)
    return True


def in_characters(span: Span, sentence: Sentence) -> Span:
    words = sentence.offsets
    if span.start == span.end:
        raise InputError(_INCLUSIVE)
    if not 0 <= span.start < span.end <= len(words):
        raise InputError(
            f"The entity at {span.start}-{span.end} lies outside the {len(words)} words. This "
            "file's offsets count words from 0, and the end is exclusive."
        )
    return span._replace(start=words[span.start][0], end=words[span.end - 1][1])


def _is_on_edges(span: Span, sentence: Sentence) -> bool:
    words = sentence.offsets
    first, stop = bisect_left(words, (span.start,)), bisect_left(words, (span.end,))
    return first < stop and (words[first][0], words[stop - 1][1]) == (span.start, span.end)


def _stops_inside_name(span: Span, sentence: Sentence) -> bool:
    following = sentence.offsets[span.end : span.end + 1]
    return not span.text and any(
        sentence.text[start : start + 1].isupper() for start, _ in following
    )
