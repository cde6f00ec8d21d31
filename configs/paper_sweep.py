"""All of the tables of Youn et al. (2022), with their encoders. Run it with `mixcct sweep`.

It needs an accelerator. The paper names no seeds; add --seeds 0 1 2 for spreads and rankings.
"""

from mixcct_jax import Sweep, load_config


def get_config() -> Sweep:
    sets = [
        load_config(name) for name in ("laptop", "ncbi_disease", "bc5cdr_disease", "bc5cdr_chem")
    ]
    all_labels = {"method": ["supervised", "mixup", "mixcct-conference", "mixcct"]}
    fractions, pair = [0.2, 0.4, 0.6, 0.8], ["supervised", "mixcct"]
    return Sweep.grid(sets, all_labels) + Sweep.grid(
        sets, {"data.fraction": fractions, "method": pair}
    )
