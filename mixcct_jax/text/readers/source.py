"""An open file, as the readers see it."""

import functools
import gzip
import io
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain, islice, pairwise
from pathlib import Path
from typing import IO, Generic, TypeVar

from mixcct_jax.reading import AnyReading, Reading
from mixcct_jax.text.files import BOM, STDIN, decode_lines, place
from mixcct_jax.text.pipes import Pipe
from mixcct_jax.text.readers.notes import Notes

_HEAD_LINES = 40  # How much of a file is looked at to tell its format.

R = TypeVar("R", bound=AnyReading)


@dataclass
class OpenFile(Generic[R]):
    """Its content can be taken once, as lines or from `stream`."""

    file: Path
    stream: io.BufferedReader
    reading: R
    notes: Notes

    def __post_init__(self) -> None:
        self.sheet = ""  # Of a workbook, while it is read.
        self.heeds_pauses = False  # Whether the lines end for now when a pipe's writer pauses.
        self._is_paused = False
        self.start = self.stream.peek(256)[:256]
        self._unread = decode_lines(self.stream, self.file, self.reading.encoding)

    @functools.cached_property
    def _head(self) -> list[tuple[int, str]]:
        return list(islice(self._rest(), _HEAD_LINES))

    def head(self) -> list[str]:
        """The first lines that are not blank. They are still there to be taken."""
        return [bare for _, line in self._head if (bare := _bare(line)).strip()]

    def has_blank_line(self) -> bool:
        """Between two of the first lines."""
        return any(not a.strip() and b.strip() for (_, a), (_, b) in pairwise(self._head[1:]))

    def lines_with_endings(self) -> Iterator[tuple[int, str]]:
        return chain(self._head, self._rest())

    def resume(self) -> bool:
        """Goes on to the lines after a pause. False if they have ended for good."""
        was_paused, self._is_paused = self.heeds_pauses and self._is_paused, False
        if was_paused:
            del self._head
        return was_paused

    def _rest(self) -> Iterator[tuple[int, str]]:
        pipe = self.stream.raw
        if not isinstance(pipe, Pipe):
            return self._unread

        def until_pause() -> Iterator[tuple[int, str]]:
            while not (self.heeds_pauses and self._is_paused) and (
                line := next(self._unread, None)
            ):
                self._is_paused = self.heeds_pauses and pipe.pauses_after(line[0])
                yield line

        return until_pause()

    def lines(self) -> Iterator[tuple[int, str]]:
        return ((number, _bare(line)) for number, line in self.lines_with_endings())

    def text(self) -> str:
        return "".join(line for _, line in self.lines_with_endings())

    @contextmanager
    def seekable(self) -> Iterator[tuple[IO[bytes], int]]:
        """For the formats that keep their index at the end: the content, and the file's size."""
        if self.file != STDIN and self.file.is_file():
            # Seeking back in gzip unpacks it again from the start.
            is_gzip = isinstance(self.stream.raw, gzip.GzipFile)
            content = io.BytesIO(self.stream.read()) if is_gzip else self.stream
            yield content, self.file.stat().st_size
        else:
            piped = self.stream.read()
            yield io.BytesIO(piped), len(piped)

    def place(self, line: int | None = None) -> str:
        if self.sheet:
            return f"{place(self.file)}, sheet {self.sheet!r}" + f", row {line}" * bool(line)
        return place(self.file, line)


@dataclass
class Source(OpenFile[Reading]):
    labels: bool  # Whether they are wanted. If not, faulty ones do no harm.
    text_key: str | None = None  # Chosen before a pipe's first pause, and kept after it.


def _bare(line: str) -> str:
    return line.removeprefix(BOM).rstrip("\r\n")
