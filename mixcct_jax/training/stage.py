"""A stage of training, and the loop that runs its steps. No files or scores are known here."""

import contextlib
import functools
import itertools
import math
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import jax
import numpy as np
import optax

from mixcct_jax.batches.draw import Draw, Sampler
from mixcct_jax.batches.labels import PseudoLabels, likeliest_classes
from mixcct_jax.batches.pack import Batch, Packer
from mixcct_jax.batches.shapes import Shape, fit_ladder
from mixcct_jax.config import Config
from mixcct_jax.errors import InputError
from mixcct_jax.model import devices, hosts
from mixcct_jax.model.inference import tagging_params, word_probabilities
from mixcct_jax.model.network import Network, Params
from mixcct_jax.training.step import Loss, State, Terms, compile_step, make_optimizer

SAMPLED_STEPS = 512  # The draws that the shapes are fitted to.


class Report(NamedTuple):
    """One finished step."""

    step: int  # Steps done in this stage.
    terms: dict[str, float]
    seconds: float  # Without compilation.


@contextlib.contextmanager
def _explaining_memory() -> Iterator[None]:
    try:
        yield
    except (jax.errors.JaxRuntimeError, ValueError) as error:  # JAX raises either.
        if "RESOURCE_EXHAUSTED" not in str(error) and "Out of memory" not in str(error):
            raise
        raise InputError(
            "The device ran out of memory. Add --train.accumulate 4, say, or --train.remat, or "
            "both: they keep what is learned, and the run resumes. If that is not enough, lower "
            "--model.max-length or name a smaller --model.encoder."
        ) from error


