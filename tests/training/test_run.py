import json
import shutil

import numpy as np
import pytest

from mixcct_jax import InputError, Tagger, train
from mixcct_jax.batches.pack import Packer
from mixcct_jax.model.folder import read_origin
from mixcct_jax.model.tokenizer import read_splitter
from mixcct_jax.tagger import read_weights
from mixcct_jax.text.read import read_labelled
from mixcct_jax.text.scores import score
from mixcct_jax.text.sentence import Sentence
from mixcct_jax.text.tags import with_tags
from mixcct_jax.text.words import sentence_from_text
from mixcct_jax.training import rounds
from mixcct_jax.training.checkpoints import Checkpoints
from mixcct_jax.training.examples import tagged_windows
from mixcct_jax.training.inputs import read_gold
from mixcct_jax.training.stage import Stage
from mixcct_jax.training.workdir import Workdir
from tests import reference, tiny
from tests.training.kills import assert_same_run

SUPERVISED = {"method": "supervised", "data.unlabeled": (), "data.dictionary": ()}


def metrics(workdir):
    return Workdir(workdir).metrics()


def test_the_toy_task_is_learned_and_the_result_describes_the_saved_models(toy, trained):
    result = json.loads((trained / "result.json").read_text())
    assert result["format_version"] == 1
    assert (result["method"], result["resumed_at"]) == ("mixcct", [])
    assert result["test"]["f1"] > 0.9
    assert set(result["test"]["types"]) == {"LOC", "PER"}
    for folder, scores in [("model", result), ("supervised", result["supervised"])]:
        tagger = Tagger.load(trained / folder, "float32")
        for part in ("dev", "test"):
            gold = read_labelled(getattr(toy.data, part))
            assert score(gold, list(tagger.tag(gold))) == scores[part]
    predicted = read_labelled(trained / "test_predictions.jsonl")
    assert score(read_labelled(toy.data.test), predicted) == result["test"]


def test_the_last_best_dev_score_chooses_the_model(toy, trained):
    result = train(toy, trained)
    scored = [line for line in metrics(trained) if "dev" in line]
    best = max(scored, key=lambda line: (line["dev"]["f1"], line["step"]))
    assert result["best"] == {name: best[name] for name in ("stage", "round", "step")}
    assert result["dev"]["f1"] == best["dev"]["f1"]


def test_the_work_folder_holds_metrics_curves_and_two_checkpoints(trained):
    lines = metrics(trained)
    assert [(line["round"], line["step"]) for line in lines] == [
        *[(0, 10), (0, 20), (0, 25)],
        *[(1, 30), (1, 40), (1, 43)],
        *[(2, 50), (2, 60), (2, 61)],
    ]
    for line in lines:
        weak, consistency = line.get("weak", 0), line.get("consistency", 0)
        assert line["loss"] == pytest.approx(line["strong"] + weak + consistency)
        assert (weak > 0) == (consistency > 0) == (line["stage"] == "joint")
        assert line["seconds_per_step"] > 0 and line["learning_rate"] > 0
    assert sorted(path.name for path in (trained / "checkpoints").iterdir()) == ["43", "61"]
    assert (trained / "curves.png").read_bytes().startswith(b"\x89PNG")
    assert len(read_labelled(trained / "train.jsonl")) == 40


class KilledError(Exception):
    pass


def test_a_resumed_run_has_the_same_bits_and_repeats_no_work(toy, trained, tmp_path, monkeypatch):
    # Inside the supervised stage, at its end, inside a round, between rounds, after the last step.
    stops, taken, labelled = [13, 25, 33, 43, 61], [], []
    run, label, save = Stage.run, Stage.pseudo_label, Checkpoints.save

    def counted_run(self, state, steps, *rest):
        state, done = run(self, state, steps, *rest)
        taken.extend(range(steps.start, done))
        return state, done

    def counted_label(self, params, due, *rest):
        rounds = [self.sampler.due(steps).tolist() for steps in (range(18), range(18, 36))]
        labelled.append(rounds.index(due.tolist()))
        return label(self, params, due, *rest)

    def save_and_die(self, step, *rest):
        if step in stops:
            save(self, step, *rest)
            raise KilledError

    monkeypatch.setattr(Stage, "run", counted_run)
    monkeypatch.setattr(Stage, "pseudo_label", counted_label)
    monkeypatch.setattr(Checkpoints, "save", save_and_die)
    config = toy.override({"train.checkpoint_seconds": 0})
    for _ in stops:
        with pytest.raises(KilledError):
            train(config, tmp_path)
        with (tmp_path / "metrics.jsonl").open("a") as file:  # As if the kill came a little later.
            file.write('{"step": 70}\n{"step": 8')
    result = train(config, tmp_path)

    assert taken == [*range(25), *range(36)]
    assert labelled == [0, 1]
    assert result == train(toy, trained) | {"resumed_at": stops}
    assert_same_run(tmp_path, trained)


