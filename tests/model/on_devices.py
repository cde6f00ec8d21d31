"""Takes steps on all of this process's devices, and saves what test_devices.py compares."""

import pickle
import sys
from pathlib import Path

import jax
import numpy as np
import optax
from flax.traverse_util import flatten_dict

from mixcct_jax import LossConfig
from mixcct_jax.batches.shapes import Shape
from mixcct_jax.model import devices
from mixcct_jax.model.layers import Dropout
from mixcct_jax.training.step import State, compile_step, dropout_key, mixcct_loss
from tests import tiny

# Neither fills four devices evenly, and the second leaves some with nothing at all.
DRAWS = {"uneven": tiny.draw(), "sparse": tiny.draw(gold=(3,), pairs=((2, 4),))}
SHAPE = Shape(32, 8, 4)


def step_with(network):
    """Plain descent at rate one, because Adam would hide a gradient of the wrong size."""
    step = compile_step(network, mixcct_loss, LossConfig(), optax.identity())

    def run(batches, number=0):
        state = devices.replicate(State(tiny.params(), optax.EmptyState()))
        new, terms = step(state, batches, np.uint32([0, 1, number]), np.float32(1))
        donated = all(array.is_deleted() for array in jax.tree.leaves(state))
        update = jax.tree.map(np.subtract, jax.device_get(new.params), tiny.params())
        return {"update": update, "terms": jax.tree.map(float, terms), "donated": donated}

    return run


def flat(tree):
    return np.concatenate([leaf.ravel() for leaf in jax.tree.leaves(tree)])


def updates(network=tiny.NETWORK):
    run = step_with(network)
    return {
        (name, align): run(tiny.pack(draw, align, devices.count(), SHAPE))
        for name, draw in DRAWS.items()
        for align in ("position", "word")
    }


def with_dropout():
    network, [batch] = tiny.NETWORK.clone(dropout=0.25), tiny.pack(tiny.draw(), shape=SHAPE)

    def masks(params, batch, seed_and_step):
        _, captured = network.apply(
            {"params": params},
            batch.rows,
            batch.mix,
            True,
            rngs={"dropout": dropout_key(seed_and_step)},
            capture_intermediates=lambda module, _: isinstance(module, Dropout),
        )
        return {name: out[0] != 0 for name, out in flatten_dict(captured, sep="/").items()}

    find, params = devices.Parallel(masks), devices.replicate(tiny.params())
    everywhere, run = [batch] * devices.count(), step_with(network)
    empty = tiny.pack(tiny.draw(gold=(1,), pairs=()), devices=2, shape=SHAPE)[1]
    return {
        "batch": batch,
        "masks": [jax.device_get(find(params, everywhere, np.uint32([0, 1, n]))) for n in (0, 1)],
        "loss by step": [run(everywhere, n)["terms"]["loss"] for n in (0, 0, 1)],
        "loss by device": [
            run([batch if other == device else empty for other in range(4)])["terms"]["loss"]
            for device in range(4)
        ],
    }


if __name__ == "__main__":
    saved = {"devices": devices.count(), "updates": updates(), **with_dropout()}
    Path(sys.argv[1]).write_bytes(pickle.dumps(saved))
