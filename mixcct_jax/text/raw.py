"""The text that a pool is made from: raw files, weakly labelled ones, and loose sentences."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from mixcct_jax.errors import InputError
from mixcct_jax.reading import Reading
from mixcct_jax.text.files import digest, extension, list_files
from mixcct_jax.text.language import as_sentences
from mixcct_jax.text.read import read_text, rename_types, stream_labelled
from mixcct_jax.text.readers.notes import Notes
from mixcct_jax.text.sentence import Sentence

TextFiles = Sequence[tuple[str | Path, Reading]]


def read_sentences(path: str | Path, reading: Reading) -> Iterator[Sentence]:
    records = read_text(path, reading)
    return records if reading.format == "sentences" else as_sentences(records, reading.language)


@dataclass(frozen=True)
class RawText:
    files: TextFiles
    weak: TextFiles = ()
    more: Sequence[Sentence] = ()
    types: Sequence[str] = ()  # Those that weak labels may have.
    allow_drift: bool = False

    def __iter__(self) -> Iterator[Sentence]:
        """Weak ones come first, so that they are kept where the raw text repeats them."""
        for path, reading in self.weak:
            yield from as_sentences(self._weak(path, reading), reading.language)
        yield from self.more
        for path, reading in self.files:
            yield from read_sentences(path, reading)

    def content(self) -> list[Any]:
        """All that decides the sentences."""
        return [
            *(
                [
                    [digest([path]), list(map(extension, list_files(path))), _options(reading)]
                    for path, reading in files
                ]
                for files in (self.files, self.weak)
            ),
            [sentence.text for sentence in self.more],
            [*self.types, self.allow_drift] if self.weak else None,
        ]

    def _weak(self, path: str | Path, reading: Reading) -> Iterator[Sentence]:
        notes, spellings = Notes(), {name.casefold(): name for name in self.types}
        for record in stream_labelled(path, reading, notes):
            if record.entities is None:
                notes.add("Weak texts without labels, used as raw text", repr(record.text[:40]))
                yield record
                continue
            for name in (entity.type for entity in record.entities):
                if spellings.setdefault(name.casefold(), "O") == "O":
                    remedy = f"rename it with {reading.flag('type_map')} OLD=NEW"
                    notes.add(
                        f"Weak labels left out, as train has no {name!r} ({remedy})", str(path)
                    )
            yield replace(rename_types(record, spellings), soft_labels=None, trust="weak")
        if (drift := notes.drift()) and not self.allow_drift:
            raise InputError(f"{drift} To train on them as they are, add --data.allow-drift.")
        notes.warn()


def _options(reading: Reading) -> list[Any]:
    return [value for name, value in asdict(reading).items() if name in asdict(Reading())]
