"""All three stages in a few minutes, on built-in cooking text.

The text is model-written and model-labelled. It shows the workflow, and supports no result.
"""

from mixcct_jax import Config, DataConfig, ModelConfig, TrainConfig


def get_config() -> Config:
    return Config(
        name="demo",
        data=DataConfig(
            train="demo:train",
            dev="demo:dev",
            test="demo:test",
            unlabeled=("demo:unlabeled",),
            dictionary=("demo:dictionary",),
        ),
        model=ModelConfig(encoder="sentence-transformers/all-MiniLM-L6-v2"),
        train=TrainConfig(
            pretrain_steps=80,
            rounds=2,
            round_steps=20,
            batch_size=8,
            learning_rate=2e-4,
            eval_steps=20,
            shapes=1,  # So short a run would spend more on compiling than a second shape saves.
        ),
    )
