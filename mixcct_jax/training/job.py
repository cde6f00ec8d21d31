"""Puts a run together from its data, settings and method, and trains it."""

import dataclasses
import functools
import time
from collections.abc import Sequence

from mixcct_jax.audit.findings import Finding
from mixcct_jax.batches.masking import masked
from mixcct_jax.config import PLUS, Config
from mixcct_jax.encoder import Encoder
from mixcct_jax.errors import InputError
from mixcct_jax.messages import log
from mixcct_jax.model import devices, hosts
from mixcct_jax.model.folder import read_origin
from mixcct_jax.model.network import Params
from mixcct_jax.tagger import Tagger
from mixcct_jax.text.calibration import UNCALIBRATED
from mixcct_jax.text.nearness import nearest
from mixcct_jax.text.pool import Pool
from mixcct_jax.text.sentence import Sentence
from mixcct_jax.text.tags import label_names
from mixcct_jax.training import overview
from mixcct_jax.training.board import board
from mixcct_jax.training.checkpoints import Checkpoints
from mixcct_jax.training.costs import (
    Costs,
    estimate_costs,
    fit_schedule,
    measure_costs,
    seconds_to_compile,
)
from mixcct_jax.training.examples import tagged_windows
from mixcct_jax.training.guided_pool import GuidedPool
from mixcct_jax.training.inputs import Gold
from mixcct_jax.training.methods import SUPERVISED, Method
from mixcct_jax.training.pool_examples import PoolExamples
from mixcct_jax.training.progress import progress
from mixcct_jax.training.refit import Refit
from mixcct_jax.training.result import make_result, warn_if_no_gain
from mixcct_jax.training.reuse import take_over
from mixcct_jax.training.rounds import Trainer
from mixcct_jax.training.schedule import Round, Schedule
from mixcct_jax.training.stage import Stage
from mixcct_jax.training.stages import main_network, make_stages
from mixcct_jax.training.teacher import judge_teacher, teacher_config, teachers_remedies
from mixcct_jax.training.workdir import Workdir


