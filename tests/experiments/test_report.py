import dataclasses
import json
from pathlib import Path

import numpy as np
import pytest
import scipy.stats

from mixcct_jax import load_config
from mixcct_jax.cli.settings import read_settings
from mixcct_jax.config import flatten, foreign_settings
from mixcct_jax.config_files import load_sweep
from mixcct_jax.experiments.arms import experiments
from mixcct_jax.experiments.plan import plan
from mixcct_jax.experiments.records import Record, read_records
from mixcct_jax.experiments.report import report
from mixcct_jax.experiments.tables import notes, table
from mixcct_jax.text.bootstrap import f1_interval
from mixcct_jax.validation import validate

ROOT = Path(__file__).parents[2]


def record(correct, settings=None, seed=0, dev=0.5, config="laptop"):
    """A run that predicts ten entities in each block of ten, `correct` of them rightly."""
    config = load_config(config).override({"seed": seed} | (settings or {}))
    config = validate(config) if config.method == "mixcct-plus" else config
    chosen = {n: list(x) if isinstance(x, tuple) else x for n, x in flatten(config).items()}
    joint = config.method != "supervised"
    steps = {"pretrain_steps": config.train.pretrain_steps or 5, "lead_steps": 0}
    return Record(
        command="train",
        seed=seed,
        settings=chosen,
        digests={name: str(x) for name, x in chosen.items() if name.startswith("data.") and x},
        schedule=steps | {"rounds": 2 * joint, "round_steps": 3},
        commit=None,
        hardware="abacus",
        step_seconds=1,
        sentences=round(100 * config.data.fraction),
        dev={"f1": dev},
        test=dict.fromkeys(["precision", "recall", "f1"], np.mean(correct) / 10),
        supervised=None,
        rounds=None,
        test_blocks=[list(correct), [10] * len(correct), [10] * len(correct)],
    )


def rows(records):
    [experiment] = experiments(records)
    head, _, *lines = (line[2:-2].split(" | ") for line in table(experiment).splitlines())
    return [dict(zip(head, line, strict=True)) for line in lines]


def seeds(level, settings=None, count=3, **more):
    return [record([level + seed] * 4, settings, seed, **more) for seed in range(count)]


SUPERVISED = {"method": "supervised"}


def test_a_table_has_means_spreads_and_the_published_figures():
    baseline, proposed = rows(seeds(4, SUPERVISED) + seeds(6))
    assert (baseline["test F1"], proposed["test F1"]) == ("50.0 ± 10.0", "70.0 ± 10.0")
    assert baseline["the paper's P / R / F1"] == "79.76 / 79.74 / 79.72"
    assert proposed["the paper's P / R / F1"] == "84.85 / 80.90 / 82.24"
    assert (proposed["steps"], proposed["seeds"]) == ("5 + 6", "3")
    # Seeds are paired, so their common spread is no part of the difference.
    assert proposed["less `supervised`"] == "+20.0 (+20.0 to +20.0), better"


def test_one_seed_ranks_nothing_and_an_interval_around_zero_is_a_tie():
    assert rows(seeds(4, SUPERVISED, 1) + seeds(6))[1]["less `supervised`"].endswith("no ranking")
    mixed = [record([2 + seed, 4 + seed, 7 + seed, 4 + seed], seed=seed) for seed in range(3)]
    assert rows(seeds(4, SUPERVISED) + mixed)[1]["less `supervised`"].endswith("tie")


def test_dev_chooses_the_baseline_and_an_ablation_is_named_by_its_flag():
    longer = seeds(3, SUPERVISED | {"train.pretrain_steps": 11}, dev=0.9)
    ablations = seeds(5, {"loss.consistency_weight": 0.0}) + seeds(5, {"data.dictionary": ()})
    found = rows(seeds(4, SUPERVISED) + longer + seeds(6) + ablations)
    assert [row["method"] for row in found[2:]] == [
        "`mixcct`",
        "`mixcct --data.dictionary (none)`",
        "`mixcct --loss.consistency-weight 0`",
    ]
    assert found[2]["less `supervised`"].startswith("+30.0")
    assert found[3]["less `mixcct`"] == "-10.0 (-10.0 to -10.0), worse"
    assert found[3]["the paper's P / R / F1"] == ""


def test_an_ablation_is_named_even_with_no_plain_arm_beside_it():
    [row] = rows(seeds(5, {"loss.consistency_weight": 0.0}))
    assert row["method"] == "`mixcct --loss.consistency-weight 0`"
    assert "the paper's P / R / F1" not in row


