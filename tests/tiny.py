"""A tiny random BERT and a toy task that it can learn in seconds, all without the network."""

import json
import random
import string

import jax
import numpy as np
import safetensors.numpy
from tokenizers.pre_tokenizers import ByteLevel

from mixcct_jax import Config
from mixcct_jax.batches.draw import Draw, Labelled
from mixcct_jax.batches.pack import Packer
from mixcct_jax.batches.pieces import Example
from mixcct_jax.batches.shapes import fit_ladder
from mixcct_jax.config import flag, flatten
from mixcct_jax.model.network import Network
from mixcct_jax.model.size import BertSize
from mixcct_jax.model.weights import convert
from mixcct_jax.text.sentence import Sentence
from mixcct_jax.text.tags import with_tags

CITIES = ["Lima", "Oslo", "San Remo", "Quito"]
PEOPLE = ["Ada", "Alan Turing", "Grace"]
OTHERS = "the and was WAS in to from we saw left met near with today again".split()  # noqa: SIM905
LETTERS = string.ascii_letters + string.digits
VOCABULARY = [
    *["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"],
    *["Lima", "Oslo", "San", "Remo", "Ada", "Alan", "Grace", "Tur", "##ing", "Qui", "##to"],
    *OTHERS,
    *LETTERS,
    *string.punctuation,
    *(f"##{letter}" for letter in LETTERS),
]
SIZE = BertSize(
    vocab_size=len(VOCABULARY),
    hidden_size=16,
    num_hidden_layers=2,
    num_attention_heads=2,
    intermediate_size=24,
    max_position_embeddings=64,
)
CLASSES = 5
LOOP = {"active.seed_size": 16, "active.rounds": 1, "active.queries": (8,), "method": "supervised"}
NETWORK = Network(SIZE, CLASSES, head_layers=2, mix_layers=(1, 2))


def tensors(scale=0.3):
    """Random weights under PyTorch's names. They are large, so that every part matters."""
    hidden, inner = SIZE.hidden_size, SIZE.intermediate_size
    shapes = {
        "embeddings.word_embeddings": (SIZE.vocab_size, hidden),
        "embeddings.position_embeddings": (SIZE.max_position_embeddings, hidden),
        "embeddings.token_type_embeddings": (2, hidden),
        "embeddings.LayerNorm": (hidden,),
    }
    for index in range(SIZE.num_hidden_layers):
        layer = f"encoder.layer.{index}"
        for part in ("self.query", "self.key", "self.value", "output.dense"):
            shapes[f"{layer}.attention.{part}"] = (hidden, hidden)
        shapes[f"{layer}.attention.output.LayerNorm"] = (hidden,)
        shapes[f"{layer}.intermediate.dense"] = (inner, hidden)
        shapes[f"{layer}.output.dense"] = (hidden, inner)
        shapes[f"{layer}.output.LayerNorm"] = (hidden,)
    rng, made = np.random.default_rng(0), {}
    for name, shape in shapes.items():
        made[f"{name}.weight"] = rng.normal("LayerNorm" in name, scale, shape)
        if not name.endswith("_embeddings"):
            made[f"{name}.bias"] = rng.normal(0, scale, shape[0])
    return {name: tensor.astype(np.float32) for name, tensor in made.items()}


def params(network=NETWORK):
    made = network.with_new_heads({"encoder": convert(tensors(), SIZE, "tiny")}, seed=0)
    heads = {name: made[name] for name in made if name != "encoder"}
    return made | jax.tree.map(lambda weight: 15 * np.asarray(weight), heads)


def write_encoder(folder, scale=0.3):
    folder.mkdir(exist_ok=True)
    (folder / "config.json").write_text(json.dumps({"model_type": "bert", **vars(SIZE)}))
    (folder / "vocab.txt").write_text("\n".join(VOCABULARY) + "\n")
    safetensors.numpy.save_file(tensors(scale), folder / "model.safetensors")
    return folder


def write_masked_model(folder):
    """The encoder with a masked-language head."""
    hidden, head = SIZE.hidden_size, "cls.predictions"
    made = tensors(0.05) | {
        f"{head}.transform.dense.weight": np.eye(hidden, dtype=np.float32),
        f"{head}.transform.dense.bias": np.zeros(hidden, np.float32),
        f"{head}.transform.LayerNorm.weight": np.ones(hidden, np.float32),
        f"{head}.transform.LayerNorm.bias": np.zeros(hidden, np.float32),
        f"{head}.bias": np.zeros(SIZE.vocab_size, np.float32),
    }
    safetensors.numpy.save_file(made, write_encoder(folder) / "model.safetensors")
    return folder


def labelled(rng, words, soft=False):
    """A random example whose words have one to three pieces."""
    pieces = rng.integers(1, 4, words)
    ids = np.array([2, *rng.integers(5, SIZE.vocab_size, pieces.sum()), 3], np.int32)
    one_hot = np.eye(CLASSES)[rng.integers(0, CLASSES, words)]
    targets = rng.dirichlet(np.ones(CLASSES), words) if soft else one_hot
    return Labelled(Example(ids, np.cumsum(pieces) - pieces + 1), targets.astype(np.float32))


