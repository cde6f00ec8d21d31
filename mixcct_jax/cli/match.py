"""`mixcct match`: print a dictionary's weak labels."""

import sys
from collections.abc import Iterator
from dataclasses import replace

from mixcct_jax.cli.options import TEXT_AND_TERMS, TextAndTermFlags, check_inputs
from mixcct_jax.cli.texts import Texts
from mixcct_jax.corpora.catalog import locate
from mixcct_jax.messages import log
from mixcct_jax.reading import OutputFormat
from mixcct_jax.text.coverage import Coverage
from mixcct_jax.text.dictionary import Dictionary
from mixcct_jax.text.sentence import Sentence
from mixcct_jax.text.terms.read import read_dictionary
from mixcct_jax.text.writers import WRITERS


def run(
    dictionary: str,
    file: str,
    /,
    to: OutputFormat = "jsonl",
    reading: TextAndTermFlags = TEXT_AND_TERMS,
) -> None:
    """Label text with a dictionary's terms, and print it.

    Args:
        dictionary: A file or folder of terms. A list without any types gets "Entity".
        file: The text: a file, a folder, or - for standard input.
        to: The format to print.
    """
    check_inputs(reading, dictionary, file)
    texts = Texts(file, reading)
    terms = texts.with_terms(lambda own: read_dictionary([locate(dictionary, own)], types=None))
    if to in ("conll", "csv", "doccano"):
        log.info(
            f"These labels are weak, which {to} cannot mark. Correct them, or use --data.weak."
        )
    WRITERS[to](_label_and_count(terms, texts), sys.stdout)


def _label_and_count(terms: Dictionary, texts: Texts) -> Iterator[Sentence]:
    coverage = Coverage(terms)
    for sentence in texts.labelled(lambda sentences: map(coverage.label, sentences)):
        yield replace(terms.with_ids(sentence), trust="weak")
    total, matched = coverage.sentences, coverage.matched
    log.info(f"{len(terms):,} dictionary terms match in {matched:,} of {total:,} texts.")
    if total and (fault := coverage.fault()):
        log.warning(" ".join(fault))
