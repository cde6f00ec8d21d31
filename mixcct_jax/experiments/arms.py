"""Groups records into experiments, and into arms whose runs differ only in their seed."""

import json
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, get_args

import numpy as np

from mixcct_jax.config import (
    DATA_FILES,
    JOINT_ONLY,
    MAY_CHANGE,
    PLUS,
    Config,
    Policy,
    flag,
    flatten,
    foreign_settings,
    teacher_name,
)
from mixcct_jax.corpora import published
from mixcct_jax.corpora.catalog import corpus_of
from mixcct_jax.experiments.records import Record
from mixcct_jax.messages import log
from mixcct_jax.text.bootstrap import Interval, f1_interval

_SETTINGS = [
    n for n in flatten(Config()) if n not in (*MAY_CHANGE, "seed", "train.supervised_from")
]
_LABELS = ("data.fraction", "data.dev_share")  # They decide which sentences a run learns from.
# An arm's name or a table's columns show these.
_SHOWN = {
    "train": (*_LABELS, "train.pretrain_steps", "train.rounds", "train.round_steps"),
    "active": ("active.policy",),
}
# A method's bare name means its defaults, however many arms differ from them.
_OF_A_METHOD = ("loss.", "plus.", "seqmix.", "model.mix_layers")
_SET_BY_PAPERS_CONFIGS = ("loss.strong_gamma", "seqmix.window", "seqmix.density")


@dataclass(frozen=True)
class Arm:
    runs: dict[int, Record]  # By seed.
    changes: tuple[str, ...]  # The flags that set it apart from its experiment's usual settings.

    @property
    def first(self) -> Record:
        return self.runs[min(self.runs)]

    def setting(self, name: str) -> Any:
        return self.first.setting(name)

    @property
    def name(self) -> str:
        parts = [self.setting("method")]
        if self.first.command == "active":
            parts = [self.setting("active.policy"), *parts * (parts != ["supervised"])]
        if (variant := self.setting("seqmix.variant")) != "none":
            parts.append(f"{variant} SeqMix")
        return " ".join([" + ".join(parts), *self.changes])

    @property
    def is_plain(self) -> bool:
        """Whether a published figure may stand beside it. A refit has more labels."""
        return not (self.changes or self.setting("train.refit"))

    def difference(self, other: "Arm") -> tuple[Interval, int] | None:
        """In test F1, on the seeds that both have, and the number of those."""
        seeds = sorted(self.runs.keys() & other.runs.keys())
        if not (seeds and self.first.test_blocks):
            return None
        own, theirs = (np.array([arm.runs[s].test_blocks for s in seeds]) for arm in (self, other))
        return f1_interval(own, theirs), len(seeds)


@dataclass(frozen=True)
class Experiment:
    """Arms with one command, one encoder and head, and the same labelled data."""

    arms: list[Arm]

    @property
    def first(self) -> Record:
        return self.arms[0].first

    @property
    def corpus(self) -> str | None:
        """The built-in set, if the runs have all three of its splits."""
        found = corpus_of(self.first.setting("data.train"))
        parts = ("train", "dev", "test")
        whole = found and all(self.first.setting(f"data.{p}") == f"{found.name}:{p}" for p in parts)
        return found.name if found and whole else None

    @property
    def title(self) -> str:
        data = self.corpus or self.first.setting("data.train")
        encoder = self.first.setting("model.encoder").rstrip("/").rpartition("/")[2]
        head = " and a two-layer head" * (self.first.setting("model.head_layers") == 2)
        kind = ", active learning" * (self.first.command == "active")
        return f"{data} with {encoder}{head}{kind}{', without test' * (not self.first.test)}"

    @property
    def has_papers_encoder(self) -> bool:
        expected = published.ENCODERS.get(self.corpus or "")
        return expected is not None and expected in self.first.setting("model.encoder").lower()

    def reference(self, arm: Arm, wanted: dict[str, Any]) -> Arm | None:
        """The plainest arm with these settings and `arm`'s labels. Of several, the best rival."""
        labels = {name: arm.setting(name) for name in (*_LABELS, "train.refit")}
        wanted = labels | {"seqmix.variant": "none"} | wanted
        fitting = [a for a in self.arms if all(a.setting(n) == x for n, x in wanted.items())]
        return min(fitting, key=lambda a: (len(a.changes), _as_rival(a, arm)), default=None)

    def unablated(self, arm: Arm) -> Arm | None:
        """The arm that has all of `arm`'s flags but one. Of several, the best rival."""
        same = (*_SHOWN["train"], "method", "seqmix.variant")
        fewer = {tuple(c for c in arm.changes if c != left_out) for left_out in arm.changes}
        fitting = [
            a
            for a in self.arms
            if a.changes in fewer and all(a.setting(n) == arm.setting(n) for n in same)
        ]
        return min(fitting, key=lambda a: _as_rival(a, arm), default=None)


