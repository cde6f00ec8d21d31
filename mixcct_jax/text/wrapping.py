"""Tells a line that was only wrapped from one that ends a text, a title or a list's item.

A wrapped sentence shows in two ways. It reads as one: a capital, lines that go on in lower case,
and a full stop. And its lines are full: the next word would hardly have fitted.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import groupby

import regex

from mixcct_jax.text.words import UNSPACED, comparable_words

_END = regex.compile(r"[\p{Sentence_Terminal}…][\p{Pe}\p{Pf}\"'“*_]*(\[\d+\])?\Z")
_ITEM = regex.compile(r"\s*([-*+•◦▪‣·–]|#+|\(?(\d{1,2}|[a-z])[.)])\s")
_QUOTED = regex.compile(r"\A(> ?)+")  # As in a reply to a mail.
_PAUSE = regex.compile(r"\p{Terminal_Punctuation}.")
_FIRST_WORD = regex.compile(rf"[{UNSPACED}]|\S+")
_WIDE = regex.compile(r"[\p{East_Asian_Width=Wide}\p{East_Asian_Width=Fullwidth}]")
_LETTER = regex.compile(r"\p{L}")

_PHRASE = 3  # Words. A shorter line is more likely a list's item.
_WIDTHS = range(30, 201)  # In columns: those that text is wrapped at.
_USUAL_WIDTHS = range(55, 101)  # Here even a single full line is more likely wrapped than not.
_SLACK = 0.8  # Proportional fonts and wrapping by hand leave lines this uneven.
_MANY = 6  # So many lines that are full to the last word are no chance.


def wrapped_lines(lines: Sequence[str], is_one_text: bool = False) -> set[int]:
    """The indices of the lines that go on in the next one.

    Unless they are known to be one text, the lines may each be a text of their own, so wrapping
    must be their habit, or that of a paragraph among them.
    """
    page = _Page(lines, is_one_text)
    if page.is_wrapped():
        return page.in_sentences | page.in_paragraphs()
    wrapped = page.in_sentences if is_one_text else set()
    for block in _runs([n for n, line in enumerate(lines) if line.strip()]) if page.open else ():
        if 2 < len(block) < len(lines):
            own = _Page(lines[block.start : block.stop], is_one_text)
            if len(own.in_sentences & own.full) > 1 and own.is_wrapped():
                wrapped |= {block.start + n for n in own.in_sentences | own.in_paragraphs()}
    return wrapped


def ends_sentence(line: str) -> bool:
    return _END.search(line.rstrip()[-12:]) is not None


class _Page:
    """Some lines, and what each line's end says. The sets hold the lines' indices."""

    def __init__(self, lines: Sequence[str], is_one_text: bool) -> None:
        self._lines, self._is_one_text = [_QUOTED.sub("", x).rstrip() for x in lines], is_one_text
        self._followed = [
            n
            for n, below in enumerate(self._lines[1:])
            if self._lines[n] and below and not _ITEM.match(below)
        ]
        self.open = {n for n in self._followed if not ends_sentence(self._lines[n])}
        self._phrases = {
            n for n in self.open if len(comparable_words(self._lines[n][:100])) >= _PHRASE
        }
        widths = sorted(map(self._columns, self._phrases))
        self._width = widths[int(0.9 * len(widths))] if widths else 0  # An address may stick out.
        self._long = {n for n in self._phrases if 2 * self._columns(n) >= self._width}
        self.full = set(filter(self._is_full, self._followed)) if self._width in _WIDTHS else set()
        exact = {n for n in self.full if self._reach(n) > self._width}
        self._is_exact = len(exact & self._long) >= max(_MANY, 0.85 * len(self._long))
        if self._is_exact:  # A program has wrapped it, and would have filled any other line.
            self.full = exact
        # Among many wrapped lines most go on in lower case, and among texts of like length few do.
        cut = [n for n in self.full & self.open if self._has_case(n + 1)]
        if 3 * sum(map(self._goes_on_in_lower_case, cut)) + 2 < len(cut):
            self.full = set()
        runs = _runs(sorted(filter(self._may_go_on, self.open)))
        self.in_sentences = {n for run in runs if self._is_sentence(run) for n in run}

    def is_wrapped(self) -> bool:
        """Whether most long lines that stop without a full stop are in wrapped sentences."""
        # A title and a closing line do not count against full lines that are plainly wrapped.
        is_plain = any(map(self._is_plainly_wrapped, self.in_sentences))
        allowed = max(0.4 * len(self._long) * (len(self.in_sentences) > 2), 2 * is_plain)
        if not self.in_sentences or len(self._long - self.in_sentences) > allowed:
            return False
        # Unless the lines were broken by their sense, few are longer than the wrapped ones.
        others = [
            n for n, line in enumerate(self._lines) if line and n - 1 not in self.in_sentences
        ]
        sticking_out = sum(map(self._sticks_out, others))
        return len(self.in_sentences - self.full) > 2 or 10 * sticking_out <= len(others)

    def in_paragraphs(self) -> set[int]:
        """Full lines. Where most of them end a sentence, each such line ends its text too."""
        if self._has_paragraphs() or self.full.issuperset(self._followed):
            return self.full
        return {n for n in self.full if n in self.open or self._goes_on_in_lower_case(n)}

    def _is_plainly_wrapped(self, n: int) -> bool:
        reads_so = self._has_capital(n) and self._goes_on_in_lower_case(n)
        return reads_so and n in self.full and self._width in _USUAL_WIDTHS

    def _has_paragraphs(self) -> bool:
        return 2 * len(self.full & self.open) > len(self.full)

    def _may_go_on(self, n: int) -> bool:
        if n in self.full:
            return True
        is_phrase = n in self._phrases or (self._is_one_text and self._has_capital(n))
        return is_phrase and self._goes_on_in_lower_case(n) and not self._lines[n].endswith(":")

    def _is_sentence(self, run: range) -> bool:
        """`run` are lines that may go on, and the line `run.stop` is the last."""
        lines = self._lines[run.start : run.stop + 1]
        [(_, alike)] = Counter(line.split()[0] for line in lines).most_common(1)
        if alike > max(2, len(lines) / 2):  # They were made from one pattern.
            return False
        is_closed = ends_sentence(lines[-1]) or lines[-1].endswith(":")
        is_even = self.full.issuperset(run) and (len(run) > 1 or not self._sticks_out(run.stop))
        is_even &= self._is_exact or self._width in _USUAL_WIDTHS or len(run) > 2
        if 3 * sum(map(self._goes_on_in_lower_case, run)) < len(run):  # Names, or no case at all.
            is_prose = len(run) < 3 or self._is_exact or any(map(_PAUSE.search, lines))
            return is_closed and is_even and is_prose and self._has_paragraphs()
        signs = [
            self._has_capital(run.start) or (self._is_one_text and self._follows_end(run.start)),
            is_closed or (is_even and any(". " in line for line in lines)),
            is_even,
            is_even and self._is_exact,
            self._is_one_text
            and len(run) == 1
            and run.start in self._phrases
            and self._has_capital(run.start),
        ]
        return sum(signs) >= 2

    def _is_full(self, n: int) -> bool:
        return self._reach(n) >= _SLACK * self._width and not self._sticks_out(n)

    def _sticks_out(self, n: int) -> bool:
        return _SLACK * self._columns(n) > self._width

    def _reach(self, n: int) -> int:
        """The line's width with the next word on it."""
        word = _FIRST_WORD.search(self._lines[n + 1])
        return self._columns(n) + 1 + (len(word[0]) if word else 0)

    def _columns(self, n: int) -> int:
        line = self._lines[n]
        return len(line) if line.isascii() else len(line) + len(_WIDE.findall(line))

    def _goes_on_in_lower_case(self, n: int) -> bool:
        return self._lines[n + 1].lstrip()[:1].islower()

    def _has_case(self, n: int) -> bool:
        """Unlike a line in capitals, or in Chinese."""
        return 3 * sum(map(str.islower, self._lines[n])) > len(self._lines[n])

    def _has_capital(self, n: int) -> bool:
        letter = _LETTER.search(self._lines[n])
        return letter is not None and letter[0].isupper()

    def _follows_end(self, n: int) -> bool:
        return n == 0 or not self._lines[n - 1] or ends_sentence(self._lines[n - 1])


def _runs(numbers: Sequence[int]) -> Iterator[range]:
    """Sorted numbers as runs without a gap."""
    for _, group in groupby(enumerate(numbers), lambda pair: pair[1] - pair[0]):
        run = [number for _, number in group]
        yield range(run[0], run[-1] + 1)
