"""XML as a stream of elements. It cannot read other files, or define entities."""

import io
import re
from collections.abc import Iterator
from typing import Any
from xml.etree.ElementTree import Element

import defusedxml
import defusedxml.ElementTree

from mixcct_jax.errors import InputError
from mixcct_jax.text.readers.source import OpenFile

_START = re.compile(
    rb"(\xef\xbb\xbf)?\s*<(\?xml|!DOCTYPE (?!html)|sentences>|Reviews>|Pubmed|Desc)"
)


def recognises(start: bytes) -> bool:
    return _START.match(start) is not None


def elements(source: OpenFile[Any], names: tuple[str, ...], wanted: str) -> Iterator[Element]:
    """The elements with these names. Each is emptied after its turn, so memory stays flat."""
    # XML names its own encoding, so the parser takes bytes unless the user knows better.
    stream = source.stream if source.reading.encoding == "utf-8" else io.StringIO(source.text())
    found, root = False, None
    try:
        for event, element in defusedxml.ElementTree.iterparse(stream, ("start", "end")):
            root = element if root is None else root
            if event == "end" and element.tag in names:
                found = True
                yield element
                element.clear()
                root.clear()
    except defusedxml.DefusedXmlException:
        raise InputError(
            f"{source.place()} defines XML entities, which could read other files or fill the "
            "memory. Remove its DOCTYPE, and write their text out."
        ) from None
    except (defusedxml.ElementTree.ParseError, LookupError, ValueError) as error:
        raise InputError(
            f"{source.place()} is not well-formed XML ({error}). Fetch or export it again. If it "
            f"is not in the encoding that it declares, give {source.reading.flag('encoding')}."
        ) from None
    if not found:
        raise InputError(
            f"{source.place()} is XML without any <{names[0]}>. Of XML, this takes {wanted}."
        )
