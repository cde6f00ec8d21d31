"""Reads `--config`, `--workdir` and the flags of the settings, for training and for `check`."""

import argparse
import dataclasses
from collections.abc import Sequence
from pathlib import Path

import tyro

from mixcct_jax.cli.command import command_line
from mixcct_jax.config import PLUS, Config
from mixcct_jax.config_files import load_config
from mixcct_jax.messages import log
from mixcct_jax.validation import chosen_method, typed

_HELP = """{summary}

--config FILE starts from a config file, or a shipped one such as {examples}."""
_WORKDIR_HELP = """

--workdir DIR holds the run. By default it is a folder under runs/, named from the settings. Run
again, the same command resumes."""


def read_settings(
    command: str, arguments: Sequence[str], summary: str, examples: str
) -> tuple[Config, Path | None]:
    """The settings, and the work folder if one is named."""
    parser = argparse.ArgumentParser(f"mixcct {command}", add_help=False, allow_abbrev=False)
    parser.add_argument("--config")
    parser.add_argument("--workdir", type=Path)
    files, flags = parser.parse_known_args(arguments)
    default = Config() if files.config is None else typed(load_config(files.config))
    description = _HELP.format(summary=summary, examples=examples) + _WORKDIR_HELP * (
        command != "check"
    )
    config = tyro.cli(
        Config, args=flags, default=default, prog=parser.prog, description=description
    )
    if command != "active" and config.active != default.active:
        log.warning("The --active.* flags have no effect here. They are for `mixcct active`.")
        config = dataclasses.replace(config, active=default.active)
    if config.seqmix.variant == "none" and config.seqmix != dataclasses.replace(
        default.seqmix, variant="none"
    ):
        log.warning("The --seqmix.* flags have no effect without a --seqmix.variant.")
    method, without_flags = (
        chosen_method(dataclasses.replace(config, plus=plus), command == "active")
        for plus in (config.plus, default.plus)
    )
    if method != PLUS and without_flags == PLUS:
        log.warning(f"With no teacher the method is {method}. --method {PLUS} keeps the recipe.")
    elif method != PLUS and config.plus != default.plus:
        log.warning(f"The --plus.* flags have no effect without --method {PLUS}.")
    return config, files.workdir


def show_next_steps(workdir: Path) -> None:
    log.info(f"Curves: {workdir / 'curves.png'}")
    tag = command_line("predict", str(workdir), "-")
    log.info(f'To tag text:\n  echo "Your text here." | {tag}')
