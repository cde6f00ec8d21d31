"""Cache files that are either whole or absent."""

import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from mixcct_jax.errors import InputError
from mixcct_jax.storage import atomically


@contextmanager
def draft_of(path: Path) -> Iterator[Path]:
    """A file to write, which takes the place of `path` only if the block succeeds."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        # Each writer has its own draft, so runs that start together need no lock.
        with atomically(path, writer=uuid.uuid4().hex) as draft:
            yield draft
    except OSError as error:
        raise InputError(
            f"Cannot write {path}: {error.strerror or error}. "
            "Set MIXCCT_CACHE to a writable folder with free space."
        ) from error