def draw(gold=(3, 6, 1, 4), pairs=((5, 2), (2, 6), (3, 3), (1, 4), (4, 1)), lam=0.7):
    """Sentences of the given numbers of words."""
    rng = np.random.default_rng(1)
    return Draw(
        [labelled(rng, words) for words in gold],
        [(labelled(rng, a, soft=True), labelled(rng, b)) for a, b in pairs],
        lam,
    )


def pack(drawn, align="position", devices=1, shape=None):
    packer = Packer(align, devices, padding=0, classes=CLASSES)
    return packer.pack(drawn, [shape] if shape else fit_ladder([packer.loads(drawn)], 1, 0.5))


def toy_sentences(count, seed):
    """Lists of (word, tag)."""
    rng = random.Random(seed)
    sentences = []
    for _ in range(count):
        parts = [[(word, "O")] for word in rng.choices(OTHERS, k=rng.randint(3, 5))]
        for kind, names in [("LOC", CITIES), ("PER", PEOPLE)]:
            if rng.random() < 0.7:
                words = rng.choice(names).split()
                parts.append([(w, f"{'I' if i else 'B'}-{kind}") for i, w in enumerate(words)])
        rng.shuffle(parts)
        sentences.append([pair for part in parts for pair in part])
    return sentences


def write_conll(path, sentences):
    path.write_text("\n".join("".join(f"{w}\t{t}\n" for w, t in s) for s in sentences))
    return path


def write_task(folder):
    """Writes the toy task and an encoder, and returns settings that train on them."""
    splits = {"train": 40, "dev": 21, "test": 22}
    files = {
        f"data.{name}": str(write_conll(folder / f"{name}.conll", toy_sentences(count, count)))
        for name, count in splits.items()
    }
    lines = [" ".join(word for word, _ in sentence) for sentence in toy_sentences(120, 0)]
    (folder / "raw.txt").write_text("\n".join(lines))
    (folder / "terms.tsv").write_text("Lima\tLOC\nSan Remo\tLOC\nAda\tPER\n")
    return Config().override(
        files
        | {
            "data.unlabeled": (str(folder / "raw.txt"),),
            "data.dictionary": (str(folder / "terms.tsv"),),
            "model.encoder": str(write_encoder(folder / "encoder", scale=0.05)),
            "model.precision": "float32",
            "train.pretrain_steps": 25,
            "train.rounds": 2,
            "train.round_steps": 18,
            "train.batch_size": 8,
            "train.learning_rate": 0.02,
            "train.shapes": 1,
        }
    )


def _values(setting):
    return () if setting is True else setting if isinstance(setting, tuple) else (setting,)


def flags(config):
    changed = flatten(config).items() - flatten(Config()).items()
    return [
        word for name, value in sorted(changed) for word in (flag(name), *map(str, _values(value)))
    ]


def write_language_model(folder):
    """A random GPT-2 whose pieces are single bytes."""
    folder.mkdir(exist_ok=True)
    pieces = [*sorted(ByteLevel.alphabet()), "<|endoftext|>"]
    size = {"vocab_size": len(pieces), "n_embd": 16, "n_layer": 2, "n_head": 2, "n_positions": 96}
    ends = {"bos_token_id": 256, "eos_token_id": 256}
    (folder / "config.json").write_text(json.dumps({"model_type": "gpt2", **size, **ends}))
    (folder / "vocab.json").write_text(json.dumps({piece: n for n, piece in enumerate(pieces)}))
    (folder / "merges.txt").write_text("#version: 0.2\n")
    shapes = {"wte": (len(pieces), 16), "wpe": (96, 16), "ln_f": (16,)}
    block = {"ln_1": (16,), "ln_2": (16,), "attn.c_attn": (16, 48), "attn.c_proj": (16, 16)}
    block |= {"mlp.c_fc": (16, 64), "mlp.c_proj": (64, 16)}
    shapes |= {f"h.{n}.{name}": shape for n in range(2) for name, shape in block.items()}
    rng, made = np.random.default_rng(0), {}
    for name, shape in shapes.items():
        made[f"{name}.weight"] = np.float32(rng.normal("ln_" in name, 0.3, shape))
        if name not in ("wte", "wpe"):
            made[f"{name}.bias"] = np.float32(rng.normal(0, 0.3, shape[-1]))
    safetensors.numpy.save_file(made, folder / "model.safetensors", {"format": "pt"})
    return folder


def sentence(text):
    """From words with their tags after a slash, and no slash for O: "in Lima/B-LOC"."""
    words, tags = zip(*((*word.split("/"), "O")[:2] for word in text.split()), strict=True)
    return with_tags(Sentence.from_words(words), tags)
