"""Both papers on short schedules, the most telling runs first.

mixcct sweep cpu_sweep --results results
"""

from dataclasses import replace

from mixcct_jax import Config, Sweep, load_config

MINILM = {"model.encoder": "sentence-transformers/all-MiniLM-L12-v2", "train.learning_rate": 1e-4}
BERT = {"model.encoder": "google-bert/bert-base-cased", "train.learning_rate": 5e-5}
LONGER = {"train.rounds": 3, "train.round_steps": 200, "train.shapes": 3}
SEEDS = {"seed": [0, 1, 2]}
PAIR = {"method": ["supervised", "mixcct"]}


def small(name: str) -> Config:
    """A fifth of a paper's set on the `cpu` config, so that `plus_sweep`'s runs count here too."""
    paper = load_config(name)
    config = replace(load_config("cpu"), name=paper.name, method=paper.method, data=paper.data)
    return config.override({"data.fraction": 0.2, "train.pretrain_steps": 400})


def get_config() -> Sweep:
    laptop = small("laptop")
    biomedical = [small(name) for name in ("ncbi_disease", "bc5cdr_disease", "bc5cdr_chem")]
    longer = load_config("laptop").override(LONGER)
    bert = laptop.override(BERT)
    ten_epochs = bert.override({"data.fraction": 1.0, "train.pretrain_steps": 1500})
    conll = load_config("conll2003_seqmix")
    small_conll = conll.override(MINILM)
    plain_conll = small_conll.override({"seqmix.variant": "none"})
    methods = ["supervised", "mixcct", "self-training", "mixup", "mixcct-conference"]
    ablations = {"loss.consistency_weight": 0, "data.dictionary": (), "loss.align": "word"}
    seqmix = ["none", "sub-sequence"]
    return (
        Sweep.grid(longer, {"data.fraction": [0.2, 1.0]} | PAIR)
        + Sweep.grid(bert, SEEDS | PAIR)
        + Sweep.grid(bert, {"data.dictionary": [()]})
        + Sweep.grid(ten_epochs, PAIR)
        + Sweep.grid(laptop, SEEDS | {"method": methods})
        # The baseline again, with as many steps as the others have in all.
        + Sweep.grid(laptop, SEEDS | {"method": ["supervised"], "train.pretrain_steps": [700]})
        + Sweep.grid(plain_conll, SEEDS | {"active.policy": ["random", "nte"]}, "active")
        + Sweep.grid(small_conll, SEEDS, "active")
        + Sweep.grid(biomedical, PAIR)
        + Sweep.grid(conll, {"seqmix.variant": seqmix}, "active")
        + Sweep.grid([laptop.override({name: x}) for name, x in ablations.items()], SEEDS)
        + Sweep.grid(longer.override(MINILM | {"data.fraction": 0.2}), SEEDS | PAIR)
        + Sweep.grid([laptop, *biomedical], {"data.fraction": [0.4, 0.6, 0.8, 1.0]} | PAIR)
        + Sweep.grid(
            small_conll,
            {"active.policy": ["random", "lc", "qbc"], "seqmix.variant": seqmix},
            "active",
        )
        + Sweep.grid(
            small_conll, {"seqmix.variant": ["whole-sequence", "label-constrained"]}, "active"
        )
        + Sweep.grid(small_conll, {"seqmix.max_perplexity": [1000, 2000]}, "active")
        + Sweep.grid(small_conll, {"seqmix.filter": ["none"]}, "active")
        + Sweep.grid(small_conll, {"seqmix.candidates": ["any"]}, "active")
        + Sweep.grid(small_conll, {"method": ["mixcct"]}, "active")
    )
