import itertools
import json
import math
import shutil
from collections import defaultdict
from types import SimpleNamespace

import numpy as np
import pytest

from mixcct_jax import InputError, PlusConfig, Tagger, active_learning, check, train
from mixcct_jax.batches.draw import Sampler
from mixcct_jax.batches.pack import Packer
from mixcct_jax.cli.train import print_better_teacher
from mixcct_jax.config import encoder_name
from mixcct_jax.encoder import Encoder
from mixcct_jax.experiments.records import from_workdir
from mixcct_jax.text.corrected_terms import corrected
from mixcct_jax.text.dictionary import Dictionary
from mixcct_jax.text.nearness import nearest
from mixcct_jax.text.sentence import Sentence
from mixcct_jax.training import inputs, job, rounds
from mixcct_jax.training.costs import Costs
from mixcct_jax.training.guided_pool import GuidedPool
from mixcct_jax.training.inputs import read_gold, read_pool
from mixcct_jax.training.teacher import judge_teacher
from mixcct_jax.training.workdir import Workdir
from mixcct_jax.validation import validate
from tests import tiny
from tests.training.kills import assert_same_run

LABELS = ("O", "B-LOC", "I-LOC")


@pytest.fixture(scope="module")
def taught(toy, trained):
    """Its teacher starts from a good model, since a poor one would get no vote."""
    plus = {"method": "mixcct-plus", "plus.teacher": trained / "model", "plus.teacher_steps": 10}
    return toy.override(plus)


def guided(toy, texts, max_length=64, labels=LABELS, **settings):
    splitter = Encoder(toy.override({"model.max_length": max_length}).model).splitter
    return GuidedPool(list(map(tiny.sentence, texts)), splitter, labels, PlusConfig(**settings))


def test_train_adds_its_mentions_and_removes_what_it_contradicts():
    given = {"quito": "LOC", "saw": "PER", "lima": "PER", "remo": "LOC", "ssd": "LOC"}
    texts = [
        "Ada/B-PER saw Lima/B-LOC and Grace/B-PER",
        "grace in Old/B-LOC Town/I-LOC , an SSD",
        "Lima/B-LOC , Lima/B-PER",
    ]
    kept = corrected(Dictionary(given), [tiny.sentence(text) for text in texts]).type_of_key
    assert kept == {"quito": "LOC", "remo": "LOC", "lima": "LOC", "ada": "PER", "old town": "LOC"}
    assert corrected(None, [tiny.sentence("in Oslo/B-LOC")]).type_of_key == {"oslo": "LOC"}


def test_near_sentences_have_gold_words_that_are_rare_in_the_pool():
    pool = list(map(tiny.sentence, ["far off", "the the the the", "FAN", "fan off off off off"]))
    found = [s.text for s in nearest(pool, [tiny.sentence("the fan")], 3)]
    assert found == ["FAN", "the the the the", "fan off off off off"]
    assert len(nearest(pool, pool, 99)) == 4


def test_a_term_is_judged_even_if_a_longer_one_hid_it():
    train = [tiny.sentence("a hard time in Oslo/B-LOC")]
    kept = corrected(Dictionary({"hard time": "LOC", "time": "LOC"}), train)
    assert kept.type_of_key == {"oslo": "LOC"}


def test_nearness_does_not_depend_on_how_the_words_came():
    same, other = (Sentence.from_words(words) for words in (["北京", "大学"], ["今天", "股票"]))
    assert nearest([other, same], [same], 1) == [same]


def test_weak_sentences_are_all_kept_and_no_absent_dictionary_is_blamed(toy, tmp_path, capsys):
    (tmp_path / "weak.conll").write_text("zzz O\nqqq B-LOC\n")
    weak = {"method": "mixcct-plus", "data.weak": tmp_path / "weak.conll", "data.dictionary": ()}
    config = validate(toy.override(weak))
    gold = read_gold(config.data, 0)
    near = nearest(read_pool(config, gold, tmp_path / "both"), gold.train, 2)
    assert len(near) == 3 and near[0].text == "zzz qqq"
    read_pool(config.override({"data.unlabeled": ()}), gold, tmp_path / "alone")
    assert "no text to label" not in capsys.readouterr().err


