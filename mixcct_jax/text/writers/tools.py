"""What doccano and Label Studio import."""

from collections.abc import Iterable
from typing import Any, TextIO

from mixcct_jax.text.readers.doccano import PRELABELLED
from mixcct_jax.text.sentence import Entity, Sentence
from mixcct_jax.text.tally import Tally
from mixcct_jax.text.write import json_line, write_record


def write_doccano(sentences: Iterable[Sentence], stream: TextIO) -> None:
    tally = Tally()
    for number, sentence in enumerate(sentences, 1):
        if sentence.text.strip():
            spans = [[entity.start, entity.end, entity.type] for entity in sentence.all_entities]
            write_record(
                _data(sentence) | {"label": spans} | ({} if spans else {PRELABELLED: True}), stream
            )
        else:
            tally.add("Empty texts left out, as doccano refuses them", f"text {number}")
    tally.warn()


def write_label_studio(sentences: Iterable[Sentence], stream: TextIO) -> None:
    """Pre-annotations for its named-entity template, whose tags are called label and text."""
    stream.write("[")
    for number, sentence in enumerate(sentences):
        entities = sentence.all_entities
        prediction: dict[str, Any] = {
            "model_version": "mixcct-jax",
            "result": [_region(sentence, each, n) for n, each in enumerate(entities)],
        }
        if scores := [entity.score for entity in entities if entity.score is not None]:
            prediction["score"] = min(scores)
        task = {"data": _data(sentence), "predictions": [prediction]}
        stream.write("," * bool(number) + "\n" + json_line(task))
    stream.write("\n]\n")


def _data(sentence: Sentence) -> dict[str, Any]:
    """Both tools keep further keys with the text, and export them again."""
    source = {
        "id": sentence.id,
        "document_offset": sentence.document_offset or None,
        "meta": sentence.meta,
    }
    return {"text": sentence.text} | {key: x for key, x in source.items() if x is not None}


def _region(sentence: Sentence, entity: Entity, number: int) -> dict[str, Any]:
    span = {"start": entity.start, "end": entity.end, "text": sentence.mention(entity)}
    region = {
        "id": f"e{number}",
        "from_name": "label",
        "to_name": "text",
        "type": "labels",
        "value": span | {"labels": [entity.type]},
    }
    return region if entity.score is None else region | {"score": entity.score}
