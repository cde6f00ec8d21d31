"""`mixcct train`: read the settings, train, and print the result."""

import argparse
import shlex
import shutil
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import rich.box
import rich.console
import rich.table
import tyro

import mixcct_jax
from mixcct_jax.config import Config, default_workdir, load_config
from mixcct_jax.corpora.catalog import corpus_of
from mixcct_jax.errors import InputError
from mixcct_jax.messages import log
from mixcct_jax.validation import typed, validate

DESCRIPTION = """Train a tagger. Run again, the same command resumes.

--config FILE starts from a config file, or a shipped one such as demo, laptop or cpu.

--workdir DIR holds the run. By default it is a folder under runs/, named from the settings."""


def run(arguments: Sequence[str]) -> None:
    parser = argparse.ArgumentParser("mixcct train", add_help=False, allow_abbrev=False)
    parser.add_argument("--config")
    parser.add_argument("--workdir", type=Path)
    files, flags = parser.parse_known_args(arguments)
    names = [word.partition("=")[0].replace("_", "-") for word in flags]
    for name in (
        "--data.train",
        "--data.dev",
        "--data.test",
        "--data.unlabeled",
        "--data.dictionary",
    ):
        if names.count(name) > 1:  # The parser would keep the last, and drop the other files.
            raise InputError(
                f"{name} is given twice. Give it once, with a folder for several files. "
                "--data.unlabeled and --data.dictionary also take a list."
            )
    default = Config() if files.config is None else typed(load_config(files.config))
    config = tyro.cli(
        Config, args=flags, default=default, prog=parser.prog, description=DESCRIPTION
    )
    config = validate(config)
    workdir = files.workdir or default_workdir(config)

    result = mixcct_jax.train(config, workdir)
    print_result(result)
    print_published(config)
    log.info(f"Curves: {workdir / 'curves.png'}")
    tag = shlex.join([_command(), "predict", str(workdir), "-"])
    log.info(f'To tag text:\n  echo "Your text here." | {tag}')


def print_result(result: dict[str, Any]) -> None:
    models = {"supervised": result["supervised"], "final": result}
    if result["method"] == "supervised":
        del models["final"]
    columns = {
        f"{part} F1\n{name}": model[part]
        for part in ("dev", "test")
        for name, model in models.items()
        if model[part]
    }
    if not columns:
        print("Nothing was scored, as there is no dev or test set. The last weights are kept.")
        return
    table = rich.table.Table(box=rich.box.SIMPLE_HEAD)
    table.add_column("type", overflow="fold")
    for heading in columns:
        table.add_column(heading, justify="right")
    for name in sorted({name for scores in columns.values() for name in scores["types"]}):
        table.add_row(name, *(_f1(scores["types"].get(name)) for scores in columns.values()))
    table.add_row("all", *map(_f1, columns.values()), style="bold")
    rich.console.Console(markup=False, emoji=False).print(table)

    best = result["best"]
    chosen = "Dev chose" if result["dev"] else "With no dev set to choose, the run kept"
    print(f"{chosen} the model of step {best['step']:,}, in the {best['stage']} stage.")
    print(f"Scores: {result['scoring']}.")


def print_published(config: Config) -> None:
    corpus = corpus_of(config.data.train or "")
    if corpus and corpus.published:
        fraction = min(corpus.published, key=lambda share: abs(share - config.data.fraction))
        baseline, proposed = corpus.published[fraction]
        print(
            f"Youn et al. (2022) report test F1 {baseline:.2f} supervised and {proposed:.2f} with "
            f"Mixup-CCT, from {fraction:.0%} of the labels.\n{corpus.differences}"
        )


def _f1(scores: dict[str, Any] | None) -> str:
    return f"{100 * scores['f1']:.1f}" if scores else "-"


def _command() -> str:
    """How to call `mixcct`, also from a virtual environment that is not activated."""
    beside = Path(sys.executable).with_name("mixcct")
    return str(beside) if beside.exists() and shutil.which("mixcct") != str(beside) else "mixcct"
