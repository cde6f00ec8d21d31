"""Named-entity taggers from a few labels, a term list and raw text."""

import importlib
from typing import TYPE_CHECKING, Any

from mixcct_jax.config import (
    ActiveConfig,
    Config,
    DataConfig,
    HostsConfig,
    LossConfig,
    ModelConfig,
    SeqMixConfig,
    TrainConfig,
)
from mixcct_jax.config_files import load_config
from mixcct_jax.errors import InputError

if TYPE_CHECKING:
    from mixcct_jax.active.run import active_learning
    from mixcct_jax.tagger import Tagger
    from mixcct_jax.training.run import train

__all__ = [
    "ActiveConfig",
    "Config",
    "DataConfig",
    "HostsConfig",
    "InputError",
    "LossConfig",
    "ModelConfig",
    "SeqMixConfig",
    "Tagger",
    "TrainConfig",
    "active_learning",
    "load_config",
    "train",
]

# Imported on first use, so that `--help` and the commands for files do not wait for JAX.
_LAZY = {
    "active_learning": "mixcct_jax.active.run",
    "Tagger": "mixcct_jax.tagger",
    "train": "mixcct_jax.training.run",
}


def __getattr__(name: str) -> Any:
    if name not in _LAZY:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(_LAZY[name]), name)
