"""A score is true, or carries its caveat wherever it goes."""

import json
import random
import shutil
from pathlib import Path

import pytest

from mixcct_jax import InputError, check, evaluate, export, train
from tests import tiny

BRIEF = {"method": "supervised", "train.pretrain_steps": 2}
BANK = "The Bank of Chile rose."
OUTER, INNER = {"start": 4, "end": 17, "type": "ORG"}, {"start": 12, "end": 17, "type": "LOC"}


def jsonl(*records):
    return "".join(json.dumps(record) + "\n" for record in records)


def stored(workdir, part):
    lines = (workdir / f"{part}.jsonl").read_text().splitlines()
    return [json.loads(line)["text"] for line in lines]


@pytest.mark.parametrize(
    ("predicted", "precision", "recall"),
    [([OUTER], 1, 0.5), ([INNER], 1, 0.5), ([INNER, OUTER], 1, 1), ([INNER | {"end": 22}], 0, 0)],
)
def test_nested_entities_all_count(save, predicted, precision, recall):
    gold = save("gold.jsonl", jsonl({"text": BANK, "entities": [OUTER, INNER, INNER]}) * 5)
    guess = save("guess.jsonl", jsonl({"text": BANK, "entities": predicted}) * 5)
    report = evaluate(guess, gold, train=gold, errors=gold.with_name("errors.html"))
    assert (report["precision"], report["recall"], report["entities"]) == (precision, recall, 10)
    assert report["interval"] == pytest.approx([report["f1"]] * 2)
    assert report["seen"]["recall"] + report["unseen"]["recall"] == 2 * recall
    assert sum(report["errors"].values()) == 10 * (1 - recall)


def test_a_run_scores_nested_entities_too(toy, save, tmp_path):
    test = save("test.jsonl", jsonl({"text": BANK, "entities": [OUTER, INNER]}))
    assert (
        train(toy.override(BRIEF | {"data.test": test}), tmp_path / "run")["test"]["entities"] == 2
    )


def test_texts_without_entities_at_the_end_are_scored(save):
    texts = [f"Chile {number}" for number in range(30)]
    gold = [{"text": t, "label": [[0, 5, "LOC"]] * (n < 20)} for n, t in enumerate(texts)]
    guess = [{"text": text, "entities": [[0, 5, "LOC"]]} for text in texts]
    gold, guess = save("gold.jsonl", jsonl(*gold)), save("guess.jsonl", jsonl(*guess))
    report = evaluate(guess, gold)
    assert report["precision"] == pytest.approx(2 / 3)
    assert "ends with 10 texts without an entity" in report["caveats"][0]
    assert evaluate(gold, guess)["recall"] == pytest.approx(2 / 3)


def test_gold_entities_that_cannot_be_scored_are_a_caveat(save):
    gold = save("gold.jsonl", jsonl({"text": "Chile", "label": [[0, 5, "LOC"], [9, 12, "LOC"]]}))
    guess = save("guess.jsonl", jsonl({"text": "Chile", "entities": [[0, 5, "Loc"]]}))
    report = evaluate(guess, gold)
    assert report["f1"] == 1 and "are not scored: 1" in report["caveats"][0]


def test_a_threshold_that_removes_every_entity_is_a_caveat(save):
    gold = save("gold.jsonl", jsonl({"text": BANK, "entities": [OUTER]}))
    guess = save("guess.jsonl", jsonl({"text": BANK, "entities": [OUTER | {"score": 0.7}]}))
    assert "highest score is 0.7" in evaluate(guess, gold, min_score=0.8)["caveats"][0]
    assert evaluate(guess, gold, min_score=0.7)["caveats"] == []


@pytest.mark.parametrize("ending", ["on day {}", "and it was {}", "{} then"])
def test_near_repeats_stay_on_one_side_of_our_own_split(toy, tmp_path, ending):
    rng = random.Random(0)
    stems = [["".join(rng.choices("abcdefgh", k=5)) for _ in range(8)] for _ in range(50)]
    variants = ["1", "22", "333"] if "day" in ending else ["hot", "cold", "wet"]
    sentences = [
        [("Lima", "B-LOC"), *((word, "O") for word in [*stem, *ending.format(variant).split()])]
        for variant in variants
        for stem in stems
    ]
    file = tiny.write_conll(tmp_path / "train.conll", sentences)
    config = toy.override(BRIEF | {"data.train": file, "data.dev": None})
    assert train(config, tmp_path / "run")["caveats"] == []
    sides = [{text.split()[1] for text in stored(tmp_path / "run", p)} for p in ("train", "dev")]
    assert not sides[0] & sides[1] and 5 <= len(sides[1]) <= 17


