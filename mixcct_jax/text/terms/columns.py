"""Finds a term table's header, and the columns of terms, types, synonyms and ids."""

import re
import shlex
from collections import Counter
from collections.abc import Collection, Sequence
from typing import NamedTuple

from mixcct_jax.errors import InputError
from mixcct_jax.reading import TermReading
from mixcct_jax.text.files import extension, stem
from mixcct_jax.text.readers.sheets import HEADER_ROWS, Row, cell, chosen_column, column_named
from mixcct_jax.text.readers.source import OpenFile
from mixcct_jax.text.tags import type_name

SAMPLE_ROWS = 2000
CTD_HEADING = re.compile(r"(Disease|Chemical|Gene)(Name|Symbol)")

_HEADINGS = {
    "term_column": re.compile(
        r"(?i:(pref(erred)?[-_ ]?)?(term|name|word|phrase|keyword|pattern|entity|text)s?"
        r"|pref(erred)?[-_ ]?label)|" + CTD_HEADING.pattern
    ),
    "type_column": re.compile(r"(?i)(entity[-_ ]?)?(type?|label|category|class|tag)s?|entity"),
    "synonym_column": re.compile(
        r"(?i)(synonym(e|s|\(s\))?|alias(es)?|variants?|abbreviations?"
        r"|(alt\w*|other)[-_ ]?(name|label)s?)[-_ ]?\d*"
    ),
    "id_column": re.compile(r"(?i:(\w+[-_ ])?id|identifier|code|cui)|[A-Z][a-z]+I[Dd]"),
}
# What people write above a list of terms. It is the name of their kind, and none of them.
_KINDS = re.compile(
    r"(?i)[a-z]+ (language|skill|name|title|term|keyword)s?|([a-z]+_)*(skill"
    r"|drug|medicine|medication|disease|condition|symptom|diagnos[ie]|chemical"
    r"|compound|gene|protein|specie|organi[sz]ation|org|compan(y|ie)|brand|product|item|person"
    r"|people|author|employer|customer|supplier|vendor|cit(y|ie)|town|countr(y|ie)|location|place"
    r"|region|ingredient|food|dish|utensil|tool|material|technolog(y|ie)|occupation|job|title"
    r"|language|concept|entit(y|ie)|entr(y|ie)|value|label|term|name|word|phrase|keyword|text"
    r"|pattern|begriff)e?s?([-_ ]?(name|title|list)s?)?"
)
_ADDRESS = re.compile(r"\w+://\S+")
_ID = re.compile(r"[^\s\d]*\d\S*|")


class Columns(NamedTuple):
    term: int
    type: int | None
    synonyms: list[int]
    id: int | None

    def __str__(self) -> str:
        parts = [("terms", self.term), ("types", self.type), ("ids", self.id)]
        parts += [("synonyms", column) for column in self.synonyms]
        return ", ".join(f"{name} from column {n + 1}" for name, n in parts if n is not None)


def is_known(value: str, known: Collection[str]) -> bool:
    return type_name(value).casefold() in known


def count_headings(cells: Sequence[str], reading: TermReading) -> int:
    """A heading that a flag names leaves no doubt, so it counts twice."""
    chosen = {(getattr(reading, flag) or "").strip().casefold() for flag in _HEADINGS}
    return sum(
        2 if name.casefold() in chosen else any(p.fullmatch(name) for p in _HEADINGS.values())
        for name in map(str.strip, cells)
        if name and not name.isdecimal()
    )


def header_index(
    rows: list[Row], source: OpenFile[TermReading], known: Collection[str]
) -> int | None:
    reading = source.reading
    for index, (_, cells) in enumerate(rows[:HEADER_ROWS]):
        below = [row for _, row in rows[index + 1 : SAMPLE_ROWS]]
        headings = count_headings(cells, reading)
        if len(cells) == 1:
            # A title stands apart from the heading below it.
            is_apart = index > 0 and rows[index][0] > rows[index - 1][0] + 1
            is_titled = is_apart and _is_sheet(source) and _KINDS.fullmatch(cells[0])
            if all(len(row) == 1 for row in below[:HEADER_ROWS]) and (
                headings > 1
                or is_titled
                or (index == 0 and _heads_list(cells[0], below, source, known))
            ):
                return index
            continue
        # A type may be called "Category" and a term "name", but then the type comes again.
        values = {*known, *(value.casefold() for row in below for value in row)}
        fresh = not any(is_known(value, values) for value in cells if value)
        titled = all(len(row) == 1 for _, row in rows[:index])
        if _KINDS.fullmatch(cells[0]) and not any(_KINDS.fullmatch(row[0]) for row in below[:20]):
            headings = headings or 1
        if (headings > 1 and (index == 0 or fresh)) or (headings > 0 and fresh and titled):
            return index
    return None


def _is_sheet(source: OpenFile[TermReading]) -> bool:
    return extension(source.file) in (".csv", ".tsv", ".xlsx")


def _heads_list(
    first: str, below: list[list[str]], source: OpenFile[TermReading], known: Collection[str]
) -> bool:
    """Whether the first cell of a lone column is its heading. A plain list seldom has one."""
    reading, terms = source.reading, [row[0] for row in below]
    if reading.term_column:
        return False
    if not _is_sheet(source):
        return first.lower() in ("term", "terms", "name", "names")
    name, file = first.casefold(), stem(source.file).casefold()
    kinds = {*known, (reading.dictionary_type or "").casefold()}
    if terms and (_KINDS.fullmatch(first) or {name, f"{name}s"} & kinds or f"{name}s" == file):
        return True
    folded = [term.casefold() for term in terms]
    stands_out = len(terms) > 1 and first.islower() and all(term[0].isupper() for term in terms)
    is_unsorted = len(terms) > 5 and folded == sorted(folded) and first.casefold() > folded[0]
    is_snake_case = "_" in first and not any("_" in term for term in terms)
    if stands_out or is_unsorted or is_snake_case or (terms and name == file):
        flag = reading.flag("term_column")
        raise InputError(
            f"{source.place()}: {first!r} may be a heading or a term. If it is a heading, add "
            f"{flag} {shlex.quote(first)}, and otherwise {flag} 1."
        )
    return False


