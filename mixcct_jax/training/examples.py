"""Sentences as tagged windows of pieces: gold in a list, and the pool in a memory-mapped table."""

import hashlib
import itertools
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import datasets
import numpy as np
import pyarrow as pa

from mixcct_jax.batches.labels import on_every_part
from mixcct_jax.batches.pieces import Example, Splitter
from mixcct_jax.text.pool import Pool
from mixcct_jax.text.sentence import Sentence
from mixcct_jax.text.tables import BATCH_ROWS, NUMBERS, write_table
from mixcct_jax.text.tags import to_tags
from mixcct_jax.text.words import split_like_raw_text

_SCHEMA = pa.schema({"ids": NUMBERS, "starts": NUMBERS, "tags": NUMBERS, "matched": pa.bool_()})


def tagged_windows(
    sentences: Iterable[Sentence], splitter: Splitter, labels: Sequence[str]
) -> Iterator[tuple[Example, np.ndarray]]:
    classes = {label: number for number, label in enumerate(labels)}
    remaining = iter(sentences)
    while chunk := list(itertools.islice(remaining, BATCH_ROWS)):
        # The head learns only at first pieces, and raw text will ask about each part of "Wi-Fi".
        parted = [split_like_raw_text(sentence) for sentence in chunk]
        split = splitter.split([sentence.words for sentence in parted])
        for sentence, parts, windows in zip(chunk, parted, split, strict=True):
            if sentence.soft_labels:
                tags = _soft_targets(sentence, parts, labels)
            else:
                tags = np.array([classes[tag] for tag in to_tags(parts)], np.int32)
            yield from ((window, tags[window.words]) for window in windows)


def _soft_targets(sentence: Sentence, parts: Sentence, labels: Sequence[str]) -> np.ndarray:
    weights = [[word.get(label, 0) for label in labels] for word in sentence.soft_labels or ()]
    first_parts = np.searchsorted(np.array(parts.offsets)[:, 0], np.array(sentence.offsets)[:, 0])
    return on_every_part(np.array(weights, np.float32), first_parts, len(parts.offsets))


class PoolExamples:
    """The pool's windows with their weak tags, split into pieces once and kept in `folder`."""

    def __init__(self, pool: Pool, splitter: Splitter, labels: Sequence[str], folder: Path) -> None:
        made_from = repr((pool.key, splitter.tokenizer.to_str(), splitter.max_length, labels))
        path = folder / f"pieces-{hashlib.sha256(made_from.encode()).hexdigest()[:16]}.arrow"
        if not path.exists():
            for stale in folder.glob("pieces-*.arrow"):
                stale.unlink()
            windows = tagged_windows(pool, splitter, labels)
            write_table(itertools.starmap(_row, windows), _SCHEMA, path)
        table = datasets.Dataset.from_file(str(path)).data
        self._columns = [table.column(name) for name in ("ids", "starts", "tags")]
        matched = np.flatnonzero(table.column("matched").to_numpy())
        self.matched = matched if len(matched) else None

    def __len__(self) -> int:
        return len(self._columns[0])

    def __getitem__(self, index: int) -> tuple[Example, np.ndarray]:
        ids, starts, tags = (column[index].values.to_numpy() for column in self._columns)
        return Example(ids, starts), tags


def _row(example: Example, tags: np.ndarray) -> dict[str, Any]:
    return {"ids": example.ids, "starts": example.starts, "tags": tags, "matched": bool(tags.any())}
