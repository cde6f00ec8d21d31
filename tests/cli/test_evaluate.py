import json
import shutil

import pytest
from seqeval.metrics import f1_score

from mixcct_jax import InputError, evaluate
from mixcct_jax.cli.main import main
from mixcct_jax.text.read import read_labelled
from mixcct_jax.text.tags import to_tags
from mixcct_jax.text.writers import WRITERS
from tests import tiny


@pytest.fixture
def save(tmp_path):
    def save(name, texts):
        with (tmp_path / name).open("w", encoding="utf-8") as stream:
            WRITERS[name.split(".")[1]](map(tiny.sentence, texts), stream)
        return tmp_path / name

    return save


def test_a_model_gets_the_runs_own_score_and_seqevals(toy, trained, capsys):
    assert main(["evaluate", str(trained), toy.data.test, "--json", "--precision", "float32"]) == 0
    report, result = (
        json.loads(capsys.readouterr().out),
        json.loads((trained / "result.json").read_text()),
    )
    assert {key: report[key] for key in result["test"]} == result["test"]
    tags = [
        list(map(to_tags, read_labelled(f)))
        for f in (toy.data.test, trained / "test_predictions.jsonl")
    ]
    assert report["f1"] == pytest.approx(f1_score(*tags))
    assert report["seen"]["entities"] + report["unseen"]["entities"] == report["entities"]
    assert report["caveats"] == []


def test_dev_and_train_scores_are_labelled(toy, trained, tmp_path):
    report = evaluate(trained, toy.data.dev)
    [caveat] = report["caveats"]
    assert f"dev set that chose {trained}, on {report['entities']} entities" in caveat
    assert "trained on 100%" in evaluate(trained, toy.data.train)["caveats"][0]
    shutil.copytree(trained / "model", tmp_path / "model")
    assert evaluate(tmp_path / "model", toy.data.test)["seen"] is None


def test_errors_by_kind_and_novelty(save, tmp_path, capsys):
    gold = save(
        "gold.conll", ["Ada/B-PER", "San/B-LOC Remo/I-LOC", "Lima/B-LOC", "<i>", "Oslo/B-LOC"]
    )
    guess = save("guess.jsonl", ["Oslo/B-LOC", "Ada", "San Remo/B-LOC", "Lima/B-PER", "<i>/B-LOC"])
    train, page = save("train.conll", ["OSLO/B-LOC", "Ada/B-PER"]), tmp_path / "errors.html"
    report = evaluate(guess, gold, train=train, errors=page)
    assert report["errors"] == {"missed": 1, "spurious": 1, "boundary": 1, "type": 1}
    assert (report["precision"], report["recall"]) == (0.25, 0.25)
    assert (report["seen"]["recall"], report["seen"]["precision"], report["unseen"]["f1"]) == (
        0.5,
        1,
        0,
    )
    assert "&lt;i&gt;" in page.read_text() and "<i>" not in page.read_text()
    assert main(["evaluate", str(guess), str(gold), "--against", str(gold)]) == 0
    assert "The difference is -75.0" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("new", "old", "verdict"), [(0, 30, "better"), (30, 0, "worse"), (9, 10, "tie")]
)
def test_a_paired_difference(save, new, old, verdict):
    def missing(name, count):
        return save(name, [f"{n} Lima" + "/B-LOC" * (n >= count) for n in range(60)])

    report = evaluate(
        missing("a.jsonl", new), missing("gold.jsonl", 0), against=missing("b.csv", old)
    )
    low, high = report["difference"]["interval"]
    assert report["difference"]["verdict"] == verdict
    assert low <= report["f1"] - report["against"]["f1"] == report["difference"]["f1"] <= high


def test_predictions_may_be_spaced_otherwise_but_not_missing(save, tmp_path):
    record = {"text": "(San  Remo)", "entities": [{"start": 1, "end": 10, "type": "LOC"}]}
    (gold := tmp_path / "gold.jsonl").write_text(json.dumps(record))
    assert evaluate(save("a.conll", ["( San/B-LOC Remo/I-LOC )"]), gold)["f1"] == 1
    with pytest.raises(InputError, match="no prediction for gold text 1"):
        evaluate(save("a.conll", ["Lima"]), gold)
    with pytest.raises(InputError, match="no trained model or predictions"):
        evaluate(tmp_path / "absent", gold)


def test_slips_in_the_arguments_destroy_nothing(save, trained):
    gold = save("gold.html", ["Lima/B-LOC"])
    with pytest.raises(InputError, match="would overwrite"):
        evaluate(trained, gold, errors=gold)
    with pytest.raises(InputError, match="Give the model first"):
        evaluate(gold, trained)
