"""The public parts that a new training method is made from. See docs/research.md."""

from mixcct_jax.batches.draw import Draw, Labelled, Streams
from mixcct_jax.batches.pack import Batch
from mixcct_jax.model.bert import gather
from mixcct_jax.model.network import LogProbabilities
from mixcct_jax.training.losses import focal_loss, squared_error
from mixcct_jax.training.methods import METHODS, Method

__all__ = [
    "METHODS",
    "Batch",
    "Draw",
    "Labelled",
    "LogProbabilities",
    "Method",
    "Streams",
    "focal_loss",
    "gather",
    "squared_error",
]
