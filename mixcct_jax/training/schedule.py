"""How many steps each stage takes, when dev is scored, and the learning rate."""

import math
from dataclasses import dataclass
from typing import NamedTuple

from mixcct_jax.config import Config, TrainConfig

EPOCHS_PER_ROUND = 5  # The paper's phi.
LOG_STEPS = 10


class Round(NamedTuple):
    """The steps between two checkpoints that are always made. The supervised stage is round 0."""

    stage: str
    number: int
    steps: range  # Counted through the whole run, from 0.
    stage_steps: range  # All steps of its stage.
    scored: tuple[int, ...]  # Dev is scored when this many steps are done.
    rate_steps: int = 0  # The rate rises and falls over so many steps, if not over the stage's.

    def in_stage(self, start: int, stop: int) -> range:
        return range(start - self.stage_steps.start, stop - self.stage_steps.start)


@dataclass(frozen=True)
class Schedule:
    pretrain_steps: int
    rounds: int
    round_steps: int
    lead_steps: int = 0  # More for the first round, in place of a supervised stage.

    @classmethod
    def derive(cls, config: Config, gold: int, supervised_start: bool = True) -> "Schedule":
        """The schedule that the settings give, and that `gold` examples call for where silent."""
        train = config.train
        epochs = 10 * math.ceil(gold / pretrain_batch(train))
        pretrain = train.pretrain_steps or max(epochs, train.min_steps or 500)
        if config.method == "supervised":
            return cls(pretrain, 0, 0)
        epoch = max(math.ceil(gold / train.batch_size), 250)
        round_steps = train.round_steps or EPOCHS_PER_ROUND * epoch
        if supervised_start:
            return cls(pretrain, train.rounds, round_steps)
        return cls(0, train.rounds, round_steps, lead_steps=pretrain)

    @property
    def joint_steps(self) -> int:
        return self.lead_steps + self.rounds * self.round_steps

    def plan(self, config: TrainConfig, gold: int, dev: int) -> list[Round]:
        def scored(steps: range, epoch: float, batch: int) -> tuple[int, ...]:
            # Scoring more sentences than were trained on since would cost too much of the time.
            every = LOG_STEPS * math.ceil(max(epoch, dev / batch) / LOG_STEPS)
            first = steps.start // LOG_STEPS * LOG_STEPS + every
            if config.eval_steps:
                first, every = steps.start + config.eval_steps, config.eval_steps
            return (*(range(first, steps.stop, every) if dev else ()), steps.stop)

        steps, batch = range(self.pretrain_steps), pretrain_batch(config)
        start = Round("supervised", 0, steps, steps, scored(steps, gold / batch, batch))
        rounds = [start] if steps else []
        joint = range(steps.stop, steps.stop + self.joint_steps)
        for number in range(1, self.rounds + 1):
            steps = range(steps.stop, joint.start + self.lead_steps + number * self.round_steps)
            points = scored(steps, self.round_steps / EPOCHS_PER_ROUND, config.batch_size)
            rounds.append(Round("joint", number, steps, joint, points))
        return rounds


def pretrain_batch(config: TrainConfig) -> int:
    return config.pretrain_batch_size or config.batch_size


def learning_rate(config: TrainConfig, round_: Round, step: int) -> float:
    """The rate of a stage's step: one linear rise and fall over all of the stage's rounds."""
    if round_.stage == "supervised" and config.pretrain_rate == "constant":
        return config.learning_rate
    total = round_.rate_steps or len(round_.stage_steps)
    return config.learning_rate * rise_and_fall(step, total, config.warmup)


def rise_and_fall(step: int, total: int, warmup: float) -> float:
    """A step's share of the peak rate."""
    rising = int(warmup * total)
    return (step + 1) / rising if step < rising else (total - step) / (total - rising)
