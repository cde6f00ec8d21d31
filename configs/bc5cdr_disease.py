"""Mixup-CCT on the diseases of BC5CDR, as in Youn et al. (2022)."""

from mixcct_jax import Config, DataConfig, ModelConfig


def get_config() -> Config:
    # The default losses and schedule are the method's own; docs/method.md gives them.
    return Config(
        name="bc5cdr-disease",
        method="mixcct",
        data=DataConfig(
            train="bc5cdr-disease:train",
            dev="bc5cdr-disease:dev",
            test="bc5cdr-disease:test",
            unlabeled=("bc5cdr-disease:unlabeled",),
            dictionary=("bc5cdr-disease:dictionary",),
        ),
        model=ModelConfig(encoder="dmis-lab/biobert-v1.1", head_layers=2),
    )
