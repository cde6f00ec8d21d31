"""The sentences and weights that all contestants get: the laptop set, or made-up ones."""

import dataclasses
import json
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import jax
import numpy as np
import safetensors.numpy

from mixcct_jax import Config, load_config
from mixcct_jax.batches.draw import Draw, Labelled
from mixcct_jax.batches.pieces import Example
from mixcct_jax.encoder import Encoder
from mixcct_jax.model import devices
from mixcct_jax.model.size import BertSize
from mixcct_jax.model.weights import tensor_shapes
from mixcct_jax.text.sentence import Entity, Sentence
from mixcct_jax.training.examples import tagged_windows
from mixcct_jax.training.methods import MIXCCT
from mixcct_jax.training.stage import Stage
from mixcct_jax.training.stages import make_stages
from mixcct_jax.validation import validate

LABELS = ("O", "B-AspectTerm", "I-AspectTerm")
BERT_BASE = BertSize(
    vocab_size=28996,
    hidden_size=768,
    num_hidden_layers=12,
    num_attention_heads=12,
    intermediate_size=3072,
    max_position_embeddings=512,
)


@dataclasses.dataclass
class Workload:
    config: Config
    quick: bool
    folder: Path  # For files that contestants pass on.
    gold: list[tuple[Example, np.ndarray]]
    pool: list[tuple[Example, np.ndarray]]
    texts: list[str]  # To tag in each turn.
    draws: dict[str, list[Draw]] = dataclasses.field(default_factory=dict)  # Of all turns.
    heads: dict[str, Any] = dataclasses.field(default_factory=dict)
    mix_layers: tuple[int, ...] = ()

    @property
    def turns(self) -> int:
        return 3 if self.quick else 5

    def stages(self, settings: dict[str, Any] | None = None) -> dict[str, Stage]:
        config = self.config.override(settings or {})
        matched = np.flatnonzero([tags.any() for _, tags in self.pool])
        return make_stages(
            config, MIXCCT, Encoder(config.model), len(LABELS), self.gold, self.pool, matched
        )

    def steps(self, stage: str, turn: int) -> range:
        count = len(self.draws[stage]) // self.turns
        return range(turn * count, (turn + 1) * count)

    def sentences(self, stage: str, taken: Iterable[Labelled]) -> float:
        """Counts in sentences of the stage's mean length, so that all turns are comparable."""
        lengths = [len(s.example.ids) for draw in self.draws[stage] for s in sentences_of(draw)]
        return sum(len(sentence.example.ids) for sentence in taken) / float(np.mean(lengths))


def sentences_of(draw: Draw) -> list[Labelled]:
    return [*draw.gold, *(side for pair in draw.pairs for side in pair)]


def prepare(settings: dict[str, Any], folder: Path, quick: bool, synthetic: bool) -> Workload:
    # One layer in the main head, as the peers' BertForTokenClassification has.
    config = validate(load_config("laptop").override(settings | {"model.head_layers": 1}))
    if synthetic:
        config = config.override({"model.encoder": str(_random_encoder(folder / "encoder"))})
    gold, pool, test = _synthetic_text() if synthetic else _laptop_text(config, folder)
    encoder = Encoder(config.model)
    work = Workload(
        config,
        quick,
        folder,
        list(tagged_windows(gold, encoder.splitter, LABELS)),
        list(tagged_windows(pool, encoder.splitter, LABELS)),
        [sentence.text for sentence in test[:: 4 if quick else 1]],
        mix_layers=encoder.mix_layers,
    )
    stages = work.stages()
    longer = 1 if devices.on_cpu() else 6  # An accelerator's turn would be too short to time.
    for name, steps in {"supervised": 4 if quick else 10, "joint": 2 if quick else 5}.items():
        count = work.turns * steps * longer
        work.draws[name] = [stages[name].sampler.draw(step) for step in range(count)]
    work.heads = jax.device_get(stages["joint"].network.with_new_heads({}, config.seed))
    # With BERT-base this gives about an entity a sentence, as a trained model would.
    work.heads["head"]["out"]["bias"] = np.array([-0.35, 0, 0], np.float32)
    return work


def _laptop_text(config: Config, folder: Path) -> tuple[Sequence[Sentence], ...]:
    from mixcct_jax.training.inputs import read_gold, read_pool  # They need `datasets`.

    gold = read_gold(config.data, config.seed)
    return gold.train, list(read_pool(config, gold, folder / "pool") or ()), gold.test


def _synthetic_text() -> tuple[Sequence[Sentence], ...]:
    """One-piece words, in sentences whose lengths are log-normal, much as the laptop set's are."""
    rng = np.random.default_rng(0)

    def sentence() -> Sentence:
        length = int(np.clip(rng.lognormal(2.8, 0.55), 2, 100))
        words = Sentence.from_words([f"w{n}" for n in rng.integers(5, 20_000, length)])
        entities = [Entity(*span, "AspectTerm") for span in words.offsets if rng.random() < 0.05]
        return dataclasses.replace(words, entities=tuple(entities))

    return tuple([sentence() for _ in range(count)] for count in (2400, 4800, 800))


def _random_encoder(folder: Path) -> Path:
    folder.mkdir()
    rng, special = np.random.default_rng(0), ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"]
    vocabulary = [*special, *(f"w{n}" for n in range(len(special), BERT_BASE.vocab_size))]
    tensors = {
        name: 0.02 * rng.standard_normal(shape, np.float32) + name.endswith("LayerNorm.weight")
        for name, shape in tensor_shapes(BERT_BASE).items()
    }
    (folder / "config.json").write_text(json.dumps({"model_type": "bert", **vars(BERT_BASE)}))
    (folder / "vocab.txt").write_text("\n".join(vocabulary))
    safetensors.numpy.save_file(tensors, folder / "model.safetensors", {"format": "pt"})
    return folder
