"""Each encoder family against PyTorch: on the way in, and out through `export` or `adapt`."""

import json
import os
import re
import string
from pathlib import Path

import jax
import numpy as np
import pytest
from tokenizers import Regex, Tokenizer, models, pre_tokenizers, trainers

from mixcct_jax import Config, InputError, ModelConfig, OnnxTagger, Tagger
from mixcct_jax.adaptation.model import MaskedModel, read_masked_model
from mixcct_jax.batches.rows import Rows
from mixcct_jax.cli.main import main
from mixcct_jax.encoder import Encoder
from mixcct_jax.exporting import export
from mixcct_jax.model import devices
from mixcct_jax.model.size import read_size
from mixcct_jax.text.tags import label_names
from mixcct_jax.text.words import WORD_PATTERN, sentence_from_text
from mixcct_jax.training.stages import main_network
from tests import tiny

torch = pytest.importorskip("torch")
transformers = pytest.importorskip("transformers")

TEXTS = ["Ada's Wi-Fi_2 cost €5 (at 3°C) in São Paulo", "Hi", "我爱北京 दिल्ली [SEP] <s>"]
LABELS = label_names(["LOC", "PER"])


def write_family(family, folder):
    if family in ("bert", "distilbert"):
        (folder / "vocab.txt").write_text("\n".join(tiny.VOCABULARY))
    else:
        is_bytes, special = family == "roberta", ["<s>", "<pad>", "</s>", "<unk>", "<mask>"]
        tokenizer = Tokenizer(models.BPE() if is_bytes else models.Unigram())
        tokenizer.pre_tokenizer = (
            pre_tokenizers.ByteLevel(False) if is_bytes else pre_tokenizers.Metaspace()
        )
        trainer = trainers.BpeTrainer if is_bytes else trainers.UnigramTrainer
        more = {"vocab_size": 90, "unk_token": "<unk>"}
        if is_bytes:
            more = {"vocab_size": 500, "initial_alphabet": pre_tokenizers.ByteLevel.alphabet()}
        # As in the published vocabularies, each ASCII character can begin a word.
        texts = [*TEXTS, *[" " + " ".join(string.printable[:94])] * 9 * is_bytes]
        tokenizer.train_from_iterator(texts, trainer(special_tokens=special, **more))
        tokenizer.save(str(folder / "tokenizer.json"))
    size = {"hidden_size": 16, "num_hidden_layers": 2, "num_attention_heads": 2}
    size |= {"hidden_dim" if family == "distilbert" else "intermediate_size": 24}
    config = transformers.AutoConfig.for_model(
        family, vocab_size=500, initializer_range=0.3, **size
    )
    torch.manual_seed(0)
    transformers.AutoModelForMaskedLM.from_config(config).save_pretrained(folder)
    return str(folder)


def untrained(name, outside=0.0):
    """`outside` is added to the logit of O."""
    encoder = Encoder(ModelConfig(encoder=name))
    network = main_network(Config().override({"model.precision": "float32"}), encoder, len(LABELS))
    params = network.with_new_heads(encoder.params(LABELS), 0)
    params["head"]["out"]["kernel"] *= 10
    params["head"]["out"]["bias"] += np.float32([outside, 0, 0, 0, 0])
    return Tagger(network, devices.replicate(params), encoder.splitter, LABELS), params["head"][
        "out"
    ]


def assert_parity(name, folder):
    tagger, head = untrained(name)
    tagger.save(folder / "ours")
    assert main(["export", str(folder / "ours"), str(folder / "out")]) == 0
    original = transformers.AutoModel.from_pretrained(name).eval()
    exported, loading = transformers.AutoModelForTokenClassification.from_pretrained(
        folder / "out", output_loading_info=True
    )
    assert not any(loading.values()) and tuple(exported.config.id2label.values()) == LABELS
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder / "out")
    for sentence, ours in tagger.probabilities(map(sentence_from_text, TEXTS)):
        [[window]] = tagger.splitter.split([sentence.words])
        inputs = tokenizer(sentence.text, return_tensors="pt")
        assert inputs["input_ids"][0].tolist() == window.ids.tolist()
        with torch.no_grad():
            states = original(**inputs).last_hidden_state.numpy()
            by_hand = torch.tensor(np.array(states @ head["kernel"] + head["bias"]))
            for logits in (by_hand, exported(**inputs).logits):
                theirs = logits[0, window.starts].log_softmax(-1)
                np.testing.assert_allclose(np.log(ours), theirs, rtol=0, atol=2e-4)


@pytest.mark.parametrize("family", ["bert", "distilbert", "roberta", "xlm-roberta"])
def test_each_family_has_pytorchs_logits(family, tmp_path):
    assert_parity(write_family(family, tmp_path), tmp_path)


