"""`mixcct match`: print a dictionary's weak labels."""

import sys
from collections.abc import Iterator
from typing import Literal

from mixcct_jax.corpora.catalog import except_built_in, resolve
from mixcct_jax.errors import InputError
from mixcct_jax.messages import log
from mixcct_jax.text.dictionary import Dictionary, read_dictionary
from mixcct_jax.text.read import read_text
from mixcct_jax.text.sentence import Sentence
from mixcct_jax.text.write import WRITERS, write_jsonl


def run(
    dictionary: str,
    file: str,
    /,
    dictionary_type: str | None = None,
    to: Literal["jsonl", "conll"] = "jsonl",
    encoding: str = "utf-8",
) -> None:
    """Label text with a dictionary's terms, and print it.

    Args:
        dictionary: A file or folder of terms: one a line, or TSV or CSV with the type beside it.
        file: The text: a file, a folder, or - for standard input.
        dictionary_type: The type of terms that have none. A list without any types gets "Entity".
        to: The format to print.
        encoding: The text encoding of both inputs.
    """
    if dictionary == file == "-":
        raise InputError(
            "Only one of the two can come from standard input. Name a file for the other."
        )
    sentences = read_text(resolve(file), except_built_in(encoding))
    terms = read_dictionary(
        [resolve(dictionary)],
        types=None,
        default_type=dictionary_type,
        encoding=except_built_in(encoding),
    )
    labelled = _label_and_count(terms, sentences)
    if to == "jsonl":
        write_jsonl(labelled, sys.stdout, weak=True)
    else:
        WRITERS[to](labelled, sys.stdout)


def _label_and_count(terms: Dictionary, sentences: Iterator[Sentence]) -> Iterator[Sentence]:
    total = matched = 0
    for sentence in map(terms.label, sentences):
        total += 1
        matched += bool(sentence.entities)
        yield sentence
    if matched:
        log.info(f"{len(terms):,} dictionary terms match in {matched:,} of {total:,} sentences.")
    else:
        log.warning(
            f"The dictionary matches nothing: none of its {len(terms):,} terms is in the "
            f"{total:,} sentences. Check its columns and its language."
        )
