"""Runs a network on any number of sequences, through a few fixed shapes."""

import functools
import itertools
from collections.abc import Iterable, Iterator, Sequence

import jax
import jax.numpy as jnp
import numpy as np
from flax.traverse_util import flatten_dict, unflatten_dict

from mixcct_jax.batches.pieces import Example
from mixcct_jax.batches.rows import Rows, first_fit
from mixcct_jax.model import devices
from mixcct_jax.model.network import Network, Params

CHUNK = 1024  # Examples packed together, which bounds memory.


def tagging_params(network: Network, params: Params) -> Params:
    """The encoder and main head, with the blocks' kernels rounded once, and not in every batch."""
    encoder = flatten_dict(params["encoder"])
    if network.bfloat16:
        encoder |= {k: x.astype(jnp.bfloat16) for k, x in encoder.items() if k[-1] == "kernel"}
    return {"encoder": unflatten_dict(encoder), "head": params["head"]}


def word_probabilities(
    network: Network, params: Params, examples: Iterable[Example], padding: int
) -> Iterator[np.ndarray]:
    """The main head's [W, C] for each example, with dropout off, from `tagging_params`."""
    forward = compile_forward(
        Network(network.size, network.classes, network.head_layers, bfloat16=network.bfloat16)
    )
    remaining = iter(examples)
    while chunk := list(itertools.islice(remaining, CHUNK)):
        found = run_packed(forward, params, [example.ids for example in chunk], padding)
        yield from (pieces[example.starts] for example, pieces in zip(chunk, found, strict=True))


def run_packed(
    forward: devices.Parallel, params: Params, sequences: Sequence[np.ndarray], padding: int
) -> list[np.ndarray]:
    """What `forward` gives at the pieces of each sequence of ids."""
    found = {
        width: _run(forward, params, [s for s in sequences if _width(s) == width], width, padding)
        for width in set(map(_width, sequences))
    }
    return [next(found[_width(ids)]) for ids in sequences]


def _width(ids: np.ndarray) -> int:
    """Nearly all sentences share one width, so that the rare long one slows only itself."""
    return max(128, 1 << (len(ids) - 1).bit_length())


def _run(
    forward: devices.Parallel, params: Params, sequences: list[np.ndarray], width: int, padding: int
) -> Iterator[np.ndarray]:
    starts, needed = first_fit([len(ids) for ids in sequences], width)
    pieces_per_device = 512 if devices.on_cpu() else 8192
    rows_per_device = 1 if needed <= devices.count() else max(1, pieces_per_device // width)
    batches = -(-needed // (rows_per_device * devices.count()))
    rows = Rows.empty(batches * devices.count() * rows_per_device, width, padding)
    for ids, start in zip(sequences, starts, strict=True):
        rows.write(start, ids, len(ids))

    split = [array.reshape(batches, devices.count(), rows_per_device, width) for array in rows]
    outputs = [
        forward(params, [Rows(*share) for share in zip(*batch, strict=True)])
        for batch in zip(*split, strict=True)
    ]
    flat = np.concatenate(jax.device_get(outputs)).reshape(rows.ids.size, -1)
    return (flat[start : start + len(ids)] for ids, start in zip(sequences, starts, strict=True))


@functools.lru_cache(maxsize=8)
def compile_forward(network: Network) -> devices.Parallel:
    def probabilities(params: Params, rows: Rows) -> jax.Array:
        return jnp.exp(network.log_probabilities(params, rows).main)

    return devices.Parallel(probabilities)
