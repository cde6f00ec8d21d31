import json
import re
import shutil
import signal
from pathlib import Path

import datasets
import numpy as np
import pytest
import safetensors.numpy

from mixcct_jax import train
from mixcct_jax.adaptation import loop
from mixcct_jax.adaptation.model import MaskedModel, read_masked_model
from mixcct_jax.batches.rows import Rows
from mixcct_jax.cli.main import main
from mixcct_jax.errors import InputError
from tests import tiny
from tests.training.test_faults import handling


@pytest.fixture(scope="module")
def command(toy, tmp_path_factory):
    encoder = tiny.write_masked_model(tmp_path_factory.mktemp("masked"))
    settings = ["--learning-rate", "0.02", "--passes", "6", "--precision", "float32"]
    return ["adapt", *toy.data.unlabeled, "--encoder", str(encoder), *settings]


@pytest.fixture(scope="module")
def adapted(command, tmp_path_factory):
    folder = tmp_path_factory.mktemp("adapted")
    assert main([*command, "--output", str(folder)]) == 0
    return folder


def weights(folder):
    return safetensors.numpy.load_file(folder / "model.safetensors")


def test_the_loss_falls_on_several_devices(python, command, tmp_path):
    program = "from mixcct_jax.adaptation import loop; loop.LINE_SECONDS = 0\n"
    program += "import sys; from mixcct_jax.cli.main import main; sys.exit(main(sys.argv[1:]))"
    done = python("-c", program, *command, "--output", tmp_path, devices=3)
    assert done.returncode == 0, done.stderr
    losses = [float(loss) for loss in re.findall(r"loss (\S+),", done.stderr)]
    assert losses[0] == pytest.approx(np.log(len(tiny.VOCABULARY)), abs=0.2)  # A blind guess.
    assert np.mean(losses[-3:]) < losses[0] - 1.5


def test_a_tagger_trains_on_the_adapted_encoder(toy, command, adapted, tmp_path):
    before, after = weights(Path(command[3])), weights(adapted)
    name = "encoder.layer.0.output.dense.weight"
    assert np.abs(after[f"bert.{name}"] - before[name]).max() > 0.02
    files = ["adaptation.json", "config.json", "model.safetensors", "vocab.txt"]
    assert sorted(path.name for path in adapted.glob("[!.]*")) == files
    settings = {"model.encoder": str(adapted), "method": "supervised", "train.pretrain_steps": 80}
    assert train(toy.override(settings), tmp_path)["test"]["f1"] > 0.8


def test_a_stopped_run_resumes_to_the_same_weights(
    toy, command, adapted, tmp_path, monkeypatch, capsys
):
    def press_at_step_5(self, done, loss):
        if done == 5:
            signal.raise_signal(signal.SIGINT)

    source, output = shutil.copytree(command[3], tmp_path / "source"), tmp_path / "output"
    command = [*command, "--encoder", str(source), "--output", str(output)]
    monkeypatch.setattr(loop._Line, "add", press_at_step_5)
    with handling(signal.SIGINT, signal.default_int_handler):
        assert main(command) == 130
    with pytest.raises(InputError, match=r"output is not finished.* repeat it to resume"):
        train(toy.override({"model.encoder": str(output)}), tmp_path / "tagger")
    shutil.rmtree(source)
    assert main([*command, "--seed", "1"]) == 2
    assert main(command) == 0
    said = capsys.readouterr().err
    assert "another way (--seed 0)" in said and "Resuming after step 5." in said
    np.testing.assert_equal(weights(output), weights(adapted))
    assert {path.name for path in output.iterdir()} == {path.name for path in adapted.iterdir()}


def test_weights_that_overflow_in_the_last_step_are_not_saved(command, tmp_path, capsys):
    (raw := tmp_path / "raw.txt").write_text("we met Ada in Lima today\n")
    flags = ["--encoder", command[3], "--passes", "1", "--learning-rate", "1e30"]
    assert main(["adapt", str(raw), *flags, "--output", str(tmp_path / "new")]) == 2
    assert re.search("overflowed at step 1,.* lower --learning-rate", capsys.readouterr().err)
    assert not (tmp_path / "new" / "model.safetensors").exists()
    assert not list((tmp_path / "new").rglob("checkpoints/*"))


