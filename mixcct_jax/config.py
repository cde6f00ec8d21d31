"""The settings of a run. A field's docstring is the help of its flag."""

import dataclasses
import hashlib
import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar, Literal

from mixcct_jax.errors import InputError
from mixcct_jax.reading import Format, TextAndTermReading, language_code

MethodName = Literal[
    "supervised", "self-training", "mixup", "mixcct-conference", "mixcct", "mixcct-plus"
]
Align = Literal["position", "word"]
Precision = Literal["auto", "float32", "bfloat16"]
Variant = Literal["none", "sub-sequence", "whole-sequence", "label-constrained"]
Policy = Literal["random", "lc", "nte", "qbc", "entropy"]


# For English, and for any other language.
_DEFAULT_ENCODERS = {
    "auto": ("FacebookAI/roberta-base", "google-bert/bert-base-multilingual-cased"),
    "auto-small": (
        "sentence-transformers/all-MiniLM-L12-v2",
        "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
    ),
}
_DEFAULT_TEACHERS = {"sentence-transformers/all-MiniLM-L12-v2": "FacebookAI/roberta-base"}


@dataclass(frozen=True, kw_only=True)
class _DataFiles:
    train: str | None = None
    """Labelled text: a file or a folder, in any supported format."""
    dev: str | None = None
    """Labelled text that chooses the best model. Without it, part of train is held out."""
    test: str | None = None
    """Labelled text that is scored once, at the end."""
    unlabeled: tuple[str, ...] = ()
    """Files or folders of raw text."""
    dictionary: tuple[str, ...] = ()
    """Files or folders of terms."""
    weak: tuple[str, ...] = ()
    """Text that rules or a language model have labelled. It joins the pool with those labels."""
    fraction: float = 1.0
    """The share of train to use. Which sentences depends on the seed alone."""
    dev_share: float = 0.2
    """The share of train to hold out when there is no dev file."""


@dataclass(frozen=True, kw_only=True)
class DataConfig(TextAndTermReading, _DataFiles):
    """What to learn from. A file may also be a built-in one, such as laptop:train."""

    unlabeled_format: Format | None = None
    """The raw text's format, as --data.format is the labelled text's. `sentences` are not split."""
    weak_format: Format | None = None
    """The weakly labelled text's format."""
    allow_drift: bool = False
    """Train even if many spans cut through words, which is a sign of wrong offsets."""

    _PREFIX: ClassVar[str] = "--data."


@dataclass(frozen=True, kw_only=True)
class ModelConfig:
    """The encoder and its heads."""

    encoder: str = "auto"
    """A hub name, a folder, an earlier model, or auto or auto-small, which go by the language."""
    lowercase: bool | None = None
    """Whether to lowercase text. By default the encoder's files decide."""
    head_layers: Literal[1, 2] = 1
    """The depth of the main head. The paper's has two layers."""
    mix_layers: tuple[int, ...] = ()
    """The blocks to mix after, counted from 1. By default 7, 9 and 12, scaled to the depth."""
    dropout: float = 0.1
    """Every dropout rate; 0 turns them off."""
    max_length: int = 256
    """The most pieces in a window. Longer sentences take several windows."""
    precision: Precision = "auto"
    """The type of matrix products; weights are always float32. Auto asks the hardware."""


@dataclass(frozen=True, kw_only=True)
class LossConfig:
    """The mix and the loss terms."""

    align: Align = "position"
    """Mix two sentences piece position by position, or first pieces word by word."""
    mix_alpha: float = 0.75
    """Lambda is drawn from Beta(alpha, alpha), and folded to at least one half."""
    strong_gamma: float = 2.0
    """The focal exponent on gold labels; 0 gives cross-entropy, as mixcct-conference always has."""
    weak_gamma: float = 2.0
    """The focal exponent on mixed labels, and on unmixed pseudo-labels."""
    weak_weight: float = 1.0
    """The weight of those losses."""
    unmixed_weight: float = 1.0
    """A further factor on the unmixed pseudo-labels' loss, in self-training and mixcct-plus."""
    consistency_weight: float = 1.0
    """The weight of the consistency loss."""


@dataclass(frozen=True, kw_only=True)
class PlusConfig:
    """The parts of the method mixcct-plus."""

    nearest: int = 4000
    """Use at most so many raw sentences: those most like the labelled ones."""
    correct_dictionary: bool = True
    """Add train's mentions to the dictionary, and drop the terms that train contradicts."""
    dictionary_weight: float = 2.0
    """What a match or a weak label adds to the log-odds of its type, in its word's pseudo-label."""
    temperature: float = 0.5
    """Below 1, it sharpens the pseudo-labels."""
    teacher: str = "auto"
    """A second encoder that votes on the pseudo-labels, or none. With auto, the small English
    encoder gets RoBERTa, unless --train.minutes is set."""
    teacher_steps: int = 300
    """The supervised steps that it is trained for first. With --train.min-steps, three epochs
    if that is more."""
    teacher_weight: float = 0.75
    """Its share of the vote, or the supervised model's if there is none. The model has the rest."""
    masking: float = 0.15
    """The share of pieces that a joint step masks."""


