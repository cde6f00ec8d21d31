"""A pretrained model's files can be refused, but cannot run code, read others or fill memory."""

import json
import shutil
import zipfile
from pathlib import Path

import flax.serialization
import numpy as np
import pytest
import safetensors.numpy
from tokenizers import Tokenizer, models
from tokenizers.pre_tokenizers import ByteLevel

from mixcct_jax import InputError, OnnxTagger
from mixcct_jax.model.gpt2 import LanguageModel
from mixcct_jax.model.pretrained import Pretrained
from mixcct_jax.model.size import read_size
from mixcct_jax.model.tokenizer import read_gpt2_tokenizer, read_splitter
from mixcct_jax.model.weights import read_encoder
from tests import tiny

BIAS = "embeddings.LayerNorm.bias"
IDS = {piece: id for id, piece in enumerate(tiny.VOCABULARY)}


@pytest.fixture
def folder(tmp_path):
    return tiny.write_encoder(tmp_path / "encoder")


@pytest.fixture
def bare(folder):
    """Without weights."""
    (folder / "model.safetensors").unlink()
    return folder


@pytest.fixture
def gpt2(tmp_path):
    return tiny.write_language_model(tmp_path / "gpt2")


def update(path, **changes):
    earlier = json.loads(path.read_text()) if path.exists() else {}
    path.write_text(json.dumps(earlier | changes))


def pieces(folder, *words, lowercase=None):
    splitter = read_splitter(str(folder), lowercase, 32)
    [[example]] = splitter.split([words])
    return [splitter.tokenizer.id_to_token(id) for id in example.ids]


def load(folder):
    pieces(folder, "Lima")
    read_encoder(str(folder), read_size(str(folder)))


def write_full_tokenizer(folder, **changes):
    read_splitter(str(folder), None, 16).tokenizer.save(str(folder / "tokenizer.json"))
    update(folder / "tokenizer.json", **changes)


def test_remote_code_and_chat_templates_are_not_run(folder, gpt2, tmp_path):
    marker = tmp_path / "marker"
    classes = {"AutoConfig": "own.Own", "AutoTokenizer": ["own.Own", "own.Own"]}
    for model in (folder, gpt2):
        (model / "own.py").write_text(f"open({str(marker)!r}, 'w').close()")
        (model / "chat_template.jinja").write_bytes(b"\xff")  # Even reading it would fail.
        for file in ("config.json", "tokenizer_config.json"):
            update(model / file, auto_map=classes, trust_remote_code=True, tokenizer_class="Own")
    load(folder)
    LanguageModel(Pretrained(str(gpt2)))
    assert not marker.exists()


@pytest.mark.parametrize("file", ["tokenizer_config.json", "special_tokens_map.json"])
def test_tokenizer_settings_cannot_name_other_files(folder, gpt2, tmp_path, file):
    words, full = tmp_path / "vocab.txt", tmp_path / "tokenizer.1.json"
    words.write_text("\n".join([*tiny.VOCABULARY[:5], "marker"]))
    Tokenizer(models.WordPiece.from_file(str(words))).save(str(full))
    paths = dict.fromkeys(["vocab", "vocab_file", "merges", "merges_file"], str(words))
    paths |= {"tokenizer_file": str(full), "fast_tokenizer_files": ["../tokenizer.1.json"]}
    for model in (folder, gpt2):
        update(model / file, **paths)
    assert read_splitter(str(folder), None, 16).tokenizer.get_vocab() == IDS
    assert read_gpt2_tokenizer(Pretrained(str(gpt2)), 257)[0].get_vocab_size() == 257


@pytest.mark.parametrize("shard", ["../other.safetensors", "{}/other.safetensors", "inner.bin"])
def test_a_shard_is_a_file_of_the_same_kind_and_folder(bare, tmp_path, shard):
    shard = shard.format(tmp_path)
    safetensors.numpy.save_file(tiny.tensors(), bare / shard)
    update(bare / "model.safetensors.index.json", weight_map={BIAS: shard})
    with pytest.raises(InputError, match=r"is no \.safetensors file in the same folder"):
        load(bare)


def test_links_stay_in_the_folder_or_in_the_hubs_cache(folder, tmp_path):
    snapshot, blobs = tmp_path / "models--a--b/snapshots/1", tmp_path / "models--a--b/blobs"
    snapshot.mkdir(parents=True)
    for blob in shutil.copytree(folder, blobs).iterdir():
        (snapshot / blob.name).symlink_to(f"../../blobs/{blob.name}")
    (tmp_path / "shortcut").symlink_to(snapshot)
    load(tmp_path / "shortcut")

    outside = shutil.copy(folder / "vocab.txt", tmp_path)
    for model in (folder, snapshot):
        (model / "vocab.txt").unlink()
        (model / "vocab.txt").symlink_to(outside)
        with pytest.raises(InputError, match=r"vocab\.txt that links out of its folder"):
            load(model)


