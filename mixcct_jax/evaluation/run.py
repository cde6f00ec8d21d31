"""`evaluate`: from a model's name and labelled text to the whole report."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from mixcct_jax.audit.leaks import label_caveats
from mixcct_jax.config import Precision
from mixcct_jax.corpora.catalog import locate
from mixcct_jax.errors import InputError
from mixcct_jax.evaluation.candidate import Candidate
from mixcct_jax.evaluation.errors import MEANINGS, Error, errors_by_kind
from mixcct_jax.evaluation.figures import by_novelty, difference, scores_with_interval
from mixcct_jax.model.folder import find_model
from mixcct_jax.reading import Reading
from mixcct_jax.storage import atomically
from mixcct_jax.tagging import check_min_score
from mixcct_jax.text.read import USUAL, read_labelled
from mixcct_jax.text.readers.notes import Notes
from mixcct_jax.text.sentence import Sentence
from mixcct_jax.text.tags import entity_types
from mixcct_jax.text.writers.page import render


def evaluate(
    model: str | Path,
    file: str | Path,
    *,
    against: str | Path | None = None,
    train: str | Path | None = None,
    errors: str | Path | None = None,
    min_score: float = 0.0,
    precision: Precision = "auto",
    reading: Reading = USUAL,
) -> dict[str, Any]:
    """What `mixcct evaluate --json` prints. The arguments are that command's."""
    check_min_score(min_score)
    if find_model(file):
        raise InputError(f"{file} is a model. Give the model first, and then the labelled text.")
    inputs = [Path(name).resolve() for name in (model, file, against, train) if name]
    if errors and Path(errors).resolve() in inputs:
        raise InputError(f"--errors would overwrite the input {errors}. Name another page.")
    new, old = Candidate(str(model), reading), against and Candidate(str(against), reading)
    notes = Notes()
    gold = [
        s for s in read_labelled(*locate(str(file), reading, "test"), notes, "test") if s.offsets
    ]
    notes.warn()
    if not entity_types(gold):
        raise InputError(f"{file} has no entity to score. Give the model first, then the labels.")
    trained_on = new.used_as("train")
    if train:
        trained_on = read_labelled(
            *locate(str(train), Reading(encoding=reading.encoding, empty_tail="keep"))
        )

    predicted = new.predictions(gold, precision, min_score)
    mistakes = errors_by_kind(gold, predicted)
    report: dict[str, Any] = scores_with_interval(gold, predicted) | {"seen": None, "unseen": None}
    report |= by_novelty(gold, predicted, trained_on) if trained_on else {}
    report["errors"] = {kind: len(found) for kind, found in mistakes.items()}
    report["caveats"] = [
        *label_caveats(str(file), gold, notes),
        *_caveats_of_types(gold, predicted),
        *new.caveats(gold, predicted, trained_on or []),
    ]
    if old:
        earlier = old.predictions(gold, precision, min_score)
        report["against"] = scores_with_interval(gold, earlier)
        report["difference"] = difference(gold, predicted, earlier)
        report["caveats"] += old.caveats(gold, earlier, old.used_as("train") or [])
    if errors:
        summary = f"F1 {100 * report['f1']:.1f} on {report['entities']:,} entities."
        _write_errors(Path(errors), mistakes, " ".join([summary, *report["caveats"]]))
    return report


def _caveats_of_types(gold: Sequence[Sentence], predicted: Sequence[Sentence]) -> Iterator[str]:
    wanted, found = entity_types(gold), entity_types(predicted)
    if found and not set(found) & set(wanted):
        yield (
            f"The predicted types, such as {found[0]}, are not the gold ones, such as {wanted[0]}. "
            "Rename them with --type-map OLD=NEW."
        )


def _write_errors(page: Path, mistakes: dict[str, list[Error]], summary: str) -> None:
    if page.suffix.lower() not in (".html", ".htm"):  # So that a slip overwrites no data.
        raise InputError(f"--errors names the page to write, such as errors.html, not {page}.")
    try:
        with atomically(page) as partial, partial.open("w", encoding="utf-8") as stream:
            render("errors.html", stream, errors=mistakes, meanings=MEANINGS, summary=summary)
    except OSError as error:
        raise InputError(f"{page} cannot be written ({error.strerror}). Name another.") from error
