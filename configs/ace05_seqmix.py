"""Active learning with SeqMix on the event triggers of ACE-05. Run it with `mixcct active`.

Add your own copy with --data.train and --data.test: BIO columns, with types such as
Business:Start-Org. The sizes and the window are recalled from Zhang et al. (2020), not re-checked.
"""

from mixcct_jax import Config, load_config


def get_config() -> Config:
    return load_config("conll2003_seqmix").override(
        {
            "name": "ace05_seqmix",
            "data.train": "ace05:train",
            "data.dev": None,
            "data.test": None,
            "seqmix.window": 5,
            "seqmix.density": 0.2,
            "active.seed_size": 1000,
            "active.queries": (1000, 2000, 2000, 4000, 4000),
        }
    )