@dataclass(frozen=True, kw_only=True)
class TrainConfig:
    """The schedule and the optimiser."""

    pretrain_steps: int | None = None
    """Supervised steps. By default ten epochs, and at least --train.min-steps."""
    min_steps: int | None = None
    """The fewest supervised steps where epochs decide. By default 500, and none in `active`."""
    supervised_from: str | None = None
    """The work folder of an earlier run on the same sentences, whose supervised stage is reused."""
    rounds: int = 4
    """Rounds of pseudo-labelling and joint training."""
    round_steps: int | None = None
    """Joint steps in a round. By default five epochs of at least 250 steps each."""
    minutes: float | None = None
    """A time budget. Both stages are stretched or shrunk to it, by the measured step time."""
    refit: bool = False
    """End with a new fit on train and dev together, for as many steps as dev chose."""
    batch_size: int = 16
    """Sentences in each of a step's streams, over all devices."""
    learning_rate: float = 5e-5
    """The peak rate of each stage."""
    warmup: float = 0.1
    """The share of a stage over which the rate rises. It then falls linearly."""
    pretrain_batch_size: int | None = None
    """Another batch size for the supervised stage. The paper's is 128."""
    pretrain_rate: Literal["linear", "constant"] = "linear"
    """The supervised stage's rate curve. The paper's is constant."""
    weight_decay: float = 0.0
    """AdamW's decay, on all but biases and layer norms."""
    clip_norm: float = 1.0
    """The limit on the gradient's global norm."""
    eval_steps: int | None = None
    """Steps between dev scores. By default an epoch, or more if dev is large."""
    checkpoint_seconds: float = 600.0
    """Time between saves inside a stage. The end of each round is always saved."""
    shapes: int = 5
    """Batch shapes to fit to each stage. More waste less on padding, but each is compiled."""
    accumulate: int = 1
    """Parts that each device takes its share of a step in. It saves memory; the update is equal."""
    remat: bool = False
    """Recompute each block in the backward pass. It saves memory, and takes more time."""
    tensorboard: bool = False
    """Also write the metrics for TensorBoard. It needs the extra `tensorboard`."""


@dataclass(frozen=True, kw_only=True)
class SeqMixConfig:
    """Synthetic sentences, mixed from pairs of labelled ones."""

    variant: Variant = "none"
    """What is mixed: a window of each sentence, all of both, or windows with equal labels."""
    rate: float = 0.2
    """Synthetic sentences to accept for each labelled one."""
    window: int = 3
    """The words in a window."""
    density: float = 0.6
    """The least share of entity words in what is mixed."""
    alpha: float = 8.0
    """Lambda is drawn from Beta(alpha, alpha)."""
    candidates: Literal["fitting", "any"] = "fitting"
    """Whether a mixed word must fit the dominant parent's shape and label. The paper takes any."""
    filter: Literal["range", "percentile", "none"] = "range"
    """Keep a fixed range of perplexities, those up to a percentile of the gold ones, or all."""
    min_perplexity: float = 0.0
    """The lower end of the range."""
    max_perplexity: float = 500.0
    """The upper end of the range."""
    percentile: float = 90.0
    """The percentile of the gold sentences' perplexities that is the limit."""
    language_model: str = "openai-community/gpt2"
    """The GPT-2 that gives perplexities: a hub name or a local folder."""


@dataclass(frozen=True, kw_only=True)
class ActiveConfig:
    """The labelling loop that `mixcct active` simulates."""

    seed_size: int = 200
    """Random sentences to start from."""
    rounds: int = 5
    """Rounds of queries after the seed set."""
    queries: tuple[int, ...] = (100,)
    """Sentences to label in a round: one number, or one for each round."""
    policy: Policy = "nte"
    """Random, least confidence, mean token entropy, query by committee, or entropy for effort."""
    committee: int = 3
    """The models that vote in query by committee."""
    epochs: int = 10
    """Passes over the labelled and synthetic sentences in each round."""


@dataclass(frozen=True, kw_only=True)
class HostsConfig:
    """Several hosts that train together. Each runs the same command, in a shared work folder."""

    coordinator: str | None = None
    """auto on a TPU pod or in a Slurm job, or else host 0's ADDRESS:PORT."""
    count: int | None = None
    """The number of hosts, where there is no cluster to say."""
    index: int | None = None
    """This host's number, from 0, where there is no cluster to say."""


