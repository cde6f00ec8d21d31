import json
import os
import shutil

import numpy as np
import pytest
import safetensors.numpy

from mixcct_jax import InputError
from mixcct_jax.model.gpt2 import LanguageModel
from mixcct_jax.model.pretrained import Pretrained

TEXTS = [
    "Rain",
    "EU rejects German call to boycott British lamb .",
    "Zürich 🙂 says <|endoftext|> is only text",
]


def load(name):
    return LanguageModel(Pretrained(str(name), "language model", "--language-model"), "float32")


@pytest.fixture(scope="module")
def model(language_model):
    return load(language_model)


def test_a_score_does_not_depend_on_its_neighbours(model):
    alone = [model.perplexities([text])[0] for text in TEXTS]
    assert np.all(np.isfinite(alone)) and len(set(alone)) == 3
    np.testing.assert_allclose(model.perplexities(TEXTS[::-1] * 30), alone[::-1] * 30, rtol=1e-5)


def test_all_of_a_text_longer_than_the_model_counts(model):
    texts = ["a" * 300, "a" * 299 + "b", "b" + "a" * 299, "a" * 95 + "b" + "a" * 204]
    found = model.perplexities(texts)
    assert np.all(np.isfinite(found)) and len(set(found)) == 4


def test_uniform_predictions_give_the_size_of_the_vocabulary(language_model, tmp_path):
    folder = shutil.copytree(language_model, tmp_path / "flat")
    tensors = safetensors.numpy.load_file(folder / "model.safetensors")
    tensors["wte.weight"] = np.zeros_like(tensors["wte.weight"])
    old_names = {f"transformer.{name}": tensor for name, tensor in tensors.items()}
    old_names["transformer.h.0.attn.bias"] = np.ones((1, 1, 96, 96), np.float32)
    safetensors.numpy.save_file(old_names, folder / "model.safetensors")
    np.testing.assert_allclose(load(folder).perplexities([*TEXTS, "a" * 300]), 257, rtol=1e-5)


def test_a_wrong_folder_names_the_flag(language_model, toy, tmp_path):
    with pytest.raises(InputError, match=r"has model_type 'bert'.*--language-model"):
        load(toy.model.encoder)
    folder = shutil.copytree(language_model, tmp_path / "deeper")
    config = json.loads((folder / "config.json").read_text())
    (folder / "config.json").write_text(json.dumps(config | {"n_layer": 3}))
    with pytest.raises(InputError, match=r"Missing: h\.2\."):
        load(folder)
    (folder / "merges.txt").unlink()
    with pytest.raises(InputError, match=r"no tokenizer\.json"):
        load(folder)


@pytest.mark.parametrize("source", ["tiny", "openai-community/gpt2"])
def test_perplexities_equal_those_of_torch(source, language_model):
    torch = pytest.importorskip("torch")
    if source != "tiny" and not os.environ.get("MIXCCT_TEST_HUB"):
        pytest.skip("Set MIXCCT_TEST_HUB=1 to download GPT-2.")
    import transformers

    name = language_model if source == "tiny" else source
    tokenizer = transformers.GPT2Tokenizer.from_pretrained(name, split_special_tokens=True)
    theirs = transformers.GPT2LMHeadModel.from_pretrained(name).eval()
    expected = []
    for text in TEXTS:
        ids = torch.tensor([[tokenizer.eos_token_id, *tokenizer(text).input_ids]])
        expected.append(theirs(ids, labels=ids).loss.exp().item())
    np.testing.assert_allclose(load(name).perplexities(TEXTS), expected, rtol=1e-3)
