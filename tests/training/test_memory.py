import dataclasses

import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest

from mixcct_jax import Config, InputError
from mixcct_jax.batches.draw import Sampler
from mixcct_jax.model import devices
from mixcct_jax.training.stage import Stage
from mixcct_jax.training.step import State, compile_step, mixcct_loss
from tests import tiny


def stage_with(network=tiny.NETWORK, draw=None, **settings):
    draw = draw or tiny.draw()
    config = Config().override({f"train.{name}": value for name, value in settings.items()})
    sampler = Sampler(compose=lambda _: draw, gold=[], classes=5, batch_size=4, seed=(0, 1))
    return Stage(network, sampler, mixcct_loss, config, padding=0)


def descend(stage):
    """The terms, the update and the scratch bytes of plain descent, as Adam would hide sizes."""
    step = compile_step(stage.network, stage.loss, stage.config.loss, optax.identity())
    state = devices.replicate(State(tiny.params(), optax.EmptyState()))
    new, terms = step(state, stage.shares(stage.sampler.draw(0)), np.uint32([0, 1, 0]), 1.0)
    [program] = step._compiled.values()
    update = jax.tree.map(np.subtract, jax.device_get(new.params), tiny.params())
    return jax.tree.map(float, terms), update, program.memory_analysis().temp_size_in_bytes


def assert_same_step(found, expected):
    assert found[0] == pytest.approx(expected[0], rel=1e-5)
    for a, b in zip(jax.tree.leaves(found[1]), jax.tree.leaves(expected[1]), strict=True):
        assert np.abs(b).max() > 1e-4
        np.testing.assert_allclose(a, b, atol=1e-5)


def test_accumulated_parts_give_the_large_batchs_update_in_less_memory():
    whole, three = descend(stage_with()), descend(stage_with(accumulate=3))
    assert_same_step(three, whole)
    assert three[2] < whole[2] or devices.count() > 1  # Many devices have little each already.


def test_parts_may_be_empty():
    sparse = tiny.draw(gold=(3,), pairs=((2, 4),))
    assert_same_step(
        descend(stage_with(draw=sparse, accumulate=4)), descend(stage_with(draw=sparse))
    )


def test_rematerialisation_changes_nothing_even_with_dropout():
    network = tiny.NETWORK.clone(dropout=0.25)
    assert_same_step(descend(stage_with(network.clone(remat=True))), descend(stage_with(network)))


def test_rematerialisation_computes_each_blocks_products_again():
    [batch] = tiny.pack(tiny.draw())

    def products(network):
        def total(params):
            return network.log_probabilities(params, batch.rows, batch.mix).main.sum()

        return str(jax.make_jaxpr(jax.grad(total))(tiny.params())).count("dot_general")

    assert products(tiny.NETWORK.clone(remat=True)) >= products(tiny.NETWORK) + 2 * 6


def test_running_out_of_memory_names_the_settings_that_help():
    def greedy(out, batch, config):
        petabyte = jnp.broadcast_to(out.main.ravel()[:64], (2**21, 2**21, 64))
        return {"loss": jax.lax.optimization_barrier(jnp.tanh(petabyte))[0, 0].sum()}

    stage = dataclasses.replace(stage_with(), loss=greedy)
    with pytest.raises(InputError, match=r"out of memory.*--train\.accumulate.*--train\.remat"):
        stage.run(stage.start(tiny.params()), range(2), lambda _: 0.1)