@pytest.mark.parametrize("corrects", [False, True])
@pytest.mark.parametrize(("term", "warnings"), [("Paris", 1), ("Lima", 0)])
def test_trains_mentions_do_not_hide_a_dictionary_that_matches_nothing(
    toy, tmp_path, capsys, term, warnings, corrects
):
    (terms := tmp_path / "terms.tsv").write_text(f"{term}\tLOC")
    plus = {"method": "mixcct-plus", "plus.correct_dictionary": corrects, "data.dictionary": terms}
    config = validate(toy.override(plus))
    read_pool(config, read_gold(config.data, 0), tmp_path / "pool")
    assert capsys.readouterr().err.count("matches nothing: none of its 1 terms") == warnings


def test_a_match_tips_only_a_doubtful_word_and_no_match_changes_nothing(toy):
    p = np.array([[0.6, 0.4, 0], [0.95, 0.05, 0], [0.4, 0.6, 0]], np.float32)
    texts = ["Lima/B-LOC Oslo/B-LOC today"]
    found = guided(toy, texts).targets(0, p)
    assert found.argmax(1).tolist() == [1, 0, 1]
    assert found[0, 1] / found[0, 0] == pytest.approx((math.exp(2) * 0.4 / 0.6) ** 2, rel=1e-5)
    assert found[2] == pytest.approx([0.16 / 0.52, 0.36 / 0.52, 0], abs=1e-6)
    neutral = guided(toy, texts, dictionary_weight=0, temperature=1)
    np.testing.assert_allclose(neutral.targets(0, p), p, atol=1e-6)


def test_a_match_inside_a_longer_entity_leaves_its_edges_to_the_model(toy):
    labels = ("O", "B-DAY", "I-DAY", *LABELS[1:])
    pool = guided(toy, ["San Remo/B-LOC"], labels=labels, temperature=1)
    p = np.array([[0.1, 0, 0, 0.9, 0], [0.2, 0.1, 0.1, 0.2, 0.4]], np.float32)
    found = pool.targets(0, p)
    assert found.argmax(1).tolist() == [3, 4]
    gain = math.exp(2)
    assert found[1] / found[1, 0] == pytest.approx([1, 0.5, 0.5, gain, 2 * gain], rel=1e-5)


def test_the_supervised_model_votes_where_no_teacher_does(toy):
    pool = guided(toy, ["today"], labels=("O", "B-DAY", "I-DAY", *LABELS[1:]), temperature=1)
    own, supervised = np.array([[0, 1.0, 0, 0, 0]]), np.array([[0.8, 0.2, 0, 0, 0]])
    assert pool.targets(0, own, supervised)[0] == pytest.approx([0.6, 0.4, 0, 0, 0])
    found = [(None, np.array([[0.5, 0.5, 0]]))]
    teacher = SimpleNamespace(labels=LABELS, probabilities=lambda _: found)
    pool.consult(teacher)
    (known := guided(toy, ["today"])).consult(teacher)
    assert pool.asks_supervised() and not known.asks_supervised()
    assert pool.targets(0, own, supervised)[0] == pytest.approx([0.3, 0.4, 0, 0.3, 0])


@pytest.mark.parametrize("weight", [1, 0])
def test_without_a_second_encoder_the_supervised_model_teaches_every_round(
    toy, tmp_path, monkeypatch, weight
):
    given, targets = defaultdict(list), GuidedPool.targets

    def noting(pool, index, *probabilities):
        given[index].append(targets(pool, index, *probabilities))
        return given[index][-1]

    monkeypatch.setattr(GuidedPool, "targets", noting)
    # Every score is the best so far, so the run's model is no longer the supervised one.
    monkeypatch.setattr(rounds, "read_origin", lambda _: {"dev": {"f1": -1}})
    plus = {"method": "mixcct-plus", "plus.nearest": 20, "plus.teacher_weight": weight}
    train(toy.override(plus), tmp_path)
    drift = max(np.abs(first - second).max() for first, second in given.values())
    assert drift < 1e-5 if weight else drift > 1e-3


def test_a_teachers_vote_reaches_its_word_whatever_the_windows_and_types(toy):
    texts = ["we saw Wi-Fi in Lima and left again today with Ada", "Lima"]
    pool = guided(toy, texts, 8, ("O", "B-DAY", "I-DAY", *LABELS[1:]), temperature=1)
    teacher = SimpleNamespace(
        labels=LABELS,
        probabilities=lambda sentences: (
            (s, np.eye(3)[[int(word == "Lima") for word in s.words]]) for s in sentences
        ),
    )
    pool.consult(teacher)
    assert len(pool) > 3
    for index in range(len(pool)):
        window, _ = pool[index]
        is_lima = window.ids[window.starts] == tiny.VOCABULARY.index("Lima")
        found = pool.targets(index, np.eye(5)[np.zeros(len(is_lima), int)])
        np.testing.assert_allclose(found[:, 3], 0.75 * is_lima, atol=1e-6)
        day = np.eye(5)[np.ones(len(is_lima), int)]  # A type that the teacher has never seen.
        np.testing.assert_allclose(pool.targets(index, day), day, atol=1e-6)


