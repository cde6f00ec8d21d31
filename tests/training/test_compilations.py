import logging
import re

import jax

from mixcct_jax import Tagger, train
from mixcct_jax.model.inference import compile_forward
from tests import tiny

PARALLEL = "jit(_fun)"  # What JAX calls a program under pmap.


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
