"""The settings of the second tagger, which `mixcct-plus` trains first and then consults."""

import contextlib
from collections.abc import Iterator

from mixcct_jax.config import Config, ModelConfig, TrainConfig
from mixcct_jax.errors import renaming_flag

_TIME_SHARE = 0.3  # Of --train.minutes.


def teacher_config(config: Config) -> Config:
    """A supervised run on the same labels, with the defaults that suit a base-size encoder."""
    train = config.train
    return config.override(
        {
            "method": "supervised",
            "data.test": None,
            "model.encoder": config.plus.teacher,
            "model.lowercase": None,
            "model.mix_layers": (),
            "model.head_layers": ModelConfig.head_layers,
            "train.learning_rate": TrainConfig.learning_rate,
            "train.pretrain_steps": config.plus.teacher_steps,
            "train.minutes": train.minutes and _TIME_SHARE * train.minutes,
            "train.supervised_from": None,
            "train.refit": False,
        }
    )


@contextlib.contextmanager
def teachers_remedies() -> Iterator[None]:
    """Words errors for a teacher, which the user may never have asked for."""
    with (
        renaming_flag("--model.encoder", "--plus.teacher"),
        renaming_flag("--model.encoder.", "--model.encoder, or do without it by --method mixcct."),
        renaming_flag("a lower --train.learning-rate", "another --plus.teacher"),
    ):
        yield
