"""Class probabilities for any number of examples, through a few fixed shapes."""

import functools
import itertools
from collections.abc import Iterable, Iterator

import jax
import jax.numpy as jnp
import numpy as np

from mixcct_jax.batches.pieces import Example
from mixcct_jax.batches.rows import Rows, first_fit
from mixcct_jax.model import devices
from mixcct_jax.model.network import Network, Params

CHUNK = 1024  # Examples packed together, which bounds memory.


def word_probabilities(
    network: Network, params: Params, examples: Iterable[Example], padding: int
) -> Iterator[np.ndarray]:
    """The main head's [W, C] for each example, with dropout off. `params` are replicated."""
    forward = _forward(network.clone(mix_layers=(), dropout=0.0))
    params = {name: params[name] for name in ("encoder", "head")}
    remaining = iter(examples)
    while chunk := list(itertools.islice(remaining, CHUNK)):
        widths = [_width(example) for example in chunk]
        found = {
            width: _run(forward, params, [e for e in chunk if _width(e) == width], width, padding)
            for width in set(widths)
        }
        yield from (next(found[width]) for width in widths)


def _width(example: Example) -> int:
    """Nearly all sentences share one width, so that the rare long one slows only itself."""
    return max(128, 1 << (len(example.ids) - 1).bit_length())


def _run(
    forward: devices.Parallel, params: Params, examples: list[Example], width: int, padding: int
) -> Iterator[np.ndarray]:
    starts, needed = first_fit([len(example.ids) for example in examples], width)
    pieces_per_device = 1024 if devices.on_cpu() else 8192
    rows_per_device = 1 if needed <= devices.count() else max(1, pieces_per_device // width)
    batches = -(-needed // (rows_per_device * devices.count()))
    rows = Rows.empty(batches * devices.count() * rows_per_device, width, padding)
    for example, start in zip(examples, starts, strict=True):
        rows.write(start, example.ids, len(example.ids))

    split = [array.reshape(batches, devices.count(), rows_per_device, width) for array in rows]
    outputs = [
        forward(params, [Rows(*share) for share in zip(*batch, strict=True)])
        for batch in zip(*split, strict=True)
    ]
    flat = np.concatenate(jax.device_get(outputs)).reshape(rows.ids.size, -1)
    return iter([flat[start + e.starts] for e, start in zip(examples, starts, strict=True)])


@functools.lru_cache(maxsize=8)
def _forward(network: Network) -> devices.Parallel:
    def probabilities(params: Params, rows: Rows) -> jax.Array:
        return jnp.exp(network.log_probabilities(params, rows).main)

    return devices.Parallel(probabilities)
