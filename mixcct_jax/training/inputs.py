"""Reads and checks a run's data. It needs no JAX, so that mistakes are found at once."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from mixcct_jax.config import Config, DataConfig
from mixcct_jax.corpora.catalog import except_built_in, resolve
from mixcct_jax.errors import EmptyPoolError, InputError
from mixcct_jax.messages import log
from mixcct_jax.text.dictionary import read_dictionary
from mixcct_jax.text.files import digest
from mixcct_jax.text.pool import Pool, build_pool
from mixcct_jax.text.read import read_labelled
from mixcct_jax.text.sentence import Sentence
from mixcct_jax.text.splits import hold_out_dev, take_fraction
from mixcct_jax.text.tags import entity_types
from mixcct_jax.validation import NEED_MATCHES


@dataclass(frozen=True)
class Gold:
    train: list[Sentence]
    dev: list[Sentence]  # Empty if there is none, as is test.
    test: list[Sentence]
    types: tuple[str, ...]


def data_digests(config: Config) -> dict[str, str]:
    """A hash of each input's content, under its setting's name."""
    data = config.data
    names = {"train": [data.train], "dev": [data.dev], "test": [data.test]}
    if config.method != "supervised":
        names |= {"unlabeled": list(data.unlabeled), "dictionary": list(data.dictionary)}
    files = {part: [resolve(name) for name in given if name] for part, given in names.items()}
    return {f"data.{part}": digest(paths) for part, paths in files.items() if paths}


def read_gold(data: DataConfig, seed: int, needs_dev: bool = True) -> Gold:
    train, dev, test = (_read(name, data) for name in (data.train, data.dev, data.test))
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

    if data.dev is None and needs_dev:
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
            log.warning(
                "There is no dev file, and too little to hold one out, so nothing is scored "
                "during training, and the last weights are kept."
            )
    train = take_fraction(train, data.fraction, seed)
    types = entity_types(train)
    if not types:
        raise InputError(
            f"--data.fraction {data.fraction} leaves {len(train)} training sentences, with no "
            "entity in them. Use a larger fraction."
        )
    if unseen := sorted(set(entity_types([*dev, *test])) - set(types)):
        log.warning(
            f"Dev or test has types that train lacks: {', '.join(unseen)}. They cannot be "
            "learned, and count as missed."
        )
    return Gold(train, dev, test, types)


def read_pool(
    config: Config, gold: Gold, folder: Path, more: Sequence[Sentence] = ()
) -> Pool | None:
    """The unlabeled text of the settings, and `more`, unless the method has no use for it."""
    data = config.data
    if config.method == "supervised":
        if data.unlabeled or data.dictionary:
            why = "" if data.unlabeled else " A dictionary needs --data.unlabeled to label."
            why = " --method mixcct uses both." if more else why
            log.warning(f"The method supervised uses no unlabeled text and no dictionary.{why}")
        return None
    if not (data.unlabeled or more):
        return None
    log.info("Preparing the unlabeled text.")
    dictionary = None
    if data.dictionary:
        dictionary = read_dictionary(
            [resolve(name) for name in data.dictionary],
            types=gold.types,
            default_type=data.dictionary_type,
            encoding=except_built_in(data.encoding),
        )
    pool = build_pool(
        [resolve(name) for name in data.unlabeled],
        held_out=[*gold.dev, *gold.test],
        dictionary=dictionary,
        folder=folder,
        encoding=except_built_in(data.encoding),
        more=more,
    )
    if config.method in NEED_MATCHES and not pool.matched:
        raise EmptyPoolError(
            f"The method {config.method} has nothing to mix, as the dictionary matches no raw "
            "text. Name another --data.dictionary, or use --method mixcct."
        )
    return pool


def _read(name: str | None, data: DataConfig) -> list[Sentence]:
    if name is None:
        return []
    sentences = read_labelled(resolve(name), except_built_in(data.encoding), data.bare_tags)
    kept = [sentence for sentence in sentences if sentence.offsets]
    if len(kept) < len(sentences):
        log.info(f"{name}: skipped {len(sentences) - len(kept):,} sentences without words.")
    return kept
