"""Flags that several commands share."""

import tyro

from mixcct_jax.errors import InputError
from mixcct_jax.reading import AnyReading, Reading, TextAndTermReading, language_code

TextFlags = tyro.conf.OmitArgPrefixes[Reading]
TextAndTermFlags = tyro.conf.OmitArgPrefixes[TextAndTermReading]
TEXT, TEXT_AND_TERMS = Reading(), TextAndTermReading()


def check_inputs(reading: AnyReading, *names: str | None) -> None:
    language_code(reading.language)
    reading.renamed_types()
    if names.count("-") > 1:
        raise InputError("Only one input can come from standard input. Name files for the others.")
