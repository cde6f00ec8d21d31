"""`mixcct predict`: tag text."""

import sys
from typing import Literal

from mixcct_jax.config import Precision
from mixcct_jax.corpora.catalog import except_built_in, resolve
from mixcct_jax.text.read import read_text
from mixcct_jax.text.write import WRITERS


def run(
    model: str,
    file: str,
    /,
    to: Literal["jsonl", "conll"] = "jsonl",
    encoding: str = "utf-8",
    precision: Precision = "auto",
) -> None:
    """Tag text, and print one record for each line or sentence.

    Args:
        model: A work folder, or the model folder in it.
        file: The text: a file, a folder, or - for standard input.
        to: The format to print.
        encoding: The text's encoding.
        precision: The type of matrix products. Auto asks the hardware.
    """
    sentences = read_text(resolve(file), except_built_in(encoding))
    from mixcct_jax.tagger import Tagger

    WRITERS[to](Tagger.load(model, precision).tag(sentences), sys.stdout)
