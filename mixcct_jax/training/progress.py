"""Shows how far a run is: a live bar on a terminal, and a line now and then elsewhere."""

import logging
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

import rich.console
import rich.progress

from mixcct_jax.messages import log
from mixcct_jax.training.costs import Costs
from mixcct_jax.training.schedule import Round

_LINE_SECONDS = 30


def duration(seconds: float) -> str:
    if seconds < 90:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 90 * 60 else f"{seconds / 3600:.1f} hours"


def place(round_: Round, done: int, total: int) -> str:
    name = f"Round {round_.number}" if round_.number else "Supervised"
    return f"{name}, step {done:,} of {total:,}"


@contextmanager
def progress(
    rounds: Sequence[Round], costs: Costs
) -> Iterator[Callable[[Round, int, float, float], None]]:
    """Gives the function to call with each step's round, number, loss and seconds."""
    console = rich.console.Console(stderr=True, force_jupyter=False)
    live = console.is_terminal and log.isEnabledFor(logging.INFO)
    columns = rich.progress.BarColumn(20), rich.progress.TextColumn("{task.description}")
    bar = rich.progress.Progress(*columns, console=console, transient=True, refresh_per_second=1)
    task = bar.add_task("Compiling", total=costs.remaining(rounds))
    expected = spent = 20 * costs.step[rounds[0].stage]  # So that a slow first step is not alone.
    shown = 0.0

    def advance(round_: Round, done: int, loss: float, seconds: float) -> None:
        nonlocal expected, spent, shown
        # The estimate is corrected by how the latest steps compare with it.
        expected = 0.95 * expected + costs.step[round_.stage]
        spent = 0.95 * spent + seconds
        if time.monotonic() - shown < (0.2 if live else _LINE_SECONDS):
            return
        shown, left = time.monotonic(), costs.remaining(rounds, done)
        text = (
            f"{place(round_, done, rounds[-1].steps.stop)}: loss {loss:.3f}, "
            f"about {duration(left * spent / expected)} left"
        )
        if live:
            bar.update(task, completed=costs.remaining(rounds) - left, description=text)
        else:
            log.info(text)

    if live:
        with bar:
            yield advance
    else:
        yield advance
