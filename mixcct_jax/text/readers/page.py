"""Reads back the page of highlighted entities that our HTML writer makes."""

import json
from collections.abc import Iterator
from html.parser import HTMLParser
from typing import Any

from mixcct_jax.errors import InputError
from mixcct_jax.text.readers import records
from mixcct_jax.text.readers.source import Source
from mixcct_jax.text.sentence import Sentence

GENERATOR = '<meta name="generator" content="mixcct-jax entities">'


def read(source: Source) -> Iterator[Sentence]:
    if GENERATOR not in source.head():
        raise InputError(
            f"{source.place()}: HTML is not supported, but for the pages of `--to html`. "
            "Save its text as plain text."
        )
    parser = _Page()
    try:
        parser.feed(source.text())
    except (KeyError, IndexError, TypeError, ValueError):
        where = source.place(parser.getpos()[0])
        raise InputError(f"{where}: the page was changed or cut. Write it again.") from None
    return records.read(source, ((source.place(line), found) for line, found in parser.found))


class _Page(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.found: list[tuple[int, dict[str, Any]]] = []
        self._is_text = False

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        if tag == "p" and (written := dict(attrs).get("data-record")):
            self.found.append((self.getpos()[0], json.loads(written) | {"text": ""}))
            self._is_text = True

    def handle_endtag(self, tag: str) -> None:
        self._is_text &= tag != "p"

    def handle_data(self, data: str) -> None:
        if self._is_text:
            self.found[-1][1]["text"] += data
