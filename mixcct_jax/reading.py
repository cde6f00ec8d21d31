"""How to read the user's files. Training has these flags with the prefix `--data.`."""

import re
from dataclasses import dataclass
from typing import ClassVar, Literal

from mixcct_jax.errors import InputError

Format = Literal[
    "text",
    "sentences",
    "paragraphs",
    "conll",
    "records",
    "doccano",
    "label-studio",
    "prodigy",
    "brat",
    "pubtator",
    "semeval",
    "pubmed",
    "bioc",
    "csv",
    "word-csv",
    "xlsx",
    "parquet",
    "html",
]
TermFormat = Literal["lines", "table", "xlsx", "spacy", "mesh"]
OutputFormat = Literal["jsonl", "conll", "doccano", "label-studio", "csv", "html"]


def language_code(language: str | None) -> str:
    """The code without its region: "de" for "de-CH"."""
    found = re.fullmatch(r"([a-z]{2,3})([-_][a-z0-9]+)*", (language or "en").lower())
    if found is None:
        raise InputError(f"The language {language!r} must be a code, such as en, de, hi or zh.")
    return found[1]


@dataclass(frozen=True, kw_only=True)
class AnyReading:
    encoding: str = "utf-8"
    """The encoding of your text files."""
    language: str | None = None
    """A code such as de, for sentence splitting and stop words. By default the model's, or en."""
    type_map: tuple[str, ...] = ()
    """Renames types as they are read, as in Drug=Chemical. Gene=O leaves a type out."""

    _PREFIX: ClassVar[str] = "--"

    def flag(self, name: str) -> str:
        return self._PREFIX + name.replace("_", "-")

    def renamed_types(self) -> dict[str, str]:
        """New names by the case-folded old ones. O stands for none."""
        renamed: dict[str, str] = {}
        for pair in self.type_map:
            old, _, new = (part.strip() for part in pair.partition("="))
            if not (old and new) or renamed.setdefault(old.casefold(), new) != new:
                raise InputError(
                    f"{self.flag('type_map')} has {pair!r}. Give each type once, as OLD=NEW, "
                    "with spaces between the pairs."
                )
        return renamed


@dataclass(frozen=True, kw_only=True)
class Reading(AnyReading):
    """How to read text, with or without labels."""

    format: Format | None = None
    """By default the extension decides, and then the first record."""
    text_column: str | None = None
    """The column or key of the text. By default `text` or the like, or else the only prose."""
    tag_column: str | None = None
    """The column or key of the labels, where several could hold them. Columns count from 1."""
    empty_tail: Literal["keep", "drop"] | None = None
    """Whether the texts after a doccano file's last label have no entity, or were never opened."""
    bare_tags: bool = False
    """Read tags without a prefix, such as NOUN, as one-word spans."""


@dataclass(frozen=True, kw_only=True)
class TermReading(AnyReading):
    """How to read a dictionary."""

    dictionary_type: str | None = None
    """The type of terms that have none. Not needed when there is only one type."""
    dictionary_format: TermFormat | None = None
    """By default the extension decides, and then the content. `lines` never splits a line."""
    term_column: str | None = None
    """The dictionary's column of terms: its heading, or its number from 1."""
    type_column: str | None = None
    """Its column of types."""
    synonym_column: str | None = None
    """Its column of further terms, separated by | or semicolons."""
    synonym_separator: str | None = None
    """Another mark between those terms, such as a comma."""
    id_column: str | None = None
    """The column of ids, in the dictionary or in a table of texts."""


@dataclass(frozen=True, kw_only=True)
class TextAndTermReading(TermReading, Reading):
    """How to read the text and the dictionary."""
