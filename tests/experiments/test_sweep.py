import json
import shutil

import numpy as np
import pytest
from matplotlib.figure import Figure

from mixcct_jax import Sweep, Tagger, train
from mixcct_jax.cli.main import main
from mixcct_jax.config import flatten
from mixcct_jax.experiments.plan import plan, shared_teacher
from mixcct_jax.experiments.records import read_records
from mixcct_jax.experiments.sweep import Runner
from mixcct_jax.experiments.tsne import plot_states, word_states
from mixcct_jax.model.network import Head
from mixcct_jax.tagger import read_weights
from mixcct_jax.text.read import read_labelled
from mixcct_jax.training.checkpoints import Checkpoints
from mixcct_jax.training.workdir import Workdir

SWEEP = """
from mixcct_jax import Config, Sweep

def get_config():
    toy = Config().override({settings!r})
    broken = toy.override({{"data.train": "absent.conll"}})
    return Sweep.grid(broken) + Sweep.grid(toy, {{"method": ["mixcct", "supervised"]}})
"""
# A run's process imports this file too. Ctrl-C reaches both processes, and `kill` only the sweep.
STOPS_THE_SWEEP = """
import itertools, os, signal, time
from mixcct_jax.cli.main import program
from mixcct_jax.training.saving import NextSave
signal.signal(signal.SIGINT, signal.default_int_handler)
steps, is_due = itertools.count(1), NextSave.is_due_after_step
def signal_and_ask(self):
    if next(steps) == 10:
        if {number} == signal.SIGINT:
            signal.raise_signal({number})
        os.kill(os.getppid(), {number})
        while not self.is_due():
            time.sleep(0.01)
    return is_due(self)
NextSave.is_due_after_step = signal_and_ask
if __name__ == "__main__":
    program()
"""


@pytest.fixture(scope="module")
def swept(toy, python, tmp_path_factory):
    folder = tmp_path_factory.mktemp("sweep")
    (folder / "grid.py").write_text(SWEEP.format(settings=flatten(toy)))
    arguments = ["sweep", folder / "grid.py", "--results", folder / "results"]
    done = python("-m", "mixcct_jax", *arguments, "--workdir", folder / "runs")
    return folder, done, list(map(str, arguments))


def test_a_failed_run_is_named_and_stops_no_other(swept):
    folder, done, _ = swept
    assert done.returncode == 1
    assert "absent.conll does not exist" in done.stderr and "Traceback" not in done.stderr
    assert "2 of 3 runs are finished" in done.stderr
    assert len(list((folder / "results").iterdir())) == 2


@pytest.mark.parametrize("number", [2, 15])
def test_a_signal_to_a_sweep_saves_its_run_and_starts_no_other(swept, python, tmp_path, number):
    (tmp_path / "stop.py").write_text(STOPS_THE_SWEEP.format(number=number))
    arguments = ["sweep", swept[0] / "grid.py", "--workdir", tmp_path / "runs"]
    stopped = python(tmp_path / "stop.py", *arguments, timeout=600)
    assert stopped.returncode == 128 + number and "Traceback" not in stopped.stderr
    assert "To resume:" in stopped.stderr and "Run 3 of 3" not in stopped.stderr
    [saved] = tmp_path.glob("runs/*/checkpoints")
    assert Checkpoints(saved).latest_step() == 10


def test_the_shared_stage_is_trained_once_and_changes_nothing(swept, trained):
    folder, done, _ = swept
    [run] = (folder / "runs").glob("*-mixcct-*/model")
    assert done.stderr.count("Supervised, step 25 of") == 1
    np.testing.assert_equal(read_weights(run), read_weights(trained / "model"))
    assert not (run.parent / "checkpoints").exists()


def test_a_run_picked_alone_goes_on_from_the_stage_of_an_earlier_one(swept, python, tmp_path):
    [earlier] = (swept[0] / "runs").glob("*-supervised-*")
    shutil.copytree(earlier, tmp_path / earlier.name)
    [run] = (swept[0] / "runs").glob("*-mixcct-*/model")
    arguments = [swept[0] / "grid.py", "--workdir", tmp_path, "--only", run.parent.name]
    done = python("-m", "mixcct_jax", "sweep", *arguments)
    assert done.returncode == 0 and "1 of 1 runs are finished" in done.stderr
    assert "Supervised, step" not in done.stderr
    np.testing.assert_equal(read_weights(tmp_path / run.parent.name / "model"), read_weights(run))


def test_a_teacher_is_trained_once_and_changes_nothing(toy, trained, tmp_path, capfd, monkeypatch):
    monkeypatch.setenv("JAX_DISABLE_MOST_OPTIMIZATIONS", "1")  # Round as this process does.
    plus = {"method": "mixcct-plus", "plus.teacher": trained / "model", "plus.teacher_steps": 10}
    taught = toy.override(plus | {"train.rounds": 1})
    others = [{"plus.temperature": 1}, {}, {"train.refit": True}]
    runs = plan(Sweep.grid([taught.override(other) for other in others]).runs)
    assert Runner(tmp_path / "runs").run_all(runs) == []
    said = capfd.readouterr().err
    assert said.count("first, as a teacher") == 1 and "votes in its place" not in said
    train(taught, tmp_path / "alone")
    both = tmp_path / "runs" / runs[1].name, tmp_path / "alone"
    np.testing.assert_equal(*(read_weights(run / "model") for run in both))
    np.testing.assert_equal(*(Workdir(run).metrics()[-1]["loss"] for run in both))


