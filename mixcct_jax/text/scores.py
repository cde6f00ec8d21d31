"""Precision, recall and F1 over exact spans: seqeval in strict IOB2 mode."""

import warnings
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from seqeval.metrics import classification_report
from seqeval.scheme import IOB2

from mixcct_jax.errors import InputError
from mixcct_jax.text.sentence import Sentence
from mixcct_jax.text.tags import to_tags
from mixcct_jax.text.words import split_at


def score(gold: Sequence[Sentence], predicted: Sequence[Sentence]) -> dict[str, Any]:
    """Micro-averaged scores from 0 to 1 and the number of gold entities; the same under `types`."""
    if len(gold) != len(predicted):
        raise InputError(
            f"There are {len(gold)} gold sentences but {len(predicted)} predicted ones. "
            "Give one prediction for each, in the same order."
        )
    # seqeval strips hyphens from a type's ends and would confuse one named "micro avg" with its
    # own row, so it sees only numbers.
    names = {entity.type for sentence in (*gold, *predicted) for entity in sentence.all_entities}
    codes = {name: str(index) for index, name in enumerate(sorted(names))}
    if not codes:
        return {"precision": 0.0, "recall": 0.0, "f1": 0.0, "entities": 0, "types": {}}
    pairs = [_tags(*pair) for pair in zip(gold, predicted, strict=True)]
    with warnings.catch_warnings():
        # NumPy 2.6 objects to a call inside seqeval.
        warnings.filterwarnings("ignore", "np.append converted", FutureWarning)
        report = classification_report(
            [_coded_tags(truth, codes) for truth, _ in pairs],
            [_coded_tags(guess, codes) for _, guess in pairs],
            mode="strict",
            scheme=IOB2,
            output_dict=True,
            zero_division=0,
        )
    types = {name: _figures(report[code]) for name, code in codes.items()}
    return {**_figures(report["micro avg"]), "types": types}


def _tags(truth: Sentence, guess: Sentence) -> tuple[list[str], list[str]]:
    on_words = _on_same_words(truth, guess)
    if not (truth.overlapped or guess.overlapped):
        return to_tags(on_words[0]), to_tags(on_words[1])
    # One tag a word cannot show entities that overlap, so each span counts as a word of its own.
    wanted, found = truth.spans, guess.spans
    spans = sorted(wanted | found)
    gold, predicted = (
        [f"B-{s[2]}" if s in side else "O" for s in spans] for side in (wanted, found)
    )
    return gold, predicted


def _on_same_words(truth: Sentence, guess: Sentence) -> tuple[Sentence, Sentence]:
    """Two readings of a text differ in their words where an entity of one cuts a word."""
    if truth.words == guess.words:
        return truth, guess
    if truth.text != guess.text:
        raise InputError(
            f"The prediction for {truth.text[:60]!r} has the text {guess.text[:60]!r}. "
            "Give one prediction for each gold sentence, in the same order."
        )
    offsets = split_at(truth.offsets, guess.entities or ())
    return replace(truth, offsets=offsets), replace(guess, offsets=offsets)


def _coded_tags(tags: list[str], codes: dict[str, str]) -> list[str]:
    return [tag if tag == "O" else tag[:2] + codes[tag[2:]] for tag in tags]


def _figures(row: dict[str, Any]) -> dict[str, Any]:
    return {
        "precision": float(row["precision"]),
        "recall": float(row["recall"]),
        "f1": float(row["f1-score"]),
        "entities": int(row["support"]),
    }
