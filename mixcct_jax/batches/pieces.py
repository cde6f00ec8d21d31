"""Splits words into the encoder's pieces, and long sentences into windows."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate, chain

import numpy as np
from tokenizers import Tokenizer

from mixcct_jax.text.words import INVISIBLE

_VISIBLE = str.maketrans("", "", INVISIBLE)


@dataclass(frozen=True)
class Example:
    """One window of a sentence."""

    ids: np.ndarray  # Piece ids, from [CLS] to [SEP].
    starts: np.ndarray  # [W] the position of each word's first piece.
    first_word: int = 0  # Where the window begins in its sentence.

    @property
    def words(self) -> slice:
        return slice(self.first_word, self.first_word + len(self.starts))


@dataclass(frozen=True)
class SpecialIds:
    start: int
    end: int
    unknown: int
    padding: int


class Splitter:
    """A tokenizer that gives every word a first piece, however odd or long the text."""

    def __init__(self, tokenizer: Tokenizer, special: SpecialIds, max_length: int) -> None:
        tokenizer.no_truncation()
        tokenizer.no_padding()
        tokenizer.encode_special_tokens = True  # A literal "[SEP]" is only text.
        self.tokenizer, self.special, self.max_length = tokenizer, special, max_length

    @property
    def mask(self) -> int:
        """The piece that hides another. A vocabulary without one has its unknown piece."""
        found = map(self.tokenizer.token_to_id, ("[MASK]", "<mask>"))
        return next((piece for piece in found if piece is not None), self.special.unknown)

    def split(
        self, sentences: Sequence[Sequence[str]], overlap: bool = False
    ) -> list[list[Example]]:
        """Each sentence's windows. With `overlap`, neighbours share up to a quarter."""
        pieces = self._pieces_of({word for words in sentences for word in words})
        room = self.max_length - 2
        return [
            list(self._windows([pieces[word] for word in words], room, room // 4 * overlap))
            for words in sentences
        ]

    def _pieces_of(self, words: set[str]) -> dict[str, list[int]]:
        """Words are split on their own, so each different one is split once."""
        visible = [word if word.isascii() else word.translate(_VISIBLE) for word in words]
        encoding = self.tokenizer.encode(visible, is_pretokenized=True, add_special_tokens=False)
        found: list[list[int]] = [[] for _ in words]
        for piece, word in zip(encoding.ids, encoding.word_ids, strict=True):
            assert word is not None  # Only special tokens belong to no word.
            found[word].append(piece)
        # An invisible word has no pieces. One that outgrows a window is read by its start.
        cut = (pieces[: self.max_length - 2] or [self.special.unknown] for pieces in found)
        return dict(zip(words, cut, strict=True))

    def _windows(self, pieces: list[list[int]], room: int, shared: int) -> Iterator[Example]:
        before = [0, *accumulate(map(len, pieces))]  # Pieces before each word, and the total.
        first = 0
        while first < len(pieces):
            end = bisect_right(before, before[first] + room) - 1
            ids = [self.special.start, *chain(*pieces[first:end]), self.special.end]
            starts = np.array(before[first:end], np.int32) + (1 - before[first])
            yield Example(np.array(ids, np.int32), starts, first)
            if end == len(pieces):
                return
            # Step back into this window, but only so far that the next one holds a new word.
            first = bisect_left(before, max(before[end] - shared, before[end + 1] - room))
