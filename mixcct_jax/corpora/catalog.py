"""Built-in files, which a setting names as NAME:PART, such as `laptop:train`."""

from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar

from mixcct_jax.corpora import biomedical, hub, laptop, seqmix_sets
from mixcct_jax.corpora.corpus import Corpus
from mixcct_jax.errors import InputError
from mixcct_jax.reading import AnyReading, TextAndTermReading

R = TypeVar("R", bound=AnyReading)

_DEMO_FOLDER = Path(__file__).parent / "demo"

DEMO = Corpus(
    name="demo",
    parts={
        "train": _DEMO_FOLDER / "train.jsonl",
        "dev": _DEMO_FOLDER / "dev.jsonl",
        "test": _DEMO_FOLDER / "test.jsonl",
        "unlabeled": _DEMO_FOLDER / "unlabeled.txt",
        "dictionary": _DEMO_FOLDER / "dictionary.tsv",
    },
    credit=(
        "The demo's cooking text and term list are model-written and model-labelled.\n"
        "It shows the workflow only; its scores say nothing about the method."
    ),
)

CORPORA = {
    corpus.name: corpus
    for corpus in (
        DEMO,
        laptop.LAPTOP,
        biomedical.BC5CDR_CHEM,
        biomedical.BC5CDR_DISEASE,
        biomedical.NCBI_DISEASE,
        seqmix_sets.CONLL2003,
        seqmix_sets.ACE05,
        seqmix_sets.WEBPAGE,
    )
}


def corpus_of(name: str) -> Corpus | None:
    """The set that a NAME:PART reference belongs to, or None for any other name."""
    corpus_name, colon, _ = name.partition(":")
    return CORPORA.get(corpus_name) if colon else None


def resolve(name: str, part: str = "train") -> str:
    """The path of a built-in or hub file, prepared on first use. Other names stay as they are."""
    if name.startswith(hub.PREFIX):
        return str(hub.fetch(name, part))
    corpus = corpus_of(name)
    if corpus is None:
        return name
    if corpus.unavailable:
        raise InputError(
            f"{name} is missing. {corpus.unavailable} Name your own copy, as columns of words and "
            "BIO tags, with --data.train and --data.test."
        )
    part = name.partition(":")[2]
    if part not in corpus.parts:
        raise InputError(
            f"{name}: the built-in set {corpus.name} has no part {part!r}. "
            f"Its parts are {', '.join(corpus.parts)}."
        )
    source = corpus.parts[part]
    return str(source if isinstance(source, Path) else source.prepare())


def locate(name: str, reading: R, part: str = "train") -> tuple[str, R]:
    """A name's path, and how to read it. What describes the user's files is not for ours."""
    path = resolve(name, part)
    if path == name:
        return path, reading
    is_hub = corpus_of(name) is None
    usual: dict[str, Any] = vars(TextAndTermReading()) | {
        "format": "sentences" if name.endswith(":unlabeled") and not is_hub else None
    }
    kept = ["language", "type_map", "dictionary_type", *["text_column", "bare_tags"] * is_hub]
    changes = {key: usual[key] for key in vars(reading) if key in usual and key not in kept}
    return path, replace(reading, **changes)
