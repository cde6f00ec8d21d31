"""A small encoder and a short schedule, for your own files on a CPU.

Add --data.train, and --data.unlabeled and --data.dictionary if you have them.
"""

from mixcct_jax import Config, ModelConfig, TrainConfig


def get_config() -> Config:
    return Config(
        name="cpu",
        model=ModelConfig(encoder="auto-small"),
        train=TrainConfig(min_steps=400, rounds=3, round_steps=100, learning_rate=1e-4, shapes=3),
    )
