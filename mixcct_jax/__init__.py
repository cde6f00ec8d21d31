"""Named-entity taggers from a few labels, a term list and raw text."""

import importlib
from typing import TYPE_CHECKING, Any

from mixcct_jax.config import Config, DataConfig, LossConfig, ModelConfig, TrainConfig, load_config
from mixcct_jax.errors import InputError

if TYPE_CHECKING:
    from mixcct_jax.tagger import Tagger
    from mixcct_jax.training.run import train

__all__ = [
    "Config",
    "DataConfig",
    "InputError",
    "LossConfig",
    "ModelConfig",
    "Tagger",
    "TrainConfig",
    "load_config",
    "train",
]

# Imported on first use, so that `--help` and the commands for files do not wait for JAX.
_LAZY = {"Tagger": "mixcct_jax.tagger", "train": "mixcct_jax.training.run"}


def __getattr__(name: str) -> Any:
    if name not in _LAZY:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(_LAZY[name]), name)
