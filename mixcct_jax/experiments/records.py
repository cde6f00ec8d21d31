"""A finished run in a few kilobytes: all that a report needs, without weights or text."""

import dataclasses
import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from mixcct_jax.config import unstored_settings
from mixcct_jax.errors import InputError
from mixcct_jax.messages import log
from mixcct_jax.model.folder import with_caveats
from mixcct_jax.storage import atomically, check_version, parsing, read_text, stamp
from mixcct_jax.text.bootstrap import block_counts
from mixcct_jax.text.read import read_stored
from mixcct_jax.training.workdir import Workdir

Scores = dict[str, float]  # Precision, recall and F1, from 0 to 1.


@dataclass(frozen=True, kw_only=True)
class Record:
    command: str
    seed: int
    settings: dict[str, Any]
    digests: dict[str, str]  # Of each input's content.
    schedule: dict[str, int] | None
    commit: str | None
    hardware: str
    step_seconds: int  # In training steps, those of a reused stage and a teacher included.
    sentences: int  # Labelled ones that it trained on.
    dev: Scores | None
    test: Scores | None
    supervised: dict[str, Scores | None] | None
    rounds: list[dict[str, Any]] | None  # Of a labelling loop.
    test_blocks: list[list[int]] | None  # What the bootstrap resamples.
    calibration_error: float | None = None  # On test.
    teacher_dev: Scores | None = None
    caveats: list[str] | None = None
    workdir: Workdir | None = None  # Not stored.

    def setting(self, name: str) -> Any:
        if name in self.settings:
            return self.settings[name]
        return json.loads(json.dumps(unstored_settings(self.settings.get("method"))[name]))


def from_workdir(workdir: Workdir) -> Record:
    run, result = workdir.description(), workdir.result()
    assert result is not None
    blocks = None
    if result["test"]:
        gold, predicted = map(read_stored, (workdir.test, workdir.test_predictions))
        blocks = block_counts(gold, predicted).tolist()
    return Record(
        command=run["command"],
        seed=run["settings"]["seed"],
        settings=run["settings"] | {"train.supervised_from": None},  # A path that tells nothing.
        digests=run["digests"],
        schedule=run["schedule"],
        commit=result["commit"],
        hardware=result["hardware"],
        step_seconds=round(sum(map(_step_seconds, workdir.fits()))),
        sentences=len(read_stored(workdir.train)),
        **_overall(result),
        supervised=result["supervised"] and _overall(result["supervised"]),
        rounds=[each | _overall(each) for each in result.get("rounds", ())] or None,
        test_blocks=blocks,
        calibration_error=result.get("calibration_error"),
        teacher_dev=_micro(result["teacher"]["dev"]) if result.get("teacher") else None,
        caveats=with_caveats(result, workdir.path).get("caveats") or None,
        workdir=workdir,
    )


def _step_seconds(workdir: Workdir) -> float:
    metrics = workdir.metrics()
    steps = [0, *(line["step"] for line in metrics)]
    return sum(m["seconds_per_step"] * (m["step"] - steps[n]) for n, m in enumerate(metrics))


def _overall(scored: dict[str, Any]) -> dict[str, Any]:
    return {part: _micro(scored[part]) for part in ("dev", "test")}


def _micro(scores: dict[str, Any] | None) -> Scores | None:
    return {n: round(scores[n], 6) for n in ("precision", "recall", "f1")} if scores else None


def write_record(record: Record, path: Path) -> None:
    fields = stamp("record", {k: v for k, v in vars(record).items() if k != "workdir"})
    lines = (f"  {json.dumps(name)}: {json.dumps(value)}" for name, value in fields.items())
    with atomically(path) as partial:
        partial.write_text("{\n" + ",\n".join(lines) + "\n}\n")


def read_records(paths: Sequence[Path]) -> list[Record]:
    """The finished runs and the records in these folders, and below them."""
    records = []
    for path in paths:
        if not path.exists():
            raise InputError(f"{path} does not exist. Name a folder of runs, or of their records.")
        found = list(_find(path))
        if not found:
            raise InputError(
                f"{path} holds no finished run. Name the --workdir or --results of "
                "`mixcct sweep`, or work folders of `mixcct train` or `mixcct active`."
            )
        records += found
    return records


def _find(path: Path) -> Iterator[Record]:
    if (workdir := Workdir(path)).has_begun():
        if workdir.result():
            yield from_workdir(workdir)
        else:
            log.warning(f"{path} is not finished, and is left out.")
    elif path.is_dir():
        for inner in sorted(path.glob("[!.]*")):
            yield from _find(inner)
    elif path.suffix == ".json":
        yield from _read(path)


def _read(path: Path) -> Iterator[Record]:
    with parsing(path):
        stored = json.loads(read_text(path))
    if not (isinstance(stored, dict) and "step_seconds" in stored):
        log.warning(f"{path} is no record of a run, and is left out.")
        return
    check_version("record", stored, path)
    fields = {f.name: f.default for f in dataclasses.fields(Record) if f.name != "workdir"}
    if missing := [n for n in fields if n not in stored and fields[n] is dataclasses.MISSING]:
        raise InputError(f"{path}: the record lacks {', '.join(missing)}. Restore it from a copy.")
    yield Record(**{name: stored[name] for name in fields if name in stored})