def test_both_sides_of_a_mix_are_near_text_with_sharp_labels(toy, trained, tmp_path, monkeypatch):
    (tmp_path / "far.txt").write_text("".join(f"zzz {n} qqq xyz\n" for n in range(100)))
    draws, pack = [], Packer.pack
    monkeypatch.setattr(Packer, "pack", lambda *a: draws.append(a[1]) or pack(*a))
    settings = {
        "method": "mixcct-plus",
        "data.unlabeled": (tmp_path / "far.txt", *toy.data.unlabeled),
        "train.supervised_from": trained,
        "plus.nearest": 50,
        "plus.temperature": 0.01,
        "plus.masking": 0,
    }
    result = train(toy.override(settings), tmp_path / "run")
    assert result["test"]["f1"] > 0.9 and not (tmp_path / "run/teacher").exists()
    for draw in draws:
        assert set(map(id, draw.unmixed)) == {id(side) for pair in draw.pairs for side in pair}
    for side in zip(*(pair for draw in draws for pair in draw.pairs), strict=True):
        assert len({tuple(sentence.example.ids) for sentence in side}) == 50
        assert not any(tiny.VOCABULARY.index("##z") in sentence.example.ids for sentence in side)
        assert np.vstack([sentence.targets for sentence in side]).max(1).mean() > 0.99


def test_joint_steps_are_noisy_and_resume_with_the_same_noise(toy, tmp_path, monkeypatch):
    draws, draw = [], Sampler.draw

    def noting(sampler, step, pseudo=None):
        noisy = draw(sampler, step, pseudo)
        if pseudo is not None:
            draws.append(noisy)
            if len(draws) == 2 * toy.train.round_steps + 5:  # Inside the second run's first round.
                raise ZeroDivisionError
        return noisy

    monkeypatch.setattr(Sampler, "draw", noting)
    config = toy.override({"method": "mixcct-plus", "train.checkpoint_seconds": 0})
    train(config, tmp_path / "whole")
    ids = np.concatenate([each.example.ids[1:-1] for noisy in draws for each in noisy.unmixed])
    assert np.mean(ids == tiny.VOCABULARY.index("[MASK]")) == pytest.approx(0.15, abs=0.03)

    with pytest.raises(ZeroDivisionError):
        train(config, tmp_path / "broken")
    train(config, tmp_path / "broken")
    assert_same_run(tmp_path / "broken", tmp_path / "whole")


@pytest.mark.parametrize(("method", "masking"), [("mixcct-plus", 0), ("mixcct", 0.15)])
def test_a_run_stored_before_the_noise_is_not_taken_for_one_with_it(
    trained, tmp_path, method, masking
):
    workdir = Workdir(shutil.copytree(trained, tmp_path / "old"))
    run = workdir.description()
    run["settings"]["method"] = method
    del run["settings"]["plus.masking"]
    (workdir.path / "run.json").write_text(json.dumps(run))
    assert from_workdir(workdir).setting("plus.masking") == masking
    refused = ["--plus.masking was 0.0 and is 0.15"] * (not masking)
    assert workdir.changes({"plus.masking": 0.15}, {}) == refused