@pytest.mark.parametrize("family", ["bert", "distilbert", "roberta", "xlm-roberta"])
def test_each_familys_adapted_encoder_has_pytorchs_guesses(family, tmp_path):
    source, adapted = write_family(family, tmp_path), str(tmp_path / "adapted")
    (tmp_path / "raw.txt").write_text("\n".join(TEXTS), "utf-8")
    flags = ["--encoder", source, "--output", adapted, "--learning-rate", "0.05"]
    assert main(["adapt", str(tmp_path / "raw.txt"), *flags]) == 0
    ids, found = np.array([0, 9, 7, 12, 2]), []
    rows = Rows.empty(1, len(ids), 1)
    rows.write(0, ids, len(ids))
    for folder in (source, adapted):
        model, loading = transformers.AutoModelForMaskedLM.from_pretrained(
            folder, output_loading_info=True
        )
        assert not any(loading.values())
        size = read_size(folder)
        params = {"params": read_masked_model(folder, size)}
        found.append(jax.jit(MaskedModel(size).apply)(params, rows, np.array([3, 1])))
        theirs = model.eval()(torch.tensor(ids[None])).logits[0, [3, 1]].detach()
        np.testing.assert_allclose(found[-1], theirs, rtol=0, atol=2e-4)
    assert np.abs(found[0] - found[1]).max() > 0.1


@pytest.mark.skipif(
    not os.environ.get("MIXCCT_TEST_HUB"), reason="MIXCCT_TEST_HUB=1 downloads them"
)
@pytest.mark.parametrize(
    "name", os.environ.get("MIXCCT_TEST_ENCODERS", "FacebookAI/roberta-base").split()
)
def test_a_published_encoder_has_pytorchs_logits(name, tmp_path):
    assert_parity(name, tmp_path)


def export_family(family, folder):
    """A random model that tags many words, with its export in out/."""
    published = "/" in family
    tagger, _ = untrained(family if published else write_family(family, folder), outside=-2)
    tagger.save(folder / "ours")
    assert main(["export", str(folder / "ours"), str(folder / "out")]) == 0
    return tagger


def likeliest_entities(tagger, text):
    """From each word's likeliest tag, as `pipeline` has no rule for legal sequences."""
    [(sentence, probabilities)] = tagger.probabilities([sentence_from_text(text)])
    found, previous = [], "O"
    for (start, end), number in zip(sentence.offsets, probabilities.argmax(1), strict=True):
        label = LABELS[number]
        if label == "I-" + previous[2:]:
            start = found.pop()[0]
        found += [(start, end, label[2:])] * (label != "O")
        previous = label
    return found


def our_entities(tagger, text):
    return [(e["start"], e["end"], e["type"]) for e in tagger.predict([text])[0]["entities"]]


def tagging_function(code):
    exec(code, names := {})
    return lambda text: [(e["start"], e["end"], e["entity_group"]) for e in names["tag"](text)]


PUNCTUATED = ["Ada's Wi-Fi (cost: 5), in Paulo.", "MP3, 4GB/s and\ta\nzebra!"]
FOREIGN = ["Ada’s “São Paulo”, Österreich: €5", "我爱北京。", "Hi", ""]
PUBLISHED = [
    pytest.param(
        name, marks=pytest.mark.skipif(not os.environ.get("MIXCCT_TEST_HUB"), reason="a download")
    )
    for name in os.environ.get("MIXCCT_TEST_ENCODERS", "FacebookAI/roberta-base").split()
]


@pytest.mark.parametrize("family", ["bert", "roberta", "xlm-roberta", *PUBLISHED])
def test_the_hint_and_the_cards_examples_tag_our_words(family, tmp_path, capsys):
    tagger, folder = export_family(family, tmp_path), tmp_path / "out"
    said = capsys.readouterr().err
    hint = said[said.index("from transformers import") :]
    card = (folder / "README.md").read_text("utf-8").replace("PATH/TO/THIS/FOLDER", str(folder))
    examples = re.findall(r"```python\n(.*?)```", card, re.DOTALL)
    assert "Warning" not in said and hint == examples[0]
    assert ("pipeline(" in hint) != isinstance(tagger.splitter.tokenizer.model, models.Unigram)
    for code, texts in [(hint, PUNCTUATED), (examples[-1], PUNCTUATED + FOREIGN)]:
        ours = likeliest_entities if "pipeline(" in code else our_entities
        tag, expected = tagging_function(code), [ours(tagger, text) for text in texts]
        assert list(map(tag, texts)) == expected and any(expected)
        long = " ".join(PUNCTUATED * 40)
        assert tag(long)[-1][1] > 0.9 * len(long)  # Nothing is cut off.


