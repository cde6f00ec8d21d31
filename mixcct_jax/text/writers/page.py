"""Self-contained HTML pages with highlighted entities. They hold no script, and fetch nothing."""

import json
from collections.abc import Iterable, Iterator
from typing import Any, TextIO

from mixcct_jax.text.sentence import Entity, Sentence
from mixcct_jax.text.write import to_record

# As references, these survive a change of line endings or of the byte-order mark.
_REFERENCES = {ord(char): f"&#{ord(char)};" for char in "\r\n\ufeff"}


def write_page(sentences: Iterable[Sentence], stream: TextIO) -> None:
    render("entities.html", stream, sentences=sentences)


def render(template: str, stream: TextIO, **values: Any) -> None:
    import jinja2
    from markupsafe import Markup, escape

    hues: dict[str, int] = {}  # The golden angle keeps the first few types far apart.
    pages = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
        undefined=jinja2.StrictUndefined,
    )
    pages.filters.update(
        exact=lambda text: Markup(str(escape(text)).translate(_REFERENCES)),
        hue=lambda name: hues.setdefault(name, (45 + 137 * len(hues)) % 360),
        record=_record_without_text,
        runs=_runs,
    )
    stream.writelines(pages.get_template(template).generate(values))


def _record_without_text(sentence: Sentence) -> str:
    return json.dumps({key: x for key, x in to_record(sentence).items() if key != "text"})


def _runs(sentence: Sentence) -> Iterator[tuple[str, Entity | None]]:
    end = 0
    for entity in sentence.entities or ():
        yield sentence.text[end : entity.start], None
        yield sentence.mention(entity), entity
        end = entity.end
    yield sentence.text[end:], None
