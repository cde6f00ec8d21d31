"""What depends on the language: where sentences end, and the stop words."""

import functools
import re
from bisect import bisect_left
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import accumulate, pairwise

import sentencex

from mixcct_jax.reading import language_code
from mixcct_jax.text.sentence import Entity, Sentence
from mixcct_jax.text.wrapping import wrapped_lines

# Function words only. Common lists also hold nouns such as "system", which are terms in reviews.
_ENGLISH = """
    about above after again against all also am an and any are as at be because been before being
    below between both but by can could did do does doing down during each few for from further
    had has have having he her here hers herself him himself his how if in into is it its itself
    just may me might more most must my myself no nor not now of off on once only or other our
    ours ourselves out over own same shall she should so some such than that the their theirs them
    themselves then there these they this those through to too under until up us very was we were
    what when where which while who whom why will with would you your yours yourself yourselves
"""
_WIDE_SPACE = re.compile(r"[^\S\0-\x7f]")  # sentencex can panic at a space of several bytes.
# sentencex takes quadratic time on Chinese and on unpaired quotes, so it gets a window at a time.
_WINDOW, _LOOK_AHEAD = 5000, 1000


@functools.cache
def stop_words(language: str | None = None) -> frozenset[str]:
    """Case-folded. A language that the library has no list for has none."""
    if language_code(language) == "en":
        return frozenset(_ENGLISH.split())
    import stopwordsiso

    return frozenset(word.casefold() for word in stopwordsiso.stopwords(language_code(language)))


def split_sentences(document: Sentence, language: str | None) -> list[Sentence]:
    """Its words, sentence by sentence. No entity is cut, and text that came as words stays one."""
    text, offsets = document.text, document.offsets
    ends = [end for end in _all_ends(document, language) if end < len(text)]
    if not (ends and offsets) or document.soft_labels or text == " ".join(document.words):
        return [document]
    starts = [start for start, _ in offsets]
    firsts = {bisect_left(starts, end) for end in ends}
    for entity in document.all_entities:
        firsts -= {*range(bisect_left(starts, entity.start) + 1, bisect_left(starts, entity.end))}
    bounds = sorted(firsts | {0, len(offsets)})
    if len(bounds) == 2:
        return [document]

    sentences = []
    for first, stop in pairwise(bounds):
        start, end = starts[first], offsets[stop - 1][1]
        sentence = replace(
            document,
            text=text[start:end],
            offsets=tuple([(a - start, b - start) for a, b in offsets[first:stop]]),
            entities=document.entities and _within(document.entities, start, end),
            overlapped=_within(document.overlapped, start, end),
            document_offset=document.document_offset + start,
        )
        sentences.append(sentence)
    return sentences


def as_sentences(documents: Iterable[Sentence], language: str | None) -> Iterator[Sentence]:
    """Those from one record share a `document`, which is negative to be none of a file's own."""
    for number, document in enumerate(documents, 1):
        sentences = split_sentences(document, language)
        if len(sentences) > 1 and document.document is None:
            sentences = [replace(sentence, document=-number) for sentence in sentences]
        yield from sentences


def _within(entities: tuple[Entity, ...], start: int, end: int) -> tuple[Entity, ...]:
    """Those that begin in this part of the text, with offsets into the part."""
    first, stop = (bisect_left(entities, edge, key=lambda e: e.start) for edge in (start, end))
    return tuple(replace(e, start=e.start - start, end=e.end - start) for e in entities[first:stop])


def _all_ends(document: Sentence, language: str | None) -> Iterator[int]:
    """Titles and list items have no full stop, so a line ends a sentence unless it was wrapped."""
    lines = document.text.splitlines(keepends=True)
    if len(lines) > 1:
        wrapped = range(len(lines)) if document.is_wrapped else wrapped_lines(lines, True)
        yield from (end for n, end in enumerate(accumulate(map(len, lines))) if n not in wrapped)
        lines = [x.rstrip().ljust(len(x)) if n in wrapped else x for n, x in enumerate(lines)]
    yield from _sentence_ends("".join(lines), language)


def _sentence_ends(text: str, language: str | None) -> Iterator[int]:
    start = 0
    while len(text) - start > _WINDOW:
        window = text[start : start + _WINDOW]
        if window.count('"') % 2 and (last := window.rfind('"', _WINDOW - _LOOK_AHEAD)) > 0:
            window = window[:last]  # Half of a quotation would upset the pairing of all others.
        found = list(_ends(window, language))
        # The last end is only the window's, and those near it were chosen without what follows.
        ends = [end for end in found[:-1] if end <= _WINDOW - _LOOK_AHEAD]
        yield from (start + end for end in ends)
        start += max(ends, default=0) or _WINDOW - _LOOK_AHEAD
    yield from (start + end for end in _ends(text[start:], language))


def _ends(text: str, language: str | None) -> Iterator[int]:
    end, text = 0, _WIDE_SPACE.sub(" ", text)
    for sentence in sentencex.segment(language_code(language), text):
        end = text.find(sentence, end) + len(sentence)
        yield end
