"""`mixcct predict`: tag text."""

import sys
from dataclasses import replace

from mixcct_jax.cli.options import TEXT_AND_TERMS, TextAndTermFlags, check_inputs
from mixcct_jax.cli.texts import Texts
from mixcct_jax.config import Precision
from mixcct_jax.corpora.catalog import locate
from mixcct_jax.reading import OutputFormat, TextAndTermReading
from mixcct_jax.text.dictionary import Dictionary
from mixcct_jax.text.read import rename_types
from mixcct_jax.text.type_map import warn_of_unknown_types
from mixcct_jax.text.writers import WRITERS


def run(
    model: str,
    file: str,
    /,
    to: OutputFormat = "jsonl",
    min_score: float = 0.0,
    dictionary: tuple[str, ...] = (),
    add_missed: bool = False,
    precision: Precision = "auto",
    reading: TextAndTermFlags = TEXT_AND_TERMS,
) -> None:
    """Tag text, and print one record for each line, paragraph or row.

    Args:
        model: A work folder, or the model folder in it.
        file: The text: a file, a folder, or - for standard input.
        to: The format to print.
        min_score: Leave out entities that score less, from 0 to 1. It trades recall for precision.
        dictionary: Term lists, whose ids go to the entities that match a term.
        add_missed: Also add the listed terms that the model missed. They have no score.
        precision: The type of matrix products. Auto asks the hardware.
    """
    check_inputs(reading, file, *dictionary)
    texts = Texts(file, reading)
    if not dictionary:
        texts.refuse_unused_id_column()
    from mixcct_jax.tagger import Tagger

    tagger = Tagger.load(model, precision, reading.language)

    def read_terms(reading: TextAndTermReading) -> Dictionary:
        files = [locate(name, replace(reading, language=tagger.language)) for name in dictionary]
        return tagger.read_dictionary(files, add_missed)

    terms = texts.with_terms(read_terms) if dictionary else None
    renamed = reading.renamed_types()
    warn_of_unknown_types(reading, tagger.types, "the model", None if dictionary else [])
    tagged = (rename_types(sentence, renamed) for sentence in texts.labelled(tagger.tag))
    WRITERS[to](tagger.refine(tagged, min_score, terms, add_missed), sys.stdout)
