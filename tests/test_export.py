import json
import shutil
from dataclasses import replace

import pytest
import safetensors.numpy
import tokenizers

from mixcct_jax import InputError, Tagger
from mixcct_jax.exporting import export
from mixcct_jax.model import devices
from mixcct_jax.model.size import read_size
from mixcct_jax.text.tags import label_names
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


def card_of(model, folder):
    export(model, folder)
    return (folder / "README.md").read_text("utf-8")


def test_the_card_has_each_caveat_once_under_the_scores(trained, tmp_path):
    on_dev, on_test = "Train holds 3 dev sentences.", "Train holds 5 test sentences."
    run = shutil.copytree(trained, tmp_path / "run")
    result = json.loads((run / "result.json").read_text())
    (run / "result.json").write_text(json.dumps(result | {"caveats": [on_dev, on_test]}))
    weights = run / "model" / "model.safetensors"
    with safetensors.safe_open(weights, "numpy") as opened:
        header = opened.metadata()
    header["origin"] = json.dumps(json.loads(header["origin"]) | {"caveats": [on_dev]})
    weights.write_bytes(safetensors.numpy.save(safetensors.numpy.load_file(weights), header))

    card = card_of(run, tmp_path / "out")
    assert card.count(on_dev) == card.count(on_test) == 1
    assert card.index("- Test: F1") < card.index(on_dev) < card.index(on_test) < card.index("## ")
    away = card_of(shutil.move(run / "model", tmp_path / "away"), tmp_path / "away-out")
    assert on_dev in away and on_test not in away


def test_a_users_text_stays_text_in_the_card(trained, tmp_path):
    markdown = pytest.importorskip("markdown_it").MarkdownIt()
    names = ["`<b>x</b>`", "a\n\n# [b](c) {d}"]
    caveat = "# The type <img src=x> has *one* [mention](y) &amp; a `tick`."
    run = shutil.copytree(trained, tmp_path / "run", ignore=shutil.ignore_patterns("model"))
    result = json.loads((run / "result.json").read_text())
    (run / "result.json").write_text(json.dumps(result | {"caveats": [caveat]}))
    replace(Tagger.load(trained), labels=label_names(names)).save(run / "model")
    blocks = markdown.parse(card_of(run, tmp_path / "out"))
    shown = {(part.type, part.content) for block in blocks for part in block.children or ()}
    assert {kind for kind, _ in shown} <= {"text", "code_inline", "softbreak"}
    assert {("code_inline", names[0]), ("code_inline", "a # [b](c) {d}"), ("text", caveat)} <= shown


def test_a_tokenizers_beyond_the_bound_is_not_taken_for_damage(trained, monkeypatch):
    monkeypatch.setattr(tokenizers, "__version__", "1.0.1")
    with pytest.raises(InputError, match=r"^tokenizers 1\.0\.1 is installed.*tokenizers<1"):
        Tagger.load(trained)
