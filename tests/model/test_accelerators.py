"""What can be known of GPUs and TPUs without one, and a check for whoever has one."""

import pickle

import jax
import jax.export
import numpy as np
import pytest

from mixcct_jax import LossConfig, TrainConfig
from mixcct_jax.model import devices
from mixcct_jax.model.inference import compile_forward
from mixcct_jax.training.step import State, compile_step, make_optimizer, mixcct_loss
from tests import tiny
from tests.model import on_devices


def lowered(parallel, platform, common, share, *settings):
    shares = devices.stack([share] * devices.count())
    mapped = parallel.mapped
    if jax.__version_info__ < (0, 8):  # Its pmap can be exported only with results for each device.
        mapped = jax.pmap(mapped.__wrapped__, devices.AXIS, in_axes=(None, 0, None))
    exported = jax.export.export(jax.jit(mapped), platforms=[platform])
    return exported(common, shares, settings).mlir_module()


def assert_products_are(bfloat16, text):
    products = [line for line in text.splitlines() if "stablehlo.dot_general" in line]
    assert products and "LayoutConstraint" not in text
    assert any("xbf16>" in line for line in products) == bfloat16
    assert bfloat16 or all("HIGHEST" in line for line in products)


@pytest.mark.parametrize("platform", ["cuda", "tpu"])
@pytest.mark.parametrize(("bfloat16", "saving"), [(True, False), (True, True), (False, False)])
def test_the_train_step_lowers(platform, bfloat16, saving):
    network = tiny.NETWORK.clone(dropout=0.1, bfloat16=bfloat16, remat=saving)
    optimizer, parts = make_optimizer(TrainConfig()), tiny.pack(tiny.draw(), devices=2)
    step = compile_step(network, mixcct_loss, LossConfig(), optimizer)
    state = State(tiny.params(), optimizer.init(tiny.params()))
    share = devices.stack(parts) if saving else parts[0]
    text = lowered(step, platform, state, share, np.uint32([0, 1, 0]), np.float32(1))
    assert_products_are(bfloat16, text)


@pytest.mark.parametrize("platform", ["cuda", "tpu"])
@pytest.mark.parametrize("bfloat16", [True, False])
def test_the_predict_step_lowers(platform, bfloat16):
    network, [batch] = tiny.NETWORK.clone(mix_layers=(), bfloat16=bfloat16), tiny.pack(tiny.draw())
    text = lowered(compile_forward(network), platform, tiny.params(network), batch.rows)
    assert_products_are(bfloat16, text)


@pytest.mark.skipif(devices.on_cpu(), reason="JAX sees no GPU or TPU")
def test_this_accelerator_gives_the_update_of_the_cpu(python, tmp_path):
    done = python("-m", "tests.model.on_devices", tmp_path / "saved", devices=4)
    assert done.returncode == 0, done.stderr
    on_cpu = pickle.loads((tmp_path / "saved").read_bytes())["updates"]
    for bfloat16, tolerance in [(False, 1e-3), (True, 0.1)]:
        for case, found in on_devices.updates(tiny.NETWORK.clone(bfloat16=bfloat16)).items():
            assert found["terms"] == pytest.approx(on_cpu[case]["terms"], rel=tolerance)
            a, b = (on_devices.flat(x["update"]) for x in (found, on_cpu[case]))
            assert np.linalg.norm(a - b) < tolerance * np.linalg.norm(b)
