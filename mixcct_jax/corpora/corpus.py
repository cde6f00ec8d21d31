"""What describes a built-in data set, and how its files get into the cache."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from mixcct_jax.cache import cache_folder
from mixcct_jax.corpora.atomic import draft_of
from mixcct_jax.messages import log

# Raise this whenever a recipe's output changes, or users will keep their old files.
PREPARATION_VERSION = 1


def prepared_folder() -> Path:
    return cache_folder() / "corpora" / f"v{PREPARATION_VERSION}"


@dataclass(frozen=True)
class Recipe:
    """How to make one file. Sets that name the same `file` share it."""

    file: str
    lines: Callable[[], Iterable[str]]  # Fetches what it needs.

    def prepare(self) -> Path:
        """The file's path in the cache. It is made on first use."""
        path = prepared_folder() / self.file
        if not path.is_file():
            log.info(f"Preparing {self.file} (first use only)")
            text = "".join(f"{line}\n" for line in self.lines())
            with draft_of(path) as draft:
                draft.write_text(text, encoding="utf-8", newline="\n")
        return path


@dataclass(frozen=True, kw_only=True)
class Corpus:
    name: str
    parts: Mapping[str, Recipe | Path]  # A path is a file that ships with the package.
    credit: str  # Who made the labels, the pool and the dictionary, and on what terms.
    differences: str = ""  # How our pool and dictionary differ from the paper's.
    unavailable: str = ""  # Why a set that a config names has no parts.
