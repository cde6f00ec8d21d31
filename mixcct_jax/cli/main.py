"""The `mixcct` command."""

import importlib
import io
import os
import sys
from collections.abc import Sequence
from typing import NoReturn

import tyro

from mixcct_jax.cli.allocator import restart_with_tuned_allocator
from mixcct_jax.cli.command import command_line
from mixcct_jax.config import DATA_FILES, flag
from mixcct_jax.errors import InputError
from mixcct_jax.messages import say
from mixcct_jax.stopping import signal_of, unwind_on_signals
from mixcct_jax.storage import writing

COMMANDS = {
    "train": "Train a tagger, or resume training.",
    "predict": "Tag text with a trained model.",
    "evaluate": "Score a model or its predictions, alone or against another.",
    "check": "Audit the data before training.",
    "adapt": "Go on with an encoder's pretraining, on your raw text.",
    "export": "Write a model as a Hugging Face folder.",
    "convert": "Print a labelled file in another format.",
    "match": "Label text with a dictionary's terms.",
    "suggest": "Pick the sentences most worth labelling.",
    "augment": "Mix labelled sentences into new ones, with SeqMix.",
    "active": "Simulate active learning on a labelled set.",
    "sweep": "Train a grid of runs, or list it.",
    "report": "Compare finished runs, in tables and figures.",
}
TRAINING_COMMANDS = ("train", "active", "sweep", "adapt")
LIST_FLAGS = (
    *map(flag, (*DATA_FILES, "data.type_map")),
    *("--labelled", "--committee", "--unlabeled", "--dictionary", "--type-map", "--dev", "--test"),
)
USAGE = "\n".join(
    ["usage: mixcct COMMAND [--help] ...", ""]
    + [f"  {name:<10}{summary}" for name, summary in COMMANDS.items()]
)


def program(*first_arguments: str) -> NoReturn:
    """The whole process: `mixcct`, `python -m mixcct_jax` or `train.py`."""
    arguments = [*first_arguments, *sys.argv[1:]]
    if arguments and arguments[0] in TRAINING_COMMANDS and not {"-h", "--help"} & {*arguments}:
        restart_with_tuned_allocator()
    unwind_on_signals()
    sys.exit(main(arguments))


def main(arguments: Sequence[str]) -> int:
    """Runs a command, and returns its exit status."""
    name, *rest = arguments or ["--help"]
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")
    try:
        with writing("The output", "Free some space, or send it elsewhere."):
            status = _run(name, rest)
            sys.stdout.flush()
        return status
    except InputError as error:
        say(f"Error: {error}")
        return 2
    except KeyboardInterrupt as stop:
        resume = f" To resume:\n  {command_line(*arguments)}" * (name in TRAINING_COMMANDS)
        say(f"Stopped.{resume}")
        return 128 + signal_of(stop)
    except BrokenPipeError:  # The reader, such as `head`, has had enough.
        return 0
    finally:
        _drop_unwritable_output()


def _run(name: str, arguments: Sequence[str]) -> int:
    if name in ("-h", "--help"):
        print(USAGE)
        return 0
    if name not in COMMANDS:
        raise InputError(f"There is no command {name!r}. Choose from {', '.join(COMMANDS)}.")
    _refuse_repeated_files(arguments)
    command = importlib.import_module(f"mixcct_jax.cli.{name}")
    if name in ("train", "active", "sweep", "check"):  # A flag names the file of their defaults.
        return command.run(arguments) or 0
    tyro.cli(command.run, args=arguments, prog=f"mixcct {name}")
    return 0


def _drop_unwritable_output() -> None:
    """Python would try it again at exit, and end with an error of its own."""
    for stream in (sys.stdout, sys.stderr):
        try:
            stream.flush()
        except OSError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def _refuse_repeated_files(arguments: Sequence[str]) -> None:
    """The parser would keep a flag's last use, and drop the other files."""
    names = [word.partition("=")[0].replace("_", "-") for word in arguments]
    for name in LIST_FLAGS:
        if names.count(name) > 1:
            is_single = name.endswith(("train", "dev", "test"))
            several = "a folder for several files" if is_single else "all of its values after it"
            raise InputError(f"{name} is given twice. Give it once, with {several}.")
