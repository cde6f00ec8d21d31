import functools

import jax
import numpy as np
import optax
import pytest
from flax.traverse_util import flatten_dict, unflatten_dict

from mixcct_jax import LossConfig, TrainConfig
from mixcct_jax.batches.shapes import Shape
from mixcct_jax.training.step import loss_terms, make_optimizer
from tests import reference, tiny

# Unequal weights and exponents, so that a swapped pair would show.
UNEVEN = {"strong_gamma": 2.0, "weak_gamma": 1.5, "weak_weight": 0.5, "consistency_weight": 7.0}
SHAPE = Shape(width=32, rows=8, mixed_rows=4)
KEY = jax.random.key(0)


@functools.cache
def gradient_function(network=tiny.NETWORK):
    terms = functools.partial(loss_terms, network=network, config=LossConfig(**UNEVEN))
    return jax.jit(jax.grad(terms, has_aux=True))


def gradient(batch, network=tiny.NETWORK):
    return jax.device_get(gradient_function(network)(tiny.params(), batch, KEY))


@pytest.mark.parametrize("align", ["position", "word"])
def test_losses_and_gradients_equal_the_plain_reference(align):
    draw, config = tiny.draw(), LossConfig(align=align, **UNEVEN)
    [batch] = tiny.pack(draw, align, shape=SHAPE)
    assert max(len(set(row) - {-1}) for row in batch.rows.segments) > 1, "nothing was packed"
    grads, terms = gradient(batch)

    params = jax.tree.map(np.float64, tiny.params())
    assert terms == pytest.approx(reference.losses(params, tiny.NETWORK, draw, config), rel=1e-5)

    # Each tensor's slope, by central differences, along its gradient and a random direction.
    q = reference.main_predictions(params, tiny.SIZE, [a for a, _ in draw.pairs])
    flat, rng = flatten_dict(params), np.random.default_rng(0)

    def loss_at(name, value):
        moved = unflatten_dict(flat | {name: value})
        return reference.losses(moved, tiny.NETWORK, draw, config, q)["loss"]

    for name, grad in flatten_dict(grads).items():
        for direction in (np.float64(grad), rng.normal(size=grad.shape)):
            unit = direction / np.linalg.norm(direction)
            ahead, behind = (loss_at(name, flat[name] + d * unit) for d in (1e-5, -1e-5))
            error = (ahead - behind) / 2e-5 - np.sum(grad * unit)
            assert abs(error) < 1e-4 * np.linalg.norm(grad), name


def test_mixed_losses_train_everything_but_the_main_head():
    [batch] = tiny.pack(tiny.draw(), shape=SHAPE)
    for other in ("mixed_targets", "consistency_weights"):  # Each of the two terms alone.
        zeros = {name: 0 * getattr(batch, name) for name in ("targets", other)}
        grads, _ = gradient(batch._replace(**zeros))
        for name, grad in flatten_dict(grads).items():
            assert np.any(grad) == (name[0] != "head"), name


def test_gold_loss_trains_everything_but_the_auxiliary_heads():
    [batch] = tiny.pack(tiny.draw(pairs=()), shape=SHAPE)
    grads, terms = gradient(batch)
    assert terms["weak"] == terms["consistency"] == 0
    for name, grad in flatten_dict(grads).items():
        assert np.any(grad) == (name[0] in ("encoder", "head")), name


def test_a_batch_without_labels_has_zero_loss_and_gradient():
    [batch] = tiny.pack(tiny.draw(pairs=()), shape=SHAPE)
    grads, terms = gradient(batch._replace(targets=0 * batch.targets))
    assert terms["loss"] == 0
    assert not any(np.any(grad) for grad in jax.tree.leaves(grads))


@pytest.mark.parametrize("align", ["position", "word"])
def test_extra_padding_changes_no_loss(align):
    tight, roomy = (
        jax.tree.map(float, gradient(tiny.pack(tiny.draw(), align, shape=shape)[0])[1])
        for shape in (SHAPE, Shape(56, 9, 7))
    )
    assert roomy == pytest.approx(tight, rel=1e-5)


def test_bfloat16_products_give_nearly_the_float32_gradient():
    [batch] = tiny.pack(tiny.draw(), shape=SHAPE)
    exact, _ = gradient(batch)
    rounded, _ = gradient(batch, tiny.NETWORK.clone(bfloat16=True))
    for a, b in zip(jax.tree.leaves(exact), jax.tree.leaves(rounded), strict=True):
        assert b.dtype == np.float32
        assert 0 < np.linalg.norm(a - b) < 0.05 * np.linalg.norm(a)


def test_weight_decay_spares_biases_and_norms():
    params = {"kernel": np.ones((2, 2), np.float32), "bias": np.ones(2, np.float32)}
    optimizer = make_optimizer(TrainConfig(weight_decay=0.5))
    updates, _ = optimizer.update(
        jax.tree.map(np.zeros_like, params), optimizer.init(params), params
    )
    assert np.all(updates["kernel"] == 0.5)
    assert np.all(updates["bias"] == 0)


def test_the_optimiser_is_optaxs_clipped_adam():
    params = {"kernel": np.ones((2, 2), np.float32)}
    ours = make_optimizer(TrainConfig())
    theirs = optax.chain(optax.clip_by_global_norm(1.0), optax.scale_by_adam())
    our_state, their_state = ours.init(params), theirs.init(params)
    for size in (0.0, 0.1, 30.0, 0.01):
        grads = {"kernel": size * np.float32([[1, -2], [3, 0]])}
        found, our_state = ours.update(grads, our_state, params)
        expected, their_state = theirs.update(grads, their_state, params)
        np.testing.assert_allclose(found["kernel"], expected["kernel"], rtol=1e-5)
