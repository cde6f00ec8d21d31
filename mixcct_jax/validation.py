"""Refuses settings that cannot work, before anything is loaded."""

import dataclasses
import importlib.util
import math
import os
import re
import types
import typing
from collections.abc import Callable
from typing import Any, Literal

from mixcct_jax.config import (
    PLUS,
    Config,
    HostsConfig,
    MethodName,
    encoder_name,
    flag,
    flatten,
    teacher_name,
)
from mixcct_jax.errors import InputError

NEED_MATCHES = ("mixup", "mixcct-conference")  # They have no pseudo-labels to fall back on.

_RANGES: list[tuple[str, Callable[[Any], bool], str]] = [
    (
        "at least 1",
        lambda value: value >= 1,
        "train.pretrain_steps train.rounds train.round_steps train.batch_size "
        "train.pretrain_batch_size train.eval_steps train.shapes seqmix.window "
        "train.accumulate active.seed_size active.epochs hosts.count plus.nearest "
        "plus.teacher_steps train.min_steps",
    ),
    ("at least 0", lambda value: value >= 0, "active.rounds seqmix.min_perplexity hosts.index"),
    (
        "auto or ADDRESS:PORT",
        lambda value: bool(re.fullmatch(r"auto|[^\s/]+:\d{1,5}", value)),
        "hosts.coordinator",
    ),
    ("at least 2", lambda value: value >= 2, "active.committee"),
    ("one or more numbers from 1", lambda value: min(value, default=0) >= 1, "active.queries"),
    ("above 0", lambda value: value > 0, "seqmix.max_perplexity"),
    ("from 0 to 1", lambda value: 0 <= value <= 1, "seqmix.density plus.teacher_weight"),
    ("from 1 to 100", lambda value: 1 <= value <= 100, "seqmix.percentile"),
    (
        "a finite number above 0",
        lambda value: 0 < value < math.inf,
        "train.minutes train.learning_rate train.clip_norm loss.mix_alpha seqmix.rate seqmix.alpha "
        "plus.temperature",
    ),
    (
        "a finite number, at least 0",
        lambda value: 0 <= value < math.inf,
        "train.weight_decay train.checkpoint_seconds loss.strong_gamma loss.weak_gamma "
        "loss.weak_weight loss.unmixed_weight loss.consistency_weight plus.dictionary_weight",
    ),
    (
        "at least 0 and below 1",
        lambda value: 0 <= value < 1,
        "model.dropout train.warmup data.dev_share plus.masking",
    ),
    ("above 0 and at most 1", lambda value: 0 < value <= 1, "data.fraction"),
    ("at least 8", lambda value: value >= 8, "model.max_length"),
    ("at least 0 and below 2**32", lambda value: 0 <= value < 2**32, "seed"),
    (
        "different blocks, counted from 1",
        lambda value: min(value, default=1) >= 1 and len(set(value)) == len(value),
        "model.mix_layers",
    ),
]


def typed(config: Config) -> Config:
    """Flags arrive typed, but Python may give a Path for a str, or one file for several."""
    return _typed(config, Config, "")


