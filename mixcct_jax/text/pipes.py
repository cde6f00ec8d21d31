"""A pipe that can tell when its writer pauses, so that what has come need not wait for more."""

import io
import select
from typing import Any

_PAUSE_SECONDS = 0.2


class Pipe(io.RawIOBase):
    """Gives bytes as they come. Closing it leaves `stream` open, which may be standard input."""

    def __init__(self, stream: Any) -> None:
        self._stream = stream
        self._lines, self._ends_line = 0, False

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        content = self._stream.read1(len(buffer))
        buffer[: len(content)] = content
        self._lines += content.count(b"\n")
        self._ends_line = content.endswith(b"\n")
        return len(content)

    def pauses_after(self, line: int) -> bool:
        """Whether this line, counted from 1, is the last to have come for a moment."""
        if line < self._lines or not self._ends_line:
            return False
        try:
            return not select.select([self._stream], [], [], _PAUSE_SECONDS)[0]
        except OSError:  # Windows cannot wait for a pipe.
            return False
