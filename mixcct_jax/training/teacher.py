"""The second tagger, which `mixcct-plus` trains first, and consults if dev does not object."""

import contextlib
import math
from collections.abc import Iterator
from typing import Any

from mixcct_jax.config import Config, ModelConfig, TrainConfig
from mixcct_jax.errors import renaming_flag
from mixcct_jax.messages import log
from mixcct_jax.training.schedule import pretrain_batch

_EPOCHS = 3
_TIME_SHARE = 0.3  # Of --train.minutes.


def teacher_config(config: Config, examples: int = 0) -> Config:
    """A supervised run on the same labels, with the defaults that suit a base-size encoder."""
    train, steps = config.train, config.plus.teacher_steps
    if train.min_steps:  # The student's steps then follow the data, and so do these.
        steps = max(steps, math.ceil(_EPOCHS * examples / pretrain_batch(train)))
    return config.override(
        {
            "method": "supervised",
            "data.test": None,
            "model.encoder": config.plus.teacher,
            "model.lowercase": None,
            "model.mix_layers": (),
            "model.head_layers": ModelConfig.head_layers,
            "train.learning_rate": TrainConfig.learning_rate,
            "train.pretrain_steps": steps,
            "train.minutes": train.minutes and _TIME_SHARE * train.minutes,
            "train.supervised_from": None,
            "train.refit": False,
        }
    )


def judge_teacher(teacher: dict[str, Any], supervised: dict[str, Any]) -> bool:
    """Whether it may vote, by its dev scores and the supervised stage's. If not, says why."""
    # Over two standard errors of a difference, so that a small dev set dismisses no good teacher.
    chance = 1 / math.sqrt(max(1, teacher["entities"]))
    if teacher["f1"] >= supervised["f1"] - chance:
        return True
    log.warning(
        f"The teacher's dev F1 is {100 * teacher['f1']:.1f}, clearly below the supervised "
        f"model's {100 * supervised['f1']:.1f}, so that model votes in its place. Next time, raise "
        "--plus.teacher-steps, or save its time with --method mixcct-plus --plus.teacher none."
    )
    return False


@contextlib.contextmanager
def teachers_remedies() -> Iterator[None]:
    """Words errors for a teacher, which the user may never have asked for."""
    with (
        renaming_flag("--model.encoder", "--plus.teacher"),
        renaming_flag("--model.encoder.", "--model.encoder, or do without it by --method mixcct."),
        renaming_flag("a lower --train.learning-rate", "another --plus.teacher"),
    ):
        yield
