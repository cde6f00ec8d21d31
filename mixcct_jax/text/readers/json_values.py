"""JSON Lines, or a file that is one JSON array, as a stream of objects."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import Any

from mixcct_jax.errors import InputError, at
from mixcct_jax.text import limits
from mixcct_jax.text.readers.source import OpenFile

Objects = Iterable[tuple[str, dict[str, Any]]]  # Each with its place, for messages.

_WRAPPERS = ("data", "records", "items", "rows", "examples", "documents", "tasks")
_START = re.compile(r'\s*(\[\s*)?\{\s*"')


def recognises(head: Sequence[str]) -> bool:
    return _START.match(" ".join(line[:200] for line in head[:3])) is not None


def objects(source: OpenFile[Any]) -> Objects:
    for where, value in _values(source):
        if not isinstance(value, dict):
            raise InputError(f'{where}: a record must be a JSON object, such as {{"text": "Hi"}}.')
        wrapped = next((value[key] for key in _WRAPPERS if isinstance(value.get(key), list)), None)
        if wrapped and "text" not in value and all(isinstance(each, dict) for each in wrapped):
            yield from ((f"{where}, item {n}", each) for n, each in enumerate(wrapped, 1))
        else:
            yield where, value


def _values(source: OpenFile[Any]) -> Iterator[tuple[str, Any]]:
    lines = source.lines()
    for number, line in lines:
        if line.lstrip().startswith("[") or line.strip() == "{":
            source.heeds_pauses = False  # One value spans all lines.
            value = _loads("\n".join(chain([line], (rest for _, rest in lines))), source, number)
            for index, record in enumerate(value if isinstance(value, list) else [value], 1):
                yield f"{source.place()}, record {index}", record
        elif line.strip():
            yield source.place(number), _loads(line, source, number)


def loads(text: str) -> Any:
    """Raises `JSONDecodeError` for what is not JSON, and `InputError` past a limit."""
    try:
        value = json.loads(text)
    except RecursionError:
        raise limits.too_deep() from None
    except json.JSONDecodeError:
        raise
    except ValueError:
        raise InputError("A number has thousands of digits. Put it in quotes.") from None
    level, depth = [value] * (text.count("[") + text.count("{") > limits.NESTING), 0
    while level := [each for each in level if isinstance(each, list | dict)]:
        limits.check_nesting(depth := depth + 1)
        level = [x for each in level for x in (each.values() if isinstance(each, dict) else each)]
    return value


def _loads(text: str, source: OpenFile[Any], first_line: int) -> Any:
    try:
        with at(source.place(first_line)):
            return loads(text)
    except json.JSONDecodeError as error:
        raise InputError(
            f"{source.place(first_line + error.lineno - 1)}: this is not valid JSON ({error.msg}, "
            f"column {error.colno}). Give one record on each line, or one array of them."
        ) from None
