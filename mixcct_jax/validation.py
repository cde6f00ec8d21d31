"""Refuses settings that cannot work, before anything is loaded."""

import dataclasses
import math
import os
import types
import typing
from collections.abc import Callable
from typing import Any, Literal

from mixcct_jax.config import Config, flag, flatten
from mixcct_jax.errors import InputError

_RANGES: list[tuple[str, Callable[[Any], bool], str]] = [
    (
        "at least 1",
        lambda value: value >= 1,
        "train.pretrain_steps train.rounds train.round_steps train.batch_size "
        "train.pretrain_batch_size train.eval_steps train.shapes",
    ),
    (
        "a finite number above 0",
        lambda value: 0 < value < math.inf,
        "train.minutes train.learning_rate train.clip_norm loss.mix_alpha",
    ),
    (
        "a finite number, at least 0",
        lambda value: 0 <= value < math.inf,
        "train.weight_decay train.checkpoint_seconds loss.strong_gamma loss.weak_gamma "
        "loss.weak_weight loss.consistency_weight",
    ),
    (
        "at least 0 and below 1",
        lambda value: 0 <= value < 1,
        "model.dropout train.warmup data.dev_share",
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


def validate(config: Config) -> Config:
    """The same settings in their declared types, with the method filled in."""
    config = typed(config)
    settings = flatten(config)
    for rule, holds, names in _RANGES:
        for name in names.split():
            if settings[name] is not None and not holds(settings[name]):
                raise InputError(f"{flag(name)} must be {rule}, but is {settings[name]}.")
    if config.data.train is None:
        raise InputError(
            "There is nothing to train on. Name labelled sentences with --data.train, "
            "or try --config demo."
        )
    if config.method == "mixcct" and not config.data.unlabeled:
        raise InputError(
            "The method mixcct needs raw text. Name it with --data.unlabeled, "
            "or use --method supervised."
        )
    best = "mixcct" if config.data.unlabeled else "supervised"
    return config.override({"method": config.method or best})


def _typed(value: Any, kind: Any, name: str) -> Any:
    origin, arguments = typing.get_origin(kind), typing.get_args(kind)
    if dataclasses.is_dataclass(kind) and type(value) is kind:
        fields = {
            inner: _typed(getattr(value, inner), hint, f"{name}.{inner}".lstrip("."))
            for inner, hint in typing.get_type_hints(kind).items()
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