def test_a_teacher_is_trained_once_and_changes_what_is_learned(taught, tmp_path, monkeypatch):
    whole, broken, alone = (Workdir(tmp_path / name) for name in ("whole", "broken", "alone"))
    train(taught, whole.path)
    teacher = Workdir(whole.teacher)
    assert teacher.metrics()[-1]["step"] == 10 and teacher.result()["test"] is None
    assert [fit.path for fit in whole.fits()] == [whole.path, whole.teacher]
    assert from_workdir(whole).settings["plus.teacher_steps"] == 10
    assert whole.result()["teacher"] == {"dev": teacher.result()["dev"]}
    assert from_workdir(whole).teacher_dev["f1"] == pytest.approx(
        teacher.result()["dev"]["f1"], abs=1e-6
    )
    train(taught.override({"plus.teacher": "none"}), alone.path)
    assert alone.metrics()[-1]["weak"] != whole.metrics()[-1]["weak"]

    with monkeypatch.context() as patch:
        patch.setattr(GuidedPool, "consult", lambda *_: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            train(taught, broken.path)
    with pytest.raises(InputError, match="teacher-steps was 10 and is 11"):
        train(taught.override({"plus.teacher_steps": 11}), broken.path)
    written = (broken.teacher / "metrics.jsonl").read_bytes()
    train(taught, broken.path)
    assert (broken.teacher / "metrics.jsonl").read_bytes() == written
    assert_same_run(broken.path, whole.path)


@pytest.mark.parametrize(
    ("teacher", "is_kept", "is_named"),
    [
        ({"dev": {"f1": 0.91}}, True, True),
        ({"dev": {"f1": 0.91}}, False, False),
        ({"dev": {"f1": 0.88}}, True, False),
        ({"dev": None}, True, False),
        (None, False, False),
    ],
)
def test_a_teacher_that_beats_its_model_is_named(tmp_path, capsys, teacher, is_kept, is_named):
    if is_kept:
        (tmp_path / "teacher").mkdir()
    print_better_teacher({"dev": {"f1": 0.88}, "teacher": teacher}, tmp_path)
    advice = (
        "The teacher scores 91.0 on dev, above this model's 88.0. "
        f"If its speed will do, tag with {tmp_path / 'teacher'} instead.\n"
    )
    assert capsys.readouterr().out == advice * is_named


def test_the_taggers_own_time_is_given_before_its_teacher_trains(
    taught, tmp_path, capsys, monkeypatch
):
    a_second_a_step = Costs({"supervised": 1, "joint": 1}, dev=0, labelling=0)
    monkeypatch.setattr(job, "estimate_costs", lambda *_: a_second_a_step)
    monkeypatch.setattr(rounds.Trainer, "run", lambda *_: 1 / 0)
    steps = {"train.pretrain_steps": 20, "train.rounds": 2, "train.round_steps": 15}
    with pytest.raises(ZeroDivisionError):
        train(taught.override(steps), tmp_path)
    said = capsys.readouterr().err
    assert said.index("takes about 50 s more") < said.index("Estimated time: 10 s")


@pytest.mark.parametrize(("step_seconds", "is_long"), [(59, False), (70, True)])
def test_the_warning_of_a_long_run_counts_teacher_and_tagger_together(
    taught, tmp_path, capsys, monkeypatch, step_seconds, is_long
):
    costs = Costs({"supervised": step_seconds, "joint": step_seconds}, dev=0, labelling=0)
    monkeypatch.setattr(job, "estimate_costs", lambda *_: costs)
    monkeypatch.setattr(rounds.Trainer, "run", lambda *_: 1 / 0)
    steps = {"train.pretrain_steps": 20, "train.rounds": 2, "train.round_steps": 15}
    with pytest.raises(ZeroDivisionError):
        train(taught.override(steps), tmp_path)  # 50 steps after the teacher's 10.
    said = capsys.readouterr().err
    assert ("This run will take about" in said) == is_long
    assert ("only a named --plus.teacher" in said) == is_long


@pytest.mark.parametrize(
    ("f1", "entities", "votes"),
    [(0.9, 400, True), (0.76, 400, True), (0.74, 400, False), (0.4, 5, True), (0.3, 5, False)],
)
def test_a_teacher_votes_unless_dev_shows_it_to_be_worse(capsys, f1, entities, votes):
    assert judge_teacher({"f1": f1, "entities": entities}, {"f1": 0.8}) == votes
    assert ("--plus.teacher-steps" in capsys.readouterr().err) != votes


def test_a_poor_teacher_is_named_and_does_no_harm(taught, toy, tmp_path, capsys, monkeypatch):
    poor = taught.override({"plus.teacher": toy.model.encoder})
    label = rounds.Trainer._pseudo_label

    def stop_in_round_two(trainer, round_, params):
        return 1 / 0 if round_.number == 2 else label(trainer, round_, params)

    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(rounds.Trainer, "_pseudo_label", stop_in_round_two)
        train(poor, tmp_path / "poor")
    assert capsys.readouterr().err.count("that model votes in its place") == 1
    train(poor, tmp_path / "poor")
    train(poor.override({"plus.teacher": "none"}), tmp_path / "alone")
    losses = [[m["loss"] for m in Workdir(tmp_path / n).metrics()] for n in ("poor", "alone")]
    assert losses[0] == losses[1]


@pytest.mark.parametrize("has_dev", [False, True])
def test_a_teacher_that_no_dev_set_checks_is_warned_of(
    taught, tmp_path, capsys, monkeypatch, has_dev
):
    monkeypatch.setattr(rounds.Trainer, "run", lambda *_: 1 / 0)
    without = {} if has_dev else {"data.dev": None, "data.dev_share": 0}
    with pytest.raises(ZeroDivisionError):
        train(taught.override(without), tmp_path)
    assert ("No dev set checks the teacher" in capsys.readouterr().err) != has_dev


def test_a_refit_consults_the_teacher_of_its_search(taught, tmp_path, monkeypatch):
    rising, pools, targets = itertools.count(), {}, GuidedPool.targets

    def ever_better(*_):  # So that the refit has joint rounds, and the teacher is no worse.
        return {"precision": 0, "recall": 0, "f1": next(rising) / 100, "entities": 30}

    def noting(pool, *given):
        pools[pool] = pool.has_teacher
        return targets(pool, *given)

    monkeypatch.setattr(rounds, "score", ever_better)
    monkeypatch.setattr(GuidedPool, "targets", noting)
    result = train(taught.override({"train.refit": True}), tmp_path)
    assert list(pools.values()) == [True, True]
    assert result["teacher"] == Workdir(tmp_path / "search").result()["teacher"] is not None
    assert list(tmp_path.rglob("teacher")) == [tmp_path / "search/teacher"]
    assert Tagger.load(tmp_path).types == ["LOC", "PER"]


def test_each_round_of_the_loop_has_a_teacher_of_its_own(taught, tmp_path, monkeypatch):
    sizes, finish = [], Workdir.finish

    def noting(workdir, result):
        if workdir.path.name == "teacher":
            sizes.append(len(workdir.train.read_text().splitlines()))
        finish(workdir, result)

    monkeypatch.setattr(Workdir, "finish", noting)
    result = active_learning(taught.override(tiny.LOOP | {"method": "mixcct-plus"}), tmp_path)
    assert sizes == [scores["sentences"] for scores in result["rounds"]]
    assert not list(tmp_path.rglob("teacher"))


def test_the_loop_corrects_the_dictionary_by_revealed_labels_alone(toy, tmp_path, monkeypatch):
    sizes = []
    monkeypatch.setattr(inputs, "corrected", lambda d, train: sizes.append(len(train)) or d)
    active_learning(toy.override(tiny.LOOP | {"method": "mixcct-plus"}), tmp_path)
    assert sizes == [16, 24]


def test_a_saved_teacher_is_progress_of_the_loop(tmp_path):
    (tmp_path / "rounds/0/member-0/teacher/checkpoints/5").mkdir(parents=True)
    assert Workdir(tmp_path, "active").has_progress()


def test_a_teacher_that_cannot_be_loaded_is_named_by_its_flag(taught, tmp_path):
    broken = taught.override({"plus.teacher": tmp_path})
    remedies = r"no config\.json.* with --plus\.teacher, or do without it by --method mixcct\.$"
    with pytest.raises(InputError, match=remedies) as refusal:
        train(broken, tmp_path / "run")
    assert check(broken)["findings"][0]["advice"] == str(refusal.value)
    assert all(finding["severity"] != "error" for finding in check(taught)["findings"])
    assert json.loads((tmp_path / "run/run.json").read_text())["schedule"] is None
    assert not any(fit.has_progress() for fit in Workdir(tmp_path / "run").fits())


@pytest.mark.parametrize(
    ("settings", "teacher"),
    [
        ({}, "FacebookAI/roberta-base"),
        ({"data.language": "de"}, "none"),
        ({"model.encoder": "auto"}, "none"),
        ({"train.minutes": 5}, "none"),
        ({"train.minutes": 5, "plus.teacher": "mine"}, "mine"),
        ({"plus.teacher_weight": 0}, "none"),
        ({"data.language": "de", "plus.teacher": "auto-small"}, encoder_name("auto-small", "de")),
    ],
)
def test_only_the_small_english_encoder_gets_a_teacher_unasked(toy, settings, teacher):
    small = toy.override({"method": "mixcct-plus", "model.encoder": "auto-small"})
    assert validate(small.override(settings)).plus.teacher == teacher
