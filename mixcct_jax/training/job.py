"""Puts a run together from its data and settings, trains it, and scores the outcome."""

import contextlib
import functools
import time
from pathlib import Path
from typing import Any

from mixcct_jax.batches.draw import Sampler
from mixcct_jax.config import Config
from mixcct_jax.messages import log
from mixcct_jax.model import devices
from mixcct_jax.model.network import Network
from mixcct_jax.tagger import Tagger, read_origin
from mixcct_jax.text.pool import Pool
from mixcct_jax.text.scores import score
from mixcct_jax.text.tags import label_names
from mixcct_jax.training import overview
from mixcct_jax.training.checkpoints import Checkpoints
from mixcct_jax.training.costs import Costs, estimate_costs, fit_schedule, measure_costs
from mixcct_jax.training.curves import plot_curves
from mixcct_jax.training.encoder import Encoder
from mixcct_jax.training.examples import PoolExamples, tagged_windows
from mixcct_jax.training.inputs import Gold
from mixcct_jax.training.progress import progress
from mixcct_jax.training.rounds import Trainer
from mixcct_jax.training.schedule import Round, Schedule, pretrain_batch
from mixcct_jax.training.stage import Stage
from mixcct_jax.training.workdir import Workdir


class Job:
    def __init__(self, config: Config, gold: Gold, pool: Pool | None, workdir: Workdir) -> None:
        self.config, self.gold, self.workdir = config, gold, workdir
        self.encoder = Encoder(config.model, workdir.model)
        devices.cache_compilations()
        self.labels = label_names(gold.types)
        self.splitter = self.encoder.splitter()
        self.examples = list(tagged_windows(gold.train, self.splitter, self.labels))
        self.network = Network(
            self.encoder.size,
            len(self.labels),
            config.model.head_layers,
            dropout=config.model.dropout,
            bfloat16=devices.uses_bfloat16(config.model.precision),
        )
        self.stages = self._stages(pool)
        overview.describe_setup(config, gold, pool, self.stages)

    def run(self, digests: dict[str, str], started: float) -> None:
        resuming = self.workdir.has_progress()
        schedule = Schedule.derive(self.config, len(self.examples))
        if resuming:
            schedule, costs = (
                self.workdir.schedule(),
                estimate_costs(self.stages, len(self.gold.dev)),
            )
        elif self.config.train.minutes:
            schedule, costs = self._fit(schedule, started + 60 * self.config.train.minutes)
        else:
            costs = estimate_costs(self.stages, len(self.gold.dev))
        if not resuming:
            self.workdir.begin(self.config, digests, schedule)
            self.workdir.write_sentences("train.jsonl", self.gold.train)
            self.workdir.write_sentences("dev.jsonl", self.gold.dev)

        rounds = self._plan(schedule)
        checkpoints = Checkpoints(self.workdir.checkpoints, self.config.train.checkpoint_seconds)
        done = checkpoints.latest_step()
        overview.describe_plan(self.config, schedule, self.stages, costs.remaining(rounds, done))
        log.info(
            f"Work folder: {self.workdir.path}" + f", resuming after step {done:,}" * bool(done)
        )
        with contextlib.closing(checkpoints), progress(rounds, costs) as on_step:
            Trainer(
                config=self.config.train,
                stages=self.stages,
                rounds=rounds,
                dev=self.gold.dev,
                tagger=lambda params: Tagger(self.network, params, self.splitter, self.labels),
                workdir=self.workdir,
                checkpoints=checkpoints,
                on_step=on_step,
            ).run(functools.partial(self.encoder.params, self.labels))
        plot_curves(self.workdir.metrics(), self.workdir.curves)
        self.workdir.finish(self._result())

    def _stages(self, pool: Pool | None) -> dict[str, Stage]:
        config, padding = self.config, self.splitter.special.padding
        sampler = functools.partial(Sampler, gold=self.examples, classes=len(self.labels))
        gold_only = sampler(batch_size=pretrain_batch(config.train), seed=(config.seed, 0))
        stages = {"supervised": Stage(self.network, gold_only, config, padding)}
        if pool is not None:
            examples = PoolExamples(pool, self.splitter, self.labels, self.workdir.pool)
            with_pool = sampler(
                batch_size=config.train.batch_size,
                seed=(config.seed, 1),
                pool=examples,
                matched=examples.matched,
                mix_alpha=config.loss.mix_alpha,
            )
            network = self.network.clone(mix_layers=self.encoder.mix_layers)
            stages["joint"] = Stage(network, with_pool, config, padding)
        return stages

    def _plan(self, schedule: Schedule) -> list[Round]:
        return schedule.plan(self.config.train, len(self.examples), len(self.gold.dev))

    def _fit(self, full: Schedule, deadline: float) -> tuple[Schedule, Costs]:
        log.info("Timing a step of each stage: --train.minutes replaces the numbers of steps.")
        costs = measure_costs(self.stages, len(self.gold.dev), self.encoder.params(self.labels))
        # One shape of each stage is compiled now. The others, and tagging, are still to come.
        compiling = sum(
            s.step.compile_seconds * (len(s.ladder) - 0.5) for s in self.stages.values()
        )
        testing = 2 * costs.dev * len(self.gold.test) / max(1, len(self.gold.dev))
        seconds = 0.9 * (deadline - time.monotonic() - compiling - testing)  # Saving takes some.
        fitted = fit_schedule(full, seconds, lambda s: costs.remaining(self._plan(s)))
        if fitted.pretrain_steps < min(50, full.pretrain_steps):
            log.warning("--train.minutes leaves too few steps to learn much. Allow more time.")
        return fitted, costs

    def _result(self) -> dict[str, Any]:
        best, start = read_origin(self.workdir.model), read_origin(self.workdir.supervised)
        test = self._test(self.workdir.model, "test_predictions.jsonl")
        start_test = test if start == best else self._test(self.workdir.supervised)
        return {
            "method": self.config.method,
            "dev": best["dev"],
            "test": test,
            "best": {name: best[name] for name in ("stage", "round", "step")},
            "supervised": {"dev": start["dev"], "test": start_test},
            "scoring": "exact spans, micro-averaged, by seqeval in strict IOB2 mode",
            "devices": devices.count(),
            "resumed_at": self.workdir.resumed_at(),
        }

    def _test(self, model: Path, keep_as: str | None = None) -> dict[str, Any] | None:
        if not self.gold.test:
            return None
        predicted = list(Tagger.load(model, self.config.model.precision).tag(self.gold.test))
        if keep_as:
            self.workdir.write_sentences(keep_as, predicted)
        return score(self.gold.test, predicted)
