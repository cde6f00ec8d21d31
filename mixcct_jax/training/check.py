"""`check`: audits a run's data as training would read it."""

from collections.abc import Iterator
from dataclasses import asdict
from typing import Any, get_args

from mixcct_jax.audit.findings import Finding, Severity
from mixcct_jax.audit.labels import audit_labels, count_types
from mixcct_jax.audit.pieces import audit_pieces
from mixcct_jax.audit.pool import PoolAudit
from mixcct_jax.audit.terms import TermAudit
from mixcct_jax.config import PLUS, Config, ModelConfig
from mixcct_jax.errors import InputError
from mixcct_jax.model.folder import find_model, read_description, read_saved_splitter
from mixcct_jax.model.size import read_size
from mixcct_jax.model.tokenizer import read_splitter
from mixcct_jax.text.readers.notes import Notes
from mixcct_jax.text.sentence import Sentence
from mixcct_jax.training.inputs import raw_text, read_gold, read_terms, with_language
from mixcct_jax.training.teacher import teachers_remedies
from mixcct_jax.validation import validate


def check(config: Config) -> dict[str, Any]:
    """The data's `sizes`, figures of the `pool` and `dictionary`, and `findings`, worst first."""
    config, findings, notes = with_language(validate(config)), list[Finding](), Notes()
    data = config.data
    gold = read_gold(data, config.seed, report=findings.append, refits=config.train.refit)
    splits = gold.splits(data.language)
    findings += audit_labels(splits)
    findings += _encoder(config.model, [s for part in splits.values() for s in part])
    if config.method == PLUS and config.plus.teacher != "none":
        findings += _teacher(config.plus.teacher)

    dictionary = read_terms(data, gold, notes)
    advice = "Mend the dictionary if that is not what you meant."
    findings += [Finding("dictionary-entries", "note", n, advice) for n in notes.lines().values()]
    audits: dict[str, PoolAudit | TermAudit] = {}
    if data.unlabeled or data.weak:
        audits["pool"] = PoolAudit(raw_text(data, gold), splits, dictionary)
    elif dictionary is not None:
        message = "The dictionary has no text to label, so training will not use it."
        findings.append(Finding("no-raw-text", "warning", message, "Add --data.unlabeled."))
    if dictionary is not None:
        audits["dictionary"] = TermAudit(dictionary, splits)
    findings += [finding for audit in audits.values() for finding in audit.findings()]
    findings.sort(key=lambda finding: get_args(Severity).index(finding.severity))
    return {
        "sizes": {part: _size(sentences) for part, sentences in splits.items()},
        **{
            name: audits[name].figures() if name in audits else None
            for name in ("pool", "dictionary")
        },
        "findings": list(map(asdict, findings)),
    }


def _size(sentences: list[Sentence]) -> dict[str, Any]:
    types = count_types(sentences)
    return {
        "sentences": len(sentences),
        "words": sum(len(sentence.offsets) for sentence in sentences),
        "entities": types.total(),
        "types": dict(sorted(types.items())),
    }


def _encoder(config: ModelConfig, sentences: list[Sentence]) -> Iterator[Finding]:
    try:
        if folder := find_model(config.encoder):
            limit = read_description(folder)["size"].max_position_embeddings
            splitter = read_saved_splitter(folder, min(config.max_length, limit))
        else:
            limit = min(config.max_length, read_size(config.encoder).max_position_embeddings)
            splitter = read_splitter(config.encoder, config.lowercase, limit)
    except InputError as error:
        yield Finding("encoder", "error", "The encoder was not checked.", str(error))
    else:
        yield from audit_pieces(sentences, splitter, config.encoder)


def _teacher(name: str) -> Iterator[Finding]:
    try:
        with teachers_remedies():
            if not find_model(name):
                read_size(name)
    except InputError as error:
        yield Finding("encoder", "error", "The teacher cannot be loaded.", str(error))
