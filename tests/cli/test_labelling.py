"""`suggest` and `augment`, and the way from their output back into `train`."""

import shutil
from pathlib import Path

import pytest

from mixcct_jax import Tagger, train
from mixcct_jax.active.policies import least_confidence, token_entropy
from mixcct_jax.text.read import read_labelled
from mixcct_jax.text.words import sentence_from_text
from mixcct_jax.training.inputs import read_gold


@pytest.mark.parametrize(("policy", "measure"), [("nte", token_entropy), ("lc", least_confidence)])
def test_suggestions_are_ranked_and_pre_labelled(toy, trained, mixcct, policy, measure):
    records = mixcct("suggest", trained, *toy.data.unlabeled, "-n", 7, "--policy", policy)
    texts, tagger = [record["text"] for record in records], Tagger.load(trained)
    expected = [measure(p) for _, p in tagger.probabilities(map(sentence_from_text, texts))]
    priorities = [record.pop("priority") for record in records]
    assert priorities == sorted(priorities, reverse=True) == pytest.approx(expected, abs=0.01)
    assert len(set(texts)) == 7
    spans = [
        [[e["text"] for e in r["entities"]] for r in rs] for rs in (records, tagger.predict(texts))
    ]
    assert spans[0] == spans[1]


def test_labelled_sentences_are_skipped(toy, trained, mixcct, tmp_path):
    for part in (toy.data.train, toy.data.dev, toy.data.test):
        assert mixcct("suggest", trained / "model", part) == []
        assert "labelled already" in mixcct.err and "only 0 new" in mixcct.err
    moved = shutil.copytree(trained / "model", tmp_path / "moved")
    assert len(mixcct("suggest", moved, toy.data.train, "-n", 3)) == 3
    assert "--labelled" in mixcct.err
    assert mixcct("suggest", moved, toy.data.train, "--labelled", toy.data.train) == []


def test_test_sentences_are_skipped_before_the_run_ends(toy, trained, mixcct, tmp_path):
    running = shutil.copytree(
        trained, tmp_path / "run", ignore=lambda *_: ["test_predictions.jsonl"]
    )
    assert mixcct("suggest", running, toy.data.test) == []


def test_a_random_first_batch_is_not_the_varied_one(mixcct):
    varied, drawn = (
        {record["text"] for record in mixcct("suggest", "demo:dictionary", "demo:unlabeled", *more)}
        for more in ([], ["--policy", "random"])
    )
    assert len(varied) == len(drawn) == 20 and len(varied & drawn) < 5


def test_near_repeats_are_counted_when_they_leave_too_few(mixcct, tmp_path):
    (tmp_path / "near.txt").write_text("".join(f"We left Lima in {1990 + n}.\n" for n in range(5)))
    assert len(mixcct("suggest", "none", tmp_path / "near.txt")) == 1
    assert "4 nearly the same" in mixcct.err


@pytest.mark.parametrize("name", ["pos.txt", "pos.tsv"])
def test_columns_with_bare_tags_are_read_as_sentences(mixcct, tmp_path, name):
    (tmp_path / name).write_text("dogs\tNOUN\nchase\tVERB\ncats\tNOUN\n\nGo\tVERB\n")
    texts = {record["text"] for record in mixcct("suggest", "none", tmp_path / name)}
    assert texts == {"dogs chase cats", "Go"}


def test_a_committee_votes(toy, trained, mixcct, tmp_path):
    arguments = ["suggest", trained, *toy.data.unlabeled, "--policy", "qbc"]
    assert {record["priority"] for record in mixcct(*arguments, "--committee", trained)} == {0}
    train(toy.override({"method": "supervised", "train.pretrain_steps": 1}), tmp_path)
    assert mixcct(*arguments, "--committee", tmp_path)[0]["priority"] > 0
    mixcct(*arguments, status=2)
    assert "--committee" in mixcct.err


@pytest.mark.parametrize("form", ["jsonl", "conll"])
def test_a_first_batch_goes_straight_into_train(toy, mixcct, tmp_path, capsys, form):
    mixcct("suggest", *toy.data.dictionary, *toy.data.unlabeled, "-n", 12, "--to", form)
    (tmp_path / "batch.txt").write_text(mixcct.out)
    gold = read_gold(toy.override({"data.train": str(tmp_path / "batch.txt")}).data, 0)
    assert (len(gold.train), gold.types) == (12, ("LOC", "PER"))
    assert capsys.readouterr().err == ""