def test_a_finished_folder_is_never_trained_again(toy, command, adapted, tmp_path, capsys):
    folder = shutil.copytree(adapted, tmp_path / "copy")
    command = [*command, "--output", str(folder)]
    assert main(command) == 0 and "finished already" in capsys.readouterr().err
    assert main([*command, "--dev", toy.data.dev, "--format", "sentences"]) == 2
    assert "another way (dev or test text, flags for reading)" in capsys.readouterr().err
    stored = json.loads((folder / "adaptation.json").read_text())
    (folder / "adaptation.json").write_text(json.dumps(stored | {"format_version": 99}))
    assert main(command) == 2 and "format version 99" in capsys.readouterr().err
    np.testing.assert_equal(weights(folder), weights(adapted))


def test_dev_and_test_are_left_out_and_a_failed_start_blocks_nothing(
    command, tmp_path, monkeypatch, capsys
):
    monkeypatch.chdir(tmp_path)
    splits = {"train": ["in Lima"], "validation": ["to Oslo", "we saw"], "test": ["Ada left"]}
    Path("raw.csv").write_text("review,other\nto Oslo,a\nwe saw,b\nAda left,c\n")
    rows = {n: [{"tokens": x.split(), "ner_tags": ["O", "O"]} for x in splits[n]] for n in splits}
    parts = {name: datasets.Dataset.from_list(rows[name]) for name in rows}
    datasets.DatasetDict(parts).save_to_disk("set")
    Path("test.jsonl").write_text('{"text": "Ada left", "entities": []}\n')
    command = ["adapt", "raw.csv", *command[2:], "--text-column", "review", "--output", "new"]
    assert main([*command, "--dev", "set", "--test", "test.jsonl"]) == 2
    assert capsys.readouterr().err.endswith("3 overlapping dev or test). Name other text.\n")
    assert main([*command, "--test", "set"]) == 0
    assert "2 unlabeled sentences" in capsys.readouterr().err


def test_it_learns_to_guess_a_piece_from_its_context(command, tmp_path):
    rng, topics = np.random.default_rng(0), [["Ada", "Alan", "Grace"], ["Lima", "Oslo", "Remo"]]
    lines = [" ".join(rng.choice(words, 6)) for _ in range(400) for words in topics]
    (raw := tmp_path / "raw.txt").write_text("\n".join(lines))
    settings = ["--output", str(tmp_path / "new"), "--passes", "30", "--learning-rate", "0.01"]
    assert main(["adapt", str(raw), *command[2:], *settings]) == 0
    params = {"params": read_masked_model(str(tmp_path / "new"), tiny.SIZE)}
    for words in topics:
        pieces = ["[CLS]", words[0], "[MASK]", *words, words[1], "[SEP]"]
        rows = Rows.empty(1, len(pieces), 0)
        rows.write(0, np.array([*map(tiny.VOCABULARY.index, pieces)]), len(pieces))
        logits = MaskedModel(tiny.SIZE).apply(params, rows, np.array([2]))
        assert tiny.VOCABULARY[logits.argmax()] in words


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["raw.txt", "--encoder", "headless"], r"headless has no masked-language head.* --encoder"),
        (["raw.txt", "--output", "headless"], "headless holds other files"),
        (["raw.txt", "--output", "raw.txt"], "raw.txt cannot be a work folder.* --output"),
        (["raw.txt", "--passes", "0"], "--passes must be at least 1"),
        (["raw.txt", "--learning-rate", "0"], "--learning-rate must be a finite number above 0"),
        (["raw.txt", "--learning-rate", "1e30"], "The loss became nan.* --learning-rate"),
        (["raw.txt", "--test", "absent.conll"], "absent.conll does not exist"),
        (["."], r"new would be read as part of \."),
        (["raw.txt", "--encoder", "maskless"], r"maskless has neither the piece \[MASK\]"),
        (["raw.txt", "--dev", "a", "--dev", "b"], "--dev is given twice"),
        (["absent.txt"], "absent.txt does not exist"),
        (["-"], "can be read only once"),
        ([], "Name files or folders of raw text"),
    ],
)
def test_a_mistake_gets_one_message(command, tmp_path, monkeypatch, capsys, arguments, message):
    monkeypatch.chdir(tmp_path)
    shutil.copy(command[1], "raw.txt")
    tiny.write_encoder(tmp_path / "headless")
    vocabulary = tiny.write_masked_model(tmp_path / "maskless") / "vocab.txt"
    vocabulary.write_text(vocabulary.read_text().replace("[MASK]", "[OTHER]"))
    files, flags = arguments[:1], ["--encoder", command[3], "--output", "new", *arguments[1:]]
    assert main(["adapt", *files, *flags]) == 2
    assert re.match(f"Error: .*{message}", capsys.readouterr().err.splitlines()[-1])
    assert not Path("new/config.json").exists()