def folder_with(tmp_path, *files):
    (folder := tmp_path / "all").mkdir()
    for file in files:
        shutil.copy(file, folder)
    return str(folder)


def test_a_dev_file_inside_the_training_folder_is_not_trained_on(toy, tmp_path):
    folder = folder_with(tmp_path, toy.data.train, toy.data.dev)
    assert train(toy.override(BRIEF | {"data.train": folder}), tmp_path / "a")["caveats"] == []
    assert [len(stored(tmp_path / "a", part)) for part in ("train", "dev")] == [40, 21]
    [caveat] = train(toy.override(BRIEF | {"data.dev": toy.data.train}), tmp_path / "b")["caveats"]
    assert "40 of 40 dev sentences are also in train" in caveat


def test_a_test_file_inside_the_training_folder_is_refused(toy, tmp_path, mixcct):
    config = toy.override({"data.train": folder_with(tmp_path, toy.data.train, toy.data.test)})
    with pytest.raises(InputError, match="test sentences are also in train"):
        train(config, tmp_path / "run")
    mixcct("check", *tiny.flags(config), "--json", status=2)
    assert json.loads(mixcct.out)["findings"][0]["kind"] == "leaked-split"
    mixcct("check", *tiny.flags(toy))


def test_a_refit_cannot_be_scored_on_dev(toy, tmp_path):
    config = toy.override(BRIEF | {"data.test": toy.data.dev})
    assert "21 of 21 test sentences are also in dev" in train(config, tmp_path / "a")["caveats"][0]
    with pytest.raises(InputError, match="test sentences are also in train"):
        train(config.override({"train.refit": True}), tmp_path / "b")


@pytest.mark.parametrize(
    ("repeats", "scored", "caveat"),
    [
        (1, 23, "1 of 23 test sentences are also in train. That flatters the score."),
        (10, 22, "10 of 32 test sentences are also in train, and are left out of the test score."),
    ],
)
def test_repeats_are_counted_wherever_the_score_goes(
    toy, tmp_path, mixcct, repeats, scored, caveat
):
    sentences = tiny.toy_sentences(22, 22) + tiny.toy_sentences(40, 40)[:repeats]
    test, workdir = tiny.write_conll(tmp_path / "test.conll", sentences), tmp_path / "run"
    flags = tiny.flags(toy.override(BRIEF | {"data.test": str(test)}))
    mixcct("train", *flags, "--workdir", workdir)
    assert caveat in mixcct.out and len(stored(workdir, "test")) == scored
    assert json.loads((workdir / "result.json").read_text())["caveats"] == [caveat]
    export(workdir, tmp_path / "exported")
    assert caveat in (tmp_path / "exported" / "README.md").read_text()
    mixcct("report", workdir, "--no-tsne")
    assert caveat in mixcct.out
    said = "1 of 23 scored sentences" if repeats == 1 else "was trained on 29%"
    assert said in evaluate(workdir, test)["caveats"][0]
    (workdir / "result.json").unlink()
    assert train(toy.override(BRIEF | {"data.test": test}), workdir)["caveats"] == [caveat]


@pytest.mark.parametrize(("held", "leaks"), [(9, False), (150, True)])
def test_a_short_list_leaks_only_if_it_holds_more_than_an_outside_one(toy, save, held, leaks):
    names = [f"Town{number}" for number in range(300)]
    test = save("test.conll", "".join(f"{name}\tB-LOC\n\n" for name in names))
    terms = save("terms.tsv", "".join(f"{name}\tLOC\n" for name in [*tiny.CITIES, *names[:held]]))
    findings = check(toy.override({"data.test": test, "data.dictionary": terms}))["findings"]
    assert ("dictionary-leakage" in [finding["kind"] for finding in findings]) == leaks


def test_a_leaking_list_and_weak_gold_are_caveats_of_the_result(toy, save, tmp_path, mixcct):
    terms = save("terms.tsv", "".join(f"Town{number}\tLOC\n" for number in range(10)))
    mixcct("match", terms, save("raw.txt", "".join(f"In Town{n}.\n" for n in range(10))))
    files = {"data.test": save("test.jsonl", mixcct.out), "data.dictionary": terms}
    steps = {"train.pretrain_steps": 2, "train.rounds": 1, "train.round_steps": 1}
    weak, leak = train(toy.override(files | steps), tmp_path / "run")["caveats"]
    assert "only agreement" in weak and "holds 10 of the 10 mentions" in leak


def test_a_sound_run_has_only_devs_caveat(trained):
    result = json.loads(Path(trained, "result.json").read_text())
    assert result["caveats"] == [] and "optimistic" in result["dev_caveat"]
