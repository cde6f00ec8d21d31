"""Reads and checks a run's data. It needs no JAX, so that mistakes are found at once."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING

from mixcct_jax.audit.files import audit_file
from mixcct_jax.audit.findings import Finding, warn_or_refuse
from mixcct_jax.audit.labels import audit_labels
from mixcct_jax.audit.leaks import label_caveats, without_dev, without_repeats
from mixcct_jax.audit.terms import TermAudit
from mixcct_jax.audit.topic import audit_topic
from mixcct_jax.config import MODEL_FOLDERS, PLUS, Config, DataConfig, flatten
from mixcct_jax.corpora.catalog import locate, resolve
from mixcct_jax.errors import EmptyPoolError, InputError
from mixcct_jax.messages import log
from mixcct_jax.model.folder import find_model, model_digest, read_description
from mixcct_jax.text.corrected_terms import corrected
from mixcct_jax.text.coverage import Coverage
from mixcct_jax.text.dictionary import Dictionary
from mixcct_jax.text.files import digest
from mixcct_jax.text.language import as_sentences
from mixcct_jax.text.overlap import split_caveats
from mixcct_jax.text.raw import RawText
from mixcct_jax.text.read import read_labelled, read_stored, with_one_spelling
from mixcct_jax.text.readers.notes import Notes
from mixcct_jax.text.sentence import Sentence
from mixcct_jax.text.splits import hold_out_dev, take_fraction
from mixcct_jax.text.tags import entity_types
from mixcct_jax.text.terms.read import read_dictionary
from mixcct_jax.training.workdir import Workdir
from mixcct_jax.validation import NEED_MATCHES

if TYPE_CHECKING:
    from mixcct_jax.text.pool import Pool

Report = Callable[[Finding], None]
_TOPIC_SAMPLE = 5000  # Raw sentences.


@dataclass(frozen=True)
class Gold:
    """Train is split into sentences. A dev or test file keeps its records, as `evaluate` does."""

    train: list[Sentence]
    dev: list[Sentence]  # Empty if there is none, as is test.
    test: list[Sentence]
    types: tuple[str, ...]
    # What the reading of "dev" and "test" has shown, and the sentences alone do not.
    remarks: Mapping[str, list[str]] = field(default_factory=dict)

    def splits(self, language: str | None) -> dict[str, list[Sentence]]:
        dev, test = (list(as_sentences(part, language)) for part in (self.dev, self.test))
        return {"train": self.train, "dev": dev, "test": test}

    def caveats(self, part: str, language: str | None) -> list[str]:
        """What the score on dev or test must be read with."""
        splits = self.splits(language)
        return [*self.remarks.get(part, ()), *split_caveats(splits, part)] if splits[part] else []


def with_language(config: Config, workdir: Workdir | None = None) -> Config:
    """A run that continues from an earlier model has its language, unless it names another."""
    if config.data.language:
        return config
    language = None
    if workdir and workdir.has_begun() and workdir.any_fit_has_progress():
        if "model.encoder" in workdir.description()["digests"]:  # That model may be gone.
            language = workdir.settings()["data.language"]
    elif earlier := find_model(config.model.encoder):
        language = read_description(earlier)["language"]
    return config.override({"data.language": language})


def data_digests(config: Config) -> dict[str, str]:
    """A hash of each input's content, under its setting's name."""
    data = config.data
    labelled = {"train": data.train, "dev": data.dev, "test": data.test}
    files = {part: [resolve(name, part)] for part, name in labelled.items() if name}
    if config.method != "supervised":
        others = {"unlabeled": data.unlabeled, "dictionary": data.dictionary, "weak": data.weak}
        files |= {part: list(map(resolve, names)) for part, names in others.items() if names}
    settings = flatten(config)
    models = {name: found for name in MODEL_FOLDERS if (found := model_digest(settings[name]))}
    return {f"data.{part}": digest(paths) for part, paths in files.items()} | models


def gold_of_run(config: Config, workdir: Workdir) -> Gold:
    """A run that has progress keeps its sentences, however this version would read the files."""
    first = workdir.with_dev(config.train.refit)
    if first.has_progress() and all(x.exists() for x in (first.train, first.dev, first.test)):
        train, dev, test = map(read_stored, (first.train, first.dev, first.test))
        return Gold(train, dev, test, entity_types(train), first.description().get("remarks", {}))
    held_out = Workdir(first.teacher).held_out()
    gold = read_gold(config.data, config.seed, refits=config.train.refit, held_out=held_out)
    warn_of_faults(config, gold)
    return gold


def read_gold(
    data: DataConfig,
    seed: int,
    needs_dev: bool = True,
    report: Report = warn_or_refuse,
    refits: bool = False,
    held_out: Sequence[Sentence] | None = None,
) -> Gold:
    """With `refits`, dev is trained on in the end. `held_out` is a dev set chosen earlier."""
    remarks: dict[str, list[str]] = {}
    train = list(as_sentences(_read(data, "train", report, remarks), data.language))
    dev, test = (
        _read(data, part, report, remarks, entity_types(train)) for part in ("dev", "test")
    )
    for name, sentences, part in [(data.train, train, "train"), (data.dev, dev, "dev")]:
        if name is not None and not entity_types(sentences):
            found = "has no entity" if sentences else "is empty"
            start = " With no labels yet, `mixcct suggest` picks a first batch." * (part == "train")
            raise InputError(
                f"{name}: the {'training' if part == 'train' else part} set {found}. "
                f"Give --data.{part} a file of sentences with labelled entities.{start}"
            )
    if data.test is not None and not test:
        raise InputError(f"{data.test}: the test set is empty. Fill it, or leave out --data.test.")

    train = without_dev(train, list(as_sentences(dev, data.language)))
    dev, left_out = without_repeats(dev, train, data.language, "dev", report)
    remarks["dev"] += left_out
    learned = [*train, *as_sentences(dev if refits else (), data.language)]
    test, left_out = without_repeats(test, learned, data.language, "test", report)
    remarks["test"] += left_out
    if data.dev is None and held_out is not None:
        texts = {sentence.text for sentence in held_out}
        train, dev = [s for s in train if s.text not in texts], list(held_out)
    elif data.dev is None and needs_dev:
        if any(sentence.soft_labels for sentence in train):
            raise InputError(
                f"{data.train} holds SeqMix sentences, which would leak their parents into a "
                "held-out dev set. Name one with --data.dev, or train on the parents alone with "
                "--seqmix.variant."
            )
        train, dev = hold_out_dev(train, data.dev_share)
        if dev:
            log.info(f"No dev file: {len(dev):,} training sentences are held out instead.")
        else:
            reason = (
                "too little distinct text to hold one out"
                if data.dev_share
                else "--data.dev-share is 0"
            )
            log.warning(
                f"There is no dev file, and {reason}, so nothing is scored "
                "during training, and the last weights are kept."
            )
    train = take_fraction(train, data.fraction, seed)
    types = entity_types(train)
    if not types:
        raise InputError(
            f"--data.fraction {data.fraction} leaves {len(train)} training sentences, with no "
            "entity in them. Use a larger fraction."
        )
    return Gold(train, dev, test, types, {part: remarks[part] for part in ("dev", "test")})


def warn_of_faults(config: Config, gold: Gold) -> None:
    for finding in audit_labels(gold.splits(config.data.language)):
        warn_or_refuse(finding)


def read_terms(data: DataConfig, gold: Gold, notes: Notes | None = None) -> Dictionary | None:
    files = [locate(name, data) for name in data.dictionary]
    return read_dictionary(files, gold.types, notes) if files else None


def raw_text(data: DataConfig, gold: Gold, more: Sequence[Sentence] = ()) -> RawText:
    return RawText(
        [locate(name, replace(data, format=data.unlabeled_format)) for name in data.unlabeled],
        [locate(name, replace(data, format=data.weak_format)) for name in data.weak],
        more,
        gold.types,
        data.allow_drift,
    )


def read_pool(
    config: Config,
    gold: Gold,
    folder: Path,
    more: Sequence[Sentence] = (),
    report: Report = warn_or_refuse,
    resumes: bool = False,
) -> "Pool | None":
    """The unlabeled text of the settings, and `more`, unless the method has no use for it."""
    data, has_text = config.data, bool(config.data.unlabeled or config.data.weak)
    if config.method == "supervised":
        if has_text or data.dictionary:
            why = "" if has_text else " A dictionary needs --data.unlabeled to label."
            why = " --method mixcct uses both." if more else why
            log.warning(f"The method supervised uses no unlabeled text and no dictionary.{why}")
        return None
    if not (has_text or more):
        return None
    from mixcct_jax.text.pool import build_pool, older_pool  # They bring `datasets`, which is slow.

    if resumes and (older := older_pool(folder)):
        return older
    log.info("Preparing the unlabeled text.")
    splits, dictionary = gold.splits(data.language), read_terms(data, gold)
    for finding in () if dictionary is None else TermAudit(dictionary, splits).findings():
        report(finding)
    corrects = config.method == PLUS and config.plus.correct_dictionary

    held_out = [*splits["dev"], *splits["test"]]
    text = raw_text(data, gold, more)
    pool = build_pool(
        text,
        held_out=held_out,
        dictionary=corrected(dictionary, gold.train) if corrects else dictionary,
        folder=folder,
        warn_of_coverage=not corrects,
    )
    if corrects and dictionary is not None:
        _warn_of_coverage(dictionary, pool)
    if config.method in NEED_MATCHES and not pool.matched:
        raise EmptyPoolError(
            f"The method {config.method} has nothing to mix, as the dictionary matches no raw "
            "text. Name another --data.dictionary, or use --method mixcct."
        )
    for finding in audit_topic(pool.some_texts(_TOPIC_SAMPLE), gold.train, splits["dev"]):
        report(finding)
    return pool


def _warn_of_coverage(given: Dictionary, pool: "Pool") -> None:
    """Judges the user's own terms, since train's mentions would hide that they match nothing."""
    coverage = Coverage(given)
    for sentence in pool:
        if sentence.trust != "weak":
            coverage.label(sentence)
    if fault := coverage.fault():
        log.warning(" ".join(fault))


def _read(
    data: DataConfig,
    part: str,
    report: Report,
    remarks: dict[str, list[str]],
    types: Sequence[str] = (),
) -> list[Sentence]:
    """Adds the part's caveats to `remarks`. `types` are train's."""
    remarks[part] = []
    if (name := getattr(data, part)) is None:
        return []
    notes = Notes()
    sentences = with_one_spelling(
        read_labelled(*locate(name, data, part), notes, part), types, name
    )
    remarks[part] += label_caveats(f"The {part} set", sentences, notes)
    for finding in audit_file(name, sentences, notes, data.allow_drift):
        report(finding)
    kept = [
        replace(sentence, trust="gold", meta=None) for sentence in sentences if sentence.offsets
    ]
    if len(kept) < len(sentences):
        log.info(f"{name}: skipped {len(sentences) - len(kept):,} sentences without words.")
    return kept
