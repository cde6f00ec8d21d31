"""Real exports, against their own annotations. They lie beside the data mirror."""

import json
import os
import re
from pathlib import Path
from xml.etree import ElementTree

import pytest

from mixcct_jax import DataConfig, InputError
from mixcct_jax.reading import TermReading
from mixcct_jax.text.language import as_sentences
from mixcct_jax.text.read import read_labelled, read_text
from mixcct_jax.text.tags import to_tags
from mixcct_jax.text.terms.read import read_dictionary
from mixcct_jax.training.inputs import read_gold

SAMPLES = Path(os.environ.get("MIXCCT_DATA_MIRROR", "none/none")).parent / "formats"
pytestmark = pytest.mark.skipif(not SAMPLES.is_dir(), reason="no samples beside MIXCCT_DATA_MIRROR")


def lines(name):
    return (SAMPLES / name).read_text("utf-8").split("\n")


def records(name):
    return [json.loads(line) for line in lines(name) if line]


def outermost(spans):
    return [
        a for a in spans if not any(b[0] <= a[0] and a[1] <= b[1] and a[:2] != b[:2] for b in spans)
    ]


def pubtator(name):
    rows = [line.split("\t") for line in lines(name)]
    return [(row[3], row[4]) for row in rows if len(row) > 4 and row[1].isdecimal()]


def brat(name):
    rows = [r.split("\t") for f in sorted((SAMPLES / name).glob("*.ann")) for r in lines(f)]
    return [(row[2], row[1].split()[0]) for row in rows if row[0].startswith("T")]


def semeval(name):
    return [
        (t.get("term"), "AspectTerm") for t in ElementTree.parse(SAMPLES / name).iter("aspectTerm")
    ]


def prodigy(name):
    accepted = [record for record in records(name) if record["answer"] == "accept"]
    return [
        (r["text"][s["start"] : s["end"]], s["label"]) for r in accepted for s in r.get("spans", [])
    ]


def doccano(name):
    return [
        (r["text"][start:end], kind)
        for r in records(name)
        for start, end, kind in r.get("label") or r["labels"]
    ]


def label_studio(name):
    found = []
    for task in json.loads((SAMPLES / name).read_bytes()):
        values = [result["value"] for result in task["annotations"][0]["result"]]
        spans = [(v["start"], v["end"], v["text"].strip(), v["labels"][0]) for v in values]
        found += [span[2:] for span in outermost(spans)]
    return found


@pytest.mark.parametrize(
    ("name", "own", "texts"),
    [
        ("bc5cdr.pubtator.txt", pubtator, 15),
        ("ncbi_disease.pubtator.txt", pubtator, 10),
        ("brat", brat, 3),
        ("semeval2014_absa.xml", semeval, 100),
        ("prodigy_spans.jsonl", prodigy, None),
        ("doccano_example.jsonl", doccano, 3),
        ("label_studio_export.json", label_studio, 2),
    ],
)
def test_spans_are_the_files_own_also_after_splitting(name, own, texts):
    read = read_labelled(SAMPLES / name)
    assert texts in (None, len(read)) and own(name)
    for sentences in (read, list(as_sentences(read, "en"))):
        found = [(s.mention(e), e.type) for s in sentences for e in s.entities]
        assert sorted(found) == sorted(own(name))


def test_tags_are_the_files_own():
    def tags(name):
        return [tag for sentence in read_labelled(SAMPLES / name) for tag in to_tags(sentence)]

    assert tags("tokens_labels.jsonl") == [
        t for r in records("tokens_labels.jsonl") for t in r["labels"]
    ]
    iobes = [line.split()[-1] for line in lines("bc5cdr_iobes.tsv") if line.strip()]
    assert tags("bc5cdr_iobes.tsv") == [re.sub("^S", "B", re.sub("^E", "I", tag)) for tag in iobes]
    iob1 = [
        line.split()[-1]
        for line in lines("conll2003_iob1.txt")
        if line.strip() and "DOCSTART" not in line
    ]
    assert [tag[2:] for tag in tags("conll2003_iob1.txt")] == [tag[2:] for tag in iob1]


def test_drifted_offsets_warn_and_stop_training(capsys):
    file = str(SAMPLES / "doccano_export.jsonl")
    read_labelled(file)
    assert "of 87 spans cut through words" in capsys.readouterr().err
    with pytest.raises(InputError, match=r"(?s)line breaks.*--data.allow-drift"):
        read_gold(DataConfig(train=file), 0)
    assert read_gold(DataConfig(train=file, allow_drift=True), 0).types == ("PRODUCT",)


def test_raw_text():
    reviews = [record["reviewText"] for record in records("amazon_reviews.jsonl")]
    assert [s.text for s in read_text(SAMPLES / "amazon_reviews.jsonl")] == reviews
    [article] = read_text(SAMPLES / "pubmed_article.xml")
    tree = ElementTree.parse(SAMPLES / "pubmed_article.xml")
    parts = [*tree.iter("ArticleTitle"), *tree.iter("AbstractText")]
    assert article.id == "29768149"
    assert article.text.split() == [w for part in parts for w in "".join(part.itertext()).split()]


def terms(name):
    return read_dictionary([(SAMPLES / name, TermReading())], None)


def test_term_lists():
    brands = [" ".join(t["lower"] for t in r["pattern"]) for r in records("spacy_patterns.jsonl")]
    patterns = terms("spacy_patterns.jsonl")
    assert [b for b in brands if b not in patterns] == [] and patterns.types() == {"FASHION_BRAND"}

    rows = [line.split("\t") for line in lines("CTD_diseases.tsv") if line and line[0] != "#"]
    ctd = terms("CTD_diseases.tsv")
    assert [t for row in rows for t in (row[0], *row[7].split("|")) if t and t not in ctd] == []
    assert (ctd.types(), ctd.id_of_key["monosomy 10p"]) == ({"Disease"}, "MESH:C538288")

    mesh = terms("mesh_descriptors.xml")
    assert (mesh.types(), set(mesh.id_of_key.values())) == ({"Chemical"}, {"D000001", "D000002"})
    assert "A-23187" in mesh and "Anti-Bacterial Agents" not in mesh
