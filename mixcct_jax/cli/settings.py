"""Reads `--config`, `--workdir` and the flags of the settings, for the commands that train."""

import argparse
import shlex
import shutil
import sys
from collections.abc import Sequence
from pathlib import Path

import tyro

from mixcct_jax.config import DATA_FILES, Config, flag
from mixcct_jax.config_files import load_config
from mixcct_jax.errors import InputError
from mixcct_jax.messages import log
from mixcct_jax.validation import typed

_HELP = """{summary} Run again, the same command resumes.

--config FILE starts from a config file, or a shipped one such as {examples}.

--workdir DIR holds the run. By default it is a folder under runs/, named from the settings."""


def read_settings(
    command: str, arguments: Sequence[str], summary: str, examples: str
) -> tuple[Config, Path | None]:
    """The settings, and the work folder if one is named."""
    parser = argparse.ArgumentParser(f"mixcct {command}", add_help=False, allow_abbrev=False)
    parser.add_argument("--config")
    parser.add_argument("--workdir", type=Path)
    files, flags = parser.parse_known_args(arguments)
    names = [word.partition("=")[0].replace("_", "-") for word in flags]
    for name in map(flag, DATA_FILES):
        if names.count(name) > 1:  # The parser would keep the last, and drop the other files.
            raise InputError(
                f"{name} is given twice. Give it once, with a folder for several files. "
                "--data.unlabeled and --data.dictionary also take a list."
            )
    if command != "active" and any(name.startswith("--active.") for name in names):
        log.warning("The --active.* flags have no effect here. They are for `mixcct active`.")
    default = Config() if files.config is None else typed(load_config(files.config))
    description = _HELP.format(summary=summary, examples=examples)
    config = tyro.cli(
        Config, args=flags, default=default, prog=parser.prog, description=description
    )
    return config, files.workdir


def show_next_steps(workdir: Path) -> None:
    log.info(f"Curves: {workdir / 'curves.png'}")
    tag = shlex.join([_command(), "predict", str(workdir), "-"])
    log.info(f'To tag text:\n  echo "Your text here." | {tag}')


def _command() -> str:
    """How to call `mixcct`, also from a virtual environment that is not activated."""
    beside = Path(sys.executable).with_name("mixcct")
    return str(beside) if beside.exists() and shutil.which("mixcct") != str(beside) else "mixcct"
