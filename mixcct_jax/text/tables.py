"""Streams rows into a file that `datasets` maps into memory."""

from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

import pyarrow as pa

from mixcct_jax.storage import atomically

BATCH_ROWS = 1000
NUMBERS = pa.list_(pa.int32())


def write_table(rows: Iterator[dict[str, Any]], schema: pa.Schema, path: Path) -> None:
    with (
        atomically(path) as partial,
        pa.OSFile(str(partial), "wb") as sink,
        pa.ipc.new_stream(sink, schema) as writer,
    ):
        while batch := list(islice(rows, BATCH_ROWS)):
            writer.write_batch(pa.RecordBatch.from_pylist(batch, schema))
