"""The steps of masked-language training."""

import functools
import math
import statistics
import time
from dataclasses import dataclass
from typing import Any

import jax
import numpy as np
import optax

from mixcct_jax.adaptation.cloze import Cloze, fill_rows, make_clozes
from mixcct_jax.adaptation.model import MaskedModel
from mixcct_jax.batches.draw import TaggedExamples
from mixcct_jax.batches.pieces import Splitter
from mixcct_jax.config import TrainConfig
from mixcct_jax.errors import InputError
from mixcct_jax.messages import log
from mixcct_jax.model import devices
from mixcct_jax.model.network import Params
from mixcct_jax.training.checkpoints import Checkpoints, check_finite
from mixcct_jax.training.progress import LINE_SECONDS, duration
from mixcct_jax.training.saving import NextSave
from mixcct_jax.training.schedule import rise_and_fall
from mixcct_jax.training.step import State, apply_gradient, dropout_key, make_optimizer

ROWS = 8  # In a step, over all devices.
_STAGE = 2  # Keeps its randomness apart from that of a tagger's two stages.
_REMEDY = "Start again in a new folder, with a lower --learning-rate."


def masked_step(
    state: State,
    cloze: Cloze,
    seed_and_step: jax.Array,
    rate: jax.Array,
    *,
    model: MaskedModel,
    optimizer: optax.GradientTransformation,
) -> tuple[State, jax.Array]:
    def loss(params: Params) -> jax.Array:
        rngs = {"dropout": dropout_key(seed_and_step)}
        logits = model.apply({"params": params}, cloze.rows, cloze.asked, True, rngs=rngs)
        losses = optax.softmax_cross_entropy_with_integer_labels(logits, cloze.answers)
        return (losses * cloze.weights).sum()

    value, grads = devices.sum_over_devices(jax.value_and_grad(loss)(state.params))
    return apply_gradient(state, grads, rate, optimizer), value


@dataclass(frozen=True, kw_only=True)
class Passes:
    """Passes over the pool. A step follows from its number alone, so a resumed run is the same."""

    model: MaskedModel
    pool: TaggedExamples
    splitter: Splitter
    count: int
    config: TrainConfig
    seed: int

    @functools.cached_property
    def _rows(self) -> list[np.ndarray]:
        lengths = np.array([len(self.pool[index][0].ids) for index in range(len(self.pool))])
        rng = np.random.default_rng([self.seed, _STAGE])
        width = self.splitter.max_length
        return [row for _ in range(self.count) for row in fill_rows(lengths, width, rng)]

    @property
    def steps(self) -> int:
        return math.ceil(len(self._rows) / ROWS)

    def clozes(self, step: int) -> list[Cloze]:
        contents = self._rows[step * ROWS : (step + 1) * ROWS]
        shape = devices.count(), math.ceil(ROWS / devices.count())
        rng = np.random.default_rng([self.seed, _STAGE, 1 + step])
        return make_clozes(self.pool, contents, self.splitter, shape, rng)

    def run(self, params: Params | None, checkpoints: Checkpoints) -> Params:
        """Starts from `params`, or without them from the last checkpoint."""
        optimizer = make_optimizer(self.config)
        adam: dict[str, Any] = {}
        done = checkpoints.latest_step()
        if params is None:
            log.info(f"Resuming after step {done:,}.")
            params, adam, _ = checkpoints.restore()
        state = devices.replicate(State(params, optax.tree.set(optimizer.init(params), **adam)))
        step = functools.partial(masked_step, model=self.model, optimizer=optimizer)
        update, line = devices.Parallel(step, updates=True), _Line(self.steps)
        while done < self.steps:
            with NextSave(self.config.checkpoint_seconds) as next_save:
                while done < self.steps:
                    key = np.array([self.seed, _STAGE, done], np.uint32)
                    share = rise_and_fall(done, self.steps, self.config.warmup)
                    rate = np.float32(self.config.learning_rate * share)
                    state, loss = update(state, self.clozes(done), key, rate)
                    line.add(done := done + 1, float(loss))
                    if next_save.is_due():
                        break
                check_finite(state.params, done, _REMEDY)
                checkpoints.save(done, state, None)
        return jax.device_get(state.params)


class _Line:
    """Says now and then how far the run is."""

    def __init__(self, steps: int) -> None:
        self._steps, self._since = steps, time.monotonic()
        self._losses: list[float] = []

    def add(self, done: int, loss: float) -> None:
        if not math.isfinite(loss):
            raise InputError(f"The loss became {loss} at step {done}. {_REMEDY}")
        self._losses.append(loss)
        if (seconds := time.monotonic() - self._since) >= LINE_SECONDS or done == self._steps:
            left = seconds / len(self._losses) * (self._steps - done)
            log.info(
                f"Step {done:,} of {self._steps:,}: loss {statistics.mean(self._losses):.3f}, "
                f"about {duration(left)} left"
            )
            self._losses, self._since = [], time.monotonic()
