import jax
import jax.numpy as jnp
import numpy as np
import pytest

from mixcct_jax.training.losses import focal_loss, squared_error

P = np.array([0.7, 0.2, 0.1])


@pytest.mark.parametrize(("t", "value"), [((1, 0, 0), 0.032101), ((0.75, 0.25, 0), 0.281586)])
def test_focal_loss_values(t, value):
    assert focal_loss(np.array(t), np.log(P), 2.0) == pytest.approx(value, abs=1e-6)


def test_focal_loss_without_gamma_is_cross_entropy():
    t = np.array([0.5, 0.3, 0.2])
    assert focal_loss(t, np.log(P), 0.0) == pytest.approx(-np.sum(t * np.log(P)))


def test_squared_error_value():
    assert squared_error(np.array([0.5, 0.3, 0.2]), P, np.array(1 / 3)) == pytest.approx(0.02)


@pytest.mark.parametrize("gamma", [0.0, 0.5, 2.0])
@pytest.mark.parametrize(("t", "slope"), [((1.0, 0.0), 0), ((0.0, 1.0), 1), ((0.0, 0.0), 0)])
def test_saturated_logits_have_the_right_finite_gradient(gamma, t, slope):
    grad = jax.grad(lambda logits: focal_loss(jnp.array(t), jax.nn.log_softmax(logits), gamma))
    np.testing.assert_allclose(grad(jnp.array([40.0, 0.0])), [slope, -slope], atol=1e-5)
