import json
from pathlib import Path

import pytest

from mixcct_jax.cli.main import main
from mixcct_jax.cli.train import print_published, print_result
from mixcct_jax.config import Config, flag, flatten
from mixcct_jax.config_files import load_config
from mixcct_jax.training.workdir import Workdir

FILES = ("data.train", "data.dev", "data.unlabeled", "data.dictionary")


def as_flags(config):
    default, flags = flatten(Config()), []
    for name, value in flatten(config).items():
        if value != default[name]:
            flags += [flag(name), *map(str, value if isinstance(value, tuple) else [value])]
    return flags


def status(arguments):
    try:
        return main(arguments)
    except SystemExit as stop:
        return stop.code


@pytest.mark.parametrize(
    ("flags", "content", "expected"),
    [
        (["--data.train", "absent.conll"], None, ["absent.conll does not exist"]),
        (["--data.unlabeled", "absent.txt"], None, ["absent.txt does not exist"]),
        (["--config", "absent.py"], None, ["absent.py", "laptop"]),
        (["--data.train", "x.conll"], "in\tO\nLima\n", ["x.conll, line 2"]),
        (["--data.unlabeled", "x.jsonl"], '{"text": "a"}\n{"text', ["x.jsonl, line 2"]),
        (["--train.epochs", "3"], None, ["--train.epochs"]),
        (["--train.rounds", "many"], None, ["--train.rounds"]),
        (["--model.mix-layers", "1", "3"], None, ["--model.mix-layers has 3", "from 1 to 2"]),
        (["--model.mix-layers", "0"], None, ["--model.mix-layers", "counted from 1"]),
        (["--data.train", "x.conll"], "", ["x.conll: the training set is empty"]),
        (["--data.train", "x.conll"], "in\tO\n", ["x.conll: the training set has no entity"]),
        (["--data.dev", "x.conll"], "in\tO\n", ["x.conll: the dev set has no entity"]),
        (["--data.fraction", "0.001"], None, ["--data.fraction 0.001 leaves 0"]),
        (["--data.fraction", "20"], None, ["--data.fraction must be above 0 and at most 1"]),
        (["--data.dictionary", "x.txt"], "Lima\nAda\n", ["--data.dictionary-type"]),
        (["--method", "mixcct", "--data.unlabeled"], None, ["--data.unlabeled", "--method superv"]),
        (["--model.encoder", "./no/such/folder"], None, ["--model.encoder"]),
        (["--data.unlabeled", "a", "--data.unlabeled", "b"], None, ["given twice"]),
        (["--workdir", "x.txt"], "", ["x.txt cannot be a work folder"]),
    ],
)
def test_a_mistake_gets_one_message_before_any_model_is_loaded(
    toy, tmp_path, monkeypatch, capsys, flags, content, expected
):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delattr("mixcct_jax.encoder.Encoder.splitter")
    monkeypatch.delattr("mixcct_jax.encoder.Encoder.params")
    if content is not None:
        Path(flags[1]).write_text(content)
    given = toy.override({f[2:]: flatten(Config())[f[2:]] for f in flags if f[2:] in FILES})
    assert status(["train", *as_flags(given), *flags]) == 2
    out, err = capsys.readouterr()
    assert out == ""
    # A message is one line that starts with "Error:", or the flag parser's one box.
    lines = [line for line in err.splitlines() if line.startswith(("Error:", "╭"))]
    assert len(lines) == 1 and "Traceback" not in err
    assert [part for part in expected if part not in err] == []


def test_help_and_unknown_commands(capsys):
    assert status([]) == 0
    assert status(["train", "--help"]) == 0
    out = capsys.readouterr().out
    assert all(word in out for word in ("predict", "--config", "--workdir", "--data.train"))
    assert status(["trian"]) == 2
    assert "no command 'trian'" in capsys.readouterr().err


def test_train_py_on_three_devices_learns_what_one_does(toy, python, tmp_path):
    short = {"train.pretrain_steps": 12, "train.rounds": 1, "train.round_steps": 4}
    flags = as_flags(toy.override(short | {"model.dropout": 0.0, "train.learning_rate": 1e-3}))
    done = python("train.py", *flags, "--workdir", tmp_path / "three", devices=3)
    assert done.returncode == 0, done.stderr
    for said in ("3 x cpu", "float32", "train 40", "terms match", "of the pool", "left", "predict"):
        assert said in done.stderr
    assert all(word in done.stdout for word in ("supervised", "final", "LOC", "PER"))
    assert status(["train", *flags, "--workdir", str(tmp_path / "one")]) == 0

    one, three = Workdir(tmp_path / "one"), Workdir(tmp_path / "three")
    assert three.result()["devices"] == 3
    for a, b in zip(one.metrics(), three.metrics(), strict=True):
        for term in {"strong", "weak", "consistency"} & set(a):
            assert b[term] == pytest.approx(a[term], rel=1e-3)


