"""Mixup-CCT on the chemicals of BC5CDR, as in Youn et al. (2022)."""

from mixcct_jax import Config, DataConfig, ModelConfig


def get_config() -> Config:
    # The default losses and schedule are the method's own; docs/method.md gives them.
    return Config(
        name="bc5cdr-chem",
        method="mixcct",
        data=DataConfig(
            train="bc5cdr-chem:train",
            dev="bc5cdr-chem:dev",
            test="bc5cdr-chem:test",
            unlabeled=("bc5cdr-chem:unlabeled",),
            dictionary=("bc5cdr-chem:dictionary",),
        ),
        model=ModelConfig(encoder="dmis-lab/biobert-v1.1", head_layers=2),
    )