@dataclass(frozen=True, kw_only=True)
class Config:
    """Train a tagger. Run again, the same command resumes."""

    name: str = "run"
    """Begins the name of the default work folder."""
    method: MethodName | None = None
    """By default mixcct-plus with raw text and a teacher, else mixcct, or supervised if no text."""
    seed: int = 0
    """Decides all randomness."""
    data: DataConfig = field(default_factory=DataConfig)
    model: ModelConfig = field(default_factory=ModelConfig)
    loss: LossConfig = field(default_factory=LossConfig)
    plus: PlusConfig = field(default_factory=PlusConfig)
    train: TrainConfig = field(default_factory=TrainConfig)
    seqmix: SeqMixConfig = field(default_factory=SeqMixConfig)
    active: ActiveConfig = field(default_factory=ActiveConfig)
    hosts: HostsConfig = field(default_factory=HostsConfig)

    def override(self, settings: dict[str, Any]) -> "Config":
        """A copy with other values, named as the flags are: `{"data.fraction": 0.2}`."""
        config, known = self, flatten(self)
        for name, value in settings.items():
            name = name.replace("-", "_")
            if name not in known:
                raise InputError(f"There is no setting {name!r}. See `mixcct train --help`.")
            if "." in name:
                name, inner = name.split(".")
                value = dataclasses.replace(getattr(config, name), **{inner: value})
            config = dataclasses.replace(config, **{name: value})
        return config


def flatten(config: Config) -> dict[str, Any]:
    """Every setting under its dotted name."""
    settings = {}
    for name, value in dataclasses.asdict(config).items():
        if isinstance(value, dict):
            settings.update({f"{name}.{inner}": item for inner, item in value.items()})
        else:
            settings[name] = value
    return settings


def unstored_settings(method: str | None) -> dict[str, Any]:
    """What a stored run had for a setting that it does not name, being older than the setting."""
    return flatten(Config()) | ({"plus.masking": 0.0} if method == PLUS else {})


def foreign_settings(stored: dict[str, Any]) -> dict[str, Any]:
    """Those that were on in a run of another version or a fork, and that this one lacks."""
    return {
        name: stored[name]
        for name in sorted(stored.keys() - flatten(Config()).keys())
        if stored[name] and (stored.get("method") == PLUS or not name.startswith("plus."))
    }


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def encoder_name(encoder: str, language: str | None = None) -> str:
    english, multilingual = _DEFAULT_ENCODERS.get(encoder, (encoder, encoder))
    return english if language_code(language) == "en" else multilingual


def teacher_name(config: Config) -> str:
    """A time budget may leave a teacher too few steps to be of use, so it gets none unasked."""
    if not config.plus.teacher_weight:
        return "none"
    if config.plus.teacher != "auto":
        return encoder_name(config.plus.teacher, config.data.language)
    student = encoder_name(config.model.encoder, config.data.language)
    return "none" if config.train.minutes else _DEFAULT_TEACHERS.get(student, "none")


PLUS = "mixcct-plus"
DATA_FILES = tuple(f"data.{n}" for n in ("train", "dev", "test", "unlabeled", "dictionary", "weak"))
# These may name a folder, whose content a run then depends on.
MODEL_FOLDERS = ("model.encoder", "plus.teacher", "seqmix.language_model")
# These may differ when a run resumes, perhaps on another machine.
MAY_CHANGE = (
    *("name", "model.precision", "train.checkpoint_seconds", "train.accumulate", "train.remat"),
    *("hosts.coordinator", "hosts.count", "hosts.index", "train.tensorboard"),
)
# These have no effect on a supervised stage.
JOINT_ONLY = (
    *("data.unlabeled", "data.dictionary", "data.dictionary_type", "model.mix_layers"),
    *("train.rounds", "train.round_steps", "loss.align", "loss.mix_alpha", "loss.weak_gamma"),
    *("loss.weak_weight", "loss.consistency_weight", "data.weak", "data.weak_format"),
    *("data.unlabeled_format", "data.dictionary_format", "data.term_column", "data.type_column"),
    *("data.synonym_column", "data.synonym_separator", "data.id_column", "loss.unmixed_weight"),
    *(f"plus.{part.name}" for part in dataclasses.fields(PlusConfig)),
)


def settings_hash(config: Config) -> str:
    """Defaults are left out, so that a later version's new setting renames no run."""
    defaults = flatten(Config())
    chosen = {n: x for n, x in flatten(config).items() if n not in MAY_CHANGE and x != defaults[n]}
    return hashlib.sha256(json.dumps(chosen, sort_keys=True).encode()).hexdigest()[:8]


def default_workdir(config: Config, suffix: str = "") -> Path:
    return Path("runs", f"{config.name}{suffix}-{settings_hash(config)}")