def test_a_plain_pipeline_finds_robertas_words_and_spells_them(tmp_path):
    tagger = export_family("roberta", tmp_path)
    pipeline = transformers.pipeline(
        "token-classification", str(tmp_path / "out"), aggregation_strategy="first"
    )
    for text in PUNCTUATED:
        found = pipeline(text)
        spans = [(e["start"], e["end"], e["entity_group"]) for e in found]
        assert spans == likeliest_entities(tagger, text) != []
        for entity in found:
            words = sentence_from_text(text[entity["start"] : entity["end"]]).words
            assert entity["word"] == " ".join(words)


@pytest.mark.parametrize("family", ["bert", "roberta", "xlm-roberta"])
def test_the_exported_tokenizer_drops_soft_hyphens_and_word_joiners(family, tmp_path):
    export_family(family, tmp_path)
    tokenizer = transformers.AutoTokenizer.from_pretrained(tmp_path / "out")
    found = tokenizer("\ufeffin Pau\u00adlo co\u2060st", return_offsets_mapping=True)
    assert found["input_ids"] == tokenizer("in Paulo cost")["input_ids"]
    assert found["offset_mapping"][-2][1] == 16


def write_first_tokenizer(folder):
    """As the first release exported it: with the encoder's names, after a split into words."""
    tokenizer = Tokenizer.from_file(str(folder / "ours" / "tokenizer.json"))
    words = pre_tokenizers.Split(Regex(WORD_PATTERN), "removed", invert=True)
    tokenizer.pre_tokenizer = pre_tokenizers.Sequence([words, tokenizer.pre_tokenizer])
    tokenizer.save(str(folder / "out" / "tokenizer.json"))


@pytest.mark.parametrize("family", ["roberta", "xlm-roberta"])
def test_onnx_tagger_has_taggers_answers_on_new_and_old_exports(family, tmp_path, monkeypatch):
    tagger = export_family(family, tmp_path)
    monkeypatch.chdir(tmp_path)
    exec(onnx_conversion().replace("exported", "out"), {})
    texts = [*TEXTS, *PUNCTUATED, *FOREIGN, ["Ada's", "Wi-Fi_2", "U.S.", "São Paulo", "\u200b"]]
    expected = tagger.predict(texts)
    for entity in (entities := [e for record in expected for e in record["entities"]]):
        entity["score"] = pytest.approx(entity["score"], abs=2e-3)
    assert OnnxTagger("out").predict(texts) == expected and len(entities) > 5
    write_first_tokenizer(tmp_path)
    assert OnnxTagger("out").predict(texts) == expected


def test_an_export_serves_as_an_encoder_and_is_exported_alike(tmp_path):
    export_family("roberta", tmp_path)
    untrained(str(tmp_path / "out"))[0].save(tmp_path / "further")
    export(tmp_path / "further", tmp_path / "again")
    first, second = (
        json.loads((tmp_path / name / "tokenizer.json").read_bytes()) for name in ("out", "again")
    )
    assert first["model"] == second["model"] and first["pre_tokenizer"] == second["pre_tokenizer"]


def test_pipeline_finds_our_entities(trained, tmp_path):
    export(trained, tmp_path)
    pipeline = transformers.pipeline(
        "token-classification", str(tmp_path), aggregation_strategy="first"
    )
    text = "we saw Alan Turing in Quito today"
    [ours] = Tagger.load(trained).predict([text])
    spans = [(e["start"], e["end"], e["type"]) for e in ours["entities"]]
    assert [(e["start"], e["end"], e["entity_group"]) for e in pipeline(text)] == spans != []


def onnx_conversion():
    pytest.importorskip("onnxruntime")
    pytest.importorskip("onnxscript")
    manual = (Path(__file__).parents[2] / "docs" / "deployment.md").read_text("utf-8")
    [conversion] = [
        part.split("```")[0] for part in manual.split("```python") if "torch.onnx.export(" in part
    ]
    return conversion


def test_the_manuals_way_to_onnx_runtime(toy, trained, tmp_path, monkeypatch):
    conversion = onnx_conversion()
    monkeypatch.chdir(tmp_path)
    export(trained, "exported")
    with pytest.raises(InputError, match=r"model\.onnx"):
        OnnxTagger("exported")
    exec(conversion, {})
    texts = [*Path(toy.data.unlabeled[0]).read_text().splitlines(), "", "and " * 200 + "Lima"]
    sentences = list(map(sentence_from_text, texts))
    taggers = Tagger.load(trained, "float32"), OnnxTagger("exported")
    ours, theirs = (np.concatenate([p for _, p in t.probabilities(sentences)]) for t in taggers)
    np.testing.assert_allclose(ours, theirs, rtol=0, atol=1e-4)
