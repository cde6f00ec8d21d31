"""From a labelling tool's files to tagged text."""

import itertools
import json
from pathlib import Path

import pytest

from mixcct_jax import InputError, Tagger, train
from mixcct_jax.cli.main import main
from mixcct_jax.text.read import read_labelled

BRIEF = {"train.pretrain_steps": 2, "train.rounds": 1, "train.round_steps": 2}


@pytest.fixture(scope="module")
def tagger(trained):
    return Tagger.load(trained)


def output(capsys, *arguments):
    assert main(list(map(str, arguments))) == 0
    return capsys.readouterr().out


def found(record, key="text"):
    return [entity.get(key) for entity in record["entities"]]


@pytest.mark.parametrize("tool", ["doccano", "label-studio"])
def test_suggestions_come_back_as_training_data(toy, trained, tmp_path, capsys, tool):
    file, settings = tmp_path / "batch.json", BRIEF | {"data.train": tmp_path / "batch.json"}
    file.write_text(output(capsys, "suggest", trained, *toy.data.unlabeled, "-n", 12, "--to", tool))
    suggested = read_labelled(file)
    if tool == "label-studio":
        with pytest.raises(InputError, match="holds only predictions"):
            train(toy.override(settings), tmp_path / "run")
        accepted = [
            task | {"annotations": task["predictions"]} for task in json.loads(file.read_text())
        ]
        file.write_text(json.dumps(accepted))
    train(toy.override(settings | {"method": "supervised"}), tmp_path / "run")
    used = read_labelled(tmp_path / "run" / "train.jsonl")
    assert len(used) == 12
    assert [(s.text, s.entities) for s in used] == [(s.text, s.entities) for s in suggested]


def test_weak_text_makes_a_pool_and_the_metrics_reach_tensorboard(toy, tmp_path, capsys):
    weak = tmp_path / "weak.jsonl"
    weak.write_text(output(capsys, "match", *toy.data.dictionary, *toy.data.unlabeled))
    files = {"data.weak": weak, "data.unlabeled": (), "data.dictionary": (), "data.language": "de"}
    result = train(toy.override(BRIEF | files | {"train.tensorboard": True}), tmp_path / "run")
    assert result["method"] == "mixcct" and Tagger.load(tmp_path / "run").language == "de"
    said = capsys.readouterr().err
    assert "came with weak labels" in said and "Without dictionary labels" not in said
    [events] = (tmp_path / "run" / "tensorboard").iterdir()
    assert all(tag in events.read_bytes() for tag in (b"joint/consistency", b"dev/f1"))


def test_a_document_is_tagged_like_its_sentences(tagger):
    sentences = ["Ada left Lima today.", "Grace met Alan Turing in Oslo!"]
    [whole], parts = tagger.predict(["\r\n".join(sentences)]), tagger.predict(sentences)
    assert found(whole) == [text for part in parts for text in found(part)] != []
    assert found(whole, "score") == pytest.approx(
        [x for p in parts for x in found(p, "score")], abs=1e-3
    )
    assert all(whole["text"][e["start"] : e["end"]] == e["text"] for e in whole["entities"])


def test_an_endless_input_streams(tagger, toy):
    records = tagger.stream(f"we saw Lima {n}" for n in itertools.count())
    assert [r["text"][-1] for r in itertools.islice(records, 3)] == ["0", "1", "2"]
    file = Path(toy.data.unlabeled[0])
    assert tagger.predict(file) == tagger.predict(file.read_text().splitlines())


def test_min_score_drops_the_unsure(tagger, toy):
    def scores(**options):
        return [
            x for r in tagger.predict(Path(toy.data.test), **options) for x in found(r, "score")
        ]

    limit = sorted(scores())[len(scores()) // 2]
    assert scores(min_score=limit) == [score for score in scores() if score >= limit] != scores()
    with pytest.raises(InputError, match="from 0 to 1"):
        scores(min_score=50)


def test_a_dictionary_gives_ids_and_missed_terms(trained, tagger, tmp_path, capsys):
    text, terms = tmp_path / "a.txt", tmp_path / "terms.csv"
    text.write_text("we saw Lima and Oslo today")
    terms.write_text("term;type;id\nlima;LOC;Q1\ntoday;PER;Q2\nand Oslo;LOC;Q3\n")
    flags = ["predict", trained, text, "--dictionary", terms]
    assert found(json.loads(output(capsys, *flags)), "id") == ["Q1", None]
    more = json.loads(output(capsys, *flags, "--add-missed"))
    assert (found(more), found(more, "id")) == (["Lima", "Oslo", "today"], ["Q1", None, "Q2"])
    terms.write_text("term;id\nLima;Q1\n")
    assert found(tagger.predict(text, dictionary=terms)[0], "id") == ["Q1", None]
    terms.write_text("Lima;LOC\n")
    with pytest.raises(InputError, match="has no ids"):
        tagger.predict(text, dictionary=terms)


def test_predicted_types_are_renamed(trained, tmp_path, capsys):
    (text := tmp_path / "a.txt").write_text("we saw Ada in Lima")
    record = json.loads(output(capsys, "predict", trained, text, "--type-map", "LOC=City", "PER=O"))
    assert found(record, "type") == ["City"]


@pytest.mark.parametrize("texts", [{"text": ["Lima"]}, [["Lima", None]], [b"Lima"]])
def test_what_is_no_text_is_refused(tagger, texts):
    with pytest.raises(InputError):
        tagger.predict(texts)
