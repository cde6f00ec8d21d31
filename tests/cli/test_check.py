import json
from pathlib import Path

import pytest

from mixcct_jax import check, train
from mixcct_jax.audit.topic import audit_topic
from mixcct_jax.cli.main import main
from mixcct_jax.training import inputs
from mixcct_jax.validation import validate
from tests import tiny


def tagged(*texts):
    return [[(*word.split("/"), "O")[:2] for word in text.split()] for text in texts]


@pytest.fixture
def audit(toy, tmp_path):
    """The findings by kind, with sentences added to the toy's files, or other files' content."""

    def audit(add=None, replace=None):
        settings = {}
        for part, texts in (add or {}).items():
            file = tiny.write_conll(tmp_path / f"{part}.conll", tagged(*texts))
            file.write_text(Path(getattr(toy.data, part)).read_text() + "\n" + file.read_text())
            settings[f"data.{part}"] = file
        for part, content in (replace or {}).items():
            (tmp_path / f"{part}.txt").write_text(content)
            settings[f"data.{part}"] = tmp_path / f"{part}.txt"
        return {finding["kind"]: finding for finding in check(toy.override(settings))["findings"]}

    return audit


def test_sound_data_gets_figures_and_no_warning(toy):
    report = check(toy)
    assert [f for f in report["findings"] if f["severity"] != "note"] == []
    mentions = [s for sentence in tiny.toy_sentences(40, 40) for s in sentence if s[1][0] == "B"]
    listed = [word for word, _ in mentions if word in ("Lima", "San", "Ada")]
    assert report["sizes"]["train"]["entities"] == len(mentions)
    assert report["dictionary"] == {
        "terms": 3,
        "precision": 1,
        "recall": len(listed) / len(mentions),
    }
    lines = Path(toy.data.unlabeled[0]).read_text().splitlines()
    covered = sum(any(term in line for term in ("Lima", "San Remo", "Ada")) for line in lines)
    assert report["pool"]["coverage"] == covered / len(lines)


SHARED = "we met Ada/B-PER near Oslo/B-LOC"
FAR = "".join(f"rain fell on day {number}\n" for number in range(200))
NEW_NAMES = [f"Town{letter}" for letter in "abcdefghij"]


@pytest.mark.parametrize(
    ("kind", "add", "replace", "said"),
    [
        ("rare-type", {"train": ["Acme/B-ORG"]}, {}, "ORG (1)"),
        ("unseen-type", {"dev": ["Acme/B-ORG"]}, {}, "lacks: ORG"),
        ("illegal-tags", {"train": ["in Lima/I-LOC"]}, {}, "with B-: 1"),
        ("conflicting-labels", {"train": ["in Lima/B-LOC", "in Lima/B-PER"]}, {}, "Lima (PER)"),
        ("split-overlap", {"train": [SHARED], "test": [SHARED]}, {}, "we met Ada near Oslo"),
        (
            "pool-overlap",
            {"test": [SHARED]},
            {"unlabeled": "We met Ada near Oslo.\nLima"},
            "1 of 2",
        ),
        ("off-topic", {}, {"unlabeled": FAR}, "make up 0.0% of it"),
        ("long-sentences", {"train": ["and " * 70]}, {}, "more than 64 pieces: 1"),
        ("many-pieces", {"train": ["Donaudampfschifffahrt " * 2] * 20}, {}, "--data.language"),
        ("dictionary-coverage", {}, {"dictionary": "Paris\tLOC"}, "matches nothing"),
        ("dictionary-precision", {}, {"dictionary": "today\tLOC"}, "Only 0%"),
        ("harmful-terms", {}, {"dictionary": "today\tLOC\nLima\tLOC"}, "'today'"),
        ("near-misses", {"train": ["two Limas/B-LOC"]}, {}, "'limas' (1), beside the term 'lima'"),
        (
            "dictionary-leakage",
            {"test": [f"in {name}/B-LOC" for name in NEW_NAMES]},
            {"dictionary": "".join(f"{name}\tLOC\n" for name in NEW_NAMES[:9])},
            "9 of the 10 mentions that occur only in test",
        ),
    ],
)
def test_each_fault_is_found_only_where_it_is(audit, kind, add, replace, said):
    assert kind not in audit()
    finding = audit(add, replace)[kind]
    assert said in " ".join([finding["message"], finding["advice"], *finding["examples"]])
    assert finding["advice"]


@pytest.mark.parametrize(
    ("raw", "dev", "is_off_topic"),
    [
        (["Japan"] * 24 + ["of"] * 976, 20, True),
        (["Japan"] * 25 + ["of"] * 975, 20, False),
        (["of"] * 1000, 19, False),
        (["of"] * 199, 20, False),
        ([], 20, False),
        (["of"] * 1000, 0, False),
    ],
)
def test_a_topic_is_judged_by_entity_words_and_only_on_enough_of_them(raw, dev, is_off_topic):
    train = [tiny.sentence("Bank/B-ORG of/I-ORG Japan/I-ORG , as of today")]
    a_tenth = tiny.sentence("the BANK said that it would open on a Monday")
    assert bool(list(audit_topic(raw, train, [a_tenth] * dev))) == is_off_topic


@pytest.mark.parametrize("keeps_its_own", [False, True])
def test_training_judges_the_topic_by_all_files(toy, tmp_path, capsys, monkeypatch, keeps_its_own):
    monkeypatch.setattr(inputs, "_TOPIC_SAMPLE", 150)
    (tmp_path / "far.txt").write_text(FAR)
    files = (tmp_path / "far.txt", *toy.data.unlabeled * keeps_its_own)
    config = validate(toy.override({"data.unlabeled": files}))
    inputs.read_pool(config, inputs.read_gold(config.data, 0), tmp_path / "pool")
    assert ("on another topic" in capsys.readouterr().err) != keeps_its_own


def test_an_outside_list_is_no_leak(audit):
    names = [f"Town{number}" for number in range(200)]
    terms = "".join(f"{name}\tLOC\n" for name in names[20:])
    found = audit({"test": [f"in {name}/B-LOC" for name in names[:30]]}, {"dictionary": terms})
    assert "dictionary-leakage" not in found


def test_the_command_needs_no_jax(python, toy, capsys):
    flags = ["check", "--data.train", toy.data.train, "--model.encoder", toy.model.encoder]
    code = f"import sys; from mixcct_jax.cli.main import main; main({[*flags, '--json']})"
    done = python("-c", f"{code}; assert 'jax' not in sys.modules")
    assert done.returncode == 0, done.stderr
    assert "small-train" in [finding["kind"] for finding in json.loads(done.stdout)["findings"]]
    assert main([*flags, "--data.dictionary", *toy.data.dictionary]) == 0
    assert "Warning (no-raw-text)" in capsys.readouterr().out


def test_training_prints_the_serious_findings(toy, tmp_path, capsys):
    sentences = tiny.toy_sentences(22, 22) + tiny.toy_sentences(40, 40)[:2]
    test = tiny.write_conll(tmp_path / "some.conll", sentences)
    brief = {"method": "supervised", "train.pretrain_steps": 1, "data.test": test}
    train(toy.override(brief), tmp_path)
    said = capsys.readouterr().err
    assert "Warning: 2 of 24 test sentences are also in train" in said
    assert "Train has only" not in said
