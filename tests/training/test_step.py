import functools

import jax
import numpy as np
import optax
import pytest
from flax.traverse_util import flatten_dict, unflatten_dict

from mixcct_jax import LossConfig, TrainConfig
from mixcct_jax.batches.draw import Draw
from mixcct_jax.batches.shapes import Shape
from mixcct_jax.model.layers import Dense
from mixcct_jax.training import step
from mixcct_jax.training.methods import METHODS
from mixcct_jax.training.step import make_optimizer
from tests import reference, tiny

# Unequal weights and exponents, so that a swapped pair would show.
UNEVEN = {"strong_gamma": 2.0, "weak_gamma": 1.5, "weak_weight": 0.5, "consistency_weight": 7.0}
UNEVEN["unmixed_weight"] = 3.0
SHAPE = Shape(width=32, rows=8, mixed_rows=4)
KEY = jax.random.key(0)


@functools.cache
def gradient_function(network, loss):
    config = LossConfig(**UNEVEN)
    return jax.jit(functools.partial(step.gradient, network=network, loss=loss, config=config))


def gradient(batch, network=tiny.NETWORK, loss=step.mixcct_loss):
    return jax.device_get(gradient_function(network, loss)(tiny.params(network), batch, KEY))


def case(method):
    """A draw of the method's form, and its network."""
    draw = tiny.draw()
    pseudo, weak = zip(*draw.pairs, strict=True)
    on_gold = Draw(draw.gold, list(zip(draw.gold, weak, strict=False)), draw.lam)
    plain = tiny.NETWORK.clone(mix_layers=())
    return {
        "supervised": (Draw(draw.gold), plain),
        "self-training": (Draw(draw.gold, unmixed=pseudo), plain),
        "mixup": (on_gold, plain.clone(mix_layers=(1,), auxiliary_heads=False)),
        "mixcct-conference": (on_gold, tiny.NETWORK),
        "mixcct": (draw, tiny.NETWORK),
        "mixcct-plus": (Draw(draw.gold, draw.pairs, draw.lam, pseudo + weak), tiny.NETWORK),
    }[method]


@pytest.mark.parametrize(
    ("method", "align"),
    [(method, "position") for method in METHODS] + [("mixcct", "word"), ("mixup", "word")],
)
def test_losses_and_gradients_equal_the_plain_reference(method, align):
    (draw, network), config = case(method), LossConfig(align=align, **UNEVEN)
    [batch] = tiny.pack(draw, align, shape=SHAPE)
    assert max(len(set(row) - {-1}) for row in batch.rows.segments) > 1, "nothing was packed"
    grads, terms = gradient(batch._replace(progress=0.06), network, METHODS[method].loss)

    params = jax.tree.map(np.float64, tiny.params(network))
    q = draw.pairs and reference.main_predictions(params, tiny.SIZE, [a for a, _ in draw.pairs])
    expected = functools.partial(
        reference.METHODS[method], network=network, draw=draw, config=config, q=q, progress=0.06
    )
    assert terms == pytest.approx(expected(params), rel=1e-5)

    # Each tensor's slope, by central differences, along its gradient and a random direction.
    flat, rng = flatten_dict(params), np.random.default_rng(0)

    def loss_at(name, value):
        return expected(unflatten_dict(flat | {name: value}))["loss"]

    for name, grad in flatten_dict(grads).items():
        for direction in (np.float64(grad), rng.normal(size=grad.shape)):
            unit = direction / np.linalg.norm(direction)
            ahead, behind = (loss_at(name, flat[name] + d * unit) for d in (1e-5, -1e-5))
            error = (ahead - behind) / 2e-5 - np.sum(grad * unit)
            assert abs(error) < 1e-4 * np.linalg.norm(grad), name


@pytest.mark.parametrize(
    ("progress", "ramp"), [(0, 0.006738), (0.05, 0.286505), (0.1, 1), (0.9, 1)]
)
def test_the_conference_version_ramps_up_over_a_tenth_of_its_steps(progress, ramp):
    [batch] = tiny.pack(case("mixcct-conference")[0], shape=SHAPE)
    batch = batch._replace(progress=float(progress))
    _, terms = gradient(batch, loss=METHODS["mixcct-conference"].loss)
    auxiliary = 0.5 * terms["weak"] + 7 * terms["consistency"]
    assert (terms["loss"] - terms["strong"]) / auxiliary == pytest.approx(ramp, rel=1e-3)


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


def test_bfloat16_products_have_row_major_operands_on_a_cpu():
    """XLA would widen any other to float32, and the backward pass would take twice as long."""
    dense, x = Dense(96, bfloat16=True), np.ones((40, 64), np.float32)
    params = dense.init(KEY, x)
    slopes = jax.jit(jax.grad(lambda *inputs: (dense.apply(*inputs) ** 2).sum(), (0, 1)))
    lowered = slopes.trace(params, x).lower(lowering_platforms=("cpu",)).as_text()
    assert lowered.count("LayoutConstraint") == 2
    lowered = slopes.trace(params, x).lower(lowering_platforms=("cuda",)).as_text()
    assert "LayoutConstraint" not in lowered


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
