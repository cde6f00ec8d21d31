"""Puts a run together from its data, settings and method, and trains it."""

import contextlib
import dataclasses
import functools
import time
from collections.abc import Sequence

from mixcct_jax.batches.draw import Sampler
from mixcct_jax.config import Config
from mixcct_jax.encoder import Encoder
from mixcct_jax.errors import InputError
from mixcct_jax.messages import log
from mixcct_jax.model import devices
from mixcct_jax.model.network import Network
from mixcct_jax.tagger import Tagger
from mixcct_jax.text.pool import Pool
from mixcct_jax.text.sentence import Sentence
from mixcct_jax.text.tags import label_names
from mixcct_jax.training import overview
from mixcct_jax.training.checkpoints import Checkpoints
from mixcct_jax.training.costs import Costs, estimate_costs, fit_schedule, measure_costs
from mixcct_jax.training.curves import plot_curves
from mixcct_jax.training.examples import PoolExamples, tagged_windows
from mixcct_jax.training.inputs import Gold
from mixcct_jax.training.methods import SUPERVISED, Method
from mixcct_jax.training.progress import progress
from mixcct_jax.training.result import make_result
from mixcct_jax.training.reuse import take_over
from mixcct_jax.training.rounds import Trainer
from mixcct_jax.training.schedule import Round, Schedule, pretrain_batch
from mixcct_jax.training.stage import Stage
from mixcct_jax.training.workdir import Workdir


@dataclasses.dataclass(kw_only=True)
class Job:
    config: Config
    method: Method
    encoder: Encoder
    gold: Gold
    workdir: Workdir
    pool: Pool | None = None
    synthetic: Sequence[Sentence] = ()  # Trained on like gold, without adding steps.
    earlier: Workdir | None = None  # The run whose supervised stage is taken over.

    def __post_init__(self) -> None:
        if self.earlier and (self.method is SUPERVISED or not self.method.supervised_start):
            raise InputError(
                f"The method {self.method.name} does not go on from a supervised stage. Leave out "
                "--train.supervised-from. --model.encoder can continue from any model."
            )
        devices.cache_compilations()
        self.labels, self.splitter = label_names(self.gold.types), self.encoder.splitter
        self.examples = list(tagged_windows(self.gold.train, self.splitter, self.labels))
        self.network = Network(
            self.encoder.size,
            len(self.labels),
            self.config.model.head_layers,
            dropout=self.config.model.dropout,
            bfloat16=devices.uses_bfloat16(self.config.model.precision),
        )
        self.stages = self._stages()

    def run(self, digests: dict[str, str], started: float) -> None:
        """Starts or resumes. A time budget counts from `started`, on the monotonic clock."""
        config, workdir = self.config, self.workdir
        if workdir.has_progress():
            schedule, costs = workdir.schedule(), estimate_costs(self.stages, len(self.gold.dev))
        else:
            schedule, costs = self._schedule(started)
            workdir.begin(config, digests, schedule)
            workdir.write_gold(self.gold.train, self.gold.dev, self.synthetic)

        rounds = self._plan(schedule)
        checkpoints = Checkpoints(workdir.checkpoints, config.train.checkpoint_seconds)
        with contextlib.closing(checkpoints):
            resumed = checkpoints.latest_step()
            workdir.rewind(resumed)
            if self.earlier and not resumed:
                take_over(self.earlier, workdir)
                checkpoints.save(schedule.pretrain_steps, None, None)
            seconds = costs.remaining(rounds, checkpoints.latest_step())
            overview.describe_plan(config, schedule, self.stages, seconds, workdir, resumed)
            with progress(rounds, costs) as on_step:
                Trainer(
                    config=config.train,
                    stages=self.stages,
                    rounds=rounds,
                    dev=self.gold.dev,
                    tagger=lambda params: Tagger(self.network, params, self.splitter, self.labels),
                    workdir=workdir,
                    checkpoints=checkpoints,
                    on_step=on_step,
                ).run(functools.partial(self.encoder.params, self.labels))
        plot_curves(workdir.metrics(), workdir.curves)
        workdir.finish(make_result(config, workdir, self.gold.test))

    def _stages(self) -> dict[str, Stage]:
        config, method, padding = self.config, self.method, self.splitter.special.padding
        gold = [*self.examples, *tagged_windows(self.synthetic, self.splitter, self.labels)]
        sampler = functools.partial(Sampler, gold=gold, classes=len(self.labels))
        stages = {}
        if method.supervised_start:
            gold_only = sampler(
                compose=SUPERVISED.draw,
                batch_size=pretrain_batch(config.train),
                seed=(config.seed, 0),
            )
            stages["supervised"] = Stage(self.network, gold_only, SUPERVISED.loss, config, padding)
        if method is not SUPERVISED:
            pool = self.pool and PoolExamples(
                self.pool, self.splitter, self.labels, self.workdir.pool
            )
            network = self.network.clone(
                mix_layers=self.encoder.mix_layers if method.mix_head else (),
                auxiliary_heads=method.mix_head != "main",
            )
            joint = sampler(
                compose=method.draw,
                batch_size=config.train.batch_size,
                seed=(config.seed, 1),
                pool=pool or None,
                matched=pool.matched if pool else None,
                mix_alpha=config.loss.mix_alpha,
                mix_layers=network.mix_layers,
            )
            stages["joint"] = Stage(network, joint, method.loss, config, padding)
        return stages

    def _plan(self, schedule: Schedule) -> list[Round]:
        return schedule.plan(self.config.train, len(self.examples), len(self.gold.dev))

    def _schedule(self, started: float) -> tuple[Schedule, Costs]:
        full = Schedule.derive(self.config, len(self.examples), self.method.supervised_start)
        done = self.earlier.schedule().pretrain_steps if self.earlier else 0
        full = dataclasses.replace(full, pretrain_steps=done or full.pretrain_steps)
        if not self.config.train.minutes:
            return full, estimate_costs(self.stages, len(self.gold.dev))

        log.info("Timing a step of each stage: --train.minutes replaces the numbers of steps.")
        costs = measure_costs(self.stages, len(self.gold.dev), self.encoder.params(self.labels))
        # One program of each stage is compiled now. The others, and tagging, are still to come.
        compiling = sum(
            stage.compile_seconds * (len(stage.ladder) * stage.programs_per_shape - 0.5)
            for stage in self.stages.values()
        )
        testing = 2 * costs.dev * len(self.gold.test) / max(1, len(self.gold.dev))
        left = started + 60 * self.config.train.minutes - time.monotonic()
        seconds = 0.9 * (left - compiling - testing)  # Saving takes some.
        fitted = fit_schedule(
            full, seconds, lambda s: costs.remaining(self._plan(s), done), keep_start=bool(done)
        )
        if (fitted.pretrain_steps or fitted.joint_steps) < min(50, full.pretrain_steps or 50):
            log.warning("--train.minutes leaves too few steps to learn much. Allow more time.")
        return fitted, costs
