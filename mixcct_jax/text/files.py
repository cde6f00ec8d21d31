"""Finding, opening and hashing the user's files."""

import gzip
import hashlib
import io
import re
import sys
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from mixcct_jax.errors import InputError

STDIN = Path("-")

Paths = str | Path | Iterable[str | Path]
Encoding = str | Callable[[Path], str]  # One for all files, or each file's own.
Lines = Iterable[tuple[int, str]]  # Each line's number, from 1, and its text without the ending.

_UNDECODED_BYTE = re.compile("[\udc80-\udcff]")


def list_files(path: str | Path) -> list[Path]:
    """The file itself, or the files in a folder and below it, sorted, less hidden ones."""
    if not str(path):
        raise InputError("A file name is empty. Name a file or a folder.")
    path = Path(path).expanduser()
    if path != STDIN and not path.exists():
        raise InputError(
            f"{path} does not exist. Check the path; the current folder is {Path.cwd()}."
        )
    if path == STDIN or not path.is_dir():
        return [path]
    files = sorted(
        file
        for file in path.rglob("*")
        if file.is_file() and not any(part.startswith(".") for part in file.relative_to(path).parts)
    )
    if not files:
        raise InputError(f"The folder {path} holds no files. Name a file, or a folder of them.")
    return files


def all_files(paths: Paths) -> list[Path]:
    if isinstance(paths, str | Path):
        return list_files(paths)
    return [file for path in paths for file in list_files(path)]


def digest(paths: Paths) -> str:
    """The sha256 of the files' contents, in order. Their names play no part."""
    total = hashlib.sha256()
    for file in all_files(paths):
        if file == STDIN or not file.is_file():
            raise InputError(
                f"{place(file)} can be read only once, but training reads its data again to "
                "resume. Save it to a file, and name that."
            )
        with _explaining_failures(file), file.open("rb") as stream:
            total.update(hashlib.file_digest(stream, "sha256").digest())
    return total.hexdigest()


def extension(file: Path) -> str:
    """The lower-case extension that tells the format: ".txt" for "a.TXT.gz"."""
    return Path(file.name.lower().removesuffix(".gz")).suffix


def place(file: Path, line: int | None = None) -> str:
    """How messages name a file or one of its lines."""
    name = "Standard input" if file == STDIN else str(file)
    return name if line is None else f"{name}, line {line}"


def encoding_of(file: Path, encoding: Encoding) -> str:
    return encoding if isinstance(encoding, str) else encoding(file)


def read_lines(file: Path, encoding: Encoding = "utf-8") -> Iterator[tuple[int, str]]:
    """Streams numbered lines, whichever way they end."""
    encoding = encoding_of(file, encoding)
    with _explaining_failures(file), _open_text(file, encoding) as stream:
        for number, line in enumerate(stream, 1):
            if _UNDECODED_BYTE.search(line) or (number == 1 and "\0" in line):
                raise _undecodable(place(file, number), encoding)
            # Files that were joined with `cat` have byte-order marks further down too.
            yield number, line.removeprefix("\ufeff").removesuffix("\n")


@contextmanager
def _open_text(file: Path, encoding: str) -> Iterator[TextIO]:
    try:
        "".encode(encoding)
    except LookupError:
        raise InputError(
            f"{encoding!r} is not a text encoding. Give --encoding (--data.encoding in training) "
            "a name such as utf-8, cp1252 or utf-16."
        ) from None
    # Bad bytes are let through as surrogates, so that the message can name their line.
    errors = "surrogateescape"
    try:
        if file == STDIN:
            stdin = io.TextIOWrapper(sys.stdin.buffer, encoding, errors)
            try:
                yield stdin
            finally:
                stdin.detach()
        else:
            opener = gzip.open if file.suffix.lower() == ".gz" else open
            with opener(file, "rt", encoding=encoding, errors=errors) as stream:
                yield stream
    except UnicodeError:
        raise _undecodable(place(file), encoding) from None


@contextmanager
def _explaining_failures(file: Path) -> Iterator[None]:
    try:
        yield
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise InputError(f"{file} is not a whole gzip file ({error}). Copy it again.") from None
    except OSError as error:
        raise InputError(f"{place(file)} cannot be read: {error.strerror}.") from None


def _undecodable(where: str, encoding: str) -> InputError:
    return InputError(
        f"{where}: this is not {encoding} text. Save the file as UTF-8, or name its encoding with "
        "--encoding (--data.encoding in training), such as cp1252 or utf-16."
    )