def find_columns(
    header: list[str],
    rows: list[Row],
    width: int,
    reading: TermReading,
    known: Collection[str],
    where: str,
) -> Columns:
    """Flags decide first, then headings, then the content."""
    found = {
        flag: chosen_column(header, width, choice, reading.flag(flag), where)
        for flag in _HEADINGS
        if (choice := getattr(reading, flag))
    }
    for flag, names in _HEADINGS.items():
        free = ["" if n in found.values() else name for n, name in enumerate(header)]
        if flag not in found and (column := column_named(free, names)) is not None:
            found[flag] = column
    synonyms = [found["synonym_column"]] if "synonym_column" in found else []
    if not reading.synonym_column:
        more = (n for n, name in enumerate(header) if _HEADINGS["synonym_column"].fullmatch(name))
        synonyms += [n for n in more if n not in found.values()]

    taken = {*found.values(), *synonyms}
    values = {
        column: counts
        for column in range(width)
        if column not in taken
        and any(counts := Counter(cell(cells, column) for _, cells in rows if len(cells) > 1))
    }
    if "type_column" not in found and (column := _with_known_types(values, known)) is not None:
        found["type_column"] = column
        del values[column]
    spare = len(values) - ("term_column" not in found)
    if not header and spare > 0:
        is_sure = spare > 1 or bool(known) or "type_column" in found
        # Names such as p53 look like ids, so a first column with the type after it holds terms.
        is_usual = found.get("type_column", width - 1) == 1
        others = {n: v for n, v in values.items() if n or not is_usual}
        if "id_column" not in found and (column := _with_ids(others, is_sure)) is not None:
            found["id_column"], spare = column, spare - 1
            del values[column]
        if "type_column" not in found and spare > 0 and not reading.term_column:
            found["type_column"] = _with_repeats(values, reading, where)
            del values[found["type_column"]]
    worded = [n for n, counts in values.items() if not _are_codes(counts)]
    of_a_kind = [n for n in worded if _KINDS.fullmatch(cell(header, n))]
    worded = of_a_kind or worded
    if header and "term_column" not in found and len(worded) > 1:
        shown = " or ".join(
            f"{cell(header, n)!r}, as in {next(iter(values[n]))!r:.50}" for n in worded[:3]
        )
        raise InputError(
            f"{where}: the terms may be under {shown}. Choose with {reading.flag('term_column')}."
        )
    term = found.get("term_column", next(iter(worded or values), None))
    if term is None:  # Then "label" heads the terms, as in an ontology, or there is one column.
        is_free = 0 not in found.values() or reading.type_column
        term = 0 if is_free else found.pop("type_column", 0)
    is_headed = cell(header, found.get("type_column")).lower() in ("type", "category", "class")
    if "type_column" in found and not (reading.type_column or is_headed):
        _check_types(
            [cell(cells, found["type_column"]) for _, cells in rows], reading, known, where
        )
    return Columns(term, found.get("type_column"), synonyms, found.get("id_column"))


def _are_codes(values: Collection[str]) -> bool:
    return all(not value or value.isdecimal() or _ADDRESS.fullmatch(value) for value in values)


def _check_types(
    cells: list[str], reading: TermReading, known: Collection[str], where: str
) -> None:
    """Types are short names that repeat. Other cells would each become a type of their own."""
    counts = Counter(filter(None, cells))
    if not counts or any(is_known(value, known) for value in counts):
        return
    odd = [
        v
        for v in counts
        if len(v.split()) > 3 or _ADDRESS.fullmatch(v) or not re.search(r"[^\W\d]", v)
    ]
    is_varied = len(counts) > max(7, 0.9 * counts.total()) and not all(map(str.isupper, counts))
    if 2 * len(odd) > len(counts) or is_varied:
        raise InputError(
            f"{where}: a column with {(odd or [*counts])[0]!r:.80} would be taken for the types. "
            f"Name the column of terms with {reading.flag('term_column')}, by its heading if it "
            f"has one, and any column of types with {reading.flag('type_column')}."
        )


def _with_known_types(values: dict[int, Counter[str]], known: Collection[str]) -> int | None:
    hits = {
        column: sum(count for value, count in counts.items() if known and is_known(value, known))
        for column, counts in values.items()
    }
    return max(reversed(hits), key=hits.__getitem__) if any(hits.values()) else None


def _with_ids(values: dict[int, Counter[str]], is_sure: bool) -> int | None:
    """Ids hold a digit and no space. Unless types are accounted for, they must also vary."""
    for column, counts in reversed(values.items()):
        varies = len(counts) > max(2, counts.total() / 2)
        if all(map(_ID.fullmatch, counts)) and (is_sure or varies):
            return column
    return None


def _with_repeats(values: dict[int, Counter[str]], reading: TermReading, where: str) -> int:
    if len(values) > 2 and 1 in values and len(values[1]) < len(values.get(0, ())):
        return 1
    if len(values) > 2:
        raise InputError(
            f"{where}: it is unclear which columns hold the term and the type. Add a header that "
            f"names them 'term' and 'type', or give {reading.flag('term_column')} and "
            f"{reading.flag('type_column')}."
        )
    first, last = min(values), max(values)
    return first if max(len(values[first]), 2) < len(values[last]) else last  # Types repeat.
