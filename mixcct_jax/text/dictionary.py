"""Weak labels from a list of terms."""

import hashlib
import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache
from pathlib import Path

from mixcct_jax.errors import InputError
from mixcct_jax.messages import log
from mixcct_jax.text.files import Encoding, Paths, all_files, place
from mixcct_jax.text.sentence import Entity, Sentence
from mixcct_jax.text.tags import DEFAULT_TYPE, type_name
from mixcct_jax.text.tally import Tally
from mixcct_jax.text.term_lists import FORMAT, Entry, read_entries
from mixcct_jax.text.words import comparable_words

MAX_ABBREVIATION = 4  # Capitals up to this length keep their case: "ALL" is not "all".

# Function words only. Common lists also hold nouns such as "system", which are terms in reviews.
_STOP_WORDS = """
    about above after again against all also am an and any are as at be because been before being
    below between both but by can could did do does doing down during each few for from further
    had has have having he her here hers herself him himself his how if in into is it its itself
    just may me might more most must my myself no nor not now of off on once only or other our
    ours ourselves out over own same shall she should so some such than that the their theirs them
    themselves then there these they this those through to too under until up us very was we were
    what when where which while who whom why will with would you your yours yourself yourselves
"""
STOP_WORDS = frozenset(_STOP_WORDS.split())


class Dictionary:
    """Terms and their types. A term's key is its words joined by spaces, as `_key` makes it."""

    def __init__(self, type_of_key: Mapping[str, str]) -> None:
        self._type_of_key = dict(type_of_key)
        self._prefixes: set[str] = set()  # What a longer term may begin with.
        for key in self._type_of_key:
            prefix = key.casefold().rpartition(" ")[0]
            while prefix and prefix not in self._prefixes:
                self._prefixes.add(prefix)
                prefix = prefix.rpartition(" ")[0]

    def __len__(self) -> int:
        return len(self._type_of_key)

    def types(self) -> set[str]:
        return set(self._type_of_key.values())

    def digest(self) -> str:
        """Equal for dictionaries with the same terms and types, whatever files they came from."""
        return hashlib.sha256(json.dumps(sorted(self._type_of_key.items())).encode()).hexdigest()

    def label(self, sentence: Sentence) -> Sentence:
        """Matches whole words from left to right, the longest term first, without overlaps."""
        words, offsets = [_spaced(word) for word in sentence.words], sentence.offsets
        find, prefixes = self._type_of_key.get, self._prefixes
        entities, free = [], 0
        for first, phrase in enumerate(words):
            last, longest = first, None
            while first >= free:
                folded = phrase.casefold()
                if name := find(phrase) or find(folded):
                    longest = last, name
                last += 1
                if folded not in prefixes or last == len(words):
                    break
                phrase += " " + words[last]
            if longest:
                entities.append(Entity(offsets[first][0], offsets[longest[0]][1], longest[1]))
                free = longest[0] + 1
        return replace(sentence, entities=tuple(entities))


@lru_cache(maxsize=2**16)
def _spaced(text: str) -> str:
    """Splits anew, so that it does not matter whether "Wi-Fi" came as one word or three."""
    return " ".join(comparable_words(text))


def _key(term: str) -> str:
    words = comparable_words(term)
    is_abbreviation = term.isupper() and sum(map(len, words)) <= MAX_ABBREVIATION
    return " ".join(words) if is_abbreviation else " ".join(words).casefold()


def read_dictionary(
    paths: Paths,
    *,
    types: Sequence[str] | None,
    default_type: str | None,
    encoding: Encoding = "utf-8",
) -> Dictionary:
    """Reads term files and folders, and warns of every entry that it leaves out.

    Args:
        paths: The files or folders.
        types: The gold data's types. None accepts any type.
        default_type: The type of terms that have none. One gold type needs no naming.
        encoding: The files' text encoding.
    """
    tally = Tally()
    type_of_key: dict[str, str] = {}
    ambiguous: set[str] = set()
    for file, entry in _typed_entries(paths, types, default_type, encoding, tally):
        key = _key(entry.term)
        if len(key) < 2 or key in STOP_WORDS or key.isdigit():
            kind = "Terms left out as stop words, numbers or single characters"
            tally.add(kind, _example(file, entry))
        elif type_of_key.setdefault(key, entry.type) != entry.type and key not in ambiguous:
            ambiguous.add(key)
            both = f"{_example(file, entry)}, is {type_of_key[key]} and {entry.type}"
            tally.add("Terms left out because they have two types", both)
    tally.warn()
    return Dictionary({key: name for key, name in type_of_key.items() if key not in ambiguous})


def _typed_entries(
    paths: Paths,
    types: Sequence[str] | None,
    default_type: str | None,
    encoding: Encoding,
    tally: Tally,
) -> Iterator[tuple[Path, Entry]]:
    """The entries whose type is a gold one, spelled as the gold data spells it."""
    spellings = {name.casefold(): name for name in types or ()}
    if default_type and types is not None and type_name(default_type).casefold() not in spellings:
        raise InputError(
            f"--data.dictionary-type is {default_type!r}, which the labelled data does not have. "
            f"Choose one of: {', '.join(types)}."
        )
    unknown = f"Terms left out because their type is none of {', '.join(types or ())}"
    for file in all_files(paths):
        entries = read_entries(file, types or (), encoding, tally)
        fallback = _type_of_untyped(file, entries, types, default_type)
        for entry in entries:
            name = entry.type or fallback
            if types is None:
                name = spellings.setdefault(name.casefold(), name)
            elif name not in types and name.casefold() not in spellings:
                tally.add(unknown, f"{_example(file, entry)}, is {name!r}")
                continue
            elif name not in types:
                name = spellings[name.casefold()]
            yield file, Entry(entry.line, entry.term, name)


def _type_of_untyped(
    file: Path, entries: list[Entry], types: Sequence[str] | None, default_type: str | None
) -> str:
    untyped = [entry for entry in entries if not entry.type]
    if not untyped:
        return ""
    listed = {entry.type for entry in entries if entry.type}
    # "DISEASE renal failure" has lost its tab, and would never match.
    names = {spelling for name in (*listed, *(types or ())) for spelling in (name, name.upper())}
    run_together = [entry for entry in untyped if _has_type_at_an_end(entry.term, names)]
    if run_together and (listed or (len(run_together) == len(entries) and not default_type)):
        raise InputError(f"{_example(file, run_together[0])}, has no tab before its type. {FORMAT}")
    if default_type:
        return type_name(default_type)
    if types is None and not listed:
        return DEFAULT_TYPE
    if types is not None and len(types) == 1:
        if listed:
            log.warning(
                f"Terms without a type, taken as {types[0]}: {len(untyped):,} "
                f"(first: {_example(file, untyped[0])})."
            )
        return types[0]
    flag = "--dictionary-type" if types is None else "--data.dictionary-type"
    raise InputError(
        f"{_example(file, untyped[0])}, has no type. {FORMAT} Or give such terms one of "
        f"{', '.join(types or sorted(listed))} with {flag}."
    )


def _has_type_at_an_end(term: str, names: set[str]) -> bool:
    words = term.replace(",", " ").replace(";", " ").split()
    return len(words) > 1 and (words[0] in names or words[-1] in names)


def _example(file: Path, entry: Entry) -> str:
    return f"{place(file, entry.line)}, {entry.term!r}"
