"""The benchmark's PyTorch peer must compute what we compute, or its ratio means nothing."""

import jax
import pytest

from mixcct_jax import Config
from tests import tiny
from tests.conftest import ROOT

pytest.importorskip("torch")


def test_the_torch_peer_has_our_joint_loss(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "benchmarks")
    import ours
    import torch_training
    import workload

    encoder = str(tiny.write_encoder(tmp_path))
    config = Config().override({"model.encoder": encoder, "model.mix_layers": (1, 2)})
    drawn, network = tiny.draw(), tiny.NETWORK.clone(classes=3, head_layers=1)
    tagged = [(s.example, s.targets.argmax(1) % 3) for pair in drawn.pairs for s in pair]
    heads = jax.tree.map(lambda x: 15 * x, jax.device_get(network.with_new_heads({}, 0)))
    work = workload.Workload(config, True, tmp_path, tagged, tagged, [], {}, heads, (1, 2))
    work.draws["joint"] = [work.stages()["joint"].sampler.draw(0)]
    theirs = torch_training.MixupCct(work).eval()(work.draws["joint"][0]).item()
    assert ours.joint_loss(work) == pytest.approx(theirs, rel=1e-5)
