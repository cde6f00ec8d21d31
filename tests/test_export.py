import json

import pytest

from mixcct_jax import InputError, Tagger
from mixcct_jax.exporting import export
from mixcct_jax.model import devices
from mixcct_jax.model.size import read_size
from tests import tiny


def test_the_card_has_the_scores_and_no_local_path(toy, trained, tmp_path):
    export(trained, tmp_path / "out")
    card, result = (
        (tmp_path / "out" / "README.md").read_text(),
        json.loads((trained / "result.json").read_text()),
    )
    assert f"Test: F1 {100 * result['test']['f1']:.1f}" in card and "`LOC`, `PER`" in card
    assert toy.model.encoder not in card
    assert read_size(str(tmp_path / "out")) == tiny.SIZE
    with pytest.raises(InputError, match="exists already"):
        export(trained, tmp_path / "out")


def test_the_two_layer_head_is_refused_with_the_setting(trained, tmp_path):
    one = Tagger.load(trained)
    Tagger(tiny.NETWORK, devices.replicate(tiny.params()), one.splitter, one.labels).save(
        tmp_path / "two"
    )
    with pytest.raises(InputError, match=r"two-layer head.*--model.head-layers 1"):
        export(tmp_path / "two", tmp_path / "out")
    assert not (tmp_path / "out").exists()
