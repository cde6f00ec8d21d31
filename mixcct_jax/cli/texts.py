"""The texts of `predict` and `match`: their ids, and answering a pipe line by line."""

import sys
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from itertools import chain, islice
from typing import TypeVar

from mixcct_jax.corpora.catalog import locate
from mixcct_jax.errors import InputError
from mixcct_jax.reading import TextAndTermReading
from mixcct_jax.text.read import read_text_bursts
from mixcct_jax.text.sentence import Sentence

T = TypeVar("T")


class Texts:
    """`--id-column` serves whichever of the texts and the dictionary has that column."""

    def __init__(self, file: str, reading: TextAndTermReading) -> None:
        self._bursts = read_text_bursts(*locate(file, reading))
        self._file, self._reading, self._id_key = file, reading, None
        if (choice := reading.id_column) and (burst := next(self._bursts, None)):
            first = list(islice(burst, 1))
            self._bursts = chain([chain(first, burst)], self._bursts)
            keys = [key for s in first for key in [*["id"] * (s.id is not None), *(s.meta or ())]]
            self._id_key = next((k for k in keys if k.casefold() == choice.casefold()), None)

    def refuse_unused_id_column(self) -> None:
        """For a command that has no dictionary."""
        if self._reading.id_column and not self._id_key:
            raise InputError(
                f"{self._file} has no column {self._reading.id_column!r}. Give --id-column the "
                "heading or key of its ids."
            )

    def with_terms(self, read: Callable[[TextAndTermReading], T]) -> T:
        try:
            return read(self._reading)
        except InputError:
            if not self._id_key:
                raise
            return read(replace(self._reading, id_column=None))

    def labelled(
        self, label: Callable[[Iterable[Sentence]], Iterable[Sentence]]
    ) -> Iterator[Sentence]:
        """What has been printed is flushed before any wait for more text."""
        for burst in self._bursts:
            yield from label(map(self._with_id, burst))
            sys.stdout.flush()

    def _with_id(self, sentence: Sentence) -> Sentence:
        if self._id_key and self._id_key in (meta := sentence.meta or {}):
            own = {} if sentence.id is None else {"id": sentence.id}
            return replace(sentence, id=meta[self._id_key], meta={**own, **meta})
        return sentence