def test_without_a_dictionary_the_batch_is_blank_and_keeps_its_ids(mixcct, tmp_path):
    (tmp_path / "a.jsonl").write_text('{"id": 7, "text": "We left Lima."}')
    expected = [{"id": 7, "text": "We left Lima.", "entities": []}]
    assert mixcct("suggest", "none", tmp_path / "a.jsonl") == expected


def test_augment_prints_parents_lambda_labels_and_perplexity(toy, language_model, mixcct, tmp_path):
    models = ["--encoder", toy.model.encoder, "--language-model", language_model]
    records = mixcct("augment", toy.data.train, *models, "--filter", "percentile")
    assert len(records) == 8
    assert "pairs among" in mixcct.err and "passed" in mixcct.err
    gold = read_labelled(toy.data.train)
    for record in records:
        assert [p["text"] for p in record["parents"]] == [
            gold[p["index"]].text for p in record["parents"]
        ]
        assert 0 < record["lambda"] < 1 < record["perplexity"]
        assert len(record["soft_labels"]) == len(record["words"])

    (tmp_path / "mixed.jsonl").write_text(mixcct.out)
    mixcct(
        "train", "--data.train", tmp_path / "mixed.jsonl", "--workdir", tmp_path / "run", status=2
    )
    assert "leak their parents" in mixcct.err


def test_augment_without_pairs_or_filter_needs_no_language_model(toy, mixcct):
    arguments = [
        "augment",
        toy.data.train,
        "--encoder",
        toy.model.encoder,
        "--language-model",
        "./no",
    ]
    assert mixcct(*arguments, "--window", 30) == []
    assert "another --window than 30" in mixcct.err
    assert {r["perplexity"] for r in mixcct(*arguments, "--filter", "none", "-n", 3)} == {None}


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["suggest", "runs/absent", "demo:unlabeled"], "no trained model or dictionary"),
        (["suggest", "none", "demo:unlabeled", "-n", "0"], "-n must be at least 1"),
        (["suggest", "gold.conll", "demo:unlabeled"], "tagged sentences, not terms"),
        (["suggest", "none", "demo:unlabeled", "--committee", "a"], "needs a trained model"),
        (["suggest", "none", "a", "--labelled", "b", "--labelled=c"], "--labelled is given twice"),
        (["augment", "a", "--unlabeled", "b", "--unlabeled", "c"], "--unlabeled is given twice"),
        (["suggest", "-", "-"], "standard input"),
        (["augment", "demo:train", "--density", "60"], "--density must be from 0 to 1"),
        (["augment", "demo:train", "--max-perplexity", "0"], "--max-perplexity must be above 0"),
        (["augment", "demo:train", "--encoder", "./no/such/folder"], "with --encoder."),
        (["augment", "demo:unlabeled"], "has no labels"),
        (["active", "--config", "ace05_seqmix"], "licensed"),
        (["active", "--config", "webpage_seqmix"], "your own copy"),
        (["active", "--config", "demo"], "--active.seed-size is 200"),
        (
            ["train", "--config", "demo", "--method", "mixup", "--data.dictionary"],
            "--data.dictionary",
        ),
        (["train", "--data.train", "empty.conll"], "`mixcct suggest`"),
    ],
)
def test_a_mistake_gets_one_message(mixcct, tmp_path, monkeypatch, arguments, said):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "empty.conll").touch()
    (tmp_path / "gold.conll").write_text("near\tO\nLima\tB-LOC\n")
    mixcct(*arguments, status=2)
    assert mixcct.out == "" and mixcct.err.count("Error:") == 1 and said in mixcct.err


def test_fragments_are_suggested_only_where_there_is_little_else(trained, toy, mixcct, save):
    fragments = [f"{name} {number}" for number, name in enumerate(["Lim", "Osl", "Qui", "Ad", "Z"])]
    raw = Path(toy.data.unlabeled[0]).read_text()
    file = save("mixed.txt", "\n".join([*fragments, raw]))
    assert {r["text"] for r in mixcct("suggest", trained, file, "--policy", "nte")} & {*fragments}
    assert min(len(r["text"].split()) for r in mixcct("suggest", trained, file)) >= 4
    assert len(mixcct("suggest", trained, save("short.txt", "\n".join(fragments)))) == 5
