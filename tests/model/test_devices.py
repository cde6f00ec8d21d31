import itertools
import pickle
from types import SimpleNamespace

import jax
import numpy as np
import pytest

from mixcct_jax.model import devices
from tests import tiny
from tests.model import on_devices


@pytest.fixture(scope="module")
def four(python, tmp_path_factory):
    path = tmp_path_factory.mktemp("devices") / "saved"
    done = python("-m", "tests.model.on_devices", path, devices=4)
    assert done.returncode == 0, done.stderr
    saved = pickle.loads(path.read_bytes())
    assert saved["devices"] == 4
    return saved


def test_four_devices_give_the_update_of_one(four):
    shares = tiny.pack(on_devices.DRAWS["sparse"], devices=4)
    assert sum(not (share.targets.any() or share.mixed_targets.any()) for share in shares) == 2
    for case, one in on_devices.updates().items():
        found = four["updates"][case]
        assert one["donated"] and found["donated"]
        assert found["terms"] == pytest.approx(one["terms"], rel=1e-5)
        for a, b in zip(*(jax.tree.leaves(x["update"]) for x in (one, found)), strict=True):
            assert np.abs(a).max() > 1e-4
            np.testing.assert_allclose(b, a, atol=1e-5)


def assert_independent(a, b):
    """Two independent masks that keep 75% agree in 62.5% of their places."""
    assert np.mean(a == b) == pytest.approx(0.625, abs=0.07)


def test_dropout_masks_differ_across_steps_layers_and_devices(four):
    first, second = four["masks"]
    # After the embeddings, three in each block, and one in each head.
    assert len(first) == 1 + 3 * 2 + 3
    hidden = {name: mask for name, mask in first.items() if mask.ndim == 4}
    for name, mask in hidden.items():
        assert mask.mean() == pytest.approx(0.75, abs=0.02), name
        assert_independent(mask, second[name])
        for a, b in itertools.combinations(mask, 2):
            assert_independent(a, b)
    for a, b in itertools.combinations(hidden.values(), 2):
        assert_independent(a[:, :4], b[:, :4])


def test_attention_weights_are_dropped_too(four):
    rows = four["batch"].rows
    attends = (rows.segments[:, :, None] == rows.segments[:, None]) & rows.keys[:, None]
    [a, b] = [
        m[:, :8].swapaxes(1, 2)[:, :, attends] for m in four["masks"][0].values() if m.ndim == 5
    ]
    assert a.mean() == pytest.approx(0.75, abs=0.02)
    assert_independent(a, b)
    assert_independent(a[:, 0], a[:, 1])


def test_dropout_masks_differ_across_streams(four):
    batch = four["batch"]
    # This block sees the mixed rows after the others.
    mask = four["masks"][0]["intermediates/encoder/block_2/Dropout_1/__call__"]
    mask, real = mask.reshape(4, -1, tiny.SIZE.hidden_size), batch.mix.segments.ravel() >= 0
    streams = [
        np.flatnonzero(batch.targets.any(-1)),
        batch.mix.a.ravel()[real],
        batch.mix.b.ravel()[real],
        batch.rows.ids.size + np.flatnonzero(real),
    ]
    for a, b in itertools.combinations(streams, 2):
        assert_independent(mask[:, a[:14]], mask[:, b[:14]])


def test_the_step_takes_its_masks_from_the_step_number_and_the_device(four):
    first, again, second = four["loss by step"]
    assert first == again != second
    assert len(set(four["loss by device"])) == 4


@pytest.mark.parametrize(
    ("platform", "detail", "expected"),
    [
        ("cpu", "flags : avx2 avx512f avx512_bf16", True),
        ("cpu", "flags : avx2 avx512f avx512_vnni", False),
        ("cpu", "Features : fp asimd sve i8mm bf16", False),  # Arm under Linux.
        ("cpu", None, False),  # macOS and Windows have no such file.
        ("gpu", "7.5", False),  # A T4.
        ("gpu", "8.0", True),
        ("gpu", "12.0", True),
        ("tpu", None, True),
    ],
)
def test_precision_follows_the_hardware(monkeypatch, tmp_path, platform, detail, expected):
    device = SimpleNamespace(platform=platform, compute_capability=detail)
    monkeypatch.setattr(jax, "local_devices", lambda: [device])
    monkeypatch.setattr(devices, "CPU_FEATURES", tmp_path / "cpuinfo")
    if detail:
        devices.CPU_FEATURES.write_text(detail)
    assert devices.uses_bfloat16("auto") is expected
    assert devices.uses_bfloat16("bfloat16") and not devices.uses_bfloat16("float32")
