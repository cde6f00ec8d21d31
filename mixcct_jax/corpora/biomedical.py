"""BC5CDR and NCBI-disease, with PubMed sentences as the pool and MeSH or CTD as the dictionary."""

import gzip
import json
import re
from collections.abc import Iterable, Iterator, Mapping
from functools import partial

from mixcct_jax.corpora import sources
from mixcct_jax.corpora.corpus import Corpus, Recipe
from mixcct_jax.corpora.download import Download
from mixcct_jax.corpora.prose import pool_lines, split_sentences
from mixcct_jax.text.terms.mesh import CHEMICAL_BRANCHES

# Short abbreviations are mostly genes or ordinary words, and these nouns name no one disease.
_AMBIGUOUS_DISEASE = re.compile(r".{0,3}|[A-Z]{4}|(?i:diseases?|syndromes?)")


def _lines(source: Download) -> list[str]:
    return source.fetch().read_text(encoding="utf-8").rstrip("\n").split("\n")


def _gold(name: str, splits: Mapping[str, Download]) -> dict[str, Recipe]:
    """The upstream files are already a word and its IOB2 tag on each line."""
    return {
        split: Recipe(f"{name}/{split}.conll", partial(_lines, source))
        for split, source in splits.items()
    }


def _pubmed_sentences() -> Iterator[str]:
    # A row is one drug and one effect, so a sentence can fill several rows.
    yield from dict.fromkeys(line.split("|")[1] for line in _lines(sources.ADE_POSITIVE))
    yield from (line.partition(" NEG ")[2] for line in _lines(sources.ADE_NEGATIVE))
    for abstract in json.loads(sources.PUBMEDQA.fetch().read_bytes()).values():
        yield from split_sentences([*abstract["CONTEXTS"], abstract["LONG_ANSWER"]])


def _pool() -> Iterable[str]:
    return pool_lines(_pubmed_sentences())


def _chemicals() -> list[str]:
    _header, *rows = (line.split("\t") for line in _lines(sources.MESH_TREE))
    names = {name for _id, name, branch in rows if branch.startswith(CHEMICAL_BRANCHES)}
    return [f"{name}\tChemical" for name in sorted(names)]


def _diseases() -> list[str]:
    with gzip.open(sources.CTD_DISEASES.fetch(), "rt", encoding="utf-8") as file:
        rows = [line.split("\t") for line in file if not line.startswith("#")]
    # The first column is the name, and the eighth its synonyms.
    names = {" ".join(name.split()) for row in rows for name in (row[0], *row[7].split("|"))}
    return [f"{name}\tDisease" for name in sorted(names) if not _AMBIGUOUS_DISEASE.fullmatch(name)]


_POOL = Recipe("biomedical/unlabeled.txt", _pool)
_CHEMICALS = Recipe("biomedical/chemical.tsv", _chemicals)
_DISEASES = Recipe("biomedical/disease.tsv", _diseases)

_BC5CDR_CREDIT = "Labels: BC5CDR (Li et al. 2016), as split by Crichton et al. 2017. CC BY 4.0.\n"
_NCBI_CREDIT = "Labels: NCBI (Dogan et al. 2014), as split by Crichton et al. 2017. CC BY 4.0.\n"
_POOL_CREDIT = (
    "Pool: PubMed abstracts from ADE v2 (Gurulingappa et al. 2012) and PubMedQA\n"
    "  (Jin et al. 2019). The text belongs to its authors and publishers.\n"
)
_MESH_CREDIT = "Dictionary: MeSH 2015, courtesy of the U.S. National Library of Medicine."
_CTD_CREDIT = (
    "Dictionary: MEDIC 2017, from the Comparative Toxicogenomics Database (Davis et al.).\n"
    "  CTD asks to be cited and notified: http://ctdbase.org/about/legal.jsp"
)

_DIFFERENCES = (
    "The paper's pool is {pool} sentences of PubMed 2021; ours is about 32,000 from ADE v2\n"
    "and PubMedQA. The paper's dictionary joins MeSH and CTD; ours is {dictionary}."
)
_CHEMICAL_DIFFERENCES = _DIFFERENCES.format(pool="107,827", dictionary="4,161 MeSH names")
_DISEASE_DIFFERENCES = _DIFFERENCES.format(pool="67,182", dictionary="76,345 CTD terms")

BC5CDR_CHEM = Corpus(
    name="bc5cdr-chem",
    parts=_gold("bc5cdr-chem", sources.BC5CDR_CHEM)
    | {"unlabeled": _POOL, "dictionary": _CHEMICALS},
    credit=_BC5CDR_CREDIT + _POOL_CREDIT + _MESH_CREDIT,
    differences=_CHEMICAL_DIFFERENCES,
)

BC5CDR_DISEASE = Corpus(
    name="bc5cdr-disease",
    parts=_gold("bc5cdr-disease", sources.BC5CDR_DISEASE)
    | {"unlabeled": _POOL, "dictionary": _DISEASES},
    credit=_BC5CDR_CREDIT + _POOL_CREDIT + _CTD_CREDIT,
    differences=_DISEASE_DIFFERENCES,
)

NCBI_DISEASE = Corpus(
    name="ncbi-disease",
    parts=_gold("ncbi-disease", sources.NCBI_DISEASE)
    | {"unlabeled": _POOL, "dictionary": _DISEASES},
    credit=_NCBI_CREDIT + _POOL_CREDIT + _CTD_CREDIT,
    differences=_DISEASE_DIFFERENCES,
)
