"""Active learning with SeqMix on the WebPage entities. Run it with `mixcct active`.

Add your own copy with --data.train and --data.test. The sizes and the window are recalled from
Zhang et al. (2020), not re-checked.
"""

from mixcct_jax import Config, load_config


def get_config() -> Config:
    return load_config("conll2003_seqmix").override(
        {
            "name": "webpage_seqmix",
            "data.train": "webpage:train",
            "data.dev": None,
            "data.test": None,
            "seqmix.window": 4,
            "seqmix.density": 0.5,
            "active.seed_size": 85,
            "active.queries": (60,),
        }
    )
