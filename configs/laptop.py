"""Mixup-CCT on the aspect terms of SemEval-2014's laptop reviews, as in Youn et al. (2022)."""

from mixcct_jax import Config, DataConfig, ModelConfig


def get_config() -> Config:
    # The default losses and schedule are the method's own; docs/method.md gives them.
    return Config(
        name="laptop",
        method="mixcct",
        data=DataConfig(
            train="laptop:train",
            dev="laptop:dev",
            test="laptop:test",
            unlabeled=("laptop:unlabeled",),
            dictionary=("laptop:dictionary",),
        ),
        model=ModelConfig(encoder="google-bert/bert-base-cased", head_layers=2),
    )
