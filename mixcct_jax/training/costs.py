"""What a schedule costs in seconds, and the schedule that a time budget buys."""

import bisect
import dataclasses
import functools
import math
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import jax
import numpy as np

from mixcct_jax.batches.shapes import choose_shape
from mixcct_jax.model import devices, hosts
from mixcct_jax.model.layers import product
from mixcct_jax.model.network import Params
from mixcct_jax.training.schedule import Round, Schedule
from mixcct_jax.training.stage import Report, Stage

_SUPERVISED_SHARE = 0.4  # Of a tight budget. A poor teacher would waste the rest.
_PRODUCT_SHARE = 0.7  # Roughly the part of a step that goes to matrix products.


@dataclass(frozen=True)
class Costs:
    """Seconds, without compilation."""

    step: dict[str, float]  # For each stage.
    dev: float
    labelling: float  # For the pseudo-labels of one joint step.
    labelling_all: float = math.inf  # A round labels each pool sentence at most once.

    def remaining(self, rounds: Sequence[Round], done: int = 0) -> float:
        seconds = 0.0
        for round_ in rounds:
            seconds += self.step[round_.stage] * len(
                range(max(done, round_.steps.start), round_.steps.stop)
            )
            seconds += self.dev * sum(point > done for point in round_.scored)
            if round_.stage == "joint" and done <= round_.steps.start:
                seconds += min(self.labelling * len(round_.steps), self.labelling_all)
        return seconds


def estimate_costs(stages: dict[str, Stage], dev_sentences: int) -> Costs:
    """From the speed of one matrix product, so that it is known before anything is compiled."""
    network = next(iter(stages.values())).network
    size = network.size
    pieces, hidden = 512 if devices.on_cpu() else 8192, size.hidden_size
    x, kernel = (
        jax.device_put(np.ones(shape, np.float32))
        for shape in [(pieces, hidden), (hidden, size.intermediate_size)]
    )
    multiply = functools.partial(jax.jit(product, static_argnums=2), x, kernel, network.bfloat16)
    seconds = min(_time(lambda: jax.block_until_ready(multiply())) for _ in range(5))
    # A block has two such products, four narrower ones, and twice as many on the way back.
    products = 3 * size.num_hidden_layers * (2 + 4 * size.hidden_size / size.intermediate_size)
    per_piece = seconds / pieces * products / _PRODUCT_SHARE
    steps = {name: per_piece * _pieces(stage, range(32)) for name, stage in stages.items()}
    return _with_inference(steps, stages, dev_sentences)


def measure_costs(stages: dict[str, Stage], dev_sentences: int, params: Params) -> Costs:
    """From each stage's first step, repeated on a copy of the weights."""
    steps = {}
    for name, stage in stages.items():
        state = stage.start(params)
        reports: list[Report] = []
        while len(reports) < 20 and hosts.leaders(sum(r.seconds for r in reports[1:]) < 1):
            state, _ = stage.run(state, range(1), lambda _: 0.0, report=reports.append)
        seconds = float(np.median([report.seconds for report in reports[1:]]))
        steps[name] = seconds * _pieces(stage, range(32)) / _pieces(stage, range(1))
        del state
    return _with_inference(steps, stages, dev_sentences)


def seconds_to_compile(stages: dict[str, Stage]) -> float:
    """What is still to come once each stage has taken a step."""
    seconds = 0.5 * min(stage.compile_seconds for stage in stages.values())  # For tagging.
    for stage in stages.values():
        # An accelerator's first step compiles all shapes, and a CPU's only its own.
        compiled = 1 if devices.on_cpu() else len(stage.ladder)
        programs = len(stage.ladder) * stage.programs_per_shape
        seconds += stage.compile_seconds * (programs - compiled) / compiled
    return seconds


def fit_schedule(
    full: Schedule, seconds: float, cost: Callable[[Schedule], float], keep_start: bool = False
) -> Schedule:
    """The longest schedule within `seconds`. Only the last stage grows past its `full` length."""

    def longest(schedule: Schedule, field: str, limit: int, budget: float) -> Schedule:
        def with_steps(steps: int) -> Schedule:
            return dataclasses.replace(schedule, **{field: steps})

        lengths = range(1, limit + 1)
        return with_steps(max(1, bisect.bisect(lengths, budget, key=lambda n: cost(with_steps(n)))))

    if not full.rounds:
        return longest(full, "pretrain_steps", 10**6, seconds)
    start = Schedule(full.pretrain_steps, 0, 0)
    if full.pretrain_steps and not keep_start:
        start = longest(start, "pretrain_steps", full.pretrain_steps, _SUPERVISED_SHARE * seconds)
    return longest(dataclasses.replace(start, rounds=full.rounds), "round_steps", 10**6, seconds)


def _with_inference(steps: dict[str, float], stages: dict[str, Stage], dev: int) -> Costs:
    name, stage = next(iter(stages.items()))
    gold = [sentence for step in range(32) for sentence in stage.sampler.draw(step).gold]
    length = sum(len(sentence.example.ids) for sentence in gold) / max(1, len(gold))
    sentence = steps[name] / _pieces(stage, range(32)) * length / 3  # Forward only.
    joint = stages.get("joint", stage)
    labelling = sentence * (2 if joint.asks_supervised() else 1)
    labelled, pool = len(joint.sampler.due(range(1))), len(joint.sampler.pool or ())
    return Costs(steps, sentence * dev, labelling * labelled, labelling * pool)


def _pieces(stage: Stage, steps: range) -> float:
    loads = (stage.packer.loads(stage.sampler.draw(step)) for step in steps)
    costs = [choose_shape(stage.ladder, load).cost(stage.mixed_share) for load in loads]
    return stage.config.train.accumulate * float(np.mean(costs))


def _time(function: Callable[[], object]) -> float:
    start = time.perf_counter()
    function()
    return time.perf_counter() - start
