"""XML as a stream of elements. It cannot read other files, or expand as it is read."""

import re
from collections.abc import Iterable, Iterator
from functools import partial
from typing import IO, Any, NoReturn
from xml.etree.ElementTree import Element, ParseError, TreeBuilder

from defusedxml import DefusedXmlException
from defusedxml.ElementTree import DefusedXMLParser

from mixcct_jax.errors import InputError
from mixcct_jax.text import limits
from mixcct_jax.text.readers.source import OpenFile

_CHUNK = 2**18
_START = re.compile(
    rb"(\xef\xbb\xbf)?\s*<(\?xml|!DOCTYPE (?!html)|sentences>|Reviews>|Pubmed|Desc|collection>)"
)


def recognises(start: bytes) -> bool:
    return _START.match(start) is not None


def elements(source: OpenFile[Any], names: tuple[str, ...], wanted: str) -> Iterator[Element]:
    """The elements with these names, of which there must be one."""
    # XML names its own encoding, so the parser takes bytes unless the user knows better.
    is_declared, found = source.reading.encoding == "utf-8", False
    content = chunks(source.stream) if is_declared else (x for _, x in source.lines_with_endings())
    try:
        for element in parse(content, names, source.place()):
            found = True
            yield element
    except ParseError as error:
        raise InputError(
            f"{source.place()} is not well-formed XML ({error}). Fetch or export it again. If it "
            f"is not in the encoding that it declares, give {source.reading.flag('encoding')}."
        ) from None
    if not found:
        raise InputError(
            f"{source.place()} is XML without any <{names[0]}>. Of XML, this takes {wanted}."
        )


def chunks(stream: IO[bytes]) -> Iterator[bytes]:
    return iter(partial(stream.read, _CHUNK), b"")


def parse(content: Iterable[bytes | str], names: tuple[str, ...], where: str) -> Iterator[Element]:
    """Raises `InputError` for XML that is unsafe, and `ParseError` for what is not XML."""
    collector = _Collector(names)
    parser = DefusedXMLParser(target=collector)
    expat = parser.parser
    expat.AttlistDeclHandler = _refuse_definitions  # A default is copied into every element.
    for chunk in content:
        collector.unparsed += len(chunk)
        try:
            try:
                parser.feed(chunk)
            except DefusedXmlException:
                _refuse_definitions()
            collector.check_progress()
        except InputError as error:
            raise InputError(f"{where}, line {expat.CurrentLineNumber}: {error}") from None
        except (LookupError, ValueError) as error:  # An encoding that expat does not have.
            raise ParseError(error) from None
        yield from collector.take()
    parser.close()
    yield from collector.take()


def _refuse_definitions(*_: object) -> NoReturn:
    raise InputError(
        "This defines XML entities or attributes, which could read other files or fill the "
        "memory. Remove the DOCTYPE, and write their text out."
    )


class _Collector:
    """A parser's target that builds only the wanted elements, so that memory stays flat."""

    def __init__(self, names: tuple[str, ...]) -> None:
        self._names, self._depth = names, 0
        self._open: TreeBuilder | None = None  # Of the outermost wanted element.
        self._open_depth = 0
        self._done: list[Element] = []
        self.unparsed = 0  # What was fed since the last tag or text.

    def start(self, tag: str, attributes: dict[str, str]) -> None:
        self._depth, self.unparsed = self._depth + 1, 0
        limits.check_nesting(self._depth)
        if tag in self._names and not self._open:
            self._open, self._open_depth = TreeBuilder(), self._depth
        if self._open:
            self._open.start(tag, attributes)

    def end(self, tag: str) -> None:
        if self._open:
            self._open.end(tag)
            if self._depth == self._open_depth:
                self._done.append(self._open.close())
                self._open = None
        self._depth -= 1

    def data(self, text: str) -> None:
        self.unparsed = 0
        if self._open:
            self._open.data(text)

    def start_ns(self, prefix: str, name: str) -> None:
        if len(name) > limits.XML_NAMESPACE:  # It is copied into every tag's name.
            raise InputError(
                f"A namespace is longer than the limit of {limits.XML_NAMESPACE:,} characters. "
                "Remove it."
            )

    def check_progress(self) -> None:
        """With each chunk, expat scans an unfinished tag again from its start."""
        if self.unparsed > limits.XML_TAG:
            raise InputError(
                f"A tag or comment is longer than the limit of {limits.XML_TAG:,} bytes. Close "
                "it, or remove it."
            )

    def take(self) -> list[Element]:
        done, self._done = self._done, []
        return done