def validate(config: Config, own_method: str | None = None, has_pool: bool = False) -> Config:
    """The same settings in their declared types, with the method and the encoder filled in.

    `own_method` names a method of the caller's. With `has_pool`, the caller brings raw text.
    """
    config = typed(config)
    check_ranges(config)
    _check_hosts(config.hosts)
    data = config.data
    if data.train is None:
        raise InputError(
            "There is nothing to train on. Name labelled sentences with --data.train, "
            "or try --config demo. With no labels yet, `mixcct suggest` picks a first batch."
        )
    if own_method in typing.get_args(MethodName):
        raise InputError(f"{own_method!r} is a built-in method. Give yours another name.")
    data.renamed_types()
    if config.train.tensorboard and not importlib.util.find_spec("tensorboardX"):
        raise InputError(
            '--train.tensorboard needs an extra: pip install "mixcct-jax[tensorboard]".'
        )
    if config.train.minutes and config.train.refit and config.train.supervised_from:
        raise InputError(
            "--train.refit trains the stage of --train.supervised-from again, however long that "
            "takes, so --train.minutes cannot be kept. Leave out one of the three."
        )
    has_text = bool(data.unlabeled or data.weak)
    method = own_method or chosen_method(config, has_pool)
    if method != "supervised" and not (has_text or has_pool or own_method):
        raise InputError(
            f"The method {method} needs raw text. Name it with --data.unlabeled, "
            "or use --method supervised."
        )
    if method in NEED_MATCHES and not (data.dictionary or data.weak):
        raise InputError(
            f"The method {method} mixes gold sentences with dictionary-labelled ones. Name a term "
            "list with --data.dictionary, or use --method mixcct, which does without."
        )
    if config.train.pretrain_steps:  # The floor then has no effect, and must not rename the run.
        config = config.override({"train.min_steps": None})
    encoder = encoder_name(config.model.encoder, data.language)
    config = config.override({"method": method, "model.encoder": encoder})
    return config.override({"plus.teacher": teacher_name(config)}) if method == PLUS else config


def chosen_method(config: Config, has_pool: bool = False) -> str:
    """The one that is named, or else the best that the data allow."""
    data = config.data
    if config.method or not (data.unlabeled or data.weak):
        return config.method or "supervised"
    # The recipe has beaten mixcct only with a teacher, and on raw text outside the labelling loop.
    return "mixcct" if teacher_name(config) == "none" or data.weak or has_pool else PLUS


def check_ranges(config: Config, name_flag: Callable[[str], str] = flag) -> None:
    settings = flatten(config)
    for rule, holds, names in _RANGES:
        for name in names.split():
            if settings[name] is not None and not holds(settings[name]):
                raise InputError(f"{name_flag(name)} must be {rule}, but is {settings[name]}.")
    if config.seqmix.min_perplexity >= config.seqmix.max_perplexity:
        low, high = name_flag("seqmix.min_perplexity"), name_flag("seqmix.max_perplexity")
        raise InputError(f"{low} must be below {high}, which is {config.seqmix.max_perplexity}.")


def _check_hosts(hosts: HostsConfig) -> None:
    if hosts.count is None and hosts.index is None:
        return
    if hosts.coordinator in (None, "auto") or hosts.count is None or hosts.index is None:
        raise InputError(
            "Give --hosts.coordinator ADDRESS:PORT, --hosts.count and --hosts.index together, "
            "or --hosts.coordinator alone in a cluster."
        )
    if hosts.index >= hosts.count:
        raise InputError(f"--hosts.index counts from 0, so it must be below {hosts.count}.")


def _typed(value: Any, kind: Any, name: str) -> Any:
    origin, arguments = typing.get_origin(kind), typing.get_args(kind)
    if dataclasses.is_dataclass(kind) and type(value) is kind:
        fields = {
            inner: _typed(getattr(value, inner), hint, f"{name}.{inner}".lstrip("."))
            for inner, hint in typing.get_type_hints(kind).items()
            if not inner.startswith("_")
        }
        return dataclasses.replace(value, **fields)
    if origin in (typing.Union, types.UnionType):
        return None if value is None else _typed(value, arguments[0], name)
    if origin is tuple:
        items = () if value is None else value if isinstance(value, list | tuple) else [value]
        return tuple(_typed(item, arguments[0], name) for item in items)
    if kind is str and isinstance(value, os.PathLike):
        return os.fspath(value)
    if kind is float and isinstance(value, int | float):
        return float(value)
    if type(value) is kind or (origin is Literal and value in arguments):
        return value
    expected = f"one of {arguments}" if origin is Literal else f"of type {kind.__name__}"
    raise InputError(f"{flag(name)} must be {expected}, but is {value!r}.")