@pytest.mark.parametrize("content", [b"[]", b"{", b"\xff", b"[" * 100_000], ids=len)
@pytest.mark.parametrize(
    "file",
    [
        *["config.json", "tokenizer.json", "tokenizer_config.json", "added_tokens.json"],
        *["model.safetensors.index.json", "model.safetensors", "flax_model.msgpack"],
    ],
)
def test_a_malformed_file_is_named(bare, file, content):
    (bare / file).write_bytes(content)
    with pytest.raises(InputError, match=f"{file} is damaged"):
        load(bare)


@pytest.mark.parametrize("index", [{}, {"weight_map": []}, {"weight_map": {BIAS: 1}}])
def test_an_index_without_shards_is_named(bare, index):
    update(bare / "model.safetensors.index.json", **index)
    with pytest.raises(InputError, match=r"index\.json is damaged"):
        load(bare)


def test_a_huge_text_file_is_not_read(folder):
    with (folder / "vocab.txt").open("r+b") as file:
        file.truncate(100_000_001)
    with pytest.raises(InputError, match="more than 100,000,000 bytes"):
        load(folder)


@pytest.mark.parametrize(
    ("key", "value"),
    [
        ("num_hidden_layers", 10**9),
        ("num_hidden_layers", True),
        ("hidden_size", "16"),
        ("vocab_size", None),
        ("num_attention_heads", 0),
        ("num_attention_heads", 3),
        ("max_position_embeddings", 2),
        ("max_position_embeddings", [64]),
        ("layer_norm_eps", float("nan")),
        ("n_layer", 10**9),
        ("n_embd", 10**12),
        ("n_head", 3),
        ("n_positions", 1),
        ("layer_norm_epsilon", -1.0),
    ],
)
def test_an_absurd_size_is_named(folder, gpt2, key, value):
    model = folder if hasattr(tiny.SIZE, key) else gpt2
    update(model / "config.json", **{key: value})
    with pytest.raises(InputError, match=rf"config\.json: {key} is .*, but must be"):
        read_size(str(model)) if model == folder else LanguageModel(Pretrained(str(model)))


def test_an_architecture_that_is_no_name_is_refused(folder):
    update(folder / "config.json", model_type=["bert"])
    with pytest.raises(InputError, match="not supported"):
        load(folder)


def test_sizes_that_the_weights_lack_give_a_short_message(folder):
    update(folder / "config.json", num_hidden_layers=256, hidden_size=10**7, vocab_size=10**7)
    with pytest.raises(InputError, match=r"Missing: .* and 4,054 more") as error:
        load(folder)
    assert len(str(error.value)) < 2000


@pytest.mark.parametrize(
    ("bias", "message"),
    [
        (np.full(16, np.nan, "f4"), "Not finite"),
        (np.full(16, -np.inf, "f2"), "Not finite"),
        (np.full(16, 1e300), "Not finite"),  # In float32.
        (np.ones(16, "i1"), "Not floating-point"),
    ],
)
def test_weights_must_be_finite_floats(folder, gpt2, bias, message):
    for model, name in [(folder, BIAS), (gpt2, "ln_f.bias")]:
        path = model / "model.safetensors"
        safetensors.numpy.save_file(safetensors.numpy.load_file(path) | {name: bias}, path)
    with pytest.raises(InputError, match=f"{message}: {BIAS}"):
        load(folder)
    with pytest.raises(InputError, match=rf"{message}: ln_f\.bias"):
        LanguageModel(Pretrained(str(gpt2)))


def test_msgpack_values_that_are_no_tensors_are_refused(bare):
    packed = flax.serialization.msgpack_serialize(tiny.tensors() | {BIAS: "text"})
    (bare / "flax_model.msgpack").write_bytes(packed)
    with pytest.raises(InputError, match=f"Not floating-point: {BIAS}"):
        load(bare)


class Marker:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return Path.touch, (self.path,)


@pytest.mark.parametrize("is_zip", [True, False])
def test_a_torch_file_runs_no_code(bare, tmp_path, monkeypatch, is_zip):
    torch = pytest.importorskip("torch")
    monkeypatch.setenv("TORCH_FORCE_NO_WEIGHTS_ONLY_LOAD", "1")
    path, marker = bare / "pytorch_model.bin", tmp_path / "marker"
    torch.save({BIAS: Marker(marker)}, path, _use_new_zipfile_serialization=is_zip)
    with pytest.raises(InputError, match="something other than tensors"):
        load(bare)
    assert not marker.exists()


def test_a_torch_that_could_run_code_is_not_used(bare, monkeypatch):
    torch = pytest.importorskip("torch")
    torch.save({}, bare / "pytorch_model.bin")
    monkeypatch.setattr(torch, "__version__", type(torch.__version__)("2.9.1+cpu"))
    with pytest.raises(InputError, match=r"PyTorch 2\.10 or newer"):
        load(bare)


