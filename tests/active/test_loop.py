import json
import math

import numpy as np
import pytest

from mixcct_jax import InputError, Tagger, active_learning, load_config, train
from mixcct_jax.active import plan, policies
from mixcct_jax.active.folders import RoundFolder
from mixcct_jax.active.loop import Loop
from mixcct_jax.cli.active import print_rounds
from mixcct_jax.tagger import read_weights
from mixcct_jax.text.read import read_labelled
from mixcct_jax.text.scores import score
from mixcct_jax.training.checkpoints import Checkpoints
from mixcct_jax.training.job import Job
from mixcct_jax.training.stage import Stage
from mixcct_jax.training.workdir import Workdir
from mixcct_jax.validation import validate


@pytest.fixture(scope="module")
def config(toy):
    return toy.override(
        {
            "data.unlabeled": (),
            "data.dictionary": (),
            "train.pretrain_steps": None,
            "train.round_steps": None,
            "seqmix.variant": "sub-sequence",
            "seqmix.filter": "none",
            "active.seed_size": 10,
            "active.rounds": 2,
            "active.queries": (5, 10),
            "active.epochs": 6,
        }
    )


@pytest.fixture(scope="module")
def finished(config, tmp_path_factory):
    workdir = tmp_path_factory.mktemp("active")
    active_learning(config, workdir)
    return workdir


def selections(workdir, rounds=3):
    return [RoundFolder(Workdir(workdir), number).selection() for number in range(rounds)]


def test_rounds_count_what_was_labelled_and_no_sentence_twice(config, finished, capsys):
    result, gold = active_learning(config, finished), read_labelled(config.data.train)
    queried = [index for selection in selections(finished) for index in selection.queried]
    assert len(set(queried)) == 25
    assert [(r["sentences"], r["synthetic"], r["steps"]) for r in result["rounds"]] == [
        (10, 2, 12),
        (15, 3, 18),
        (25, 5, 24),
    ]
    for round_ in result["rounds"]:
        assert round_["words"] == sum(len(gold[i].words) for i in queried[: round_["sentences"]])
    assert read_labelled(finished / "train.jsonl") == [gold[index] for index in queried]

    test = read_labelled(config.data.test)
    found = score(test, list(Tagger.load(finished, "float32").tag(test)))
    assert found == result["test"] == result["rounds"][-1]["test"]
    assert found["f1"] > result["rounds"][0]["test"]["f1"] + 0.1
    assert list(finished.rglob("*.safetensors")) == [finished / "model" / "model.safetensors"]
    assert (finished / "curves.png").read_bytes().startswith(b"\x89PNG")
    steps = [(line["labelling_round"], line["step"]) for line in Workdir(finished).metrics()]
    assert steps == [(0, 10), (0, 12), (1, 22), (1, 30), (2, 40), (2, 50), (2, 54)]
    print_rounds(result)
    assert f"{100 * found['f1']:.1f}" in capsys.readouterr().out


class KilledError(Exception):
    pass


def test_a_stopped_loop_ends_alike_and_repeats_nothing(config, finished, tmp_path, monkeypatch):
    taken, selected, starts, ends = [], [], [], []
    run, select, save, start = Stage.run, Loop._select, Checkpoints.save, Stage.start
    stops = [5, 12, 19]  # Inside the seed round, at its last step, and inside the next.

    def counted_run(self, state, steps, *rest):
        state, done = run(self, state, steps, *rest)
        taken.extend(range(steps.start, done))
        return state, done

    def checked_select(self, number, labelled, *rest):
        selected.append(number)
        selection = select(self, number, labelled, *rest)
        if number:  # The queries are the most uncertain sentences under the last round's model.
            ends.append(read_weights(tmp_path / "model"))
            pool = {i: s for i, s in enumerate(self.gold.train) if i not in labelled}
            found = Tagger.load(tmp_path, "float32").probabilities(pool.values())
            entropy = dict(zip(pool, (policies.token_entropy(p) for _, p in found), strict=True))
            others = [entropy[index] for index in pool if index not in selection.queried]
            assert min(entropy[index] for index in selection.queried) >= max(others)
        return selection

    def noted_start(self, params, adam=None):
        starts.extend([params] * (adam is None))
        return start(self, params, adam)

    def save_and_die(self, *arguments):
        if len(taken) in stops:
            save(self, *arguments)
            raise KilledError

    monkeypatch.setattr(Stage, "run", counted_run)
    monkeypatch.setattr(Stage, "start", noted_start)
    monkeypatch.setattr(Loop, "_select", checked_select)
    monkeypatch.setattr(Checkpoints, "save", save_and_die)
    often = config.override({"train.checkpoint_seconds": 0})
    for _ in stops:
        with pytest.raises(KilledError):
            active_learning(often, tmp_path)
    result = active_learning(often, tmp_path)

    assert (taken, selected) == ([*range(12), *range(18), *range(24)], [0, 1, 2])
    np.testing.assert_equal(starts[1:], ends)
    assert result == active_learning(config, finished) | {"resumed_at": stops}
    assert selections(tmp_path) == selections(finished)
    for name in ("model/model.safetensors", "synthetic.jsonl"):
        assert (tmp_path / name).read_bytes() == (finished / name).read_bytes()


