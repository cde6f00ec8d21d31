"""The CoNLL-03 experiments of Zhang et al. (2020). Run it with `mixcct sweep`.

Add --seeds 0 1 2 for spreads and rankings.
"""

from mixcct_jax import Sweep, load_config


def get_config() -> Sweep:
    comparisons: list[dict[str, list[object]]] = [
        {
            "active.policy": ["random", "lc", "nte", "qbc"],
            "seqmix.variant": ["none", "sub-sequence"],
        },
        {"seqmix.variant": ["whole-sequence", "label-constrained"]},
        {"seqmix.max_perplexity": [1000, 2000]},
        {"seqmix.filter": ["none"]},
        {"seqmix.candidates": ["any"]},  # The paper's choice of mixed words, in place of ours.
    ]
    conll = load_config("conll2003_seqmix")
    return sum((Sweep.grid(conll, axes, "active") for axes in comparisons), Sweep())