@dataclass(frozen=True)
class Stage:
    """What is trained, and on which draws."""

    network: Network
    sampler: Sampler
    loss: Loss
    config: Config
    padding: int
    # From a pool example's index and its probabilities [W, C], to its pseudo-labels.
    teach: Callable[..., np.ndarray] = lambda index, p: p
    # Whether, after round 1, `teach` gets the supervised model's as well.
    asks_supervised: Callable[[], bool] = lambda: False
    _steps: dict[int | None, devices.Parallel] = field(default_factory=dict, init=False)

    @functools.cached_property
    def packer(self) -> Packer:
        shares = devices.total() * self.config.train.accumulate
        return Packer(self.config.loss.align, shares, self.padding, self.network.classes)

    @functools.cached_property
    def _sample(self) -> list[Draw]:
        return [self.sampler.draw(step) for step in range(32)]

    @functools.cached_property
    def mixed_share(self) -> float:
        """The blocks that mixed rows pass in an average step, in encoder depths."""
        depth = self.network.size.num_hidden_layers
        passed = [sum(1 - k / depth for k in self._mix_layers(draw)) for draw in self._sample]
        return float(np.mean(passed))

    @property
    def programs_per_shape(self) -> int:
        """Each mix layer that a method draws is compiled on its own."""
        return len({draw.mix_layer for draw in self._sample})

    @functools.cached_property
    def ladder(self) -> list[Shape]:
        sample = [self.packer.loads(self.sampler.draw(step)) for step in range(SAMPLED_STEPS)]
        shapes = math.ceil(self.config.train.shapes / self.programs_per_shape)
        return fit_ladder(sample, shapes, self.mixed_share)

    @property
    def compile_seconds(self) -> float:
        return sum(step.compile_seconds for step in self._steps.values())

    @_explaining_memory()
    def start(self, params: Params, adam: dict[str, Any] | None = None) -> State:
        """A copy of `params` with random weights for missing heads, and fresh or saved moments."""
        params = self.network.with_new_heads(params, self.config.seed)
        shapes = jax.eval_shape(make_optimizer(self.config.train).init, params)
        zeros = jax.tree.map(lambda moment: np.zeros(moment.shape, moment.dtype), shapes)
        return devices.replicate(State(params, optax.tree.set(zeros, **adam or {})))

    @_explaining_memory()
    def pseudo_label(
        self, params: Params, due: np.ndarray, supervised: Params | None = None
    ) -> PseudoLabels:
        pool = self.sampler.pool
        assert pool is not None
        own = np.array_split(due, hosts.count())[hosts.index()]

        def probabilities(params: Params) -> Iterator[np.ndarray]:
            examples = (pool[int(index)][0] for index in own)
            params = tagging_params(self.network, params)
            return word_probabilities(self.network, params, examples, self.padding)

        found = [probabilities(params)]
        if supervised is not None:
            found.append(probabilities(devices.replicate(supervised)))
        shares = hosts.everyones(
            [likeliest_classes(words) for words in map(self.teach, own, *found)]
        )
        return PseudoLabels.join(due, list(itertools.chain(*shares)))

    def shares(self, draw: Draw, progress: float = 0.0) -> list[Batch]:
        """What each device of this host gets of the draw."""
        own = slice(hosts.index() * self._own_parts, (hosts.index() + 1) * self._own_parts)
        return self._by_device(self.packer.pack(draw, self.ladder, progress, own))

    @property
    def _own_parts(self) -> int:
        """The batches that this host packs for a step."""
        return devices.count() * self.config.train.accumulate

    def _by_device(self, batches: list[Batch]) -> list[Batch]:
        if (parts := self.config.train.accumulate) == 1:
            return batches
        return [devices.stack(batches[at : at + parts]) for at in range(0, len(batches), parts)]

    @_explaining_memory()
    def run(
        self,
        state: State,
        steps: range,
        rate: Callable[[int], float],
        pseudo: PseudoLabels | None = None,
        report: Callable[[Report], None] = lambda report: None,
        pause: Callable[[], bool] = lambda: False,
        total: int = 1,
    ) -> tuple[State, int]:
        """Runs `steps` of `total`, or until `pause` says so. Returns the state and steps done.

        The host stays one step ahead: it packs and queues a batch while the last one runs.
        """
        _, clock = self.ladder, self._clock()  # Fitting the ladder is no part of a step's time.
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
            draw = self.sampler.draw(step, pseudo)
            batches, update = self.shares(draw, step / total), self._step(draw)
            settings = np.array([*self.sampler.seed, step], np.uint32), np.float32(rate(step))
            # An accelerator's host has cores to spare for compiling all shapes at once.
            if not (update.compile_seconds or devices.on_cpu()):
                update.compile(state, self._empty_shares(), *settings)
            state, terms = update(state, batches, *settings)
            if running:
                finish(*running)
            running = step, terms
            if pause():
                break
        assert running is not None
        finish(*running)
        return state, running[0] + 1

    def _empty_shares(self) -> list[list[Batch]]:
        """For each shape of the ladder."""
        return [self._by_device([self.packer.empty(s)] * self._own_parts) for s in self.ladder]

    def _step(self, draw: Draw) -> devices.Parallel:
        if draw.mix_layer not in self._steps:
            network = self.network.clone(mix_layers=self._mix_layers(draw))
            optimizer = make_optimizer(self.config.train)
            self._steps[draw.mix_layer] = compile_step(
                network, self.loss, self.config.loss, optimizer
            )
        return self._steps[draw.mix_layer]

    def _mix_layers(self, draw: Draw) -> tuple[int, ...]:
        layers = self.network.mix_layers
        if draw.pairs and not layers:
            raise InputError('The method draws pairs. Give it mix_head="auxiliary" or "main".')
        if draw.mix_layer not in (None, *layers):
            raise InputError(f"The method draws mix_layer {draw.mix_layer}. Choose from {layers}.")
        return layers if draw.mix_layer is None else (draw.mix_layer,)

    def _clock(self) -> Iterator[float]:
        """The time since the last reading, less any spent compiling."""
        last = time.perf_counter() - self.compile_seconds
        while True:
            now = time.perf_counter() - self.compile_seconds
            yield now - last
            last = now
