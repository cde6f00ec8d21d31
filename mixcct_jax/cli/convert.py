"""`mixcct convert`: print a labelled file in another format."""

import sys

from mixcct_jax.cli.options import TEXT, TextFlags, check_inputs
from mixcct_jax.corpora.catalog import locate
from mixcct_jax.reading import OutputFormat
from mixcct_jax.text.read import read_labelled
from mixcct_jax.text.writers import WRITERS


def run(file: str, /, to: OutputFormat = "jsonl", reading: TextFlags = TEXT) -> None:
    """Print a labelled file as records, or in another format.

    Args:
        file: Labelled text: a file, a folder, - for standard input, or a public split such as
            laptop:train.
        to: The format to print.
    """
    check_inputs(reading)
    WRITERS[to](read_labelled(*locate(file, reading)), sys.stdout)
