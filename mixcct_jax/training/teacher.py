"""The settings of the second tagger, which `mixcct-plus` trains first and then consults."""

from mixcct_jax.config import Config, ModelConfig, TrainConfig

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
