"""Finding, opening and hashing the user's files."""

import gzip
import hashlib
import io
import os
import re
import shutil
import sys
import tempfile
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any

from mixcct_jax.errors import InputError
from mixcct_jax.storage import written_by_run
from mixcct_jax.text import limits
from mixcct_jax.text.pipes import Pipe

STDIN = Path("-")

# Files that were joined with `cat` have this mark further down too, at the start of a record.
BOM = "\ufeff"

Lines = Iterable[tuple[int, str]]  # Each line's number, from 1, and its text.

SURROGATE = re.compile("[\ud800-\udfff]")  # Half of a character, which cannot be written out.

_JSON_START = re.compile(r"\ufeff?\s*(\[\s*)?(\{|\Z)")
_SYSTEM_FILE = re.compile(r"\..*|~\$.*|__MACOSX|Thumbs\.db|desktop\.ini", re.DOTALL)


def list_files(path: str | Path) -> list[Path]:
    """The file with any brat partner, or the user's own files in a folder and below it."""
    if not str(path):
        raise InputError("A file name is empty. Name a file or a folder.")
    path = Path(path).expanduser()
    if path != STDIN and not path.exists():
        is_hub_name = re.fullmatch(r"[\w-]+/[\w-]+", str(path)) and not path.parent.exists()
        hub = f" For a data set on the hub, write hf:{path}." * bool(is_hub_name)
        raise InputError(
            f"{path} does not exist. Check the path; the current folder is {Path.cwd()}.{hub}"
        )
    if path == STDIN or not path.is_dir():
        if path.is_file() and _is_output(path):
            raise InputError(f"{path} is both the input and the output. Print to another file.")
        return sorted(filter(None, [path, brat_partner(path)]))
    files = sorted(_own_files(path))
    if not files:
        raise InputError(f"The folder {path} holds no files. Name a file, or a folder of them.")
    return files


def _own_files(folder: Path) -> Iterator[Path]:
    """Less hidden files, and less what runs and this very command write."""
    with explaining_failures(folder):
        of_run, paths = written_by_run(folder), list(folder.iterdir())
    for path in paths:
        if path.name in of_run or _SYSTEM_FILE.fullmatch(path.name):
            continue
        if path.is_file() and not _is_output(path):
            yield path
        elif path.is_dir() and not (path.is_symlink() or _is_model(path)):
            yield from _own_files(path)


def _is_model(folder: Path) -> bool:
    return any((folder / name).is_file() for name in ("model.safetensors", "adaptation.json"))


def _is_output(file: Path) -> bool:
    for stream in (sys.stdout, sys.stderr):
        # A notebook or another program may have put anything in a stream's place.
        with suppress(AttributeError, OSError, TypeError, ValueError):
            if os.path.samestat(file.stat(), os.fstat(stream.fileno())):
                return True
    return False


def brat_partner(file: Path) -> Path | None:
    """The .ann beside a .txt, or the reverse."""
    other = {".txt": ".ann", ".ann": ".txt"}.get(extension(file))
    endings = [other, other.upper(), f"{other}.gz"] if other else []
    return next(filter(Path.is_file, (file.with_name(stem(file) + e) for e in endings)), None)


def digest(paths: Iterable[str | Path]) -> str:
    """The sha256 of the files' contents, in order. Their names play no part."""
    total = hashlib.sha256()
    for file in (file for path in paths for file in list_files(path)):
        if file == STDIN or not file.is_file():
            raise InputError(
                f"{place(file)} can be read only once, but training reads its data again to "
                "resume. Save it to a file, and name that."
            )
        with explaining_failures(file), file.open("rb") as stream:
            total.update(hashlib.file_digest(stream, "sha256").digest())
    return total.hexdigest()


def extension(file: Path) -> str:
    """The lower-case extension that tells the format: ".txt" for "a.TXT.gz"."""
    return Path(file.name.lower().removesuffix(".gz")).suffix


def printable(name: str) -> str:
    """A file's name may hold bytes that are no text."""
    return name.encode(errors="backslashreplace").decode()


