from collections import Counter

import pytest

from mixcct_jax import InputError, Sweep, load_config
from mixcct_jax.cli.main import main
from mixcct_jax.config_files import load_sweep
from mixcct_jax.experiments.plan import plan

LAPTOP = load_config("laptop")


def listed(capsys, *arguments):
    assert main(["sweep", *arguments, "--plan"]) == 0
    return [line.split("\t") for line in capsys.readouterr().out.splitlines()]


def test_the_papers_grid():
    runs = plan(load_sweep("paper_sweep").runs)
    cells = Counter((run.config.method, run.config.data.fraction) for run in runs)
    assert cells == {
        **{(m, f): 4 for m in ("supervised", "mixcct") for f in (0.2, 0.4, 0.6, 0.8, 1.0)},
        ("mixup", 1.0): 4,
        ("mixcct-conference", 1.0): 4,
    }
    encoders = Counter(run.config.model.encoder.split("/")[1] for run in runs)
    assert encoders == {"bert-base-cased": 12, "biobert-v1.1": 36}


def test_seqmixs_grid():
    runs = plan(load_sweep("seqmix_sweep").runs)
    assert {run.command for run in runs} == {"active"}
    assert len({run.name for run in runs}) == 4 * 2 + 2 + 3 + 1


def test_runs_share_a_supervised_stage_only_if_it_would_be_equal():
    same = [{"method": "self-training"}, {"loss.align": "word"}, {"data.dictionary": ()}]
    other = [{"seed": 1}, {"train.learning_rate": 1e-4}, {"loss.strong_gamma": 0}]
    other += [{"method": "mixup"}, {"train.minutes": 5}, {"seqmix.variant": "sub-sequence"}]
    first, *rest = plan(Sweep.grid([LAPTOP.override(s) for s in [{}, *same, *other]]).runs)
    assert [run.group == first.group for run in rest] == [True] * 3 + [False] * 6


def test_a_supervised_run_comes_once_and_before_those_that_go_on_from_it():
    axes = {"seed": [0, 1], "method": ["mixcct", "supervised"], "loss.align": ["position", "word"]}
    runs = plan(Sweep.grid(LAPTOP, axes).runs)
    assert [(run.config.seed, run.config.method) for run in runs] == [
        (seed, method) for seed in (0, 1) for method in ("supervised", "mixcct", "mixcct")
    ]


def test_shards_divide_the_runs_and_keep_shared_stages_together(capsys):
    whole = listed(capsys, "paper_sweep")
    shards = [listed(capsys, "paper_sweep", "--shard", str(n), "--shards", "3") for n in range(3)]
    assert sorted(line for shard in shards for line in shard) == sorted(whole)
    for shard in shards:
        cells = [
            {name.rsplit("-", 1)[0].replace(method, "") for name, *_ in shard if method in name}
            for method in ("-supervised-20", "-mixcct-20")
        ]
        assert cells[0] == cells[1]


def test_shards_divide_the_picked_runs_evenly(capsys):
    picked = "seqmix_sweep", "--only", "active-random-seed", "active-nte-seed", "--shards", "2"
    assert [len(listed(capsys, *picked, "--shard", n)) for n in "01"] == [1, 1]


def test_only_picks_runs_by_any_part_of_their_names(capsys):
    whole = listed(capsys, "paper_sweep")
    picked = listed(capsys, "paper_sweep", "--only", whole[-1][0][-8:], "laptop-mixcct-20pct")
    assert picked == [line for line in whole if "laptop-mixcct-20pct" in line[0]] + whole[-1:]
    assert len(picked) == 2


def test_the_plan_tells_apart_runs_that_look_alike(capsys):
    lines = listed(capsys, "plus_sweep", "--only", "laptop-mixcct-plus-20pct-seed1")
    alone = 'plus.teacher="none"'
    assert [lines[n][4] for n in (0, 1, -1)] == ["", alone, f"{alone}, plus.masking=0.0"]
    assert listed(capsys, "plus_sweep", "--only", lines[1][0]) == [lines[1]]


def test_flags_apply_to_all_runs_also_where_they_give_the_default(capsys):
    encoder = "google-bert/bert-base-cased"
    lines = listed(capsys, "paper_sweep", "--model.encoder", encoder, "--seeds", "3", "4")
    assert len(lines) == 96
    assert {(line[2], line[3]) for line in lines} == {(encoder, "to do")}
    assert {line[0].split("-")[-2] for line in lines} == {"seed3", "seed4"}


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        (["sweep", "laptop"], "Sweep.grid"),
        (["train", "--config", "paper_sweep"], "mixcct sweep paper_sweep"),
        (["sweep", "paper_sweep", "--shard", "2", "--shards", "2"], "counts from 0"),
        (["sweep", "paper_sweep", "--only", "laptop", "labtop"], "No run has 'labtop'"),
        (["sweep", "paper_sweep", "--train.rounds", "0"], "Run 1 of the sweep: --train.rounds"),
    ],
)
def test_mistakes(capsys, arguments, expected):
    assert main(arguments) == 2
    assert expected in capsys.readouterr().err


@pytest.mark.parametrize("axes", [{"method": "mixcct"}, {"seed": 3}, {"seed": []}, {"sed": [1]}])
def test_an_axis_is_a_setting_with_a_list(axes):
    with pytest.raises(InputError, match=next(iter(axes))):
        Sweep.grid(LAPTOP, axes)


def test_runs_that_would_share_a_folder_are_refused():
    with pytest.raises(InputError, match=r"differ only in --model\.precision"):
        plan(Sweep.grid(LAPTOP, {"model.precision": ["float32", "bfloat16"]}).runs)


def test_a_baseline_is_not_repeated_for_settings_of_the_recipe():
    axes = {"method": ["mixcct", "mixcct-plus"], "plus.temperature": [0.5, 1]}
    methods = [run.config.method for run in plan(Sweep.grid(LAPTOP, axes).runs)]
    assert methods == ["mixcct", "mixcct-plus", "mixcct-plus"]
