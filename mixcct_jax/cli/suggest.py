"""`mixcct suggest`: print the sentences most worth labelling."""

import sys
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import numpy as np
import tyro

from mixcct_jax.cli.options import TEXT_AND_TERMS, TextAndTermFlags, check_inputs
from mixcct_jax.config import Policy, Precision
from mixcct_jax.corpora.catalog import locate, resolve
from mixcct_jax.errors import InputError
from mixcct_jax.messages import log
from mixcct_jax.model.folder import find_model, read_description, work_folder
from mixcct_jax.reading import OutputFormat, Reading, TermReading
from mixcct_jax.text.dictionary import Dictionary
from mixcct_jax.text.raw import read_sentences
from mixcct_jax.text.sentence import Sentence
from mixcct_jax.text.terms.read import read_dictionary
from mixcct_jax.text.write import to_record, write_record
from mixcct_jax.text.writers import WRITERS

# Where a work folder keeps the sentences that have labels.
_LABELLED_FILES = ("train.jsonl", "dev.jsonl", "test.jsonl")


def run(
    model: str,
    file: str,
    /,
    count: Annotated[int, tyro.conf.arg(aliases=["-n"])] = 20,
    policy: Policy = "entropy",
    labelled: tuple[str, ...] = (),
    committee: tuple[str, ...] = (),
    to: OutputFormat = "jsonl",
    precision: Precision = "auto",
    seed: int = 0,
    reading: TextAndTermFlags = TEXT_AND_TERMS,
) -> None:
    """Print the sentences most worth labelling, best first, with labels to correct.

    Args:
        model: A work folder or its model/. Before there is one, a dictionary or the word none.
        file: The text to choose from: a file, a folder, or - for standard input.
        count: How many sentences to print.
        policy: Random, least confidence, mean token entropy, query by committee, or the total
            entropy of a whole sentence for the effort of labelling it.
        labelled: Files of sentences to skip. Those that the work folder knows are skipped anyway.
        committee: For qbc, further models that were trained with other seeds.
        to: The format to print.
        precision: The type of matrix products. Auto asks the hardware.
        seed: Decides ties and random choices.
    """
    if count < 1 or seed < 0:
        raise InputError(f"-n must be at least 1, and --seed at least 0, not {count} and {seed}.")
    check_inputs(reading, model, file, *labelled)
    if (folder := find_model(model)) and not reading.language:
        reading = replace(reading, language=read_description(folder)["language"])
    pool = read_sentences(*locate(file, reading))
    other_files = Reading(encoding=reading.encoding, language=reading.language)
    known = [s for name in labelled for s in read_sentences(*locate(name, other_files))]
    from mixcct_jax.active import policies, suggest
    from mixcct_jax.tagger import Tagger

    rng, counts = np.random.default_rng(seed), Counter[str]()
    chosen: Sequence[tuple[float | None, Sentence]]
    if folder:
        if (policy == "qbc") != bool(committee):
            raise InputError(
                "--policy qbc and --committee go together. The committee is one or more further "
                "models, trained on the same files with another --seed."
            )
        taggers = [Tagger.load(name, precision, reading.language) for name in (model, *committee)]
        if len({tagger.labels for tagger in taggers}) > 1:
            raise InputError("The committee's models have different types. Train all on one set.")
        known += _trained_on(folder, bool(labelled), reading.language)
        candidates = suggest.unlabelled(pool, known, counts)
        if policy == "entropy":
            candidates = suggest.whole_ones(candidates, count)
        chosen = suggest.highest(policies.scored(policy, taggers, candidates, rng), count, rng)
    else:
        if committee:
            raise InputError(f"--committee needs a trained model, and {model} is none.")
        terms = _dictionary(model, reading)
        candidates = suggest.unlabelled(pool, known, counts)
        if policy == "random":
            drawn = suggest.highest(((rng.random(), s) for s in candidates), count, rng)
            batch = [terms.label(sentence) for _, sentence in drawn]
        else:
            log.info("With no model yet, the batch is chosen for variety, not by a policy.")
            batch = suggest.first_batch(
                suggest.whole_ones(candidates, count), terms, count, rng, reading.language
            )
        if len(terms) and batch and not any(sentence.entities for sentence in batch):
            log.warning("The dictionary matches nothing. Check its columns and its language.")
        chosen = [(None, sentence) for sentence in batch]

    if to == "jsonl":
        for score, sentence in chosen:
            priority = {} if score is None else {"priority": round(score, 4)}
            write_record(to_record(sentence) | priority, sys.stdout)
    else:
        WRITERS[to]((replace(sentence, document=None) for _, sentence in chosen), sys.stdout)
    _report(len(chosen), count, counts)


def _trained_on(model: Path, has_others: bool, language: str | None) -> list[Sentence]:
    if not (workdir := work_folder(model)):
        if not has_others:
            log.warning(
                f"{model} is outside its work folder, so it is unknown what is labelled already. "
                "Name those files with --labelled."
            )
        return []
    files = [workdir / name for name in _LABELLED_FILES if (workdir / name).is_file()]
    return [
        sentence for file in files for sentence in read_sentences(file, Reading(language=language))
    ]


def _dictionary(name: str, reading: TermReading) -> Dictionary:
    if name == "none":
        return Dictionary({})
    path = Path(resolve(name)).expanduser()
    is_model_like = path.suffix == ".safetensors" or any(
        any(path.rglob(file)) for file in ("run.json", "config.json")
    )
    remedy = "First give a work folder of `mixcct train`, a term list or none, and then the text."
    if name != "-" and (is_model_like or not path.exists()):
        raise InputError(f"{name}: no trained model or dictionary here. {remedy}")
    terms = read_dictionary([locate(name, reading)], types=None)
    if any(kind == "O" or kind[:2] in ("B-", "I-") for kind in terms.types()):
        raise InputError(f"{name} holds tagged sentences, not terms. {remedy}")
    return terms


def _report(chosen: int, wanted: int, counts: Counter[str]) -> None:
    candidates = counts.pop("candidates", 0)
    if chosen < min(wanted, candidates):
        counts["nearly the same as a chosen one"] = candidates - chosen
    skipped = "; ".join(f"{number:,} {kind}" for kind, number in counts.items()) or "none"
    log.info(f"Chose {chosen:,} of {candidates:,} sentences (skipped: {skipped}).")
    if chosen < wanted:
        log.warning(f"The text has only {chosen:,} new sentences that differ enough. Add more.")
    if chosen:
        log.info("Correct their labels, and add them to the --data.train of `mixcct train`.")