def test_a_finished_run_prints_its_result(toy, trained, capsys):
    assert status(["train", *as_flags(toy), "--workdir", str(trained)]) == 0
    out, err = capsys.readouterr()
    assert "finished already" in err
    [row] = [line for line in out.splitlines() if line.split()[:1] == ["all"]]
    assert row.split()[-1] == f"{100 * Workdir(trained).result()['test']['f1']:.1f}"


def test_type_names_stay_text_in_the_table(trained, capsys):
    result = Workdir(trained).result()
    result["test"]["types"]["[/bold]:smile:"] = {"f1": 0.5}
    print_result(result)
    assert "[/bold]:smile:" in capsys.readouterr().out


def test_a_papers_config_prints_the_published_figure(capsys):
    print_published(load_config("laptop").override({"data.fraction": 0.2}))
    out = capsys.readouterr().out
    assert all(part in out for part in ("68.12", "80.16", "20%", "28,063"))
    assert "This run differs" not in out


@pytest.mark.parametrize(
    ("setting", "value"),
    [
        ("data.dictionary", ("terms.txt",)),
        ("data.dictionary", ()),
        ("data.unlabeled", ("laptop:unlabeled", "more.txt")),
        ("data.dev", None),
        ("data.test", "mine.conll"),
    ],
)
def test_other_files_are_not_described_as_the_built_in_ones(capsys, setting, value):
    print_published(load_config("laptop").override({setting: value}))
    assert capsys.readouterr().out.endswith(f"This run differs in --{setting}.\n")


def test_predict_keeps_ids_and_order(trained, tmp_path, capsys):
    path = tmp_path / "texts.jsonl"
    path.write_text('{"id": 7, "text": "we left Lima"}\n{"id": 8, "text": ""}\n')
    assert status(["predict", str(trained), str(path)]) == 0
    first, second = map(json.loads, capsys.readouterr().out.splitlines())
    assert (first["id"], first["entities"][0]["text"]) == (7, "Lima")
    assert second == {"id": 8, "text": "", "entities": []}


def test_predict_reads_standard_input_and_writes_conll(trained, python):
    done = python(
        "-m", "mixcct_jax", "predict", trained / "model", "-", "--to", "conll", input="we met Ada"
    )
    assert (done.returncode, done.stdout.split()) == (0, ["we", "O", "met", "O", "Ada", "B-PER"])


def test_convert_and_match(toy, capsys):
    assert status(["convert", toy.data.dev]) == 0
    assert len(capsys.readouterr().out.splitlines()) == 21
    assert status(["match", *toy.data.dictionary, toy.data.dev]) == 0
    records = map(json.loads, capsys.readouterr().out.splitlines())
    assert {e["text"] for r in records for e in r["entities"]} == {"Lima", "San Remo", "Ada"}


def test_built_in_files_stay_utf8_beside_the_users_encoding(tmp_path, capsys):
    (tmp_path / "text.txt").write_text("Café garlic", "utf-16")
    assert status(["match", "demo:dictionary", f"{tmp_path}/text.txt", "--encoding", "utf-16"]) == 0
    record = json.loads(capsys.readouterr().out)
    assert (record["text"], record["entities"][0]["text"]) == ("Café garlic", "garlic")


@pytest.mark.parametrize(
    ("name", "content", "code", "said"),
    [
        ("a.conll", "EU B-ORG B-NP\nrejects O B-VP\n", 0, "tags from column 2"),
        ("a.jsonl", '{"words": ["Lima"], "tags": ["B-LOC"], "entities": []}', 2, "disagree"),
        ("a.jsonl", '{"words": ["in", ""], "tags": ["O", "B-LOC"]}', 2, "empty word"),
    ],
)
def test_ambiguous_labels_are_not_read_in_silence(tmp_path, capsys, name, content, code, said):
    (tmp_path / name).write_text(content)
    assert status(["convert", str(tmp_path / name)]) == code
    assert said in capsys.readouterr().err
