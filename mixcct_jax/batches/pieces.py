"""Splits words into the encoder's pieces, and long sentences into windows."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from tokenizers import Tokenizer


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

    def split(
        self, sentences: Sequence[Sequence[str]], overlap: bool = False
    ) -> list[list[Example]]:
        """Each sentence's windows. With `overlap`, neighbours share up to a quarter."""
        encodings = self.tokenizer.encode_batch(
            [list(words) for words in sentences], is_pretokenized=True, add_special_tokens=False
        )
        room = self.max_length - 2
        split = []
        for words, encoding in zip(sentences, encodings, strict=True):
            pieces: list[list[int]] = [[] for _ in words]
            for piece, word in zip(encoding.ids, encoding.word_ids, strict=True):
                assert word is not None  # Only special tokens belong to no word.
                pieces[word].append(piece)
            # An invisible word has no pieces. One that outgrows a window is read by its start.
            pieces = [word[:room] or [self.special.unknown] for word in pieces]
            split.append(list(self._windows(pieces, room, room // 4 if overlap else 0)))
        return split

    def _windows(self, pieces: list[list[int]], room: int, shared: int) -> Iterator[Example]:
        before = np.cumsum([0, *map(len, pieces)])  # Pieces before each word, and the total.
        first = 0
        while first < len(pieces):
            end = int(np.searchsorted(before, before[first] + room, side="right")) - 1
            inner = [piece for word in pieces[first:end] for piece in word]
            ids = np.array([self.special.start, *inner, self.special.end], np.int32)
            yield Example(ids, (before[first:end] - before[first] + 1).astype(np.int32), first)
            if end == len(pieces):
                return
            # Step back into this window, but only so far that the next one holds a new word.
            first = int(np.searchsorted(before, max(before[end] - shared, before[end + 1] - room)))
