"""The unlabeled sentences, filtered and weakly labelled once, in a memory-mapped table."""

import contextlib
import hashlib
import json
import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import datasets
import pyarrow as pa

from mixcct_jax.errors import EmptyPoolError, InputError
from mixcct_jax.messages import log
from mixcct_jax.storage import read_json, write_json
from mixcct_jax.text.coverage import Coverage
from mixcct_jax.text.dictionary import Dictionary
from mixcct_jax.text.overlap import HeldOut
from mixcct_jax.text.raw import RawText
from mixcct_jax.text.sentence import Entity, Sentence
from mixcct_jax.text.tables import BATCH_ROWS, NUMBERS, is_whole, write_table
from mixcct_jax.text.words import content_words

_VERSION = 6  # Raise it when the filters, the matching or the columns change.
_TABLE, _RECEIPT = "sentences.arrow", "pool.json"
_SCHEMA = pa.schema(
    {
        "text": pa.string(),
        "trust": pa.string(),
        "word_starts": NUMBERS,
        "word_ends": NUMBERS,
        "entity_starts": NUMBERS,
        "entity_ends": NUMBERS,
        "entity_types": pa.list_(pa.string()),
    }
)


@dataclass
class _Counts:
    kept: int = 0
    blank: int = 0
    held_out: int = 0
    repeated: int = 0
    weak: int = 0
    weak_with_entities: int = 0
    terms: int | None = None  # The dictionary's size, or None without one.
    matched: int = 0
    warning: str = ""  # About the dictionary's coverage. A pool that is reused repeats it.

    def removed(self) -> str:
        return (
            f"{self.blank:,} blank, {self.repeated:,} repeated, "
            f"{self.held_out:,} overlapping dev or test"
        )


class Pool:
    """Sentences whose entities are the dictionary's matches, or the weak labels they came with.

    Attributes:
        key: A hash of all that the pool was made from.
        matched: The number of sentences with at least one such entity.
    """

    def __init__(self, table: Path, key: str, counts: _Counts) -> None:
        self._table = datasets.Dataset.from_file(str(table))
        self._counts = counts
        self.key = key
        self.matched = counts.matched + counts.weak_with_entities

    def __len__(self) -> int:
        return len(self._table)

    def __iter__(self) -> Iterator[Sentence]:
        for batch in self._table.iter(BATCH_ROWS):
            rows = zip(*(batch[name] for name in _SCHEMA.names), strict=True)
            for text, trust, starts, ends, *spans in rows:
                offsets = tuple(zip(starts, ends, strict=True))
                yield Sentence(text, offsets, tuple(map(Entity, *spans)), trust=trust)

    def some_texts(self, count: int) -> list[str]:
        """At most so many, at even distances, so that each file has its share."""
        return self._table[:: math.ceil(len(self) / count)]["text"]

    def size(self) -> str:
        return f"{self._counts.kept:,} unlabeled sentences (removed: {self._counts.removed()})"

    def summary(self) -> str:
        counts, size = self._counts, self.size()
        if counts.weak:
            size += f"; {counts.weak:,} came with weak labels"
        if counts.terms is None:
            return f"{size}; no dictionary"
        return (
            f"{size}; {counts.terms:,} dictionary terms match in {counts.matched:,} "
            f"({counts.matched / max(1, counts.kept - counts.weak):.0%})"
        )


def build_pool(
    text: RawText,
    *,
    held_out: Sequence[Sentence],
    dictionary: Dictionary | None,
    folder: Path,
    warn_of_coverage: bool = True,
) -> Pool:
    """Builds the pool in `folder`, or opens the one there if it was made from the same content."""
    key = _content_key(text, held_out, dictionary)
    table, receipt, saved = folder / _TABLE, folder / _RECEIPT, _receipt(folder)
    if saved.get("key") == key:
        counts = _Counts(**saved["counts"])
    else:
        counts = _Counts()
        labelled = _labelled(_filtered(text, HeldOut(held_out), counts), dictionary, counts)
        folder.mkdir(parents=True, exist_ok=True)
        # The receipt goes first and returns last, so a kill never leaves it with another table.
        receipt.unlink(missing_ok=True)
        write_table(map(_row, labelled), _SCHEMA, table)
        write_json(receipt, {"key": key, "version": _VERSION, "counts": asdict(counts)})
    if not counts.kept:
        raise EmptyPoolError(
            f"The raw text has no usable sentence (removed: {counts.removed()}). Name other "
            "text with --data.unlabeled, or train without it with --method supervised."
        )
    if counts.warning and warn_of_coverage:
        log.warning(counts.warning)
    return Pool(table, key, counts)


def older_pool(folder: Path) -> Pool | None:
    """One that another version made. A stopped run needs the very sentences that it began on."""
    saved = _receipt(folder)
    if {"key", "counts"} <= saved.keys() and saved.get("version") != _VERSION:
        return Pool(folder / _TABLE, saved["key"], _Counts(**saved["counts"]))
    return None


def _receipt(folder: Path) -> dict[str, Any]:
    """Empty if the pool is absent or damaged, and must be made again."""
    with contextlib.suppress(InputError):
        return read_json(folder / _RECEIPT) if is_whole(folder / _TABLE) else {}
    return {}


def _content_key(text: RawText, held_out: Sequence[Sentence], dictionary: Dictionary | None) -> str:
    inputs = [
        _VERSION,
        text.content(),
        sorted({sentence.text for sentence in held_out}),
        None if dictionary is None else dictionary.digest(),
    ]
    return hashlib.sha256(json.dumps(inputs).encode()).hexdigest()


def _filtered(
    sentences: Iterable[Sentence], held_out: HeldOut, counts: _Counts
) -> Iterator[Sentence]:
    seen: dict[bytes, None] = {}  # The garbage collector would walk a set again and again.
    for sentence in sentences:
        words = content_words(sentence.text)
        fingerprint = hashlib.blake2b(" ".join(words).encode(), digest_size=12).digest()
        if not words:
            counts.blank += 1
        elif fingerprint in seen:
            counts.repeated += 1
        elif held_out.overlaps(words):
            counts.held_out += 1
        else:
            seen[fingerprint] = None
            counts.kept += 1
            yield sentence


def _labelled(
    sentences: Iterable[Sentence], dictionary: Dictionary | None, counts: _Counts
) -> Iterator[Sentence]:
    coverage = None if dictionary is None else Coverage(dictionary)
    for sentence in sentences:
        if sentence.trust == "weak":
            counts.weak += 1
            counts.weak_with_entities += bool(sentence.entities)
        elif coverage:
            sentence = coverage.label(sentence)
        yield sentence
    if dictionary is not None and coverage:
        counts.terms, counts.matched = len(dictionary), coverage.matched
        counts.warning = " ".join(coverage.fault() or ())


def _row(sentence: Sentence) -> dict[str, Any]:
    entities = sentence.entities or ()
    return {
        "text": sentence.text,
        "trust": sentence.trust,
        "word_starts": [start for start, _ in sentence.offsets],
        "word_ends": [end for _, end in sentence.offsets],
        "entity_starts": [entity.start for entity in entities],
        "entity_ends": [entity.end for entity in entities],
        "entity_types": [entity.type for entity in entities],
    }
