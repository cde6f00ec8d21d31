"""Times contestants in turns, each in a process of its own, so that noise hits all alike."""

import multiprocessing
import os
import resource
import statistics
import sys
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from typing import Any, NamedTuple
from unittest import mock


class Ready(NamedTuple):
    """A contestant after its warm-up."""

    take_turn: Callable[[int], float]  # Does that turn's work to its end, and returns how much.
    notes: dict[str, Any]
    # Untimed, before each turn. A process that has waited must get its memory and caches back.
    lead_in: Callable[[], object] = lambda: None


class Contestant(NamedTuple):
    prepare: Callable[[], Ready]
    allocator: str = ""  # GLIBC_TUNABLES, which a process reads at its start.


def in_own_process(function: Callable[..., Any], *arguments: Any) -> Any:
    with _process() as process:
        return process.submit(function, *arguments).result()


def contest(count: int, contestants: dict[str, Contestant]) -> dict[str, dict[str, Any]]:
    """Each contestant's work a second, as median and range, its peak memory, and its notes."""
    with ExitStack() as stack:
        processes, figures = {}, {}
        for name, (prepare, allocator) in contestants.items():
            print(f"Warming up: {name}", file=sys.stderr, flush=True)
            with mock.patch.dict(os.environ, GLIBC_TUNABLES=allocator):
                processes[name] = stack.enter_context(_process())
                figures[name] = processes[name].submit(_prepare, prepare).result()
        turns = [
            {name: process.submit(_rate, turn).result() for name, process in processes.items()}
            for turn in range(count)
        ]
        for name, process in processes.items():
            rates = [turn[name] for turn in turns]
            spread = {"median": statistics.median(rates), "min": min(rates), "max": max(rates)}
            figures[name] = spread | {"peak_gb": process.submit(peak_gb).result()} | figures[name]
    return figures


def seconds_of(function: Callable[..., object], *arguments: Any) -> float:
    start = time.perf_counter()
    function(*arguments)
    return time.perf_counter() - start


def peak_gb() -> float:
    unit = 1 if sys.platform == "darwin" else 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / 1e9


def _process() -> ProcessPoolExecutor:
    return ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))


_ready: list[Ready] = []  # In a contestant's own process.


def _prepare(prepare: Callable[[], Ready]) -> dict[str, Any]:
    _ready.append(prepare())
    return _ready[0].notes


def _rate(turn: int) -> float:
    _ready[0].lead_in()
    start = time.perf_counter()
    return _ready[0].take_turn(turn) / (time.perf_counter() - start)
