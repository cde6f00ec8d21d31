"""`mixcct convert`: print a labelled file in another format."""

import sys
from typing import Literal

from mixcct_jax.corpora.catalog import except_built_in, resolve
from mixcct_jax.text.read import read_labelled
from mixcct_jax.text.write import WRITERS


def run(
    file: str,
    /,
    to: Literal["jsonl", "conll"] = "jsonl",
    encoding: str = "utf-8",
    bare_tags: bool = False,
) -> None:
    """Print a labelled file as records or as CoNLL columns.

    Args:
        file: CoNLL columns or records: a file, a folder, - for standard input, or a public split
            such as laptop:train.
        to: The format to print.
        encoding: The file's text encoding.
        bare_tags: Read tags without a prefix, such as NOUN, as one-word spans.
    """
    WRITERS[to](read_labelled(resolve(file), except_built_in(encoding), bare_tags), sys.stdout)