def test_the_baseline_is_chosen_on_the_seeds_that_are_compared():
    longer = SUPERVISED | {"train.pretrain_steps": 11}
    better_later = [record([2] * 4, longer, seed, dev) for seed, dev in enumerate([0.4, 0.9, 0.9])]
    baselines = seeds(4, SUPERVISED) + better_later
    assert rows(baselines + seeds(6, count=1))[-1]["less `supervised`"].startswith("+20.0")
    assert rows(baselines + seeds(6))[-1]["less `supervised`"].startswith("+50.0")


def test_a_difference_says_if_it_has_fewer_seeds_than_its_row():
    found = rows(seeds(4, SUPERVISED, 2) + seeds(6))[1]["less `supervised`"]
    assert found == "+20.0 (+20.0 to +20.0) on 2 of the seeds, no ranking"


def test_a_row_counts_the_runs_in_which_joint_training_lost():
    def after(run, dev):
        return dataclasses.replace(run, supervised={"dev": {"f1": dev}, "test": run.test})

    runs = [after(run, dev) for run, dev in zip(seeds(6), [0.5, 0.4, 0.5], strict=True)]
    found = rows([after(run, 0.5) for run in seeds(4, SUPERVISED)] + runs)
    assert [row["kept the supervised weights"] for row in found] == ["", "2"]


def test_a_setting_that_this_version_lacks_sets_a_row_apart_where_it_was_on():
    def stored(records, swaps):
        return [
            dataclasses.replace(r, settings=r.settings | {"plus.swaps": swaps}) for r in records
        ]

    plus = {"method": "mixcct-plus"}
    idle = stored(seeds(4), 0.3)[:1] + seeds(4)[1:]
    off = stored(seeds(5, plus), 0.0)[:1] + seeds(5, plus)[1:]
    found = rows(idle + off + stored(seeds(7, plus), 0.3))
    assert [(row["method"], row["seeds"], row["test F1"][:2]) for row in found] == [
        ("`mixcct`", "3", "50"),
        ("`mixcct-plus`", "3", "60"),
        ("`mixcct-plus --plus.swaps 0.3`", "3", "80"),
    ]


def test_an_ablation_of_the_recipe_is_compared_with_the_arm_that_has_one_flag_fewer():
    whole = {"method": "mixcct-plus", "model.encoder": "auto-small"}
    alone = whole | {"plus.teacher": "none"}
    found = rows(seeds(7, whole) + seeds(6, alone) + seeds(3, alone | {"plus.masking": 0.0}))
    assert {row["method"]: row["less the recipe with one flag fewer"][:5] for row in found} == {
        "`mixcct-plus`": "",  # Though most arms have no teacher.
        "`mixcct-plus --plus.teacher none`": "-10.0",
        "`mixcct-plus --plus.teacher none --plus.masking 0`": "-30.0",
    }


def test_the_recipe_names_its_teacher_only_if_that_was_asked_for():
    alone = {"method": "mixcct-plus"}
    found = rows(seeds(5, alone) + seeds(6, alone | {"plus.teacher": "mine"}))
    assert [row["method"] for row in found] == [
        "`mixcct-plus`",
        "`mixcct-plus --plus.teacher mine`",
    ]


def test_another_encoder_has_its_own_table_which_is_called_not_comparable():
    papers, other = experiments(seeds(6) + seeds(6, {"model.encoder": "my/own|`model"}))
    assert "not comparable" not in notes(papers) and "not comparable" in notes(other)
    assert "`` my/own\\|`model ``" in notes(other)


def test_tables_of_one_training_file_say_what_they_were_scored_on():
    untested = dataclasses.replace(record([6], {"data.test": None}), test=None, test_blocks=None)
    held_out, dev_only = experiments([untested, record([6], {"data.dev": None})])
    assert held_out.title == "laptop:train with bert-base-cased and a two-layer head"
    assert dev_only.title == f"{held_out.title}, without test"
    assert "Dev: held out from train. Test: `laptop:test`." in notes(held_out)
    assert "Dev: `laptop:dev`. Test: none." in notes(dev_only)


def held_out(share, settings):
    return settings | {"data.dev": None, "data.dev_share": share}


def test_sizes_with_their_own_dev_shares_make_one_curve(tmp_path):
    runs = [record([6], held_out(share / 5, {"data.fraction": share})) for share in (0.1, 0.4)]
    shown = [(row["method"], row["held out for dev"]) for row in rows(runs)]
    assert shown == [("`mixcct`", "2%"), ("`mixcct`", "8%")]
    assert "F1 against labelled sentences" in report(runs, tmp_path)
    assert "held out for dev" not in rows(seeds(6))[0]


def test_a_baseline_has_the_same_sentences_held_out():
    baselines = seeds(2, held_out(0.2, SUPERVISED), dev=0.9) + seeds(5, held_out(0.5, SUPERVISED))
    *_, proposed = rows(baselines + seeds(6, held_out(0.5, {})) + seeds(3, held_out(0.2, {})))
    assert proposed["held out for dev"] == "50%"
    assert proposed["less `supervised`"].startswith("+10.0")


