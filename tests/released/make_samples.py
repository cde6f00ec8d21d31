"""Writes the samples of a new format version: `python -m tests.released.make_samples FOLDER`.

Samples that are committed are never made again. They stand for what users have stored.
"""

import contextlib
import json
import shutil
import sys
from pathlib import Path
from unittest import mock

from mixcct_jax import Tagger, active_learning, export, train
from mixcct_jax.cli.main import main
from mixcct_jax.config import flatten
from mixcct_jax.experiments.records import from_workdir, write_record
from mixcct_jax.storage import read_json, write_json
from mixcct_jax.text.files import digest
from mixcct_jax.training.checkpoints import Checkpoints
from mixcct_jax.training.workdir import Workdir
from tests import tiny

TEXTS = ["we met Alan Turing in San Remo today", "Grace left Quito, and Ada WAS near Oslo.", ""]
ADAPT = ["adapt", "raw.txt", "--encoder", "encoder", "--output", "adapted"]


def forget_path(checkpoint):
    """Orbax notes where it wrote, which is no part of the format."""
    for note in checkpoint.glob("arrays/commit_success.txt"):
        note.write_text("")
    about = read_json(checkpoint / "checkpoint.json") | {"sha256": digest([checkpoint / "arrays"])}
    write_json(checkpoint / "checkpoint.json", about)


def write_samples():
    config = tiny.write_task(Path())
    Path("settings.json").write_text(json.dumps(flatten(config), indent=2))
    save = Checkpoints.save

    def save_one_and_stop(self, step, *rest):
        if step == 33:  # Inside a round, so that it holds pseudo-labels.
            save(self, step, *rest)
            raise KeyboardInterrupt

    with (
        mock.patch.object(Checkpoints, "save", save_one_and_stop),
        contextlib.suppress(KeyboardInterrupt),
    ):
        train(config.override({"train.checkpoint_seconds": 0}), "stopped")
    forget_path(Path("stopped/checkpoints/33"))
    train(config, "finished")
    write_record(from_workdir(Workdir(Path("finished"))), Path("record.json"))
    predictions = Tagger.load("finished", "float32").predict(TEXTS)
    Path("predictions.json").write_text(json.dumps(predictions, indent=2))
    export("finished", "exported")
    write_json(Path("export.json"), read_json(Path("exported/config.json"))["mixcct"])
    active_learning(config.override(tiny.LOOP), "active")
    tiny.write_masked_model(Path("encoder"))
    assert main(ADAPT) == 0
    for pattern in (
        "encoder",
        "exported",
        "*/pool",
        "finished/checkpoints",
        "**/*.png",
        "**/.lock",
    ):
        for path in list(Path().glob(pattern)):
            shutil.rmtree(path) if path.is_dir() else path.unlink()


if __name__ == "__main__":
    Path(sys.argv[1]).mkdir()
    with contextlib.chdir(sys.argv[1]):
        write_samples()
