import logging
import re

import jax
import pytest

from mixcct_jax import Config, Tagger, train
from mixcct_jax.batches.draw import Sampler
from mixcct_jax.model import devices
from mixcct_jax.model.inference import compile_forward
from mixcct_jax.training.stage import Stage
from mixcct_jax.training.step import mixcct_loss
from tests import tiny

# What JAX calls a program under pmap.
PARALLEL = "jit(_fun)" if jax.__version_info__ >= (0, 8) else "<lambda>"


def test_a_run_compiles_only_its_shapes_and_tagging_only_two(toy, tmp_path, caplog):
    def compiled():
        names = [re.match(r"Compiling (\S+)", record.getMessage()) for record in caplog.records]
        caplog.clear()
        return [name[1] for name in names if name]

    compile_forward.cache_clear()
    with jax.log_compiles(), caplog.at_level(logging.WARNING, "jax"):
        train(toy.override({"train.shapes": 2}), tmp_path)
        in_training = compiled()
        tagger = Tagger.load(tmp_path, "float32")
        for count in (1, 7, 40, 300):
            tagger.predict([[word for word, _ in s] for s in tiny.toy_sentences(count, count)])
        in_tagging = compiled()

    # Two for each stage. Tagging has one shape for a few sentences, and one for many.
    assert 2 + 2 < (in_training + in_tagging).count(PARALLEL) <= 2 + 2 + 2
    assert len(in_training) <= 16, "small programs that set up the heads and time a product"
    assert in_tagging in ([], [PARALLEL])


@pytest.mark.parametrize("accumulate", [1, 2])
def test_an_accelerator_compiles_all_shapes_before_its_first_step(monkeypatch, accumulate):
    draws = [tiny.draw(gold=(3,), pairs=((2, 4),)), tiny.draw()]
    sampler = Sampler(
        compose=lambda streams: draws[streams.rng.integers(2)],
        gold=[],
        classes=5,
        batch_size=4,
        seed=(0, 1),
    )

    def losses_and_waits(on_cpu):
        monkeypatch.setattr(devices, "on_cpu", lambda: on_cpu)
        config = Config().override({"train.accumulate": accumulate})
        stage = Stage(tiny.NETWORK, sampler, mixcct_loss, config, padding=0)
        state, reports, compiled = stage.start(tiny.params()), [], set()
        for step in range(8):
            state, _ = stage.run(state, range(step, step + 1), lambda _: 0.01, None, reports.append)
            compiled.add(stage.compile_seconds)
        return [report.terms["loss"] for report in reports], len(compiled)

    (expected, waits_on_cpu), (found, waits) = losses_and_waits(True), losses_and_waits(False)
    assert (waits_on_cpu, waits) == (2, 1)
    assert found == pytest.approx(expected, rel=1e-3)