def stem(file: Path) -> str:
    return Path(file.stem).stem if file.suffix.lower() == ".gz" else file.stem


def place(file: Path, line: int | None = None) -> str:
    """How messages name a file or one of its lines."""
    name = "Standard input" if file == STDIN else str(file)
    return name if line is None else f"{name}, line {line}"


@contextmanager
def open_bytes(file: Path) -> Iterator[io.BufferedReader]:
    """The content of a file or of standard input, unpacked if it is gzip."""
    # No ExitStack: it fails if the reader is still open when Python exits.
    with explaining_failures(file), _open(file) as stream:
        if not stream.peek(2).startswith(b"\x1f\x8b"):
            yield stream
        elif stream.seekable():
            yield _unpack(stream, file)
        else:
            with tempfile.TemporaryFile() as copy:
                shutil.copyfileobj(stream, copy)
                copy.seek(0)
                yield _unpack(copy, file)


@contextmanager
def _open(file: Path) -> Iterator[io.BufferedReader]:
    if file == STDIN:
        yield io.BufferedReader(Pipe(sys.stdin.buffer))
        return
    with file.open("rb") as stream:
        yield stream if stream.seekable() else io.BufferedReader(Pipe(stream))


def _unpack(packed: IO[bytes], file: Path) -> io.BufferedReader:
    """Unpacking is far quicker than reading, so a pass of its own refuses a file at once."""
    start = packed.tell()
    with gzip.open(packed) as content:
        while content.read(2**20):
            limits.check_unpacked(content.tell(), packed.tell(), place(file), "unpack it first")
    packed.seek(start)
    unpacked: Any = gzip.open(packed)  # noqa: SIM115
    return io.BufferedReader(unpacked)


def decode_lines(stream: io.BufferedReader, file: Path, encoding: str) -> Iterator[tuple[int, str]]:
    """Streams numbered lines, each with its own ending, as offsets may count that."""
    try:
        # Bad bytes are let through as surrogates, so that the message can name their line.
        text = io.TextIOWrapper(stream, encoding, "surrogateescape", newline="")
    except LookupError:
        raise InputError(
            f"{encoding!r} is not a text encoding. Give --encoding (--data.encoding in training) "
            "a name such as utf-8, cp1252 or utf-16."
        ) from None
    try:
        for number, line in enumerate(_bounded_lines(text, file), 1):
            if SURROGATE.search(line) or (number == 1 and "\0" in line):
                raise _undecodable(place(file, number), encoding)
            yield number, line.removeprefix(BOM) if number == 1 else line
    except UnicodeError:
        raise _undecodable(place(file), encoding) from None


def _bounded_lines(text: IO[str], file: Path) -> Iterator[str]:
    """A line past the limit is never read to its end. The first filled line shows if it is JSON."""
    number, is_json = 0, None
    while line := text.readline(limits.TEXT + 2):  # With room for CRLF.
        number += 1
        if is_json is None and not line.isspace():
            is_json = _JSON_START.match(line) is not None
        if len(line) > limits.TEXT:
            limit = limits.JSON_LINE if is_json else limits.TEXT
            if is_json and not line.endswith(("\n", "\r")):
                line += text.readline(limit + 2 - len(line))
            if line[limit:].strip("\r\n"):
                raise InputError(
                    f"{place(file, number)}: the line is longer than the limit of {limit:,} "
                    "characters. Put each record on a line of its own, and split long texts."
                )
        yield line


@contextmanager
def explaining_failures(file: Path) -> Iterator[None]:
    try:
        yield
    except GeneratorExit:  # At Python's exit, the modules named below may be gone.
        raise
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise InputError(f"{file} is not a whole gzip file ({error}). Copy it again.") from None
    except OSError as error:
        raise InputError(f"{place(file)} cannot be read: {error.strerror}.") from None


def _undecodable(where: str, encoding: str) -> InputError:
    return InputError(
        f"{where}: this is not {encoding} text. Save the file as UTF-8, or name its encoding with "
        "--encoding (--data.encoding in training), such as cp1252 or utf-16."
    )
