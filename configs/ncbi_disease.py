"""Mixup-CCT on the NCBI disease corpus, as in Youn et al. (2022)."""

from mixcct_jax import Config, DataConfig, ModelConfig


def get_config() -> Config:
    # The default losses and schedule are the method's own; docs/method.md gives them.
    return Config(
        name="ncbi-disease",
        method="mixcct",
        data=DataConfig(
            train="ncbi-disease:train",
            dev="ncbi-disease:dev",
            test="ncbi-disease:test",
            unlabeled=("ncbi-disease:unlabeled",),
            dictionary=("ncbi-disease:dictionary",),
        ),
        model=ModelConfig(encoder="dmis-lab/biobert-v1.1", head_layers=2),
    )