def experiments(records: Sequence[Record]) -> list[Experiment]:
    def key(record: Record) -> list[Any]:
        data = [record.digests.get(f"data.{part}") for part in ("train", "dev", "test")]
        return [record.command, *map(record.setting, ("model.encoder", "model.head_layers")), data]

    found = [Experiment(_arms(group)) for group in _grouped(records, key)]
    return sorted(
        found, key=lambda experiment: (experiment.first.command != "train", experiment.title)
    )


def _arms(records: list[Record]) -> list[Arm]:
    def key(record: Record) -> list[Any]:
        known = (record.digests.get(n) if n in DATA_FILES else record.setting(n) for n in _SETTINGS)
        return [*known, *_foreign_flags(record)]

    groups = _grouped(records, key)
    firsts = [group[0] for group in groups]
    arms = [Arm(_by_seed(group), _changes(group[0], firsts)) for group in groups]
    return sorted(arms, key=_order)


def _by_seed(records: list[Record]) -> dict[int, Record]:
    """A run and its record are one. Two outcomes of one seed are not two seeds."""
    runs: dict[int, Record] = {}
    for record in sorted(records, key=lambda record: (record.seed, record.workdir is None)):
        kept = runs.setdefault(record.seed, record)
        if (kept.dev, kept.test) != (record.dev, record.test):
            log.warning(
                f"Two {record.setting('method')} runs with seed {record.seed} have the same "
                "settings but other scores. Only the first is used, so report on them apart."
            )
    return runs


def _changes(record: Record, all_arms: list[Record]) -> tuple[str, ...]:
    changes = []
    for name in _SETTINGS:
        if name in (*_SHOWN[record.command], "method", "seqmix.variant") or not _uses(record, name):
            continue
        value, default = record.setting(name), flatten(Config())[name]
        values = Counter(json.dumps(r.setting(name)) for r in all_arms if _uses(r, name))
        # Of equally common values, the default is the usual one, or for a file, having one.
        likelier = {v: (v == json.dumps(default)) != (name in DATA_FILES) for v in values}
        usual = max(sorted(values), key=lambda v: (values[v], likelier[v]))
        if name.startswith(_OF_A_METHOD) and name not in _SET_BY_PAPERS_CONFIGS:
            usual = json.dumps(_unasked_teacher(record) if name == "plus.teacher" else default)
        if json.dumps(value) != usual:
            changes.append(_as_typed(name, value))
    return (*changes, *_foreign_flags(record))


def _foreign_flags(record: Record) -> list[str]:
    return [_as_typed(name, value) for name, value in foreign_settings(record.settings).items()]


def _as_typed(name: str, value: Any) -> str:
    if isinstance(flatten(Config()).get(name), bool):  # A switch, which takes no value.
        return flag(name if value else name.replace(".", ".no_"))
    shown = " ".join(map(str, value)) or "(none)" if isinstance(value, list) else value
    return f"{flag(name)} {f'{shown:g}' if isinstance(shown, float) else shown}"


def _unasked_teacher(record: Record) -> str:
    """A record holds what "auto" stood for."""
    deciding = {name: record.setting(name) for name in ("model.encoder", "train.minutes")}
    return teacher_name(Config().override(deciding))


def _uses(record: Record, name: str) -> bool:
    if name.startswith("seqmix."):
        return record.setting("seqmix.variant") != "none"
    if name.startswith("plus."):
        return record.setting("method") == PLUS
    return name not in JOINT_ONLY or record.setting("method") != "supervised"


def _order(arm: Arm) -> tuple[Any, ...]:
    methods = ["supervised", "mixup", "mixcct-conference", "self-training", "mixcct", PLUS]
    method, schedule = arm.setting("method"), arm.first.schedule or {}
    return (
        *map(arm.setting, _LABELS),
        get_args(Policy).index(arm.setting("active.policy")),
        methods.index(method) if method in methods else len(methods),
        arm.setting("seqmix.variant") != "none",
        arm.name,
        list(schedule.values()),
    )


def _as_rival(other: Arm, arm: Arm) -> tuple[int, float]:
    """Least for the one with the most of `arm`'s seeds, and then the best dev F1 on those."""
    shared = [run for seed, run in other.runs.items() if seed in arm.runs]
    return -len(shared), -sum(run.dev["f1"] for run in shared if run.dev)


def _grouped(records: Sequence[Record], key: Callable[[Record], Any]) -> list[list[Record]]:
    groups = defaultdict(list)
    for record in records:
        groups[json.dumps(key(record))].append(record)
    return [groups[name] for name in sorted(groups)]
