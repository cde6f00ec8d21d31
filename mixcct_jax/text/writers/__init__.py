"""The formats of `--to`. Each writer's output reads back, and its memory stays flat."""

from collections.abc import Callable, Iterable
from typing import TextIO

from mixcct_jax.reading import OutputFormat
from mixcct_jax.text.sentence import Sentence
from mixcct_jax.text.write import write_jsonl
from mixcct_jax.text.writers.conll import write_conll
from mixcct_jax.text.writers.page import write_page
from mixcct_jax.text.writers.table import write_csv
from mixcct_jax.text.writers.tools import write_doccano, write_label_studio

WRITERS: dict[OutputFormat, Callable[[Iterable[Sentence], TextIO], None]] = {
    "jsonl": write_jsonl,
    "conll": write_conll,
    "doccano": write_doccano,
    "label-studio": write_label_studio,
    "csv": write_csv,
    "html": write_page,
}
