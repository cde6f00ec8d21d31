"""The work folder: what lies where, and whether a run may continue in it."""

import dataclasses
import json
import tempfile
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, Literal

from mixcct_jax.config import (
    DATA_FILES,
    MAY_CHANGE,
    MODEL_FOLDERS,
    Config,
    flag,
    flatten,
    foreign_settings,
    unstored_settings,
)
from mixcct_jax.errors import InputError
from mixcct_jax.provenance import commit
from mixcct_jax.storage import (
    RUN_FILES,
    atomically,
    check_version,
    flush,
    read_json,
    stamp,
    write_json,
    written_by_run,
)
from mixcct_jax.text.read import read_stored
from mixcct_jax.text.sentence import Sentence
from mixcct_jax.text.write import write_jsonl
from mixcct_jax.training.schedule import Schedule


class Workdir:
    def __init__(self, path: Path, command: Literal["train", "active"] = "train") -> None:
        self.path = path
        self.model = path / "model"
        self.supervised = path / "supervised"
        self.checkpoints = path / "checkpoints"
        self.rounds = path / "rounds"  # Of the labelling loop.
        self.search = path / "search"  # The run before a refit.
        self.teacher = path / "teacher"  # The run of the second encoder in `mixcct-plus`.
        self.pool = path / "pool"
        self.tensorboard = path / "tensorboard"
        self.curves = path / "curves.png"
        self.train, self.dev, self.test = (path / f"{n}.jsonl" for n in ("train", "dev", "test"))
        self.test_predictions = path / "test_predictions.jsonl"
        self._command = command
        self._run = path / "run.json"
        self._result = path / "result.json"
        self._metrics = path / "metrics.jsonl"
        self._synthetic = path / "synthetic.jsonl"

    def create(self, flag: str = "--workdir") -> None:
        try:
            self.path.mkdir(parents=True, exist_ok=True)
            tempfile.TemporaryFile(dir=self.path).close()
        except OSError as error:
            other = "Copy it elsewhere to resume" if self.has_begun() else f"Name another {flag}"
            raise InputError(
                f"{self.path} cannot be a work folder ({error.strerror}). {other}."
            ) from error

    def has_begun(self) -> bool:
        return self._run.exists()

    def has_progress(self) -> bool:
        """Until it has, a failed start leaves nothing in the way of corrected settings."""
        saved = self.model, self.supervised, self._result
        return (
            any(path.exists() for path in saved)
            or any(self.checkpoints.glob("[!.]*"))
            or any(
                Workdir(member).any_fit_has_progress() for member in self.rounds.glob("*/member-*")
            )
        )

    def any_fit_has_progress(self) -> bool:
        return any(fit.has_progress() for fit in self.fits())

    def with_dev(self, refits: bool) -> "Workdir":
        """The fit that dev judges, which holds any teacher. A refit leaves that to its search."""
        return Workdir(self.search) if refits else self

    def fits(self) -> list["Workdir"]:
        """This run, and those inside it that come first."""
        inner = (Workdir(path) for path in (self.search, self.teacher) if path.exists())
        return [self, *(fit for run in inner for fit in run.fits())]

    def check_same_run(self, config: Config, digests: dict[str, str]) -> None:
        taken = [n for n in RUN_FILES if (self.path / n).exists()]
        taken = sorted({*taken} - written_by_run(self.path)) if taken else []
        if taken and not (self.has_begun() and self.any_fit_has_progress()):
            raise InputError(
                f"{self.path} holds files of something else, which a run would overwrite: "
                f"{', '.join(taken)}. Name another --workdir."
            )
        if not self.any_fit_has_progress():
            return
        # A file may move, so it is compared by its content.
        settings = {n: v for n, v in flatten(config).items() if n not in (*MAY_CHANGE, *DATA_FILES)}
        changes = self.changes(settings, {n: digests.get(n) for n in (*DATA_FILES, *MODEL_FOLDERS)})
        changes += [
            f"{flag(name)} was {json.dumps(value)}, and this version has no such setting"
            for name, value in foreign_settings(self.settings()).items()
        ]
        if (command := self.description()["command"]) != self._command:
            changes = [f"it was made by `mixcct {command}`"]
        if changes:
            raise InputError(
                f"{self.path} holds another run: {'; '.join(changes)}. Name a new --workdir."
            )

    def changes(self, settings: dict[str, Any], digests: dict[str, str | None]) -> list[str]:
        """How these settings and files differ from those of the run here."""
        run, before = self.description(), self.settings()
        # A run from before --train.min-steps has that floor, if any, as its number of steps.
        if "train.min_steps" not in run["settings"] and (floor := settings.get("train.min_steps")):
            steps = before["train.pretrain_steps"]
            before |= {
                "train.min_steps": floor,
                "train.pretrain_steps": None if steps == floor else steps,
            }
        changed = [
            f"{flag(name)} was {json.dumps(before[name])} and is {json.dumps(value)}"
            for name, value in settings.items()
            if json.dumps(before[name]) != json.dumps(value)
        ]
        differing = changed_content(run["digests"], digests)
        return changed + [f"the content of {flag(name)} differs" for name in differing]

    def begin(
        self,
        config: Config,
        digests: dict[str, str],
        schedule: Schedule | None = None,
        remarks: Mapping[str, list[str]] | None = None,
    ) -> None:
        run: dict[str, Any] = {
            "command": self._command,
            "settings": flatten(config),
            "digests": digests,
            "schedule": schedule and dataclasses.asdict(schedule),
            "remarks": remarks or {},
            "resumed_at": [],
            "commit": commit(),
        }
        write_json(self._run, stamp("run", run))

    def settings(self) -> dict[str, Any]:
        stored = self.description()["settings"]
        return unstored_settings(stored["method"]) | stored

    def schedule(self) -> Schedule:
        return Schedule(**self.description()["schedule"])

    def resumed_at(self) -> list[int]:
        return self.description()["resumed_at"]

    def note_resume(self, step: int) -> None:
        if step:
            write_json(self._run, self.description() | {"resumed_at": [*self.resumed_at(), step]})

    def rewind(self, step: int) -> None:
        """Notes a resume, and drops the metrics of the steps that will be taken again."""
        self.note_resume(step)
        self.write_metrics([line for line in self.metrics() if line["step"] <= step])

    def log(self, line: dict[str, Any]) -> None:
        with self._metrics.open("a") as metrics:
            metrics.write(json.dumps(line) + "\n")

    def flush_metrics(self) -> None:
        """Before a checkpoint, which would otherwise outlive their lines on a lost machine."""
        flush(self._metrics)

    def metrics(self) -> list[dict[str, Any]]:
        text = self._metrics.read_text(errors="replace") if self._metrics.exists() else ""
        try:
            return [json.loads(line) for line in text.split("\n")[:-1]]  # A kill can tear the last.
        except ValueError as error:
            raise InputError(
                f"{self._metrics} is damaged ({error}). Remove its broken lines."
            ) from error

    def write_metrics(self, lines: Iterable[dict[str, Any]]) -> None:
        with atomically(self._metrics) as partial:
            partial.write_text("".join(json.dumps(line) + "\n" for line in lines))

    def write_gold(
        self,
        train: Sequence[Sentence],
        dev: Sequence[Sentence],
        test: Sequence[Sentence],
        synthetic: Sequence[Sentence],
    ) -> None:
        for path, sentences in [(self.train, train), (self.dev, dev), (self.test, test)]:
            self.write_sentences(path.name, sentences)
        if synthetic:
            self.write_sentences(self._synthetic.name, synthetic)
        else:
            self._synthetic.unlink(missing_ok=True)  # A start that failed may have left some.

    def held_out(self) -> list[Sentence] | None:
        """The dev set of a run that has progress."""
        return read_stored(self.dev) if self.has_progress() and self.dev.exists() else None

    def synthetic(self) -> list[Sentence]:
        return read_stored(self._synthetic) if self._synthetic.exists() else []

    def write_sentences(self, name: str, sentences: Iterable[Sentence]) -> None:
        with atomically(self.path / name) as partial, partial.open("w", encoding="utf-8") as stream:
            write_jsonl(sentences, stream)

    def result(self) -> dict[str, Any] | None:
        if not self._result.exists():
            return None
        return check_version("result", read_json(self._result), self._result)

    def finish(self, result: dict[str, Any]) -> None:
        write_json(self._result, stamp("result", result))

    def description(self) -> dict[str, Any]:
        run = check_version("run", read_json(self._run), self._run)
        if missing := {"command", "settings", "digests", "schedule", "resumed_at"} - run.keys():
            raise InputError(f"{self._run} lacks {min(missing)}. Restore it from a copy.")
        return run


def changed_content(then: Mapping[str, str], now: Mapping[str, str | None]) -> list[str]:
    """The settings whose files differ. A model's folder may be gone, or have no stored hash."""
    return [
        name
        for name, digest in now.items()
        if then.get(name) != digest and (name not in MODEL_FOLDERS or (digest and name in then))
    ]
