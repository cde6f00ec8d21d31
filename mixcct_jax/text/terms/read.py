"""From term files to a dictionary. Every entry that is left out is counted aloud."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from mixcct_jax.errors import InputError
from mixcct_jax.reading import TermReading, language_code
from mixcct_jax.text.dictionary import Dictionary, term_key
from mixcct_jax.text.files import list_files, open_bytes
from mixcct_jax.text.language import stop_words
from mixcct_jax.text.readers.notes import Notes
from mixcct_jax.text.readers.source import OpenFile
from mixcct_jax.text.tags import DEFAULT_TYPE, type_name
from mixcct_jax.text.terms.choose import read_entries
from mixcct_jax.text.terms.entry import FORMAT, Entry
from mixcct_jax.text.type_map import warn_of_unknown_types
from mixcct_jax.text.words import is_unspaced

TermFiles = Sequence[tuple[str | Path, TermReading]]


def read_dictionary(
    paths: TermFiles, types: Sequence[str] | None, notes: Notes | None = None
) -> Dictionary:
    """`types` are the gold data's, or None to accept any. With `notes`, the caller warns."""
    own, type_of_key, ambiguous = notes or Notes(), dict[str, str](), set[str]()
    with_ids: list[Entry] = []
    spellings = {name.casefold(): name for name in types or ()}
    listed: set[str] = set()
    for entries, reading in _files(paths, types or (), own):
        listed.update(entry.type or reading.dictionary_type or DEFAULT_TYPE for entry in entries)
        for entry in _typed(entries, types, spellings, reading, own):
            key = term_key(entry.term)
            is_short = len(key) < 2 and not is_unspaced(key)
            if is_short or key.isdigit() or _is_stop_word(entry.term, key, reading.language):
                own.add("Terms left out as stop words, numbers or single characters", str(entry))
            elif type_of_key.setdefault(key, entry.type) != entry.type and key not in ambiguous:
                ambiguous.add(key)
                both = f"{entry}, is {type_of_key[key]} and {entry.type}"
                own.add("Terms left out because they have two types", both)
            if entry.id:
                with_ids.append(entry)
    for _, reading in paths[:1]:
        warn_of_unknown_types(reading, listed, "the dictionary", None if types else [])
    if not notes:
        own.warn()
    kept = {key: name for key, name in type_of_key.items() if key not in ambiguous}
    return Dictionary(kept, _ids(with_ids))


def read_ids(paths: TermFiles, types: Sequence[str]) -> Dictionary:
    """A dictionary that only gives ids, so its terms need no type."""
    notes = Notes()
    ids = _ids(entry for entries, _ in _files(paths, types, notes) for entry in entries if entry.id)
    notes.warn()
    return Dictionary({}, ids)


def _ids(entries: Iterable[Entry]) -> dict[str, str]:
    """A term that is listed under several ids keeps them all."""
    ids = defaultdict(list)
    for entry in entries:
        ids[term_key(entry.term)].append(entry.id)
    return {key: "|".join(dict.fromkeys(found)) for key, found in ids.items()}


def _is_stop_word(term: str, key: str, language: str | None) -> bool:
    """The other languages' lists hold nouns too, such as "Tag" and "sistema", which must stay."""
    if key not in stop_words(language):
        return False
    return language_code(language) == "en" or (len(key) <= 3 and term == term.lower())


def _files(
    paths: TermFiles, types: Sequence[str], notes: Notes
) -> Iterator[tuple[list[Entry], TermReading]]:
    for path, reading in paths:
        known = {*(name.casefold() for name in types), *reading.renamed_types()}
        for file in list_files(path):
            with open_bytes(file) as stream:
                entries = read_entries(OpenFile(file, stream, reading, notes), known)
            yield entries, reading


def _typed(
    entries: list[Entry],
    types: Sequence[str] | None,
    spellings: dict[str, str],
    reading: TermReading,
    notes: Notes,
) -> Iterator[Entry]:
    """The entries whose type is a gold one, spelled as the gold data spells it."""
    fallback, renamed = _type_of_untyped(entries, types, reading, notes), reading.renamed_types()
    final: dict[str, str | None] = {}
    counts = Counter(entry.type for entry in entries)
    for written in counts:
        name = type_name(written or fallback)
        name = type_name(renamed.get(name.casefold(), name))
        if name == "O" and written.casefold() in renamed:
            final[written] = ""
        elif types is None:
            final[written] = spellings.setdefault(name.casefold(), name)
        else:
            final[written] = name if name in types else spellings.get(name.casefold())
    unknown = [repr(written) for written, _ in counts.most_common() if final[written] is None]
    left_out = (
        f"Terms left out because their type, {' or '.join(unknown[:8])}"
        f"{' or another' * (len(unknown) > 8)}, is none of {', '.join(types or ())} "
        f"(rename it with {reading.flag('type_map')} OLD=NEW)"
    )
    if len(unknown) == len(counts):
        raise InputError(
            f"{entries[0]}, has the type {unknown[0]}, and no term of this file has one of "
            f"{', '.join(types or ())}. Rename it with {reading.flag('type_map')} OLD=NEW, or "
            "leave it out with OLD=O."
        )
    for entry in entries:
        if (found := final[entry.type]) is None:
            notes.add(left_out, str(entry))
        elif found:
            yield Entry(entry.where, entry.term, found, entry.id)


def _type_of_untyped(
    entries: list[Entry], types: Sequence[str] | None, reading: TermReading, notes: Notes
) -> str:
    named, flag = reading.dictionary_type, reading.flag("dictionary_type")
    if named and types and type_name(named).casefold() not in map(str.casefold, types):
        raise InputError(
            f"{flag} is {named!r}, which the labelled data does not have. "
            f"Choose one of: {', '.join(types)}."
        )
    untyped = [entry for entry in entries if not entry.type]
    if not untyped:
        return ""
    listed = {entry.type for entry in entries if entry.type}
    # "DISEASE renal failure" has lost its tab, and would never match.
    names = {spelling for name in (*listed, *(types or ())) for spelling in (name, name.upper())}
    run_together = [entry for entry in untyped if _has_type_at_an_end(entry.term, names)]
    if run_together and (listed or (len(run_together) == len(entries) and not named)):
        raise InputError(f"{run_together[0]}, has no tab before its type. {FORMAT}")
    if named:
        return named
    if types is None and not listed:
        return DEFAULT_TYPE
    if types is not None and len(types) == 1:
        for entry in untyped if listed else ():
            notes.add(f"Terms without a type, taken as {types[0]}", str(entry))
        return types[0]
    raise InputError(
        f"{untyped[0]}, has no type. {FORMAT} Or give such terms one of "
        f"{', '.join(types or sorted(listed))} with {flag}."
    )


def _has_type_at_an_end(term: str, names: set[str]) -> bool:
    words = term.replace(",", " ").replace(";", " ").split()
    return len(words) > 1 and (words[0] in names or words[-1] in names)
