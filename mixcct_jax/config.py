"""The settings of a run. A field's docstring is the help of its flag."""

import dataclasses
import hashlib
import json
import runpy
import traceback
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from mixcct_jax.errors import InputError

Method = Literal["supervised", "mixcct"]
Align = Literal["position", "word"]
Precision = Literal["auto", "float32", "bfloat16"]


@dataclass(frozen=True, kw_only=True)
class DataConfig:
    """What to learn from. A file may also be a built-in one, such as laptop:train."""

    train: str | None = None
    """Labelled sentences, as CoNLL columns or records."""
    dev: str | None = None
    """Labelled sentences that choose the best model. Without them, part of train is held out."""
    test: str | None = None
    """Labelled sentences that are scored once, at the end."""
    unlabeled: tuple[str, ...] = ()
    """Files or folders of raw text, a sentence a line."""
    dictionary: tuple[str, ...] = ()
    """Files or folders of terms, each with its type after it."""
    dictionary_type: str | None = None
    """The type of terms that have none. Not needed when train has one type."""
    fraction: float = 1.0
    """The share of train to use. Which sentences depends on the seed alone."""
    dev_share: float = 0.2
    """The share of train to hold out when there is no dev file."""
    encoding: str = "utf-8"
    """The encoding of your text files."""


@dataclass(frozen=True, kw_only=True)
class ModelConfig:
    """The encoder and its heads."""

    encoder: str = "google-bert/bert-base-cased"
    """A BERT on the Hugging Face hub, a local folder, or an earlier model to continue from."""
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
    """The mix and the three loss terms."""

    align: Align = "position"
    """Mix two sentences piece position by position, or first pieces word by word."""
    mix_alpha: float = 0.75
    """Lambda is drawn from Beta(alpha, alpha), and folded to at least one half."""
    strong_gamma: float = 2.0
    """The focal exponent on gold labels; 0 gives cross-entropy."""
    weak_gamma: float = 2.0
    """The focal exponent on mixed labels."""
    weak_weight: float = 1.0
    """The weight of the mixed-label loss."""
    consistency_weight: float = 1.0
    """The weight of the consistency loss."""


@dataclass(frozen=True, kw_only=True)
class TrainConfig:
    """The schedule and the optimiser."""

    pretrain_steps: int | None = None
    """Supervised steps. By default ten epochs, and at least 500."""
    rounds: int = 4
    """Rounds of pseudo-labelling and joint training."""
    round_steps: int | None = None
    """Joint steps in a round. By default five epochs of at least 250 steps each."""
    minutes: float | None = None
    """A time budget. Both stages are stretched or shrunk to it, by the measured step time."""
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


@dataclass(frozen=True, kw_only=True)
class Config:
    """Train a tagger. Run again, the same command resumes."""

    name: str = "run"
    """Begins the name of the default work folder."""
    method: Method | None = None
    """By default mixcct if there is unlabeled text, and supervised if not."""
    seed: int = 0
    """Decides all randomness."""
    data: DataConfig = field(default_factory=DataConfig)
    model: ModelConfig = field(default_factory=ModelConfig)
    loss: LossConfig = field(default_factory=LossConfig)
    train: TrainConfig = field(default_factory=TrainConfig)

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


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")


# These may differ when a run resumes, perhaps on another machine.
MAY_CHANGE = ("name", "train.checkpoint_seconds", "model.precision")


def default_workdir(config: Config) -> Path:
    settings = {name: value for name, value in flatten(config).items() if name not in MAY_CHANGE}
    digest = hashlib.sha256(json.dumps(settings, sort_keys=True).encode()).hexdigest()
    return Path("runs", f"{config.name}-{digest[:8]}")


def load_config(name: str | Path) -> Config:
    """Runs a config file, or a shipped one given by its bare name, such as "laptop"."""
    package = Path(__file__).parent
    # A wheel holds the configs inside the package, and a checkout beside it.
    folder = package / "configs" if (package / "configs").is_dir() else package.parent / "configs"
    shipped = {path.stem: path for path in sorted(folder.glob("*.py"))}
    path = Path(name) if Path(name).is_file() else shipped.get(str(name).replace("-", "_"))
    if path is None:
        raise InputError(f"{name}: no such config. Give a file, or one of: {', '.join(shipped)}.")
    try:
        get_config = runpy.run_path(str(path)).get("get_config")
        config = get_config() if get_config else None
    except Exception as error:  # The file is the user's code, so any failure is theirs to see.
        frames = traceback.extract_tb(error.__traceback__)
        lines = [f", line {frame.lineno}" for frame in frames if frame.filename == str(path)]
        place = f"{path}{lines[-1] if lines else ''}"
        raise InputError(f"{place}: {type(error).__name__}: {error}") from error
    if not isinstance(config, Config):
        raise InputError(f"{path}: a config file needs a get_config() that returns a Config.")
    return config
