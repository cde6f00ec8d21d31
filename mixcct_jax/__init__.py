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
    PlusConfig,
    SeqMixConfig,
    TrainConfig,
)
from mixcct_jax.config_files import load_config
from mixcct_jax.errors import InputError
from mixcct_jax.grid import Sweep
from mixcct_jax.reading import Reading

if TYPE_CHECKING:
    from mixcct_jax.active.run import active_learning
    from mixcct_jax.evaluation.run import evaluate
    from mixcct_jax.exporting import export
    from mixcct_jax.onnx_tagger import OnnxTagger
    from mixcct_jax.tagger import Tagger
    from mixcct_jax.training.check import check
    from mixcct_jax.training.run import train

__all__ = [
    "ActiveConfig",
    "Config",
    "DataConfig",
    "HostsConfig",
    "InputError",
    "LossConfig",
    "ModelConfig",
    "OnnxTagger",
    "PlusConfig",
    "Reading",
    "SeqMixConfig",
    "Sweep",
    "Tagger",
    "TrainConfig",
    "active_learning",
    "check",
    "evaluate",
    "export",
    "load_config",
    "train",
]

# Imported on first use, so that `--help` and the commands for files do not wait for JAX.
_LAZY = {
    "active_learning": "mixcct_jax.active.run",
    "check": "mixcct_jax.training.check",
    "evaluate": "mixcct_jax.evaluation.run",
    "export": "mixcct_jax.exporting",
    "OnnxTagger": "mixcct_jax.onnx_tagger",
    "Tagger": "mixcct_jax.tagger",
    "train": "mixcct_jax.training.run",
}


def __getattr__(name: str) -> Any:
    if name not in _LAZY:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(_LAZY[name]), name)