@dataclasses.dataclass(kw_only=True)
class Job:
    config: Config
    method: Method
    encoder: Encoder
    gold: Gold
    workdir: Workdir
    pool: Pool | None = None
    findings: Sequence[Finding] = ()  # About the pool and the dictionary.
    synthetic: Sequence[Sentence] = ()  # Trained on like gold, without adding steps.
    earlier: Workdir | None = None  # The run whose supervised stage is taken over.
    refit: Refit | None = None
    student_seconds: float = 0  # For a teacher: how long its student will then take.

    def __post_init__(self) -> None:
        if self.earlier and (self.method is SUPERVISED or not self.method.supervised_start):
            raise InputError(
                f"The method {self.method.name} does not go on from a supervised stage. Leave out "
                "--train.supervised-from. --model.encoder can continue from any model."
            )
        devices.cache_compilations()
        self.labels, self.splitter = label_names(self.gold.types), self.encoder.splitter
        self.examples = list(tagged_windows(self.gold.train, self.splitter, self.labels))
        self.network = main_network(self.config, self.encoder, len(self.labels))
        self._with_dev = self.workdir.with_dev(refits=self.refit is not None)
        self._guided: GuidedPool | None = None
        self.stages = self._stages()

    def run(self, digests: dict[str, str], started: float) -> None:
        """Starts or resumes. A time budget counts from `started`, on the monotonic clock."""
        config, workdir = self.config, self.workdir
        has_rounds = not self.refit or self.refit.schedule.rounds
        if self._guided and config.plus.teacher != "none" and has_rounds:
            self._guided.consult(self._teacher(digests, started))
        if workdir.has_progress():
            schedule, costs = workdir.schedule(), estimate_costs(self.stages, len(self.gold.dev))
        else:
            planned = hosts.leaders([vars(part) for part in self._schedule(started)])
            schedule, costs = Schedule(**planned[0]), Costs(**planned[1])
            hosts.on_leader(lambda: self._begin(digests, schedule))

        rounds, checkpoints = self._plan(schedule), Checkpoints(workdir.checkpoints)
        hosts.on_leader(checkpoints.set_aside_damaged)
        # The supervised model stands for its stage, even if the checkpoints are lost.
        done = resumed = max(
            checkpoints.latest_step(), schedule.pretrain_steps * workdir.supervised.exists()
        )
        hosts.on_leader(lambda: workdir.rewind(resumed))
        if (earlier := self.earlier) and not resumed:
            hosts.on_leader(lambda: take_over(earlier, workdir))
            checkpoints.save(done := schedule.pretrain_steps, None, None)
        seconds = costs.remaining(rounds, done)
        overview.describe_plan(config, schedule, self.stages, seconds, workdir, resumed)
        overview.warn_if_long(config, seconds, self.student_seconds)
        with progress(rounds, costs) as on_step, board(config.train, workdir) as on_metrics:
            Trainer(
                config=config.train,
                stages=self.stages,
                rounds=rounds,
                dev=self.gold.dev,
                caveats=self.gold.caveats("dev", config.data.language),
                tagger=self._tagger,
                workdir=workdir,
                checkpoints=checkpoints,
                on_round=self._check_teacher,
                on_step=on_step,
                on_metrics=on_metrics,
            ).run(functools.partial(self.encoder.params, self.labels), done)
        hosts.on_leader(self._finish)

    def _teacher(self, digests: dict[str, str], started: float) -> Tagger:
        """Trains it, unless that is done."""
        config = teacher_config(self.config, len(self.examples))
        workdir = Workdir(self._with_dev.teacher)
        if workdir.result() is None:
            log.info(f"Training {config.model.encoder} first, as a teacher.")
            if not self.gold.dev:
                log.warning(
                    "No dev set checks the teacher. If --plus.teacher-steps are too few for your "
                    "labels, it makes the model worse."
                )
            student_seconds = 0.0
            if not self.config.train.minutes:
                schedule, costs = self._schedule(started)
                student_seconds = costs.remaining(self._plan(schedule))
                overview.describe_time_after_teacher(student_seconds)
            if not self.workdir.has_progress():
                hosts.on_leader(lambda: self.workdir.begin(self.config, digests))
            hosts.on_leader(workdir.create)
            with teachers_remedies():
                encoder = Encoder(config.model, workdir.model)
                overview.check_pieces(self.gold, encoder, config.model.encoder, "--plus.teacher")
                Job(
                    config=config,
                    method=SUPERVISED,
                    encoder=encoder,
                    gold=dataclasses.replace(self.gold, test=[]),
                    workdir=workdir,
                    synthetic=self.synthetic,
                    student_seconds=student_seconds,
                ).run(digests, started)
        log.info("The teacher labels the pool sentences.")
        return Tagger.load(workdir.model, config.model.precision)

    def _check_teacher(self, round_: Round) -> None:
        """Judges it by stored scores, so that a resumed run and every host decide alike."""
        if round_.stage == "joint" and self._guided and self._guided.has_teacher:
            models = Workdir(self._with_dev.teacher).model, self._with_dev.supervised
            teacher, supervised = (read_origin(model)["dev"] for model in models)
            if teacher and not judge_teacher(teacher, supervised):
                self._guided.dismiss_teacher()

    def _tagger(self, params: Params) -> Tagger:
        calibration = self.refit.calibration if self.refit else UNCALIBRATED
        language = self.config.data.language
        return Tagger(self.network, params, self.splitter, self.labels, language, calibration)

    def _begin(self, digests: dict[str, str], schedule: Schedule) -> None:
        self.workdir.begin(self.config, digests, schedule, self.gold.remarks)
        self.workdir.write_gold(self.gold.train, self.gold.dev, self.gold.test, self.synthetic)

    def _finish(self) -> None:
        # Imported here, so that the first step need not wait for Matplotlib.
        from mixcct_jax.training.curves import plot_curves

        plot_curves(self.workdir.metrics(), self.workdir.curves)
        result = make_result(self.config, self.workdir, self.gold, self.findings)
        warn_if_no_gain(result, self.findings)
        self.workdir.finish(result)

    def _stages(self) -> dict[str, Stage]:
        gold = [*self.examples, *tagged_windows(self.synthetic, self.splitter, self.labels)]
        stages = functools.partial(
            make_stages, self.config, self.method, self.encoder, len(self.labels), gold
        )
        if not self.pool:
            return stages()
        if self.method.name == PLUS:
            near = nearest(self.pool, self.gold.train, self.config.plus.nearest)
            log.info(
                f"Using {len(near):,} pool sentences: the nearest to train, and any weak ones."
            )
            self._guided = GuidedPool(near, self.splitter, self.labels, self.config.plus)
            made = stages(self._guided)
            return made | {"joint": self._with_guidance(made["joint"], self._guided)}
        pool = hosts.leader_first(
            functools.partial(
                PoolExamples, self.pool, self.splitter, self.labels, self.workdir.pool
            )
        )
        return stages(pool, pool.matched)

    def _with_guidance(self, joint: Stage, pool: GuidedPool) -> Stage:
        noise = functools.partial(masked, share=self.config.plus.masking, mask=self.splitter.mask)
        return dataclasses.replace(
            joint,
            sampler=dataclasses.replace(joint.sampler, noise=noise),
            teach=pool.targets,
            asks_supervised=pool.asks_supervised,
        )

    def _plan(self, schedule: Schedule) -> list[Round]:
        rounds = schedule.plan(self.config.train, len(self.examples), len(self.gold.dev))
        return self.refit.at_searchs_rates(rounds) if self.refit else rounds

    def _schedule(self, started: float) -> tuple[Schedule, Costs]:
        full = Schedule.derive(self.config, len(self.examples), self.method.supervised_start)
        done = self.earlier.schedule().pretrain_steps if self.earlier else 0
        full = dataclasses.replace(full, pretrain_steps=done or full.pretrain_steps)
        if self.refit:
            return self.refit.schedule, estimate_costs(self.stages, 0)
        if not self.config.train.minutes:
            return full, estimate_costs(self.stages, len(self.gold.dev))

        log.info("Timing a step of each stage: --train.minutes replaces the numbers of steps.")
        costs = measure_costs(self.stages, len(self.gold.dev), self.encoder.params(self.labels))
        compiling = seconds_to_compile(self.stages)
        testing = 2 * costs.dev * len(self.gold.test) / max(1, len(self.gold.dev))
        left = started + 60 * self.config.train.minutes - time.monotonic()
        seconds = 0.9 * (left - compiling - testing)  # Saving takes some.
        fitted = fit_schedule(
            full, seconds, lambda s: costs.remaining(self._plan(s), done), keep_start=bool(done)
        )
        if (fitted.pretrain_steps or fitted.joint_steps) < min(50, full.pretrain_steps or 50):
            log.warning("--train.minutes leaves too few steps to learn much. Allow more time.")
        return fitted, costs