def test_steps_after_the_last_checkpoint_are_taken_again_alike(toy, trained, tmp_path, monkeypatch):
    log = Workdir.log

    def log_and_die(self, line):
        log(self, line)
        if line["step"] == 40:
            raise KilledError

    with monkeypatch.context() as patch, pytest.raises(KilledError):
        patch.setattr(Workdir, "log", log_and_die)
        train(toy, tmp_path)
    assert Tagger.load(tmp_path).labels == ("O", "B-LOC", "I-LOC", "B-PER", "I-PER")
    assert train(toy, tmp_path)["resumed_at"] == [25]
    assert_same_run(tmp_path, trained)


def test_a_changed_run_is_refused_with_what_changed(toy, trained, tmp_path):
    moved = shutil.copy(toy.data.train, tmp_path / "moved.conll")
    assert train(toy.override({"data.train": moved}), trained)["resumed_at"] == []
    moved.write_text(moved.read_text().replace("B-LOC", "B-PER", 1))
    with pytest.raises(InputError, match=r"--seed was 0 and is 1; the content of --data\.train"):
        train(toy.override({"data.train": moved, "seed": 1}), trained)


def test_a_run_with_a_setting_that_this_version_lacks_is_refused(toy, trained, tmp_path):
    workdir = Workdir(shutil.copytree(trained, tmp_path / "fork"))
    run = workdir.description()
    run["settings"] |= {"loss.novelty": 0.3, "loss.unused": 0, "plus.of_another_method": 1}
    (workdir.path / "run.json").write_text(json.dumps(run))
    with pytest.raises(InputError, match=r"run: --loss\.novelty was 0\.3, and .* setting\. Name"):
        train(toy, workdir.path)


@pytest.mark.parametrize("name", ["model", "train.jsonl", "dev.jsonl"])
def test_a_users_own_files_are_not_overwritten(toy, tmp_path, name):
    (tmp_path / name).write_text("mine")
    with pytest.raises(InputError, match=f"would overwrite: {name}"):
        train(toy, tmp_path)
    assert (tmp_path / name).read_text() == "mine"


def test_rounds_start_from_the_best_supervised_model_and_its_labels(toy, tmp_path, monkeypatch):
    falling, packed = iter([0.9, 0.5, 0.1]), []
    monkeypatch.setattr(
        "mixcct_jax.training.rounds.score",
        lambda *_: dict.fromkeys(["precision", "recall", "f1"], next(falling)),
    )
    pack = Packer.pack

    def stop_at_pairs(self, draw, *rest):
        packed.extend(a for a, _ in draw.pairs)
        if packed:
            raise KilledError
        return pack(self, draw, *rest)

    monkeypatch.setattr(Packer, "pack", stop_at_pairs)
    with pytest.raises(KilledError):
        train(toy, tmp_path)
    assert read_origin(tmp_path / "supervised")["step"] == 10
    weights = read_weights(tmp_path / "supervised")
    expected = reference.main_predictions(weights, tiny.SIZE, packed)
    np.testing.assert_allclose(np.vstack([a.targets for a in packed]), expected, atol=1e-4)


def test_gold_words_are_trained_in_the_parts_that_raw_text_gives(toy):
    gold = with_tags(Sentence.from_words(["in", "U.S.", "a-b"]), ["O", "B-LOC", "O"])
    splitter = read_splitter(toy.model.encoder, None, 16)
    [(example, tags)] = tagged_windows([gold], splitter, ["O", "B-LOC", "I-LOC"])
    [[raw]] = splitter.split([sentence_from_text(gold.text).words])
    assert example.starts.tolist() == raw.starts.tolist()
    assert tags.tolist() == [0, 1, 2, 2, 2, 0, 0, 0]


def test_newer_results_and_checkpoints_are_refused(toy, trained, tmp_path):
    copy = shutil.copytree(trained, tmp_path / "copy")
    (copy / "result.json").write_text('{"format_version": 2}')
    with pytest.raises(InputError, match="result has format version 2"):
        train(toy, copy)
    (copy / "checkpoints/61/checkpoint.json").write_text('{"format_version": 2}')
    with pytest.raises(InputError, match="checkpoint has format version 2"):
        Checkpoints(copy / "checkpoints").set_aside_damaged()


