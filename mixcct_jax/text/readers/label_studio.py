"""Label Studio's tasks: the full JSON export, and the flat JSON-MIN and CSV ones."""

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from mixcct_jax.errors import InputError, at
from mixcct_jax.text.readers.json_values import Objects, loads
from mixcct_jax.text.readers.records import unlabeled
from mixcct_jax.text.readers.source import Source
from mixcct_jax.text.readers.spans import Span, json_span, with_spans
from mixcct_jax.text.sentence import Sentence

_FULL_KEYS = ("annotations", "completions", "predictions")
OWN_KEYS = ("annotation_id", "annotator", "created_at", "updated_at", "lead_time")
_FILE_ADDRESS = re.compile(r"(/data/|(s3|gs|azure-blob)://)\S+|https?://\S+\.txt(\?\S*)?")
_TWICE = "Tasks with several annotations, of which the ground truth or the newest is used"


def recognises(record: dict[str, Any]) -> bool:
    return "annotation_id" in record or (
        isinstance(record.get("data"), dict) and "text" not in record
    )


def flattened(task: dict[str, Any]) -> dict[str, Any]:
    """A full task with its data at the top, where the text is looked for."""
    data = task.get("data")
    if not isinstance(data, dict):
        return task
    marks = {key: task.get(key) or [] for key in _FULL_KEYS}
    return data | marks | {"id": data.get("id", task.get("id"))}


def own_keys(task: dict[str, Any], labels: bool) -> tuple[str, ...]:
    """Those that are no part of the tasks' data. A flat task has its spans under any name."""
    if all(key in task for key in _FULL_KEYS):
        return _FULL_KEYS
    return (*OWN_KEYS * labels, *(key for key, value in task.items() if _values({key: value})))


def check_text(task: dict[str, Any]) -> None:
    """With valueType="url", a task holds only the address of its text."""
    text = task.get("text")
    if isinstance(text, str) and (_FILE_ADDRESS.fullmatch(text) or _points_past_url(task, text)):
        raise InputError(
            f"The task's text is a file's address, {text[:80]!r}, so the export lacks the text "
            "itself. Put each file's content in the place of its address."
        )


def _points_past_url(task: dict[str, Any], text: str) -> bool:
    if not re.fullmatch(r"https?://\S+", text):
        return False
    results = (
        r for each in _objects(task.get("annotations")) for r in _objects(each.get("result"))
    )
    values = [*_values(task), *_objects([result.get("value") for result in results])]
    return any(type(value.get("end")) is int and value["end"] > len(text) for value in values)


def labelled_key(tasks: Sequence[dict[str, Any]]) -> str | None:
    """The data's key that the results point to, if the template names its text after it."""
    for task in tasks:
        for annotation in _objects(task.get("annotations")):
            for result in _objects(annotation.get("result")):
                if isinstance(task.get(str(result.get("to_name"))), str):
                    return str(result["to_name"])
    return None


def read(source: Source, records: Objects) -> Iterator[Sentence]:
    tasks: dict[str, Sentence] = {}
    for where, task in records:
        is_full = all(key in task for key in _FULL_KEYS)  # A flat one may have such a column.
        with at(where):
            sentence = unlabeled({key: task.get(key) for key in ("text", "id", "meta")})
            sentence = (_full if is_full else _flat)(sentence, task, source, where)
        if is_full:
            yield sentence
            continue
        # The flat forms have a row for each annotation, in the order of their making.
        key = where if sentence.id is None else repr((sentence.id, sentence.text))
        if key in tasks:
            source.notes.add(_TWICE, where)
        if key not in tasks or sentence.entities is not None:
            tasks[key] = sentence
    yield from tasks.values()


def _full(sentence: Sentence, task: dict[str, Any], source: Source, where: str) -> Sentence:
    made = _objects(task["annotations"]) + _objects(task["completions"])
    done = [each for each in made if not (each.get("was_cancelled") or each.get("skipped"))]
    if len(done) > 1:
        source.notes.add(_TWICE, where)
    if not done:
        done, sentence = _objects(task["predictions"]), replace(sentence, trust="unreviewed")
    if not done:
        return sentence
    chosen = max(
        reversed(done),
        key=lambda a: (bool(a.get("ground_truth")), str(a.get("updated_at", a.get("created_at")))),
    )
    spans = []
    for result in _objects(chosen.get("result")):
        value = result.get("value")
        value = value if isinstance(value, dict) else {}
        if "start" in value and "taxonomy" in value:
            paths = map(_listed, _listed(value["taxonomy"]))
            value = value | {"labels": [path[-1] for path in paths if path]}
        if "start" in value and ("labels" in value or "labels" in str(result.get("type"))):
            spans += _spans(value | {"score": result.get("score")}, source, where)
        else:
            source.notes.add("Results that are no labelled span, which are not used", where)
    if _objects(chosen.get("result")) and not spans:
        source.notes.add("Submitted tasks with other results only, read as having no entity", where)
    return with_spans(sentence, spans, source, where)


def _flat(sentence: Sentence, row: dict[str, Any], source: Source, where: str) -> Sentence:
    if not (values := _values(row)):  # A skipped task then looks like one without entities.
        return sentence
    spans = [span for value in values for span in _spans(value, source, where)]
    return with_spans(sentence, spans, source, where)


def _values(row: dict[str, Any]) -> list[dict[str, Any]]:
    """The labelled spans of a flat task."""
    values = []
    for key, value in row.items():
        if key != "text" and isinstance(value, str) and value.startswith("[{"):
            with suppress(json.JSONDecodeError):  # A CSV cell holds them as JSON.
                value = loads(value)
        values += [each for each in _objects(value) if "start" in each and "labels" in each]
    return values


def _spans(value: dict[str, Any], source: Source, where: str) -> list[Span]:
    if "startOffset" in value:
        raise InputError("The spans are places in HTML or paragraphs. Label it in a <Text> tag.")
    labels = _listed(value.get("labels"))
    if not labels:
        source.notes.add("Spans left out because they have no label", where)
    return [json_span(value | {"type": name}, source.reading) for name in labels]


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value] if value else []


def _objects(value: Any) -> list[dict[str, Any]]:
    """An export may list only the ids of its predictions."""
    return [each for each in value if isinstance(each, dict)] if isinstance(value, list) else []
