"""The real data, prepared from the folder in MIXCCT_DATA_MIRROR."""

import os
from functools import cache
from pathlib import Path

import pytest

from mixcct_jax.corpora.catalog import locate, resolve
from mixcct_jax.corpora.download import Download
from mixcct_jax.reading import Reading, TermReading
from mixcct_jax.text.pool import build_pool
from mixcct_jax.text.raw import RawText
from mixcct_jax.text.read import read_labelled
from mixcct_jax.text.scores import score
from mixcct_jax.text.terms.read import read_dictionary

pytestmark = pytest.mark.skipif(
    not os.environ.get("MIXCCT_DATA_MIRROR"), reason="MIXCCT_DATA_MIRROR is not set"
)


@pytest.fixture(autouse=True, scope="module")
def offline_with_an_empty_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("MIXCCT_CACHE", str(tmp_path_factory.mktemp("cache")))
        patch.setattr(Download, "_transfer", lambda self, _: pytest.fail(f"no copy of {self.url}"))
        yield


def text_of(reference):
    return Path(resolve(reference)).read_text(encoding="utf-8")


@cache
def dictionary_at(path):
    return read_dictionary([(path, TermReading())], None)


@cache
def gold(reference):
    return read_labelled(resolve(reference))


@pytest.mark.parametrize(
    ("name", "entity_type", "sentences", "entities"),
    [
        ("laptop", "AspectTerm", [2436, 609, 800], [1868, 490, 654]),
        ("bc5cdr-chem", "Chemical", [4560, 4581, 4797], [5203, 5347, 5385]),
        ("bc5cdr-disease", "Disease", [4560, 4581, 4797], [4182, 4246, 4424]),
        ("ncbi-disease", "Disease", [5424, 923, 940], [5134, 787, 960]),
        ("conll2003", "LOC MISC ORG PER", [14041, 3250, 3453], [23499, 5942, 5648]),
    ],
)
def test_split_sizes(name, entity_type, sentences, entities):
    splits = [text_of(f"{name}:{part}") for part in ("train", "dev", "test")]
    blocks = [split.strip().split("\n\n") for split in splits]
    assert [sum("-DOCSTART-" not in block for block in split) for split in blocks] == sentences
    starts = [f"\tB-{name}\n" for name in entity_type.split()]
    assert [sum(map(split.count, starts)) for split in splits] == entities


def test_run_together_words_are_split_at_aspect_terms():
    text = "\n".join(s.text for part in ("train", "dev", "test") for s in gold(f"laptop:{part}"))
    assert "free securitysoftware" in text
    assert "many Legacy programs" in text


@pytest.mark.parametrize(
    ("name", "terms", "dev_f1"),
    [
        ("laptop", 169, 28.1),
        ("bc5cdr-chem", 4161, 70.7),
        ("bc5cdr-disease", 76345, 69.6),
        ("ncbi-disease", 76345, 50.1),
    ],
)
def test_dictionaries(name, terms, dev_f1):
    assert text_of(f"{name}:dictionary").count("\n") == terms
    dictionary, dev = dictionary_at(resolve(f"{name}:dictionary")), gold(f"{name}:dev")
    f1 = 100 * score(dev, [dictionary.label(sentence) for sentence in dev])["f1"]
    assert f1 == pytest.approx(dev_f1, abs=0.1)


@pytest.mark.parametrize(
    ("name", "least", "most"), [("laptop", 22000, 24000), ("ncbi-disease", 31000, 33000)]
)
def test_pool_sizes(name, least, most, tmp_path):
    held_out = gold(f"{name}:dev") + gold(f"{name}:test")
    text = RawText([locate(f"{name}:unlabeled", Reading())])
    pool = build_pool(text, held_out=held_out, dictionary=None, folder=tmp_path)
    assert least <= len(pool) <= most