def test_an_earlier_model_is_continued_with_its_head(toy, trained, tmp_path):
    barely = {"model.encoder": trained, "train.pretrain_steps": 1, "train.learning_rate": 1e-9}
    train(toy.override(SUPERVISED | barely), tmp_path)
    before, after = (read_weights(folder / "model") for folder in (trained, tmp_path))
    np.testing.assert_allclose(
        after["head"]["out"]["kernel"], before["head"]["out"]["kernel"], atol=1e-6
    )


def test_of_weights_that_tie_on_dev_the_latest_are_kept(toy, tmp_path, monkeypatch):
    f1s, names = iter([0.2, 0.5, 0.4, 0.5, 0.3]), ("precision", "recall", "f1")
    monkeypatch.setattr(rounds, "score", lambda *_: dict.fromkeys(names, next(f1s)))
    result = train(toy.override(SUPERVISED | {"train.eval_steps": 5}), tmp_path)
    assert result["best"]["step"] == 20


def test_with_no_share_for_dev_every_sentence_trains(toy, capsys):
    gold = read_gold(toy.override({"data.dev": None, "data.dev_share": 0.0}).data, 0)
    assert (len(gold.train), gold.dev) == (40, [])
    assert "--data.dev-share is 0, so nothing is scored" in capsys.readouterr().err


def test_three_sentences_train_and_nothing_is_scored(toy, tmp_path, capsys):
    few = tiny.write_conll(tmp_path / "few.conll", tiny.toy_sentences(3, 0))
    files = {"method": None, "data.train": few, "data.dev": None, "data.test": None}
    result = train(toy.override(SUPERVISED | files), tmp_path / "run")
    assert "nothing is scored" in capsys.readouterr().err
    assert (result["method"], result["dev"], result["test"]) == ("supervised", None, None)
    assert result["best"]["step"] == 25


def test_two_hundred_types_long_sentences_and_no_dictionary(toy, tmp_path, capsys):
    sentences = [[("in", "O"), (f"x{n}", f"B-T{n}")] for n in range(200)]
    sentences.append([("San", "B-T0"), *[("Remo", "I-T0")] * 70])
    settings = {
        "data.train": tiny.write_conll(tmp_path / "many.conll", sentences),
        "data.dictionary": (),
        "loss.align": "word",
        "model.max_length": 16,
        "train.pretrain_steps": 2,
        "train.round_steps": 2,
    }
    result = train(toy.override(settings), tmp_path / "run")
    said = capsys.readouterr().err
    assert "types that train lacks: LOC, PER" in said
    assert "both sides of each mix get pseudo-labels" in said
    assert result["test"]["types"]["LOC"]["recall"] == 0
    assert len(Tagger.load(tmp_path / "run").labels) == 401
    assert metrics(tmp_path / "run")[-1]["weak"] > 0


@pytest.mark.parametrize(
    ("settings", "warning"),
    [
        ({"train.pretrain_steps": 14}, "14 supervised steps are only 2.8 epochs"),
        ({"train.pretrain_steps": 15}, None),
        ({"train.pretrain_batch_size": 2}, "25 supervised steps are only 1.2 epochs"),
        ({"train.pretrain_steps": None}, None),
        (SUPERVISED | {"train.pretrain_steps": 5, "train.minutes": 5}, None),
        ({"train.pretrain_steps": 6, "train.minutes": 5}, "steps are only 1.2 epochs"),
    ],
)
def test_steps_too_few_for_train_get_a_warning(
    toy, tmp_path, monkeypatch, capsys, settings, warning
):
    monkeypatch.setattr("mixcct_jax.training.job.Job.run", lambda *_: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        train(toy.override(settings), tmp_path)
    said = capsys.readouterr().err
    assert warning in said if warning else "epochs of train" not in said


def test_a_time_budget_is_fitted_once(toy, tmp_path, monkeypatch, capsys):
    config = toy.override({"train.minutes": 0.001})
    first = train(config, tmp_path)
    assert "too few steps" in capsys.readouterr().err
    assert [line["step"] for line in metrics(tmp_path)] == [1, 2, 3]
    (tmp_path / "result.json").unlink()
    monkeypatch.delattr("mixcct_jax.training.job.measure_costs")
    assert train(config, tmp_path) == first | {"resumed_at": [3]}


def test_a_diverging_run_stops_before_it_saves(toy, tmp_path):
    with pytest.raises(InputError, match=r"lower --train\.learning-rate"):
        train(toy.override(SUPERVISED | {"train.learning_rate": 1e30}), tmp_path)
    assert not (tmp_path / "model").exists()