def test_a_small_torch_file_cannot_fill_the_memory(bare, tmp_path):
    torch = pytest.importorskip("torch")
    path = bare / "pytorch_model.bin"
    torch.save({BIAS: torch.zeros(1).half().expand(10**6)}, path)
    with pytest.raises(InputError, match="far more than its size"):
        load(bare)

    torch.save({BIAS: torch.zeros(10**6)[:16]}, tmp_path / "plain")
    with (
        zipfile.ZipFile(tmp_path / "plain") as plain,
        zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as packed,
    ):
        for name in plain.namelist():
            packed.writestr(name, plain.read(name))
    with pytest.raises(InputError, match="far more than its size"):
        load(bare)


DOUBLE = {"type": "Replace", "pattern": {"String": "a"}, "content": "aa"}
WORD_PIECE = {"type": "WordPiece", "unk_token": "[UNK]", "continuing_subword_prefix": "##"}
WORD_PIECE |= {"max_input_chars_per_word": 100}


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"normalizer": {"type": "Sequence", "normalizers": [DOUBLE] * 12}}, "times as long"),
        ({"normalizer": {"type": "Precompiled", "precompiled_charsmap": ""}}, "is damaged"),
        ({"model": WORD_PIECE | {"vocab": IDS | {"a": 4 * 10**9}}}, "more pieces than"),
        ({"model": WORD_PIECE | {"vocab": IDS, "unk_token": "absent"}}, "is damaged"),
        ({"model": {"type": "Unigram", "vocab": [["a" * 2001, 0]], "unk_id": 0}}, "characters"),
    ],
)
def test_a_tokenizer_that_would_fail_later_is_refused(folder, changes, message):
    write_full_tokenizer(folder, **changes)
    with pytest.raises(InputError, match=message):
        read_splitter(str(folder), None, 16)


@pytest.mark.parametrize(
    "settings", [{"do_lower_case": "no"}, {"cls_token": 3}, {"sep_token": "|x"}]
)
def test_wrong_tokenizer_settings_are_refused(folder, settings):
    update(folder / "tokenizer_config.json", **settings)
    with pytest.raises(InputError, match=r"tokenizer_config\.json|no piece '\|x'"):
        load(folder)


def test_an_empty_vocabulary_is_refused(folder):
    (folder / "vocab.txt").write_text("")
    with pytest.raises(InputError, match=r"no piece '\[CLS\]' in vocab\.txt"):
        load(folder)


def test_harmless_tokenizer_settings_are_followed(folder):
    assert pieces(folder, "Líma", "Zed") == ["[CLS]", "[UNK]", "Z", "##e", "##d", "[SEP]"]
    update(folder / "tokenizer_config.json", strip_accents=True, cls_token={"content": "[MASK]"})
    update(folder / "added_tokens.json", Zed=len(IDS))
    update(folder / "config.json", vocab_size=len(IDS) + 1)
    assert pieces(folder, "Líma", "Zed") == ["[MASK]", "Lima", "Zed", "[SEP]"]
    write_full_tokenizer(folder)
    [[example]] = read_splitter(str(folder), True, 16).split([["ZED"]])
    assert example.ids.tolist() == [IDS["[MASK]"], len(IDS), IDS["[SEP]"]]


def test_byte_pairs_come_from_either_kind_of_file_and_never_drop_merges(folder):
    (folder / "vocab.txt").unlink()
    names = ["<s>", "<pad>", "</s>", "<unk>", "<mask>", *ByteLevel.alphabet(), "Ġa", "Ġab"]
    update(folder / "vocab.json", **{name: id for id, name in enumerate(names)})
    update(folder / "config.json", vocab_size=len(names))
    (folder / "merges.txt").write_text("#version: 0.2\nĠ a\nĠa b\n", "utf-8")
    assert pieces(folder, "abc") == ["<s>", "Ġab", "c", "</s>"]
    write_full_tokenizer(folder)
    model = json.loads((folder / "tokenizer.json").read_text())["model"]
    update(folder / "tokenizer.json", model=model | {"dropout": 1.0})
    assert pieces(folder, "abc") == ["<s>", "Ġab", "c", "</s>"]


@pytest.mark.parametrize("file", ["config.json", "tokenizer.json", "model.onnx"])
def test_a_damaged_onnx_export_of_torch_is_named(folder, file):
    pytest.importorskip("onnxruntime")
    write_full_tokenizer(folder)
    own = {
        "format_version": 1,
        "special": {"start": 2, "end": 3, "unknown": 1, "padding": 0},
        "language": None,
        "calibration": [1, 0],
    }
    update(folder / "config.json", mixcct=own | {"max_length": 16}, id2label={0: "O"})
    (folder / "model.onnx").write_text("damaged")
    (folder / file).write_text('{"mixcct": 1}')
    with pytest.raises(InputError, match=f"{file} is damaged"):
        OnnxTagger(folder)
