"""Reading sentences from a file, a folder or standard input, in any supported format."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from itertools import chain
from pathlib import Path

from mixcct_jax.errors import InputError
from mixcct_jax.messages import log
from mixcct_jax.reading import Reading
from mixcct_jax.text import limits
from mixcct_jax.text.files import (
    brat_partner,
    explaining_failures,
    extension,
    list_files,
    open_bytes,
    place,
    printable,
)
from mixcct_jax.text.readers.arrow import dataset_files
from mixcct_jax.text.readers.choose import read_bursts
from mixcct_jax.text.readers.notes import NOT_LABELLED, WEAK_AS_GOLD, Notes
from mixcct_jax.text.readers.source import Source
from mixcct_jax.text.readers.spans import is_span_list
from mixcct_jax.text.sentence import Entity, Sentence
from mixcct_jax.text.tags import entity_types, type_name
from mixcct_jax.text.type_map import warn_of_unknown_types
from mixcct_jax.text.words import with_overlapping

USUAL = Reading()


def read_text(path: str | Path, reading: Reading = USUAL) -> Iterator[Sentence]:
    """Streams the file's own records, without labels. Even a blank line of text is one."""
    return chain.from_iterable(read_text_bursts(path, reading))


def read_text_bursts(path: str | Path, reading: Reading) -> Iterator[Iterator[Sentence]]:
    """The same records, cut wherever the next one may be long in coming, as from a pipe."""
    files, notes = _files(path, "train"), Notes()  # Listed now, so that a wrong name fails at once.
    folder = Path(path).expanduser()
    if folder.is_dir():  # An empty file may be about to get this command's output, as from `tee`.
        files = [file for file in files if file.stat().st_size]

    def bursts() -> Iterator[Iterator[Sentence]]:
        if folder.is_dir():
            yield chain.from_iterable(_read(files, reading, False, notes, folder))
        else:
            yield from _read(files, reading, False, notes)
        notes.warn()

    return bursts()


def read_labelled(
    path: str | Path, reading: Reading = USUAL, notes: Notes | None = None, part: str = "train"
) -> list[Sentence]:
    """The records that have labels, in file order. With `notes`, the caller does the warning.

    A model's predictions count only where nobody has labelled anything, as in pre-annotations.
    """
    own = notes or Notes()
    if part != "train":  # To leave texts out of a score would flatter it.
        reading = replace(reading, empty_tail=reading.empty_tail or "keep")
    records, types = [], set[str]()
    for record in stream_labelled(path, reading, own, part):
        records.append(record)
        for name in entity_types([record]):
            types.add(name)
            if len(types) > limits.TYPES:
                raise InputError(
                    f"{own.type_places.get(name, place(Path(path)))}: with {name[:80]!r} there are "
                    f"more types than the limit of {limits.TYPES:,}. Check that the labels are no "
                    f"ids or words, or merge types with {reading.flag('type_map')} OLD=NEW."
                )
    if not (types or reading.tag_column):
        _refuse_labels_elsewhere(records, place(Path(path)), reading)
    sentences = [s for s in records if s.entities is not None]
    sentences = [s for s in sentences if s.trust != "unreviewed"] or sentences
    kept = set(map(id, sentences))
    for number, record in enumerate(records, 1):
        where = f"{place(Path(path))}, text {number}"
        if record.entities is None:
            own.add(NOT_LABELLED, where)
        elif id(record) not in kept:
            own.add("Texts left out because they have only predictions", where)
        elif record.trust == "weak":
            own.add(WEAK_AS_GOLD, where)
    if not notes:
        own.warn()
    # In training, other inputs can only be renamed to one of train's types, or be left out.
    targets = None if part != "train" else [*types, "O"] if notes else []
    warn_of_unknown_types(reading, own.type_places, place(Path(path)), targets)
    return with_one_spelling(sentences, (), place(Path(path)))


def _refuse_labels_elsewhere(records: list[Sentence], where: str, reading: Reading) -> None:
    """For a file in which no entity was found."""
    for key, value in (item for record in records for item in (record.meta or {}).items()):
        is_tags = isinstance(value, list) and any(str(each)[:2] == "B-" for each in value)
        if is_tags or (value and is_span_list(value)):
            raise InputError(
                f"{where} has no entity under the usual keys, but {key!r} seems to hold some. "
                f"Name the key of the labels with {reading.flag('tag_column')}."
            )