def test_only_a_table_with_a_pool_says_that_it_is_not_the_papers():
    alone = SUPERVISED | {"data.unlabeled": (), "data.dictionary": ()}
    [pooled], [plain] = experiments(seeds(6)), experiments(seeds(6, alone))
    assert "not the paper's" in notes(pooled) and "not the paper's" not in notes(plain)


def test_labelling_loops_are_compared_round_by_round(tmp_path):
    def loop(run):
        rounds = [
            {"sentences": n, "words": 9 * n, "steps": n // 10, "test": run.test} for n in (200, 700)
        ]
        return dataclasses.replace(run, command="active", rounds=rounds, sentences=700)

    plain = SUPERVISED | {"seqmix.variant": "none"}
    arms = [(3, plain | {"active.policy": "random"}), (5, plain), (6, SUPERVISED)]
    runs = [loop(run) for arm in arms for run in seeds(*arm, config="conll2003_seqmix")]
    random, _, seqmix = rows(runs)
    assert (random["200"], random["words"]) == ("40.0 ± 10.0", "6,300")
    assert seqmix["queries"] == "`nte + sub-sequence SeqMix`"
    assert seqmix["the paper's last F1"] == "86.24"
    assert (seqmix["less `random`"][:5], seqmix["less its policy alone"][:5]) == ("+30.0", "+10.0")
    said = notes(*experiments(runs))
    assert "Steps by round: 20, 70." in said and "Pool: the training sentences not yet" in said
    assert "80.71 at 200, 82.82 at 300" in said and "--seqmix.candidates any" in said
    assert "F1 against labelled sentences" in report(runs, tmp_path)


def test_the_interval_of_one_seed_is_scipys_paired_percentile_bootstrap():
    rng = np.random.default_rng(0)
    gold = rng.integers(3, 12, 100)
    a, b = (np.stack([rng.binomial(gold, p), gold + 1, gold]) for p in (0.8, 0.75))

    def difference(blocks):
        (x, *totals), (y, *_) = a[:, blocks].sum(1), b[:, blocks].sum(1)
        return 2 * (x - y) / sum(totals)

    expected = scipy.stats.bootstrap([np.arange(100)], difference, method="percentile", rng=rng)
    found = f1_interval(a[None], b[None])
    assert found.value == pytest.approx(difference(np.arange(100)))
    assert found[1:] == pytest.approx(expected.confidence_interval, abs=0.003)


def test_the_interval_of_seeds_that_disagree_is_their_t_interval():
    gains = np.array([6, 1, 4])  # Resampling these alone would never reach 0.
    a, b = (np.array([[[70 + x] * 5, [100] * 5, [100] * 5] for x in g]) for g in (gains, [0] * 3))
    expected = scipy.stats.ttest_1samp(gains / 100, 0).confidence_interval()
    assert expected.low < 0
    assert f1_interval(a, b)[1:] == pytest.approx(expected)


def test_the_results_page_is_the_report_of_the_records(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    page = report(read_records([ROOT / "results"]), Path("figures"))
    assert (ROOT / "docs" / "results.md").read_text("utf-8") == page + "\n"
    assert all((ROOT / "docs" / figure).exists() for figure in Path("figures").iterdir())


def test_each_record_is_of_a_run_in_a_shipped_sweep():
    sweeps = ("cpu_sweep", "encoder_sweep", "plus_sweep", "adapted_sweep")
    planned = {run.name for sweep in sweeps for run in plan(load_sweep(sweep).runs)}
    assert {path.stem for path in (ROOT / "results").rglob("*.json")} <= planned


def test_no_record_that_a_sweep_counts_as_done_has_a_setting_that_the_code_lacks():
    stored = [json.loads(path.read_bytes()) for path in (ROOT / "results").glob("*.json")]
    assert stored and not any(foreign_settings(record["settings"]) for record in stored)


@pytest.mark.parametrize("setting", [{"train.refit": True}, {"plus.correct_dictionary": False}])
def test_a_rows_switches_can_be_typed(setting):
    plus = {"method": "mixcct-plus"}
    names = [row["method"] for row in rows(seeds(4, plus) + seeds(5, plus | setting))]
    config, _ = read_settings("train", ["--method", *names[1].strip("`").split()], "", "")
    assert setting.items() <= flatten(config).items()


def test_a_refit_is_compared_only_with_its_like():
    refit = {"train.refit": True}
    alone = rows(seeds(5, refit))
    assert "the paper's P / R / F1" not in alone[0]
    assert "less `supervised`" not in rows(seeds(5, refit) + seeds(4, {"method": "supervised"}))[0]
