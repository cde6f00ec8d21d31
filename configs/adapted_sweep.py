"""What masked-language training on the pool adds to BERT. The first command makes the encoder.

mixcct adapt laptop:unlabeled --encoder google-bert/bert-base-cased \\
    --dev laptop:dev --test laptop:test --output runs/adapted-bert
mixcct sweep adapted_sweep --results results
"""

from mixcct_jax import Sweep, load_config

PARTS = ("train", "dev", "test", "unlabeled", "dictionary")


def get_config() -> Sweep:
    data = {f"data.{part}": f"laptop:{part}" for part in PARTS}
    model = {"model.encoder": "runs/adapted-bert", "train.learning_rate": 5e-5}
    laptop = load_config("cpu").override(data | model | {"name": "laptop"})
    fifth = laptop.override({"data.fraction": 0.2, "train.pretrain_steps": 400})
    ten_epochs = laptop.override({"train.pretrain_steps": 1500})
    return Sweep.grid(
        [fifth, ten_epochs],
        {"seed": [0, 1, 2], "method": ["supervised", "mixcct", "mixcct-plus"]},
    )
