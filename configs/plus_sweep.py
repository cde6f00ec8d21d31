"""The evidence for `mixcct-plus`, on the `cpu` config. No setting differs between the sets.

mixcct sweep plus_sweep --results results
"""

from typing import Any

from mixcct_jax import Config, Sweep, load_config

BERT, ROBERTA = "google-bert/bert-base-cased", "FacebookAI/roberta-base"
SEEDS = {"seed": [0, 1, 2]}
METHODS = {"method": ["supervised", "mixcct", "mixcct-plus"]}
# Without a second encoder, as the recipe runs at base size. The ablations start from this.
ALONE = {"method": "mixcct-plus", "plus.teacher": "none"}
ABLATIONS = {
    "loss.unmixed_weight": 0,
    "plus.teacher_weight": 0,
    "plus.nearest": 50_000,
    "plus.correct_dictionary": False,
    "plus.dictionary_weight": 0,
    "plus.temperature": 1,
    "plus.masking": 0,
}
USELESS = [  # For laptop reviews.
    {"data.unlabeled": "ncbi-disease:unlabeled"},
    {"data.dictionary": "ncbi-disease:dictionary", "data.type_map": "Disease=AspectTerm"},
]


def on(corpus: str, fraction: float = 0.2) -> Config:
    parts = ("train", "dev", "test", "unlabeled", "dictionary")
    data: dict[str, str | None] = {f"data.{part}": f"{corpus}:{part}" for part in parts}
    if corpus == "conll2003":  # It has no pool, so the training text serves, without its labels.
        data |= {"data.unlabeled": "conll2003:train", "data.dictionary": None}
    own = {"name": corpus, "data.fraction": fraction, "train.pretrain_steps": 400}
    return load_config("cpu").override(data | own)


def in_all(sentences: int) -> Config:
    """So many labelled laptop sentences, of which about a fifth are dev."""
    share = sentences / 2436
    split = {"data.dev": None, "data.dev_share": share / 5}
    return on("laptop", round(0.8 * share / (1 - share / 5), 3)).override(split)


def get_config() -> Sweep:
    laptop = on("laptop")
    sets = [on("ncbi-disease"), on("conll2003", 0.05), laptop, on("bc5cdr-disease")]
    plus = laptop.override({"method": "mixcct-plus"})
    with_dev: dict[str, list[Any]] = {
        "train.refit": [True],
        "method": ["supervised", "mixcct-plus"],
    }
    base_size = laptop.override({"train.learning_rate": 5e-5})
    fractions: dict[str, list[Any]] = {"data.fraction": [0.2, 1.0]}
    taught = {"method": "mixcct-plus", "model.encoder": BERT, "plus.teacher": ROBERTA}
    ten_epochs = {"data.fraction": 1.0, "train.pretrain_steps": 1500}
    few = [in_all(sentences) for sentences in (50, 200, 500)]
    # Very few labels, with the whole dev set to judge them.
    scarce = on("laptop", 0.02).override(ALONE)
    return (
        Sweep.grid(sets, METHODS)
        + Sweep.grid(laptop, with_dev)
        + Sweep.grid([plus.override(useless) for useless in USELESS], {"seed": [0]})
        + Sweep.grid(few, METHODS)
        + Sweep.grid(sets, {"seed": [1, 2]} | METHODS)
        + Sweep.grid([each.override(ALONE) for each in (*sets, *few)], SEEDS)
        + Sweep.grid(few, {"seed": [1, 2], "method": ["supervised", "mixcct"]})
        + Sweep.grid([laptop.override(ALONE | {n: x}) for n, x in ABLATIONS.items()], SEEDS)
        + Sweep.grid(scarce, SEEDS)
        + Sweep.grid(base_size, fractions | {"model.encoder": [BERT, ROBERTA]} | METHODS)
        + Sweep.grid(base_size.override(taught), fractions)
        + Sweep.grid(base_size.override(ten_epochs), {"model.encoder": [BERT, ROBERTA]} | METHODS)
    )
