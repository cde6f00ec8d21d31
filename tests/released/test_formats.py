"""What a release has stored opens whole in this version."""

import itertools
import json
import shutil
from pathlib import Path

import pytest

from mixcct_jax import Config, InputError, OnnxTagger, Tagger, active_learning, export, train
from mixcct_jax.active.folders import RoundFolder
from mixcct_jax.cli.main import main
from mixcct_jax.experiments.records import read_records
from mixcct_jax.storage import FORMAT_VERSIONS
from mixcct_jax.text.raw import RawText
from mixcct_jax.training.workdir import Workdir
from tests import tiny
from tests.released.make_samples import ADAPT

SAMPLES = sorted(Path(__file__).parent.glob("version-*"))


@pytest.fixture(params=SAMPLES, ids=lambda path: path.name)
def config(request, tmp_path, monkeypatch):
    """The samples' settings, in a copy of their folder. Their first encoder is gone."""
    monkeypatch.chdir(shutil.copytree(request.param, tmp_path / "samples"))
    return Config().override(read("settings.json"))


def read(name):
    return json.loads(Path(name).read_text())


def test_the_newest_format_has_samples():
    assert f"version-{max(FORMAT_VERSIONS.values())}" in [path.name for path in SAMPLES]


def test_a_model_gives_its_predictions_and_exports(config):
    expected = read("predictions.json")
    for entity in (entities := [e for record in expected for e in record["entities"]]):
        entity["score"] = pytest.approx(entity["score"], abs=2e-4)
    assert len(entities) >= 5
    assert (
        Tagger.load("finished/model", "float32").predict([r["text"] for r in expected]) == expected
    )
    export("finished", "exported")
    assert read("exported/config.json")["id2label"]["4"] == "I-PER"


def test_an_export_has_the_released_settings_and_a_newer_one_is_named(config):
    export("finished", "exported")
    described = read("exported/config.json")
    assert described["mixcct"] == read("export.json")
    described["mixcct"]["format_version"] = 99
    Path("exported/config.json").write_text(json.dumps(described))
    Path("exported/model.onnx").touch()
    with pytest.raises(InputError, match="export has format version 99"):
        OnnxTagger("exported")


def test_a_stopped_run_resumes_from_its_checkpoint(config):
    result = train(config, "stopped")
    assert (result["resumed_at"], result["test"]) == ([33], read("finished/result.json")["test"])
    own, then = ([x["loss"] for x in Workdir(Path(n)).metrics()] for n in ("stopped", "finished"))
    assert own == pytest.approx(then, rel=0.01)  # Another CPU rounds in its own way.


def test_results_and_records_open(config, capsys):
    assert train(config, "finished") == read("finished/result.json")
    [record], [run] = (read_records([Path(name)]) for name in ("record.json", "finished"))
    assert vars(record) == vars(run) | {"workdir": None}
    assert main(["report", "record.json", "active", "--no-tsne"]) == 0
    assert f"| {100 * record.test['f1']:.1f} |" in capsys.readouterr().out


def test_a_labelling_loop_goes_on_from_its_rounds(config):
    expected = read("active/result.json")
    Path("active/result.json").unlink()
    assert active_learning(config.override(tiny.LOOP), "active")["rounds"] == expected["rounds"]


def test_an_adapted_encoder_is_known_as_finished_and_trains(config, capsys):
    assert main(ADAPT) == 0 and "finished already" in capsys.readouterr().err
    settings = {"model.encoder": "adapted", "method": "supervised", "train.pretrain_steps": 80}
    assert train(config.override(settings), "new")["test"]["f1"] > 0.8


@pytest.mark.parametrize(
    ("file", "use"),
    [
        ("finished/model/tagger.json", lambda _: Tagger.load("finished")),
        ("finished/result.json", lambda config: train(config, "finished")),
        ("finished/run.json", lambda config: train(config, "finished")),
        ("stopped/checkpoints/33/checkpoint.json", lambda config: train(config, "stopped")),
        (
            "active/rounds/1/queried.json",
            lambda _: RoundFolder(Workdir(Path("active")), 1).selection(),
        ),
        ("record.json", lambda _: read_records([Path("record.json")])),
    ],
)
def test_a_newer_format_is_named_and_left_as_it_is(config, file, use):
    Path(file).write_text(json.dumps(read(file) | {"format_version": 99}))
    with pytest.raises(InputError, match=r"has format version 99.*or a newer one"):
        use(config)
    assert read(file)["format_version"] == 99


def test_a_stopped_run_keeps_the_sentences_that_it_began_on(config):
    """Its files would now be refused, as its test set is its training set."""
    run = read("stopped/run.json")
    run["digests"]["data.test"] = run["digests"]["data.train"]
    Path("stopped/run.json").write_text(json.dumps(run))
    result = train(config.override({"data.test": config.data.train}), "stopped")
    assert result["test"] == read("finished/result.json")["test"]


def test_fixed_steps_that_became_a_floor_are_the_same_run(config):
    floor = {"train.pretrain_steps": None, "train.min_steps": config.train.pretrain_steps}
    assert train(config.override(floor), "stopped")["resumed_at"] == [33]
    with pytest.raises(InputError, match=r"--train\.pretrain-steps was 25"):
        train(config.override(floor | {"train.min_steps": 26}), "finished")


def test_a_stored_score_on_training_sentences_gets_its_caveat(config):
    shutil.copy("finished/train.jsonl", "finished/test.jsonl")
    [caveat] = train(config, "finished")["caveats"]
    assert caveat.startswith("40 of 40 test sentences are also in train")
    export("finished", "exported")
    assert caveat in Path("exported/README.md").read_text()


@pytest.mark.parametrize("keeps_pool", [True, False])
def test_a_stopped_run_goes_on_though_its_raw_text_reads_otherwise(config, monkeypatch, keeps_pool):
    """A kept pool gives the same run. A new one gets new pseudo-labels."""
    shutil.copytree("stopped", "first")
    train(config, "first")
    if keeps_pool:
        shutil.copytree("first/pool", "stopped/pool")
        receipt = {key: read("first/pool/pool.json")[key] for key in ("key", "counts")}
        Path("stopped/pool/pool.json").write_text(json.dumps(receipt | {"key": "older"}))
    whole = RawText.__iter__
    monkeypatch.setattr(RawText, "__iter__", lambda text: itertools.islice(whole(text), 50))
    assert train(config, "stopped")["resumed_at"] == [33]
    losses = [[x["loss"] for x in Workdir(Path(name)).metrics()] for name in ("first", "stopped")]
    assert (losses[0] == losses[1]) == keeps_pool
