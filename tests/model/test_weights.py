import json
import sys

import flax.serialization
import huggingface_hub
import huggingface_hub.errors
import jax
import numpy as np
import pytest
import safetensors.numpy
from flax.traverse_util import unflatten_dict

from mixcct_jax import InputError
from mixcct_jax.model.size import read_size
from mixcct_jax.model.tokenizer import read_splitter
from mixcct_jax.model.weights import convert, read_encoder
from tests import tiny


@pytest.fixture
def folder(tmp_path):
    """An encoder without its weights."""
    (tiny.write_encoder(tmp_path) / "model.safetensors").unlink()
    return tmp_path


def write_old_names(folder):
    renamed = {
        "bert." + name.replace("Norm.weight", "Norm.gamma").replace("Norm.bias", "Norm.beta"): value
        for name, value in tiny.tensors().items()
    }
    other_heads = {"cls.predictions.bias": np.zeros(3), "bert.pooler.dense.bias": np.zeros(3)}
    safetensors.numpy.save_file(renamed | other_heads, folder / "model.safetensors")


def write_shards(folder):
    tensors = tiny.tensors()
    places = {name: f"part-{number % 3}.safetensors" for number, name in enumerate(tensors)}
    for shard in set(places.values()):
        safetensors.numpy.save_file(
            {n: tensors[n] for n in places if places[n] == shard}, folder / shard
        )
    (folder / "model.safetensors.index.json").write_text(json.dumps({"weight_map": places}))


def write_flax(folder):
    tensors = {}
    for name, value in tiny.tensors().items():
        module, kind = name.rsplit(".", 1)
        if kind == "weight":
            kind = "scale" if "Norm" in module else "embedding" if "_emb" in module else "kernel"
        tensors[f"{module}.{kind}"] = value.T if kind == "kernel" else value
    packed = flax.serialization.msgpack_serialize(unflatten_dict(tensors, sep="."))
    (folder / "flax_model.msgpack").write_bytes(packed)


def write_torch(folder):
    torch = pytest.importorskip("torch")
    torch.save(
        {n: torch.tensor(t) for n, t in tiny.tensors().items()}, folder / "pytorch_model.bin"
    )


@pytest.mark.parametrize("write", [write_old_names, write_shards, write_flax, write_torch])
def test_every_file_form_gives_the_same_weights(folder, write):
    write(folder)
    found = read_encoder(str(folder), read_size(str(folder)))
    jax.tree.map(np.testing.assert_array_equal, found, convert(tiny.tensors(), tiny.SIZE, "tiny"))


@pytest.mark.parametrize("kind", [np.float16, jax.numpy.bfloat16])
def test_half_precision_weights_become_float32(folder, kind):
    halved = {name: tensor.astype(kind) for name, tensor in tiny.tensors().items()}
    safetensors.numpy.save_file(halved, folder / "model.safetensors")
    pieces = read_encoder(str(folder), tiny.SIZE)["embeddings"]["pieces"]
    assert pieces.dtype == np.float32
    np.testing.assert_array_equal(pieces, halved["embeddings.word_embeddings.weight"].astype("f"))


def test_missing_surplus_and_misshapen_tensors_are_listed():
    tensors = tiny.tensors()
    tensors["encoder.layer.2.output.dense.bias"] = tensors.pop("encoder.layer.1.output.dense.bias")
    tensors["embeddings.LayerNorm.bias"] = np.zeros(3)
    with pytest.raises(InputError) as error:
        convert(tensors, tiny.SIZE, "tiny")
    assert str(error.value).splitlines()[1:4] == [
        "Missing: encoder.layer.1.output.dense.bias",
        "Surplus: encoder.layer.2.output.dense.bias",
        "Wrong shape: embeddings.LayerNorm.bias is (3,), not (16,)",
    ]


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("other.txt", "has no model.safetensors"),
        ("model.safetensors", "model.safetensors is damaged"),
        ("flax_model.msgpack", "flax_model.msgpack is damaged"),
        ("pytorch_model.bin", "extra `torch`"),
    ],
)
def test_weights_that_cannot_be_read_are_explained(folder, monkeypatch, name, message):
    monkeypatch.setitem(sys.modules, "torch", None)
    (folder / name).write_bytes(b"not weights")
    with pytest.raises(InputError, match=message):
        read_encoder(str(folder), tiny.SIZE)


def test_a_missing_shard_is_named(folder):
    write_shards(folder)
    (folder / "part-1.safetensors").unlink()
    with pytest.raises(InputError, match=r"has no part-1\.safetensors"):
        read_encoder(str(folder), tiny.SIZE)


def test_another_architecture_is_named(folder):
    (folder / "config.json").write_text('{"model_type": "deberta-v2"}')
    with pytest.raises(InputError, match=r"'deberta-v2', which is not supported.*--model\.encoder"):
        read_size(str(folder))


@pytest.mark.parametrize(
    "failure", [OSError, RuntimeError, huggingface_hub.errors.LocalEntryNotFoundError]
)
def test_an_encoder_that_cannot_be_had_shows_the_flag(monkeypatch, failure):
    def refuse(*_, **__):
        raise failure("no connection")

    monkeypatch.setattr(huggingface_hub, "hf_hub_download", refuse)
    with pytest.raises(InputError, match=r"someone/bert.*--model\.encoder"):
        read_size("someone/bert")


def test_a_damaged_tokenizer_is_named(folder):
    (folder / "tokenizer.json").write_text('{"version"')
    with pytest.raises(InputError, match=r"tokenizer\.json is damaged"):
        read_splitter(str(folder), None, 16)


def keeps_case(folder, lowercase=None):
    [[example]] = read_splitter(str(folder), lowercase, 16).split([["WAS", "was"]])
    return example.ids[1] != example.ids[2]


def test_casing_is_inferred_aloud_from_a_bare_vocabulary(folder, capsys):
    assert keeps_case(folder)
    assert "kept as it is, by a guess from vocab.txt" in capsys.readouterr().err
    (folder / "vocab.txt").write_text("\n".join([*tiny.VOCABULARY[:5], "was"]))
    assert not keeps_case(folder)
    assert "lowercased, by a guess from vocab.txt" in capsys.readouterr().err


@pytest.mark.parametrize("lowercase", [True, False])
@pytest.mark.parametrize("file", ["tokenizer_config.json", "tokenizer.json"])
def test_casing_follows_the_tokenizer_files_unless_the_flag_overrides(folder, file, lowercase):
    if file == "tokenizer.json":
        read_splitter(str(folder), lowercase, 16).tokenizer.save(str(folder / file))
    else:
        (folder / file).write_text(json.dumps({"do_lower_case": lowercase}))
    assert keeps_case(folder) != lowercase
    assert keeps_case(folder, not lowercase) == lowercase