def test_a_committee_has_other_seeds_and_the_same_seed_set(config, finished, tmp_path, monkeypatch):
    votes, vote_entropy = [], policies.vote_entropy
    monkeypatch.setattr(policies, "vote_entropy", lambda m: votes.append(m) or vote_entropy(m))
    arm = {"active.policy": "qbc", "active.committee": 2, "active.rounds": 1}
    result = active_learning(config.override(arm | {"seqmix.variant": "none"}), tmp_path)
    assert len(votes) == 30 and all(not np.allclose(first, second) for first, second in votes)
    assert selections(tmp_path, 1)[0].queried == selections(finished, 1)[0].queried
    assert [(r["synthetic"], r["steps"]) for r in result["rounds"]] == [(0, 12), (0, 18)]


def test_the_unqueried_sentences_are_the_raw_text_without_their_labels(
    config, tmp_path, monkeypatch
):
    jobs, run = [], Job.run

    def noted_run(self, *arguments):
        jobs.append((self.gold, list(self.pool), self.synthetic))
        run(self, *arguments)

    monkeypatch.setattr(Job, "run", noted_run)
    both = {"method": "mixcct", "active.rounds": 1, "active.epochs": 1, "active.policy": "random"}
    result = active_learning(config.override(both), tmp_path)
    assert [round_["steps"] for round_ in result["rounds"]] == [2 + 2, 3 + 4]
    everything = {sentence.text for sentence in read_labelled(config.data.train)}
    for gold, pool, synthetic in jobs:
        assert {s.text for s in pool} == everything - {s.text for s in gold.train}
        assert synthetic and not gold.dev and not any(s.entities for s in pool)
    assert Workdir(tmp_path).metrics()[-1]["consistency"] > 0


def test_each_member_goes_on_from_its_own_weights(config, tmp_path, monkeypatch):
    started = {}
    monkeypatch.setattr(Job, "__post_init__", noting(Job.__post_init__, started))
    arm = {"active.policy": "qbc", "active.committee": 2, "active.epochs": 1}
    active_learning(config.override(arm), tmp_path)
    for member in ("member-0", "member-1"):
        rounds = tmp_path / "rounds"
        assert started[rounds / "1" / member] == str(rounds / "0" / member / "model")


def noting(init, encoders):
    def noted(job):
        encoders[job.workdir.path] = job.config.model.encoder
        init(job)

    return noted


def test_the_loop_ends_with_a_result_when_no_match_is_left(config, toy, tmp_path, capsys):
    # One sentence stays unqueried, and the seed decides that it has no "Quito".
    (tmp_path / "terms.tsv").write_text("Quito\tLOC\n")
    settings = {"method": "mixup", "data.dictionary": tmp_path / "terms.tsv", "active.epochs": 1}
    sizes = {"active.rounds": 1, "active.queries": 29, "active.policy": "random"}
    result = active_learning(config.override(settings | sizes), tmp_path / "run")
    assert [round_["sentences"] for round_ in result["rounds"]] == [10]
    assert "ends after round 0" in capsys.readouterr().err


def test_a_wrong_language_model_is_found_before_training(config, tmp_path):
    late = {"seqmix.filter": "range", "seqmix.language_model": "./no", "active.seed_size": 4}
    with pytest.raises(InputError, match=r"--seqmix\.language-model"):
        active_learning(config.override(late), tmp_path)
    assert not Workdir(tmp_path).has_progress()


def test_synthetic_sentences_cannot_pass_for_labelled_ones(config, finished, tmp_path):
    with pytest.raises(InputError, match="holds SeqMix sentences"):
        active_learning(config.override({"data.train": finished / "synthetic.jsonl"}), tmp_path)


def test_settings_without_effect_are_named(config, capsys):
    idle = {"train.pretrain_steps": 5, "active.queries": (1, 2, 3)}
    plan.round_sizes(validate(config.override(idle), has_pool=True), 40)
    said = capsys.readouterr().err
    assert "--train.pretrain-steps None" in said and "--active.queries" in said


def test_a_work_folder_serves_one_command_and_one_setting(config, finished):
    with pytest.raises(InputError, match="made by `mixcct active`"):
        train(config, finished)
    with pytest.raises(InputError, match=r'--active\.policy was "nte" and is "lc"'):
        active_learning(config.override({"active.policy": "lc"}), finished)


def test_a_failed_start_leaves_nothing_in_the_way(config, tmp_path, monkeypatch):
    monkeypatch.setattr(Job, "run", lambda *_: (_ for _ in ()).throw(KilledError))
    for size in (10, 12):
        with pytest.raises(KilledError):
            active_learning(config.override({"active.seed_size": size}), tmp_path)
    assert len(json.loads((tmp_path / "rounds/0/queried.json").read_text())["queried"]) == 12


@pytest.mark.parametrize(
    ("name", "total"),
    [("conll2003_seqmix", 700), ("ace05_seqmix", 14_000), ("webpage_seqmix", 385)],
)
def test_the_papers_sizes_and_steps(name, total):
    config = validate(load_config(name), has_pool=True)
    sizes = plan.round_sizes(config, 14_041)
    assert (len(sizes), sum(sizes), config.method) == (6, total, "supervised")
    last = plan.round_config(config, 5, 0, total, 6, None)
    assert last.train.pretrain_steps == 10 * math.ceil(12 * total / 320)


def test_a_small_set_ends_the_loop_early_or_refuses_it(config, capsys):
    config = validate(config, has_pool=True)
    assert plan.round_sizes(config, 13) == [10, 3]
    assert plan.round_sizes(config, 15) == [10, 5]
    assert "run out in round 1" in capsys.readouterr().err
    with pytest.raises(InputError, match=r"--active\.seed-size is 10"):
        plan.round_sizes(config, 9)
    with pytest.raises(InputError, match="no raw text"):
        plan.round_sizes(config.override({"method": "mixcct"}), 25)
