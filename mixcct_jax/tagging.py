"""From text to entities, around any network that gives probabilities. It needs no JAX."""

import abc
import itertools
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from mixcct_jax.batches.decode import decode, join_windows
from mixcct_jax.batches.pieces import Example, Splitter
from mixcct_jax.errors import InputError, at
from mixcct_jax.messages import log
from mixcct_jax.reading import Reading, TermReading
from mixcct_jax.text.calibration import Calibration
from mixcct_jax.text.dictionary import Dictionary
from mixcct_jax.text.language import split_sentences
from mixcct_jax.text.read import read_text
from mixcct_jax.text.readers.records import raw
from mixcct_jax.text.sentence import Sentence
from mixcct_jax.text.tally import Tally
from mixcct_jax.text.terms.read import TermFiles, read_dictionary, read_ids
from mixcct_jax.text.words import without_labels
from mixcct_jax.text.write import to_record

Texts = Iterable[str | Sequence[str]] | Path

_CHUNK_TEXTS, _CHUNK_WORDS = 1024, 30_000  # What is tagged together, which bounds memory.


class Tagging(abc.ABC):
    splitter: Splitter
    labels: tuple[str, ...]
    language: str | None
    calibration: Calibration

    @abc.abstractmethod
    def _window_probabilities(self, windows: list[Example]) -> Iterator[np.ndarray]:
        """[W, C] for each."""

    @property
    def types(self) -> list[str]:
        return [label.removeprefix("B-") for label in self.labels[1::2]]

    def predict(
        self,
        texts: Texts,
        *,
        min_score: float = 0.0,
        dictionary: str | Path | Dictionary | None = None,
        add_missed: bool = False,
    ) -> list[dict[str, Any]]:
        """One record for each text, in order.

        Args:
            texts: Strings or lists of words, or the `Path` of a file or folder.
            min_score: Leave out entities that score less.
            dictionary: A term list, whose ids go to the entities that match a term.
            add_missed: Also add the listed terms that the model missed. They have no score.
        """
        return list(
            self.stream(texts, min_score=min_score, dictionary=dictionary, add_missed=add_missed)
        )

    def stream(
        self,
        texts: Texts,
        *,
        min_score: float = 0.0,
        dictionary: str | Path | Dictionary | None = None,
        add_missed: bool = False,
    ) -> Iterator[dict[str, Any]]:
        """As `predict`, but record by record, in constant memory."""
        if isinstance(texts, str):
            raise InputError(
                "predict takes a list of texts. For one text, call predict([text]), and for a "
                "file, predict(Path(name))."
            )
        if isinstance(texts, Mapping) or hasattr(texts, "columns"):
            raise InputError('predict takes texts, not a table. Give it a column: table["text"].')
        if isinstance(dictionary, str | Path):
            files = [(dictionary, TermReading(language=self.language))]
            dictionary = self.read_dictionary(files, add_missed)
        sentences = read_text(texts, Reading()) if isinstance(texts, Path) else _sentences(texts)
        return map(to_record, self.refine(self.tag(sentences), min_score, dictionary, add_missed))

    def read_dictionary(self, files: TermFiles, add_missed: bool = False) -> Dictionary:
        """`--type-map` renames the list's types and the model's alike."""
        renamed = {old: new for _, reading in files for old, new in reading.renamed_types().items()}
        types = sorted({renamed.get(name.casefold(), name) for name in self.types} - {"O"})
        if add_missed:
            return read_dictionary(files, types)
        if not (terms := read_ids(files, types)).id_of_key:
            raise InputError(
                "The dictionary has no ids, so it would change nothing. Name their column with "
                "--id-column, or add the terms that the model misses with --add-missed."
            )
        return terms

    @staticmethod
    def refine(
        tagged: Iterator[Sentence], min_score: float, terms: Dictionary | None, add_missed: bool
    ) -> Iterator[Sentence]:
        check_min_score(min_score)
        if add_missed and terms is None:
            raise InputError("--add-missed adds a term list's matches. Name one with --dictionary.")

        def refined() -> Iterator[Sentence]:
            highest = None
            for sentence in tagged:
                if sentence.entities:
                    highest = max(highest or 0, *(e.score or 0 for e in sentence.entities))
                sentence = sentence.above(min_score)
                if terms is not None:
                    sentence = terms.with_ids(
                        terms.with_missed(sentence) if add_missed else sentence
                    )
                yield sentence
            if highest is not None and highest < min_score:
                log.warning(all_removed(min_score, highest))

        return refined()

    def tag(self, sentences: Iterable[Sentence]) -> Iterator[Sentence]:
        """Each text with predicted entities in place of its own, as a stream."""
        for sentence, probabilities in self.probabilities(map(without_labels, sentences)):
            yield self.decode(sentence, probabilities)

    def decode(self, sentence: Sentence, probabilities: np.ndarray) -> Sentence:
        return self.calibration.apply(decode(sentence, probabilities, self.labels))

    def probabilities(self, sentences: Iterable[Sentence]) -> Iterator[tuple[Sentence, np.ndarray]]:
        """Each text with its words' probabilities [W, C] for `labels`, as a stream.

        The network sees a document sentence by sentence, as it did in training.
        """
        for chunk in _chunks(sentences):
            parts = [split_sentences(replace(text, entities=None), self.language) for text in chunk]
            split = self.splitter.split([s.words for s in itertools.chain(*parts)], overlap=True)
            found, remaining = self._window_probabilities([*itertools.chain(*split)]), iter(split)
            for text, own in zip(chunk, parts, strict=True):
                joined = [
                    join_windows(windows, [next(found) for _ in windows])
                    for windows in itertools.islice(remaining, len(own))
                    if windows
                ]
                yield text, np.concatenate(joined or [np.zeros((0, len(self.labels)), np.float32)])


def check_min_score(min_score: float) -> None:
    if not 0 <= min_score <= 1:
        raise InputError(f"--min-score must be from 0 to 1, but is {min_score}.")


def all_removed(min_score: float, highest: float) -> str:
    return f"--min-score {min_score:g} removes every entity, as the highest score is {highest:g}."


def _sentences(texts: Iterable[Any]) -> Iterator[Sentence]:
    notes = Tally()
    for index, text in enumerate(texts):
        where, record = f"the text at index {index}", {"text": text}
        if isinstance(text, Iterable) and not isinstance(text, str):
            record = {"words": [text] if isinstance(text, Mapping | bytes) else list(text)}
        with at(where.capitalize()):
            if not all(isinstance(word, str) for word in record.get("words", ())):
                raise InputError(f"It must be a string or a list of words, not {text!r:.80}.")
            sentence = raw(record, where, notes)
        yield sentence
    notes.warn()


def _chunks(sentences: Iterable[Sentence]) -> Iterator[list[Sentence]]:
    chunk: list[Sentence] = []
    words = 0
    for sentence in sentences:
        chunk.append(sentence)
        words += len(sentence.offsets)
        if len(chunk) == _CHUNK_TEXTS or words >= _CHUNK_WORDS:
            yield chunk
            chunk, words = [], 0
    if chunk:
        yield chunk
