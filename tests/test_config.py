import re
from pathlib import Path

import pytest

from mixcct_jax import Config, InputError, load_config
from mixcct_jax.cli.settings import read_settings
from mixcct_jax.config import default_workdir, flag, flatten
from mixcct_jax.corpora.catalog import corpus_of
from mixcct_jax.validation import validate

ROOT = Path(__file__).parent.parent


@pytest.mark.parametrize("name", ["laptop", "bc5cdr_chem", "bc5cdr_disease", "ncbi_disease"])
def test_the_papers_configs(name):
    config = validate(load_config(name))
    assert config == validate(load_config(ROOT / "configs" / f"{name}.py"))
    assert (config.method, config.model.head_layers) == ("mixcct", 2)
    assert ("bert-base-cased" if name == "laptop" else "biobert-v1.1") in config.model.encoder
    assert corpus_of(config.data.train).name == name.replace("_", "-")


WITH_TEXT = load_config("cpu").override({"data.train": Path("a.conll"), "data.unlabeled": "raw"})


@pytest.mark.parametrize(
    ("settings", "method"),
    [
        ({}, "mixcct-plus"),
        ({"model.encoder": "mine", "plus.teacher": "yours"}, "mixcct-plus"),
        ({"data.unlabeled": ()}, "supervised"),
        ({"method": "mixcct"}, "mixcct"),
        ({"model.encoder": "auto"}, "mixcct"),
        ({"data.language": "de"}, "mixcct"),
        ({"train.minutes": 5}, "mixcct"),
        ({"plus.teacher": "none"}, "mixcct"),
        ({"data.weak": "weak.jsonl"}, "mixcct"),
    ],
)
def test_the_method_is_the_best_that_the_data_allow(settings, method):
    config = validate(WITH_TEXT.override(settings))
    assert config.method == method and validate(config) == config


@pytest.mark.parametrize(
    ("command", "flags", "warns"),
    [("train", [], False), ("train", ["--method", "mixcct"], True), ("active", [], True)],
)
def test_the_recipes_flags_are_called_idle_only_where_they_are(capsys, command, flags, warns):
    recipe = ["--config", "cpu", "--data.unlabeled", "raw", "--plus.masking", "0"]
    read_settings(command, recipe + flags, "", "")
    assert ("have no effect" in capsys.readouterr().err) == warns


@pytest.mark.parametrize("flags", [["--plus.teacher", "none"], ["--plus.teacher-weight", "0"]])
def test_a_flag_that_changes_the_default_method_says_so(capsys, flags):
    read_settings("train", ["--config", "cpu", "--data.unlabeled", "raw", *flags], "", "")
    said = capsys.readouterr().err
    assert "the method is mixcct." in said and "no effect" not in said


def test_the_labelling_loop_trains_no_teacher_unasked():
    looped = validate(WITH_TEXT, has_pool=True)
    assert (looped.method, looped.data.unlabeled) == ("mixcct", ("raw",))


def test_the_default_work_folder_follows_what_changes_the_result():
    demo = load_config("demo")
    assert re.fullmatch(r"runs/demo-[0-9a-f]{8}", default_workdir(demo).as_posix())
    assert default_workdir(demo.override({"seed": 1})) != default_workdir(demo)
    assert default_workdir(demo.override({"train.checkpoint-seconds": 1})) == default_workdir(demo)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"train.epochs": 3}, "no setting 'train.epochs'"),
        ({"train.rounds": 2.5}, "--train.rounds must be of type int"),
        ({"loss.align": "words"}, "--loss.align must be one of"),
        ({"train.learning_rate": float("nan")}, "--train.learning-rate must be a finite"),
        ({"model.mix_layers": (2, 2)}, "--model.mix-layers must be different"),
    ],
)
def test_wrong_settings_from_python(settings, message):
    with pytest.raises(InputError, match=message):
        validate(load_config("demo").override(settings))


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("x = 1", "needs a get_config"),
        ("def get_config(:", r"SyntaxError.*line 1"),
        ("import mixcct_jax\ndef get_config():\n return mixcct_jax.Config(sed=1)", "line 3.*'sed'"),
    ],
)
def test_a_faulty_config_file(tmp_path, code, message):
    (tmp_path / "mine.py").write_text(code)
    with pytest.raises(InputError, match=message):
        load_config(tmp_path / "mine.py")


def test_the_manual_lists_every_setting():
    manual = (ROOT / "docs" / "settings.md").read_text()
    assert [name for name in flatten(Config()) if f"`{flag(name)}`" not in manual] == []
