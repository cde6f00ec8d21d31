"""The XML formats of text: SemEval's aspect terms, BioC, and PubMed's abstracts."""

from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import replace
from xml.etree.ElementTree import Element

from mixcct_jax.errors import InputError, at
from mixcct_jax.text.readers import markup
from mixcct_jax.text.readers.notes import DISCONTINUOUS
from mixcct_jax.text.readers.sheets import whole_number
from mixcct_jax.text.readers.source import Source
from mixcct_jax.text.readers.spans import Span, with_spans
from mixcct_jax.text.sentence import Sentence
from mixcct_jax.text.words import sentence_from_text

_ELEMENTS = {
    "semeval": ("sentence",),
    "pubmed": ("PubmedArticle", "PubmedBookArticle"),
    "bioc": ("document",),
}
_SEMEVAL_PARTS = ("text", "aspectTerms", "aspectTerm", "aspectCategories", "Opinions", "Opinion")


def read(source: Source) -> Iterator[Sentence]:
    names = _ELEMENTS.get(source.reading.format or "", sum(_ELEMENTS.values(), ()))
    wanted = "SemEval's, BioC and PubMed's"
    for number, element in enumerate(markup.elements(source, names, wanted), 1):
        where = f"{source.place()}, {element.tag} {element.get('id', number)}"
        with at(where):
            if element.find("passage") is not None:
                found = list(_bioc(element, source, where))
            elif element.tag in _ELEMENTS["pubmed"]:
                found = [_article(element, source)]
            elif not (found := [_sentence(e, source, where) for e in element.iter("sentence")]):
                raise InputError(
                    f"There is no <passage> or <sentence>. Of XML, this takes {wanted}."
                )
        yield from found


def _bioc(document: Element, source: Source, where: str) -> Iterator[Sentence]:
    """A record for each passage or sentence. Offsets count through the whole document."""
    parts = [e for e in document.iter() if e.tag in ("passage", "sentence") and e.findtext("text")]
    starts = [_number(part.findtext("offset"), "offset") for part in parts]
    spans: list[list[Span]] = [[] for _ in parts]
    for annotation in document.iter("annotation") if source.labels else ():
        span = _annotation(annotation, source, where)
        if (index := bisect_right(starts, span.start) - 1) < 0:
            raise InputError(f"The annotation at offset {span.start} lies before any text.")
        spans[index].append(
            span._replace(start=span.start - starts[index], end=span.end - starts[index])
        )
    for part, start, own in zip(parts, starts, spans, strict=True):
        sentence = sentence_from_text(part.findtext("text", ""), id=document.findtext("id"))
        sentence = replace(sentence, document_offset=start)
        yield with_spans(sentence, own, source, where) if source.labels else sentence


def _annotation(annotation: Element, source: Source, where: str) -> Span:
    kind, edges = annotation.findtext("infon[@key='type']", "").strip(), []
    for location in annotation.iterfind("location"):
        start = _number(location.get("offset"), "offset")
        edges += [start, start + _number(location.get("length"), "length")]
    if not (kind and edges):
        raise InputError('An <annotation> needs an <infon key="type"> and a <location>.')
    if len(edges) > 2:
        source.notes.add(DISCONTINUOUS, where)
    return Span(
        min(edges), max(edges), kind, annotation.findtext("text") if len(edges) == 2 else None
    )


def _number(written: str | None, name: str) -> int:
    if (number := whole_number((written or "").strip())) is None:
        raise InputError(f"BioC needs a whole number for each {name}, but one is {written!r}.")
    return number


def _sentence(element: Element, source: Source, where: str) -> Sentence:
    if (text := element.findtext("text")) is None:
        raise InputError("There is no <text>. SemEval's format has one in each <sentence>.")
    others = [part.tag for part in element if part.tag not in _SEMEVAL_PARTS] * source.labels
    if others := others + [part.tag for part in element.iterfind("text/*")]:
        raise InputError(
            f"<{others[0]}> is no part of SemEval's format, and what it holds would be lost. "
            "Save the file as JSON Lines."
        )
    sentence = sentence_from_text(text, id=element.get("id"))
    if not source.labels:
        return sentence
    # The later years call them targets, with NULL for none, and repeat one for each opinion.
    terms = [*element.iter("aspectTerm"), *element.iter("Opinion")]
    spans = dict.fromkeys(
        _span(t) for t in terms if t.get("term", t.get("target", "NULL")) != "NULL"
    )
    return with_spans(sentence, list(spans), source, where)


def _span(term: Element) -> Span:
    start, end = (whole_number(term.get(edge, "").strip()) for edge in ("from", "to"))
    if start is None or end is None:
        raise InputError(
            f'<{term.tag}> needs whole numbers "from" and "to", but has {term.attrib}.'
        )
    return Span(start, end, "AspectTerm", term.get("term", term.get("target")))


def _article(element: Element, source: Source) -> Sentence:
    """The title and each part of the abstract, a line each."""
    if source.labels:
        raise InputError("PubMed's XML has no labels. Name a labelled file.")
    parts = [*element.iterfind(".//ArticleTitle"), *element.iterfind(".//Abstract/AbstractText")]
    lines = (" ".join("".join(part.itertext()).split()) for part in parts)
    return sentence_from_text("\n".join(filter(None, lines)), id=element.findtext("*/PMID"))
