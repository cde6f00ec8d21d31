"""Built-in files, which a setting names as NAME:PART, such as `laptop:train`."""

from pathlib import Path

from mixcct_jax.corpora import biomedical, laptop, seqmix_sets
from mixcct_jax.corpora.corpus import Corpus, prepared_folder
from mixcct_jax.errors import InputError
from mixcct_jax.text.files import Encoding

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


def resolve(name: str) -> str:
    """The path of a built-in file, prepared on first use. Other names come back unchanged."""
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


def except_built_in(encoding: str) -> Encoding:
    """The user's encoding for their files. Built-in ones stay UTF-8 when the two are combined."""
    folders = _DEMO_FOLDER, prepared_folder()
    return lambda file: "utf-8" if any(map(file.is_relative_to, folders)) else encoding