@pytest.mark.parametrize(
    ("other", "is_shared"),
    [
        ({"plus.nearest": 9, "data.dictionary": (), "train.learning_rate": 0.1}, True),
        ({"seed": 1}, False),
        ({"data.fraction": 0.5}, False),
        ({"plus.teacher_steps": 11}, False),
        ({"plus.teacher": "another"}, False),
        ({"train.minutes": 5}, False),
        ({"method": "mixcct"}, False),
    ],
)
def test_only_equal_teachers_are_shared(toy, other, is_shared):
    taught = toy.override({"method": "mixcct-plus", "plus.teacher": toy.model.encoder})
    first, second = map(shared_teacher, plan(Sweep.grid([taught, taught.override(other)]).runs))
    assert first and (first == second) == is_shared


def test_a_run_with_a_record_is_finished_wherever_its_folder_is(swept, capsys, tmp_path):
    assert main([*swept[2], "--workdir", str(tmp_path), "--plan"]) == 0
    states = [line.split("\t")[3] for line in capsys.readouterr().out.splitlines()]
    assert states == ["to do", "finished", "finished"]


def test_a_record_has_its_runs_scores_and_counts_that_give_them(swept):
    folder = swept[0]
    for stored, run in zip(*(read_records([folder / n]) for n in ("results", "runs")), strict=True):
        assert vars(stored) == vars(run) | {"workdir": None}
        result = run.workdir.result()
        correct, predicted, gold = np.sum(stored.test_blocks, 1)
        assert 2 * correct / (predicted + gold) == pytest.approx(result["test"]["f1"])
        assert stored.test["f1"] == pytest.approx(result["test"]["f1"], abs=1e-6)
        assert (stored.sentences, stored.seed) == (40, 0)
        assert "float32" in stored.hardware


def test_the_report_of_work_folders_has_the_tsne(swept, capsys, tmp_path):
    folders = [str(swept[0] / name) for name in ("runs", "results")]
    assert main(["report", *folders, "--figures", str(tmp_path)]) == 0
    page = capsys.readouterr().out
    rows = [line.split(" | ") for line in page.splitlines() if line.startswith("| 100%")]
    found = [(method, steps, seeds) for _, method, steps, _minutes, seeds, *_ in rows]
    assert found == [("`supervised`", "25", "1"), ("`mixcct`", "25 + 36", "1")]
    [figure] = tmp_path.iterdir()
    assert figure.name in page and figure.read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("kept", "panels"), [("model", ["supervised", "mixcct"]), ("supervised", ["supervised"])]
)
def test_no_panel_is_named_after_a_method_whose_weights_lost(
    trained, tmp_path, monkeypatch, kept, panels
):
    run, figures = shutil.copytree(trained, tmp_path / "run"), []
    shutil.copytree(trained / kept, run / "model", dirs_exist_ok=True)
    save = Figure.savefig
    monkeypatch.setattr(Figure, "savefig", lambda f, *a, **k: (figures.append(f), save(f, *a, **k)))
    plot_states(Workdir(run), "Toy", tmp_path / "states.png")
    [figure] = figures
    assert [axes.get_title().split(":")[0] for axes in figure.axes] == panels
    assert ("mixcct did not beat" in figure.get_suptitle()) == (kept == "supervised")


def test_the_plotted_states_are_those_that_the_head_reads(trained):
    tagger, test = Tagger.load(trained, "float32"), read_labelled(trained / "test.jsonl")
    wanted = np.array([0, 7, 50])
    states = word_states(tagger, test, wanted)
    head = Head(len(tagger.labels), 1).apply({"params": tagger.params["head"]}, states)
    expected = np.concatenate([p for _, p in tagger.probabilities(test)])[wanted]
    np.testing.assert_allclose(np.exp(head), expected, atol=1e-5)


def test_what_is_no_finished_run_is_named(swept, capsys, tmp_path):
    [record] = (swept[0] / "results").glob("*-mixcct-*")
    (tmp_path / "other.json").write_text("[]")
    assert main(["report", str(tmp_path)]) == 2
    assert "holds no finished run" in capsys.readouterr().err

    shutil.copy(record, tmp_path)
    assert main(["report", str(tmp_path)]) == 0
    assert "other.json is no record" in capsys.readouterr().err

    newer = json.loads(record.read_text()) | {"format_version": 2}
    (tmp_path / record.name).write_text(json.dumps(newer))
    assert main(["report", str(tmp_path)]) == 2
    assert "format version 2" in capsys.readouterr().err


def test_a_finished_run_on_other_data_does_not_count(swept, toy, monkeypatch, capsys):
    runner, runs = Runner(swept[0] / "runs", swept[0] / "results"), plan(Sweep.grid(toy).runs)
    assert runner.run_all(runs) == []
    monkeypatch.setattr("mixcct_jax.training.inputs.digest", lambda paths: "edited")
    assert runner.run_all(runs) == runs
    assert "--data.dictionary has changed" in capsys.readouterr().err


@pytest.mark.parametrize("content", ['{"digests": {', "{}"])
def test_a_damaged_record_fails_only_its_own_run(swept, toy, tmp_path, capsys, content):
    runs = plan(Sweep.grid(toy, {"method": ["supervised", "mixcct"]}).runs)
    (tmp_path / f"{runs[0].name}.json").write_text(content)
    assert Runner(swept[0] / "runs", tmp_path).run_all(runs) == runs[:1]
    assert f"{runs[0].name}.json is damaged" in capsys.readouterr().err
    assert (tmp_path / f"{runs[1].name}.json").exists()
