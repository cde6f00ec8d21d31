"""Puts a sweep's runs in order, names them, and finds those that share a stage or a teacher."""

import dataclasses
import json
from collections.abc import Sequence
from typing import Any, NamedTuple

from mixcct_jax.config import JOINT_ONLY, MAY_CHANGE, PLUS, Config, flag, flatten, settings_hash
from mixcct_jax.errors import InputError
from mixcct_jax.grid import Command, Run
from mixcct_jax.training.teacher import teacher_config
from mixcct_jax.validation import validate

WITH_SUPERVISED_STAGE = ("supervised", "self-training", "mixcct", PLUS)


class Planned(NamedTuple):
    name: str  # Of its work folder and its record.
    command: Command
    config: Config
    group: int  # Runs of one group have the same supervised stage.


def plan(runs: Sequence[Run]) -> list[Planned]:
    """Each different run once. A supervised one moves ahead of those that can go on from it."""
    groups: dict[str, list[Planned]] = {}
    numbers: dict[str, int] = {}
    place: dict[str, int] = {}
    seen: dict[str, Config] = {}
    for index, (command, given) in enumerate(runs):
        config = _checked(index + 1, command, given)
        name = run_name(command, config)
        _check_same_run(seen.setdefault(name, config), config)
        if name not in place:
            key = _shared_stage(command, config) or name
            group = groups.setdefault(key, [])
            place[name] = place[group[0].name] if group and config.method == "supervised" else index
            group.append(Planned(name, command, config, numbers.setdefault(key, len(numbers))))
    planned = [run for group in groups.values() for run in group]
    return sorted(planned, key=lambda run: (place[run.name], run.config.method != "supervised"))


def named(runs: Sequence[Planned], parts: Sequence[str]) -> list[Planned]:
    """The runs whose name holds any of `parts`, in the plan's order."""
    for part in parts:
        if not any(part in run.name for run in runs):
            raise InputError(
                f"No run has {part!r} in its name. To list the names, give --plan without --only, "
                "and keep the other flags, since a setting changes the end of each name."
            )
    return [run for run in runs if any(part in run.name for part in parts)]


def shard(runs: Sequence[Planned], index: int, shards: int) -> list[Planned]:
    """One job's share. The groups are dealt in turn, so that a shared stage is trained once."""
    groups = sorted({run.group for run in runs})[index::shards]
    return [run for run in runs if run.group in groups]


def differences(run: Planned, runs: Sequence[Planned]) -> dict[str, Any]:
    """What sets `run` apart from the first with its encoder and, but for the hash, its name."""

    def looks(each: Planned) -> tuple[str, str]:
        return each.name.rpartition("-")[0], each.config.model.encoder

    first = flatten(next(each for each in runs if looks(each) == looks(run)).config)
    return {name: x for name, x in flatten(run.config).items() if x != first[name]}


def run_name(command: Command, config: Config) -> str:
    what = f"{config.method}-{100 * config.data.fraction:g}pct"
    if command == "active":
        what = f"active-{config.active.policy}"
    mixing = f"-{config.seqmix.variant}" * (config.seqmix.variant != "none")
    return f"{config.name}-{what}{mixing}-seed{config.seed}-{settings_hash(config)}"


def shared_teacher(run: Planned) -> str | None:
    """Equal for runs whose teachers would be the same, and None for one that can share none."""
    if run.config.method != PLUS or run.config.plus.teacher == "none":
        return None
    return _shared_stage(run.command, teacher_config(run.config))


def _checked(number: int, command: Command, config: Config) -> Config:
    try:
        config = validate(config, has_pool=command == "active")
    except InputError as error:
        raise InputError(f"Run {number} of the sweep: {error}") from None
    if config.hosts.coordinator:
        raise InputError("A sweep's runs take one host each. Spread them with --shard instead.")
    # Runs that differ only in what their method ignores are one.
    if config.method == "supervised":
        return config.override({name: flatten(Config())[name] for name in JOINT_ONLY})
    return config if config.method == PLUS else dataclasses.replace(config, plus=Config().plus)


def _check_same_run(first: Config, second: Config) -> None:
    if differing := [n for n in MAY_CHANGE if flatten(first)[n] != flatten(second)[n]]:
        raise InputError(
            f"Two runs of the sweep differ only in {flag(differing[0])}, which may change when a "
            "run resumes, so they would be one run. Sweep once for each value, in its own folder."
        )


def _shared_stage(command: Command, config: Config) -> str | None:
    # A budget or a refit sizes the stage by what follows it, and SeqMix draws words from the pool.
    is_its_own = config.train.minutes or config.train.refit or config.seqmix.variant != "none"
    if command != "train" or config.method not in WITH_SUPERVISED_STAGE or is_its_own:
        return None
    ignored = ("method", "data.test", *JOINT_ONLY, *MAY_CHANGE)
    return json.dumps({name: x for name, x in flatten(config).items() if name not in ignored})
