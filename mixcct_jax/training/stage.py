"""A stage of training, and the loop that runs its steps. No files or scores are known here."""

import functools
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import jax
import numpy as np
import optax

from mixcct_jax.batches.draw import Sampler
from mixcct_jax.batches.labels import PseudoLabels
from mixcct_jax.batches.pack import Packer
from mixcct_jax.batches.shapes import Shape, fit_ladder
from mixcct_jax.config import Config
from mixcct_jax.errors import InputError
from mixcct_jax.model import devices
from mixcct_jax.model.inference import word_probabilities
from mixcct_jax.model.network import Network, Params
from mixcct_jax.training.step import State, Terms, compile_step, make_optimizer

SAMPLED_STEPS = 512  # The draws that the shapes are fitted to.


class Report(NamedTuple):
    """One finished step."""

    step: int  # Steps done in this stage.
    terms: dict[str, float]
    seconds: float  # Without compilation.


@dataclass(frozen=True)
class Stage:
    """What is trained, and on which draws."""

    network: Network
    sampler: Sampler
    config: Config
    padding: int

    @functools.cached_property
    def packer(self) -> Packer:
        return Packer(self.config.loss.align, devices.count(), self.padding)

    @functools.cached_property
    def step(self) -> devices.Parallel:
        return compile_step(self.network, self.config.loss, make_optimizer(self.config.train))

    @property
    def mixed_share(self) -> float:
        """The blocks that mixed rows pass, in encoder depths."""
        return sum(1 - k / self.network.size.num_hidden_layers for k in self.network.mix_layers)

    @functools.cached_property
    def ladder(self) -> list[Shape]:
        sample = [self.packer.loads(self.sampler.draw(step)) for step in range(SAMPLED_STEPS)]
        return fit_ladder(sample, self.config.train.shapes, self.mixed_share)

    def start(self, params: Params, adam: dict[str, Any] | None = None) -> State:
        """A copy of `params` with random weights for missing heads, and fresh or saved moments."""
        params = self.network.with_new_heads(params, self.config.seed)
        shapes = jax.eval_shape(make_optimizer(self.config.train).init, params)
        zeros = jax.tree.map(lambda moment: np.zeros(moment.shape, moment.dtype), shapes)
        return devices.replicate(State(params, optax.tree.set(zeros, **adam or {})))

    def pseudo_label(self, params: Params, steps: range) -> PseudoLabels:
        """Labels only the pool examples that these steps will draw."""
        pool, due = self.sampler.pool, self.sampler.due(steps)
        assert pool is not None
        examples = (pool[int(index)][0] for index in due)
        return PseudoLabels.collect(
            due, word_probabilities(self.network, params, examples, self.padding)
        )

    def run(
        self,
        state: State,
        steps: range,
        rate: Callable[[int], float],
        pseudo: PseudoLabels | None = None,
        report: Callable[[Report], None] = lambda report: None,
        pause: Callable[[], bool] = lambda: False,
    ) -> tuple[State, int]:
        """Runs `steps`, or until `pause` says so. Returns the state and the steps now done.

        The host stays one step ahead: it packs and queues a batch while the last one runs.
        """
        ladder, clock = self.ladder, self._clock()
        next(clock)

        def finish(step: int, terms: Terms) -> None:
            values = {name: float(value) for name, value in jax.device_get(terms).items()}
            if not np.isfinite(values["loss"]):
                raise InputError(
                    f"The loss became {values['loss']} at step {step + 1} of the stage. "
                    "Start a new run with a lower --train.learning-rate."
                )
            report(Report(step + 1, values, next(clock)))

        running = None
        for step in steps:
            batches = self.packer.pack(self.sampler.draw(step, pseudo), ladder)
            seed_and_step = np.array([*self.sampler.seed, step], np.uint32)
            state, terms = self.step(state, batches, seed_and_step, np.float32(rate(step)))
            if running:
                finish(*running)
            running = step, terms
            if pause():
                break
        assert running is not None
        finish(*running)
        return state, running[0] + 1

    def _clock(self) -> Iterator[float]:
        """The time since the last reading, less any spent compiling."""
        last = time.perf_counter() - self.step.compile_seconds
        while True:
            now = time.perf_counter() - self.step.compile_seconds
            yield now - last
            last = now
