"""`mixcct evaluate`: score a model or its predictions."""

import json
from typing import Annotated, Any

import tyro

import mixcct_jax
from mixcct_jax.cli.options import TEXT, TextFlags, check_inputs
from mixcct_jax.cli.tables import print_table
from mixcct_jax.config import Precision

_VERDICTS = {"better": "is better than", "worse": "is worse than", "tie": "cannot be told from"}


def run(
    model: str,
    file: str,
    /,
    as_json: Annotated[bool, tyro.conf.arg(name="json")] = False,
    against: str | None = None,
    errors: str | None = None,
    train: str | None = None,
    min_score: float = 0.0,
    precision: Precision = "auto",
    reading: TextFlags = TEXT,
) -> None:
    """Score exact spans against labelled text.

    Args:
        model: A work folder, the model folder in it, or a file of predictions.
        file: The labelled text: a file, a folder, or - for standard input.
        as_json: Print the report as JSON, with scores from 0 to 1.
        against: Another model or file of predictions, to compare with on the same text.
        errors: Write the errors, by kind, to this HTML page.
        train: The training set, to tell seen mentions from unseen. A work folder knows its own.
        min_score: Leave out predicted entities that score less, from 0 to 1.
        precision: The type of matrix products. Auto asks the hardware.
    """
    check_inputs(reading, model, file, against, train)
    report = mixcct_jax.evaluate(
        model,
        file,
        against=against,
        train=train,
        errors=errors,
        min_score=min_score,
        precision=precision,
        reading=reading,
    )
    if as_json:
        print(json.dumps(report, indent=2, ensure_ascii=False))
        return
    _print_scores(report)
    print(f"F1 is {100 * report['f1']:.1f} ({_interval(report, '.1f')}).")
    print("Errors:", ", ".join(f"{n:,} {kind}" for kind, n in report["errors"].items()) + ".")
    if change := report.get("difference"):
        print(
            f"{model} {_VERDICTS[change['verdict']]} {against}, whose F1 is "
            f"{100 * report['against']['f1']:.1f}. The difference is {100 * change['f1']:+.1f} "
            f"({_interval(change, '+.1f')})."
        )
    for caveat in report["caveats"]:
        print(caveat)


def _print_scores(report: dict[str, Any]) -> None:
    groups = [*report["types"].items(), ("all", report)]
    groups += [(f"  {name} in train", report[name]) for name in ("seen", "unseen") if report[name]]
    rows = [
        [
            name,
            *(f"{100 * s[key]:.1f}" for key in ("precision", "recall", "f1")),
            f"{s['entities']:,}",
        ]
        for name, s in groups
    ]
    print_table(["type", "precision", "recall", "F1", "entities"], rows)


def _interval(figures: dict[str, Any], form: str) -> str:
    if figures["interval"] is None:
        return "too few texts for an interval"
    return "95% interval: " + " to ".join(format(100 * x, form) for x in figures["interval"])
