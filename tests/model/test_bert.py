import jax
import numpy as np
import pytest

from mixcct_jax.batches.shapes import Shape
from mixcct_jax.model.bert import Bert
from mixcct_jax.model.layers import Dropout
from tests import tiny

LAST = tiny.SIZE.num_hidden_layers
SHAPE = Shape(32, 8, 4)
apply = jax.jit(Bert(tiny.SIZE).apply, static_argnames="mix_layer")


def encode(batch, mix_layer):
    variables = {"params": tiny.params()["encoder"]}
    states, mixed = jax.device_get(apply(variables, batch.rows, batch.mix, mix_layer=mix_layer))
    return states.reshape(-1, tiny.SIZE.hidden_size), mixed


@pytest.mark.parametrize("align", ["position", "word"])
def test_lambda_one_leaves_the_dominant_side_as_it_is(align):
    draw = tiny.draw(pairs=((6, 1), (4, 1), (5, 1)), lam=1.0)
    [batch] = tiny.pack(draw, align, shape=SHAPE)
    states, mixed = encode(batch, (1, 2))
    real = batch.mix.segments >= 0
    assert real.sum() == sum(len(a.example.ids) for a, _ in draw.pairs)
    for layer in (1, 2):
        np.testing.assert_allclose(mixed[layer][real], states[batch.mix.a[real]], atol=1e-5)


def test_mixing_after_the_last_block_mixes_the_final_states():
    [batch] = tiny.pack(tiny.draw(lam=0.7), shape=SHAPE)
    states, mixed = encode(batch, (1, 2))
    real = batch.mix.segments >= 0
    expected = 0.7 * states[batch.mix.a[real]] + 0.3 * states[batch.mix.b[real]]
    np.testing.assert_allclose(mixed[LAST][real], expected, atol=1e-5)
    assert np.abs(mixed[1][real] - expected).max() > 0.01


def test_a_shared_trunk_equals_one_pass_for_each_layer():
    [batch] = tiny.pack(tiny.draw(), shape=SHAPE)
    states, shared = encode(batch, (1, 2))
    for layer in (1, 2):
        own_states, alone = encode(batch, layer)
        assert list(alone) == [layer]
        np.testing.assert_allclose(alone[layer], shared[layer], atol=1e-5)
        np.testing.assert_allclose(own_states, states, atol=1e-5)


@pytest.mark.parametrize("layer", [0, LAST + 1])
def test_a_mix_layer_outside_the_encoder_is_refused(layer):
    with pytest.raises(ValueError, match="blocks from 1 to 2"):
        encode(tiny.pack(tiny.draw())[0], layer)


@pytest.mark.parametrize("rate", [0.1, 0.5])
def test_dropout_keeps_its_share_independently_and_rescales(rate):
    ones = np.ones((512, 768), np.float32)
    first, second = (
        np.asarray(Dropout(rate).apply({}, ones, True, rngs={"dropout": jax.random.key(seed)}))
        for seed in (0, 1)
    )
    np.testing.assert_allclose(np.unique(first), [0, 1 / (1 - rate)], rtol=1e-6)
    assert np.mean(first > 0) == pytest.approx(1 - rate, abs=0.003)
    for other in (second, np.roll(first, 1, axis=0), np.roll(first, 1, axis=1)):
        assert abs(np.corrcoef(first.ravel(), other.ravel())[0, 1]) < 0.01
    assert Dropout(rate).apply({}, ones, False) is ones
