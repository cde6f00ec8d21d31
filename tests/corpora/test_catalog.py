import subprocess
import sys
from pathlib import Path

import pytest

from mixcct_jax.cache import cache_folder
from mixcct_jax.corpora import catalog, corpus, sources
from mixcct_jax.corpora.atomic import draft_of
from mixcct_jax.corpora.corpus import Recipe
from mixcct_jax.corpora.download import Download
from mixcct_jax.corpora.published import MIXUP_CCT
from mixcct_jax.errors import InputError

PUBLIC = ["laptop", "bc5cdr-chem", "bc5cdr-disease", "ncbi-disease"]


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("MIXCCT_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(Download, "fetch", lambda self: pytest.fail(f"fetched {self.url}"))
    return tmp_path / "cache"


@pytest.mark.parametrize("name", ["train.conll", "laptop", "./laptop:train", r"C:\a.txt", "-", ""])
def test_other_names_pass_through(name):
    assert catalog.resolve(name) == name
    assert catalog.corpus_of(name) is None


def test_an_unknown_part_lists_the_parts():
    with pytest.raises(InputError, match=r"'valid'.*train, dev, test, unlabeled, dictionary"):
        catalog.resolve("laptop:valid")


@pytest.mark.parametrize("name", PUBLIC)
def test_public_sets_are_described_without_a_download(name):
    described = catalog.corpus_of(f"{name}:train")
    assert described.name == name
    assert list(described.parts) == ["train", "dev", "test", "unlabeled", "dictionary"]
    assert all(heading in described.credit for heading in ("Labels:", "Pool:", "Dictionary:"))
    assert "paper" in described.differences
    assert [key[2] for key in MIXUP_CCT if key[:2] == (name, "mixcct")] == [0.2, 0.4, 0.6, 0.8, 1]


def test_the_demo_claims_nothing():
    demo = catalog.corpus_of("demo:train")
    assert "model-written and model-labelled" in demo.credit
    assert not any("demo" in key for key in MIXUP_CCT)


def test_a_part_fetches_only_what_it_needs(tmp_path, monkeypatch):
    terms = tmp_path / "terms.txt"
    terms.write_text("AspectTerm\t9 dials\nAspectTerm\tZip drive\nAspectTerm\tlatch\n")
    monkeypatch.setattr(Download, "fetch", lambda self: {sources.AUTONER_LAPTOP_TERMS: terms}[self])
    assert Path(catalog.resolve("laptop:dictionary")).read_text() == "Zip drive\tAspectTerm\n"


def test_a_file_is_prepared_once_for_each_version(monkeypatch):
    contents = iter([["first"], ["second"]])
    recipe = Recipe("set/pool.txt", lambda: next(contents))
    assert recipe.prepare().read_text() == recipe.prepare().read_text() == "first\n"
    monkeypatch.setattr(corpus, "PREPARATION_VERSION", corpus.PREPARATION_VERSION + 1)
    assert recipe.prepare().read_text() == "second\n"


def test_an_interrupted_write_leaves_nothing(cache):
    with pytest.raises(KeyboardInterrupt), draft_of(cache / "pool.txt") as draft:
        draft.write_text("half")
        raise KeyboardInterrupt
    assert list(cache.iterdir()) == []


def test_an_unusable_cache_is_an_input_error(cache):
    cache.write_text("a file, not a folder")
    with pytest.raises(InputError, match="MIXCCT_CACHE"):
        Recipe("set/pool.txt", list).prepare()


def test_the_cache_folder(cache, monkeypatch):
    assert cache_folder() == cache
    monkeypatch.delenv("MIXCCT_CACHE")
    assert "mixcct-jax" in cache_folder().parts


def test_importing_the_catalog_loads_no_slow_library():
    code = "import sys, mixcct_jax.corpora.catalog; print(*sys.modules)"
    root = Path(catalog.__file__).parents[2]
    loaded = subprocess.check_output([sys.executable, "-c", code], cwd=root, text=True).split()
    assert not {"jax", "datasets", "pooch", "requests"} & set(loaded)
