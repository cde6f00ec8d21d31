import itertools
import re
import shutil

import pytest

from mixcct_jax import InputError, Tagger, train
from mixcct_jax.cli.train import print_result
from mixcct_jax.text.read import read_labelled
from mixcct_jax.training import rounds
from mixcct_jax.training.inputs import data_digests, read_gold
from mixcct_jax.training.job import Job
from mixcct_jax.training.refit import plan_refit
from mixcct_jax.training.result import warn_if_no_gain
from mixcct_jax.training.reuse import earlier_run
from mixcct_jax.training.schedule import Schedule, learning_rate
from mixcct_jax.training.workdir import Workdir
from mixcct_jax.validation import validate


def test_the_last_fit_has_devs_labels_and_the_searchs_calibration(toy, tmp_path, capsys):
    config = toy.override({"method": "supervised", "train.refit": True})
    run = Job.run
    with pytest.MonkeyPatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(Job, "run", lambda job, *rest: 1 / 0 if job.refit else run(job, *rest))
        train(config, tmp_path)
    with pytest.raises(InputError, match="--seed was 0"):
        train(config.override({"seed": 1}), tmp_path)
    result, search = train(config, tmp_path), Workdir(tmp_path / "search").result()

    assert search["resumed_at"] == [] and result["search"]["dev"] == search["dev"]
    assert len(read_labelled(tmp_path / "train.jsonl")) == 40 + 21
    assert result["dev"] is None and result["test"]["f1"] > 0.9
    assert result["best"]["step"] == -(-search["best"]["step"] * 61 // 40)
    assert (
        Tagger.load(tmp_path).calibration == Tagger.load(tmp_path / "search").calibration != (1, 0)
    )
    earlier = earlier_run(toy.override({"train.supervised_from": str(tmp_path)}), data_digests(toy))
    assert earlier.path == tmp_path / "search"
    print_result(result)
    assert "The refit on train and dev" in capsys.readouterr().out


@pytest.mark.parametrize(("step", "number", "joint"), [(20, 0, (0, 0)), (50, 2, (2, 13))])
def test_the_joint_stage_ends_where_dev_was_best(toy, trained, monkeypatch, step, number, joint):
    origins = {"model": {"step": step, "round": number}, "supervised": {"step": 20}}
    monkeypatch.setattr("mixcct_jax.training.refit.read_origin", lambda path: origins[path.name])
    refit = plan_refit(Workdir(trained), read_gold(toy.data, 0), None)
    assert refit.schedule == Schedule(31, *joint)


def test_a_refit_learns_at_the_rates_that_its_search_had(toy, trained, monkeypatch):
    origins = {"model": {"step": 35, "round": 1}, "supervised": {"step": 10}}
    monkeypatch.setattr("mixcct_jax.training.refit.read_origin", lambda path: origins[path.name])
    refit = plan_refit(Workdir(trained), read_gold(toy.data, 0), None)

    def rates(round_):
        return [learning_rate(toy.train, round_, step) for step in range(len(round_.steps))]

    start, joint = refit.at_searchs_rates(refit.schedule.plan(toy.train, 61, 0))
    whole_start, whole_joint, _ = Schedule(39, 2, 18).plan(toy.train, 61, 0)
    assert rates(start) == rates(whole_start)[:16] and rates(joint) == rates(whole_joint)[:10]


def test_an_early_best_step_does_not_leave_the_refit_untrained(toy, tmp_path, monkeypatch):
    score, calls = rounds.score, itertools.count()

    def early_of_equals(*sentences):
        scores = score(*sentences)
        return scores | {"f1": scores["f1"] - next(calls) * 1e-6}

    monkeypatch.setattr(rounds, "score", early_of_equals)
    long = {"train.pretrain_steps": 100, "train.eval_steps": 2, "data.dev": None}
    rate = {"train.learning_rate": 0.01, "train.warmup": 0.02}
    settings = {"method": "supervised", "train.refit": True} | long | rate
    result = train(toy.override(settings), tmp_path)
    assert result["best"]["step"] < 60
    assert Workdir(tmp_path).metrics()[-1]["learning_rate"] > 0.005
    assert result["test"]["f1"] > 0.9


def test_a_refit_takes_the_joint_rounds_that_dev_chose(toy, tmp_path, monkeypatch):
    rising = itertools.count()
    scores = ("precision", "recall", "f1")
    monkeypatch.setattr(rounds, "score", lambda *_: dict.fromkeys(scores, next(rising) / 100))
    result = train(toy.override({"method": "self-training", "train.refit": True}), tmp_path)
    assert result["best"] == {"stage": "joint", "round": 2, "step": 39 + 36}
    assert result["test"]["f1"] > 0.9


def test_a_refit_needs_a_dev_set(toy, tmp_path):
    with pytest.raises(InputError, match=r"Leave out --train\.refit"):
        train(toy.override({"train.refit": True, "data.dev": None, "data.dev_share": 0}), tmp_path)


@pytest.mark.parametrize(("f1", "warned"), [(0.70, True), (0.709, True), (0.72, False)])
def test_a_gain_within_chance_is_called_none(capsys, f1, warned):
    dev = {"f1": f1, "entities": 100}
    warn_if_no_gain({"method": "mixcct", "dev": dev, "supervised": {"dev": {"f1": 0.7}}})
    assert ("did not help" in capsys.readouterr().err) == warned


@pytest.mark.parametrize(
    ("replaced", "blamed"),
    [
        ({}, []),
        ({"unlabeled": "".join(f"rain fell on day {n}\n" for n in range(200))}, ["raw text"]),
        ({"dictionary": "today\tLOC"}, ["dictionary"]),
    ],
)
def test_a_gain_is_not_credited_to_useless_data(
    toy, tmp_path, monkeypatch, capsys, replaced, blamed
):
    rising = itertools.count()
    scores = ("precision", "recall", "f1")
    monkeypatch.setattr(rounds, "score", lambda *_: dict.fromkeys(scores, next(rising) / 50))
    for part, content in replaced.items():
        (tmp_path / f"{part}.txt").write_text(content)
    files = {f"data.{part}": tmp_path / f"{part}.txt" for part in replaced}
    train(toy.override({"method": "mixcct-plus", "plus.teacher": "none"} | files), tmp_path / "run")
    assert re.findall(r", the ([a-z ]+) probably did not help", capsys.readouterr().err) == blamed


def test_a_small_dev_set_is_no_ground_to_give_up_the_raw_text(capsys):
    dev = {"f1": 0.571, "entities": 99}
    warn_if_no_gain({"method": "mixcct", "dev": dev, "supervised": {"dev": dev}})
    warning = capsys.readouterr().err
    assert "few entities (99)" in warning
    assert "--method supervised" not in warning


def test_a_budget_that_a_refit_could_not_keep_is_refused(toy, trained, tmp_path):
    settings = {"train.refit": True, "train.minutes": 1, "train.supervised_from": trained}
    with pytest.raises(InputError, match="Leave out one of the three"):
        train(toy.override(settings), tmp_path)


def test_the_search_folder_of_a_failed_start_does_not_hide_a_run(toy, trained, tmp_path):
    shutil.copytree(trained, tmp_path / "run")
    (tmp_path / "run/search").mkdir()
    config = validate(toy.override({"train.supervised_from": tmp_path / "run"}))
    assert earlier_run(config, data_digests(config)).path == tmp_path / "run"
