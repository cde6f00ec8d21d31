"""Shows how far a run is: a live bar on a terminal, and a line now and then elsewhere."""

import collections
import logging
import statistics
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

import rich.console
import rich.progress

from mixcct_jax.messages import log
from mixcct_jax.training.costs import Costs
from mixcct_jax.training.schedule import Round

LINE_SECONDS = 30


def duration(seconds: float) -> str:
    if seconds < 90:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 90 * 60 else f"{seconds / 3600:.1f} hours"


def describe_step(round_: Round, done: int, total: int) -> str:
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
    # The estimate is corrected by the latest steps. Their median ignores a pause or a slow start.
    slowness = collections.deque([1.0] * 3, maxlen=31)
    shown = 0.0

    def advance(round_: Round, done: int, loss: float, seconds: float) -> None:
        nonlocal shown
        slowness.append(seconds / costs.step[round_.stage])
        if time.monotonic() - shown < (0.2 if live else LINE_SECONDS):
            return
        shown, left = time.monotonic(), costs.remaining(rounds, done)
        text = (
            f"{describe_step(round_, done, rounds[-1].steps.stop)}: loss {loss:.3f}, "
            f"about {duration(left * statistics.median(slowness))} left"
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
