"""A run beside the user's files, and a run whose own files have changed."""

import json
import shutil
from pathlib import Path

import pytest

from mixcct_jax import InputError, Tagger, export, train
from tests import tiny

BRIEF = {"train.pretrain_steps": 2, "train.rounds": 1, "train.round_steps": 2}
SUPERVISED = {"method": "supervised", "train.pretrain_steps": 2}


@pytest.mark.parametrize("workdir", [None, "."])
def test_the_raw_texts_folder_may_hold_the_run(toy, tmp_path, monkeypatch, capsys, workdir):
    monkeypatch.chdir(tmp_path)
    shutil.copy(toy.data.unlabeled[0], tmp_path)
    config = toy.override(BRIEF | {"data.unlabeled": "."})
    result = train(config, workdir)
    [file] = tmp_path.rglob("result.json")
    export(file.parent, "exported")
    file.unlink()
    assert train(config, workdir)["test"] == result["test"]
    assert "resuming after step 4" in capsys.readouterr().err


@pytest.mark.parametrize(
    "name", ["pool/pool.json", "pool/notes.txt", "pool", "run.json", "model/a"]
)
def test_the_users_files_are_never_overwritten(toy, save, name):
    file = save(f"mine/{name}", '{"mine": true}')
    with pytest.raises(InputError, match="holds files of something else"):
        train(toy.override(BRIEF), file.parents[name.count("/")])
    assert file.read_text() == '{"mine": true}'


def test_another_run_is_never_advised_away(toy, trained):
    with pytest.raises(InputError, match="--seed was 0") as refusal:
        train(toy.override({"seed": 1}), trained)
    assert "delete" not in str(refusal.value).lower()


def test_another_model_in_the_encoders_folder_is_refused(toy, tmp_path):
    encoder = tiny.write_encoder(tmp_path / "encoder", 0.05)
    config = toy.override(SUPERVISED | {"model.encoder": encoder})
    result = train(config, tmp_path / "run")
    (encoder / "README.md").write_text("A note changes nothing.")
    assert train(config, tmp_path / "run") == result
    tiny.write_encoder(encoder, 0.06)
    with pytest.raises(InputError, match=r"the content of --model\.encoder differs"):
        train(config, tmp_path / "run")
    taking_over = config.override({"method": "mixcct", "train.supervised_from": tmp_path / "run"})
    with pytest.raises(InputError, match=r"the content of --model\.encoder differs"):
        train(taking_over, tmp_path / "other")
    shutil.rmtree(encoder)
    assert train(config, tmp_path / "run") == result


@pytest.mark.parametrize("use", [Tagger.load, lambda model: export(model, model.parent / "out")])
def test_damaged_weights_are_refused(trained, tmp_path, use):
    model = Path(shutil.copytree(trained / "model", tmp_path / "model"))
    content = (model / "model.safetensors").read_bytes()
    (model / "model.safetensors").write_bytes(
        content[: len(content) // 2].ljust(len(content), b"\0")
    )
    with pytest.raises(InputError, match=r"model\.safetensors is damaged .*checksum"):
        use(model)


@pytest.mark.parametrize(("floor", "steps", "teachers"), [(3, 50, 15), (60, 60, 15)])
def test_steps_follow_the_data(toy, tmp_path, floor, steps, teachers):
    plus = {"method": "mixcct-plus", "plus.teacher": toy.model.encoder, "plus.teacher_steps": 2}
    settings = BRIEF | plus | {"train.pretrain_steps": None, "train.min_steps": floor}
    train(toy.override(settings), tmp_path)
    runs = [json.loads((tmp_path / name / "run.json").read_text()) for name in (".", "teacher")]
    assert [run["schedule"]["pretrain_steps"] for run in runs] == [steps, teachers]


def test_a_run_has_the_language_of_the_model_that_it_continues(toy, tmp_path):
    train(toy.override(SUPERVISED | {"data.language": "de"}), tmp_path / "first")
    config = toy.override(SUPERVISED | {"model.encoder": tmp_path / "first"})
    result = train(config, tmp_path / "second")
    assert Tagger.load(tmp_path / "second").language == "de"
    shutil.rmtree(tmp_path / "first")
    assert train(config, tmp_path / "second") == result
