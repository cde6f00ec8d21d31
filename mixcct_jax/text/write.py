"""Writing sentences as records or as CoNLL columns."""

import json
from collections.abc import Callable, Iterable
from typing import Any, TextIO

from mixcct_jax.text.conll import DOCUMENT_MARK
from mixcct_jax.text.sentence import Entity, Sentence
from mixcct_jax.text.tags import to_tags
from mixcct_jax.text.tally import Tally
from mixcct_jax.text.words import split_words

# JSON allows these in a string, but many programs would take them for the end of the line.
_ESCAPED_BREAKS = {ord(char): f"\\u{ord(char):04x}" for char in "\x85\u2028\u2029"}


def to_record(sentence: Sentence) -> dict[str, Any]:
    """An unlabeled sentence gets no `entities`, so that it never passes for one that has none."""
    record: dict[str, Any] = {} if sentence.id is None else {"id": sentence.id}
    record["text"] = sentence.text
    if sentence.entities is not None:
        record["entities"] = [_span(entity, sentence.text) for entity in sentence.entities]
    if sentence.soft_labels or sentence.offsets != split_words(sentence.text):
        record["words"] = sentence.words
    if sentence.soft_labels:
        record["soft_labels"] = list(sentence.soft_labels)
    return record


def _span(entity: Entity, text: str) -> dict[str, Any]:
    start, end = entity.start, entity.end
    span = {"start": start, "end": end, "type": entity.type, "text": text[start:end]}
    return span if entity.score is None else {**span, "score": entity.score}


def write_jsonl(sentences: Iterable[Sentence], stream: TextIO, weak: bool = False) -> None:
    for sentence in sentences:
        write_record(to_record(sentence) | ({"weak": True} if weak else {}), stream)


def write_record(record: dict[str, Any], stream: TextIO) -> None:
    stream.write(json.dumps(record, ensure_ascii=False).translate(_ESCAPED_BREAKS) + "\n")


def write_conll(sentences: Iterable[Sentence], stream: TextIO) -> None:
    tally = Tally()
    document = None
    for number, sentence in enumerate(sentences, 1):
        if sentence.document not in (None, document):
            document = sentence.document
            stream.write(f"{DOCUMENT_MARK}\tO\n\n")
        if not sentence.offsets:
            tally.add("Empty sentences left out, as CoNLL cannot hold them", f"sentence {number}")
            continue
        if sentence.soft_labels:
            tally.add("Soft labels left out, as CoNLL cannot hold them", f"sentence {number}")
        for word, tag in zip(sentence.words, to_tags(sentence), strict=True):
            cell = " ".join(word.split()) or "_"
            if cell != word:
                tally.add("Words whose spacing was changed to fit a column", f"sentence {number}")
            stream.write(f"{cell}\n" if sentence.entities is None else f"{cell}\t{tag}\n")
        stream.write("\n")
    tally.warn()


WRITERS: dict[str, Callable[[Iterable[Sentence], TextIO], None]] = {
    "jsonl": write_jsonl,
    "conll": write_conll,
}
