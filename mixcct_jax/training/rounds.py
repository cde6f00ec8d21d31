"""Takes a run through its rounds: pseudo-label, train, score dev, keep the best, save."""

import ctypes
import functools
import platform
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from mixcct_jax.batches.labels import PseudoLabels
from mixcct_jax.config import TrainConfig
from mixcct_jax.messages import log
from mixcct_jax.model import hosts
from mixcct_jax.model.folder import read_origin
from mixcct_jax.model.network import Params
from mixcct_jax.storage import copy_folder
from mixcct_jax.tagger import Tagger, read_weights, write_model
from mixcct_jax.text.calibration import fit_calibration
from mixcct_jax.text.scores import score
from mixcct_jax.text.sentence import Sentence
from mixcct_jax.training.checkpoints import Checkpoints, check_finite
from mixcct_jax.training.progress import describe_step
from mixcct_jax.training.saving import NextSave
from mixcct_jax.training.schedule import LOG_STEPS, Round, learning_rate
from mixcct_jax.training.stage import Report, Stage
from mixcct_jax.training.step import State
from mixcct_jax.training.workdir import Workdir


@dataclass(kw_only=True)
class Trainer:
    config: TrainConfig
    stages: dict[str, Stage]
    rounds: Sequence[Round]
    dev: Sequence[Sentence]
    caveats: Sequence[str]  # Of the dev score, which the model carries with it.
    tagger: Callable[[Params], Tagger]
    workdir: Workdir
    checkpoints: Checkpoints
    on_round: Callable[[Round], None]  # Before its first step in this process.
    on_step: Callable[[Round, int, float, float], None]
    on_metrics: Callable[[dict[str, Any]], None]
    _unlogged: list[Report] = field(default_factory=list)

    def run(self, first_params: Callable[[], Params], done: int) -> None:
        """Takes the steps after `done`, which is a stage's start or the newest checkpoint."""
        state = pseudo = None
        for round_ in self.rounds:
            if done < round_.steps.stop:
                self.on_round(round_)
                if done == round_.stage_steps.start:
                    state = None  # Frees the last stage's memory first.
                    start = read_weights(self.workdir.supervised) if done else first_params()
                    state = self.stages[round_.stage].start(start)
                    del start
                elif state is None:
                    state, pseudo = self._restore(round_)
                pseudo = pseudo or self._pseudo_label(round_, state.params)
                while done < round_.steps.stop:
                    with NextSave(self.config.checkpoint_seconds) as save:
                        state, done = self._train(round_, state, pseudo, done, save)
                        self._save(round_, state, pseudo, done)
                pseudo = None
            at_supervised_end = round_.stage == "supervised" and done == round_.steps.stop
            if at_supervised_end and not self.workdir.supervised.exists():
                hosts.on_leader(lambda: copy_folder(self.workdir.model, self.workdir.supervised))

    def _restore(self, round_: Round) -> tuple[State, PseudoLabels | None]:
        params, adam, pseudo = self.checkpoints.restore()
        # A pool that was deleted may have come back with other sentences.
        fits = pseudo is not None and np.array_equal(pseudo.examples, self._due(round_))
        return self.stages[round_.stage].start(params, adam), pseudo if fits else None

    def _due(self, round_: Round) -> np.ndarray:
        steps = round_.in_stage(round_.steps.start, round_.steps.stop)
        return self.stages[round_.stage].sampler.due(steps)

    def _train(
        self, round_: Round, state: State, pseudo: PseudoLabels | None, done: int, save: NextSave
    ) -> tuple[State, int]:
        """Until the round ends, or a save is due."""
        rate = functools.partial(learning_rate, self.config, round_)
        report = functools.partial(self._report, round_)
        while True:
            _return_freed_memory()
            steps = round_.in_stage(done, min(point for point in round_.scored if point > done))
            state, done = self.stages[round_.stage].run(
                state, steps, rate, pseudo, report, save.is_due_after_step, len(round_.stage_steps)
            )
            done += round_.stage_steps.start
            check_finite(state.params, done, "Start a new run with a lower --train.learning-rate.")
            if done in round_.scored:
                dev = hosts.on_leader(functools.partial(self._select, round_, done, state.params))
                self._log(round_, done, dev)
            if save.is_due() or done == round_.steps.stop:
                return state, done

    def _save(self, round_: Round, state: State, pseudo: PseudoLabels | None, done: int) -> None:
        hosts.on_leader(self.workdir.flush_metrics)
        if done < round_.steps.stop:
            self.checkpoints.save(done, state, pseudo)
        else:  # The first joint round starts from the best model, and not from the last.
            self.checkpoints.save(done, state if round_.stage == "joint" else None, None)

    def _pseudo_label(self, round_: Round, params: Params) -> PseudoLabels | None:
        stage, due = self.stages[round_.stage], self._due(round_)
        if not len(due):
            return None
        log.info(f"Round {round_.number}: pseudo-labelling the pool sentences that it will use.")
        asks = stage.asks_supervised() and round_.number > 1  # Round 1 starts from that very model.
        supervised = read_weights(self.workdir.supervised) if asks else None
        pseudo = stage.pseudo_label(params, due, supervised)
        log.info(f"Found {pseudo.entity_count():,} entities in {len(pseudo.examples):,} sentences.")
        if not pseudo.entity_count():
            log.warning(
                "The model finds no entity in the pool, so this round has little to teach. "
                "Raise --train.pretrain-steps, or use text that is more like the labelled one."
            )
        return pseudo

    def _select(self, round_: Round, done: int, params: Params) -> dict[str, Any] | None:
        """Scores dev, and makes these weights the run's model if they are the best so far."""
        tagger = self.tagger(params)
        best = read_origin(self.workdir.model) if self.workdir.model.exists() else None
        predicted = list(tagger.tag(self.dev))
        dev = score(self.dev, predicted) if self.dev else None
        # A small dev set ties often, and the earlier weights may have learned far less.
        is_best = dev is None or best is None or dev["f1"] >= best["dev"]["f1"]
        if is_best:
            origin: dict[str, Any] = {
                "stage": round_.stage,
                "round": round_.number,
                "step": done,
                "dev": dev,
            }
            if dev:
                origin["caveats"] = self.caveats
                tagger = replace(tagger, calibration=fit_calibration(self.dev, predicted))
            write_model(tagger, self.workdir.model, origin)
        if dev:
            where = describe_step(round_, done, self.rounds[-1].steps.stop)
            log.info(f"{where}: dev F1 {100 * dev['f1']:.1f}{' (best so far)' * is_best}")
        return dev

    def _report(self, round_: Round, report: Report) -> None:
        done = round_.stage_steps.start + report.step
        self._unlogged.append(report)
        self.on_step(round_, done, report.terms["loss"], report.seconds)
        if done % LOG_STEPS == 0 and done not in round_.scored:
            self._log(round_, done, None)

    def _log(self, round_: Round, done: int, dev: dict[str, Any] | None) -> None:
        last, seconds = self._unlogged[-1], [report.seconds for report in self._unlogged]
        line = {
            "stage": round_.stage,
            "round": round_.number,
            "step": done,
            **last.terms,
            "seconds_per_step": sum(seconds) / len(seconds),
            "learning_rate": learning_rate(self.config, round_, last.step - 1),
        }
        scores = {"dev": {name: dev[name] for name in ("precision", "recall", "f1")}} if dev else {}
        if hosts.index() == 0:
            self.workdir.log(line | scores)
            self.on_metrics(line | scores)
        self._unlogged.clear()


def _return_freed_memory() -> None:
    """Loading and saving leave gigabytes free in glibc's heap, which the steps cannot use."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)
