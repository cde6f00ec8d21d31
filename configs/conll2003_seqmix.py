"""Active learning with SeqMix on CoNLL-03, as in Zhang et al. (2020), for `mixcct active`."""

from mixcct_jax import (
    ActiveConfig,
    Config,
    DataConfig,
    LossConfig,
    ModelConfig,
    SeqMixConfig,
    TrainConfig,
)


def get_config() -> Config:
    return Config(
        name="conll2003_seqmix",
        data=DataConfig(train="conll2003:train", dev="conll2003:dev", test="conll2003:test"),
        model=ModelConfig(encoder="google-bert/bert-base-cased", max_length=128),
        loss=LossConfig(strong_gamma=0.0),
        # A round has few steps, so more shapes would cost more in compiling than they save.
        train=TrainConfig(batch_size=32, learning_rate=5e-5, weight_decay=0.01, shapes=2),
        seqmix=SeqMixConfig(variant="sub-sequence", window=5, density=0.6),
        active=ActiveConfig(seed_size=200, rounds=5, queries=(100,), policy="nte"),
    )
