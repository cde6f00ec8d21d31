from types import SimpleNamespace

import pytest

from mixcct_jax import Config, TrainConfig
from mixcct_jax.model import devices
from mixcct_jax.training.costs import Costs, fit_schedule, seconds_to_compile
from mixcct_jax.training.schedule import Schedule, learning_rate


@pytest.mark.parametrize(
    ("gold", "settings", "expected"),
    [
        (487, {}, Schedule(500, 4, 1250)),
        (5424, {}, Schedule(3390, 4, 1695)),
        (5424, {"train.pretrain_batch_size": 128}, Schedule(500, 4, 1695)),
        (487, {"method": "supervised"}, Schedule(500, 0, 0)),
        (487, {"train.pretrain_steps": 7, "train.round_steps": 9}, Schedule(7, 4, 9)),
    ],
)
def test_the_schedule_follows_the_data_unless_it_is_set(gold, settings, expected):
    assert Schedule.derive(Config().override(settings), gold) == expected


def test_dev_is_scored_each_epoch_and_at_the_end_of_each_round():
    rounds = Schedule(75, 2, 100).plan(TrainConfig(), gold=480, dev=100)
    assert [round_.scored for round_ in rounds] == [
        (30, 60, 75),
        (90, 110, 130, 150, 170, 175),
        (190, 210, 230, 250, 270, 275),
    ]
    assert Schedule(250, 0, 0).plan(TrainConfig(), 480, dev=1600)[0].scored == (100, 200, 250)
    assert Schedule(250, 0, 0).plan(TrainConfig(), 480, dev=0)[0].scored == (250,)


def test_the_joint_rate_rises_and_falls_once_over_all_rounds():
    config = TrainConfig(learning_rate=1.0, pretrain_rate="constant")
    supervised, *joint = Schedule(5, 4, 25).plan(config, 100, 10)
    rates = [
        learning_rate(config, r, s) for r in joint for s in r.in_stage(r.steps[0], r.steps.stop)
    ]
    assert rates == pytest.approx(
        [n / 10 for n in range(1, 11)] + [n / 90 for n in range(90, 0, -1)]
    )
    assert {learning_rate(config, supervised, step) for step in range(5)} == {1.0}


def test_a_single_step_has_the_full_rate():
    [only] = Schedule(1, 0, 0).plan(TrainConfig(), 10, 10)
    assert learning_rate(TrainConfig(), only, 0) == 5e-5


@pytest.mark.parametrize(
    ("full", "seconds", "expected"),
    [
        (Schedule(500, 4, 1250), 500, Schedule(200, 4, 15)),
        (Schedule(500, 4, 1250), 40_500, Schedule(500, 4, 2000)),
        (Schedule(500, 0, 0), 900, Schedule(900, 0, 0)),
        (Schedule(500, 4, 1250), -5, Schedule(1, 4, 1)),
    ],
)
def test_a_time_budget_is_filled_but_not_passed(full, seconds, expected):
    costs = Costs({"supervised": 1, "joint": 4}, dev=0, labelling=1)
    fitted = fit_schedule(full, seconds, lambda s: costs.remaining(s.plan(TrainConfig(), 99, 9)))
    assert fitted == expected


def test_a_round_pays_for_labelling_the_pool_at_most_once():
    costs = Costs({"joint": 0}, dev=0, labelling=1, labelling_all=30)
    assert costs.remaining(Schedule(0, 2, 100).plan(TrainConfig(), 99, 9)) == 60


@pytest.mark.parametrize(("on_cpu", "seconds"), [(False, 30), (True, 30 + 2 * 4 * 60)])
def test_a_budget_reserves_only_what_is_still_to_compile(monkeypatch, on_cpu, seconds):
    monkeypatch.setattr(devices, "on_cpu", lambda: on_cpu)
    stage = SimpleNamespace(compile_seconds=60, ladder=range(5), programs_per_shape=1)
    assert seconds_to_compile({"supervised": stage, "joint": stage}) == seconds