def read_stored(path: Path) -> list[Sentence]:
    """The sentences that a run has written, exactly as they were."""
    return list(stream_labelled(path, Reading(format="records"), Notes()))


def with_one_spelling(
    sentences: list[Sentence], known: Iterable[str], where: str
) -> list[Sentence]:
    """Types that differ only in case are one. It is spelled as in `known`, or else as most do."""
    counts = Counter(entity.type for sentence in sentences for entity in sentence.all_entities)
    spellings: dict[str, str] = {}
    for name in (*known, *(name for name, _ in counts.most_common())):
        spellings.setdefault(name.casefold(), name)
    others = {name: one for name in counts if (one := spellings[name.casefold()]) != name}
    for name, one in others.items():
        log.info(f"{where}: {name!r} and {one!r} are one type, which is spelled {one!r}.")
    return [rename_types(sentence, spellings) for sentence in sentences] if others else sentences


def stream_labelled(
    path: str | Path, reading: Reading, notes: Notes, part: str = "train"
) -> Iterator[Sentence]:
    """Every record. Those that were skipped or never labelled have no `entities`."""
    renamed = reading.renamed_types()
    sentences = chain.from_iterable(_read(_files(path, part), reading, True, notes))
    return (rename_types(sentence, renamed) for sentence in sentences) if renamed else sentences


def rename_types(sentence: Sentence, renamed: dict[str, str]) -> Sentence:
    """`renamed` has case-folded keys, and O for a type to leave out."""

    def new(name: str) -> str:
        return type_name(renamed.get(name.casefold(), name))

    def weights(word: Mapping[str, float]) -> dict[str, float]:
        summed: dict[str, float] = defaultdict(float)
        for tag, weight in word.items():
            summed["O" if "O" in (tag, new(tag[2:])) else tag[:2] + new(tag[2:])] += weight
        return dict(summed)

    def kept(entities: Iterable[Entity]) -> list[Entity]:
        return [replace(e, type=new(e.type)) for e in entities if new(e.type) != "O"]

    if sentence.entities is None:
        return sentence
    if sentence.overlapped:  # One that is left out may have hidden another.
        return with_overlapping(sentence, kept(sentence.all_entities))
    soft = sentence.soft_labels and tuple(map(weights, sentence.soft_labels))
    return replace(sentence, entities=tuple(kept(sentence.entities)), soft_labels=soft)


def _files(path: str | Path, part: str) -> list[Path]:
    files = list_files(path)
    if tables := dataset_files(Path(path).expanduser(), part):
        return tables
    spans = [file for file in files if extension(file) == ".ann"]
    if lone := [file for file in spans if not brat_partner(file)]:
        raise InputError(f"{lone[0]} holds brat's spans, but no .txt with their text is beside it.")
    return [file for file in files if not (spans and extension(file) in (".ann", ".conf"))]


def _read(
    files: list[Path], reading: Reading, labels: bool, notes: Notes, folder: Path | None = None
) -> Iterator[Iterator[Sentence]]:
    """With `folder`, a record without an id gets its place there, so that results can be traced."""
    documents: dict[tuple[Path, int], int] = {}  # Each file numbers its own from 0.

    def placed(sentences: Iterable[Sentence], file: Path) -> Iterator[Sentence]:
        number = 1  # Of the record, and in plain text of its first line.
        for sentence in sentences:
            if folder and sentence.id is None:
                name = printable(file.relative_to(folder).as_posix())
                sentence = replace(sentence, id=f"{name}:{number}")
            if sentence.document is not None:
                document = documents.setdefault((file, sentence.document), len(documents))
                sentence = replace(sentence, document=document)
            number += len(re.split(r"\r\n?|\n", sentence.text)) if sentence.is_wrapped else 1
            yield sentence

    brat_folders = {file.parent for file in files if brat_partner(file)}
    for file in files:
        is_brat = extension(file) == ".txt" and file.parent in brat_folders and not reading.format
        with open_bytes(file) as stream:
            own = replace(reading, format="brat") if is_brat else reading
            bursts = read_bursts(Source(file, stream, own, notes, labels))
            yield from (placed(_explained(burst, file), file) for burst in bursts)
        notes.finish(file)


def _explained(sentences: Iterator[Sentence], file: Path) -> Iterator[Sentence]:
    with explaining_failures(file):
        yield from sentences
