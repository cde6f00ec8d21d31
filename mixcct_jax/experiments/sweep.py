"""Trains the planned runs, each in a process of its own, so that no failure ends the others."""

import multiprocessing
import os
import shutil
import sys
import threading
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import mixcct_jax
from mixcct_jax.config import Config, flag
from mixcct_jax.errors import InputError
from mixcct_jax.experiments.plan import Planned, shared_teacher
from mixcct_jax.experiments.records import from_workdir, write_record
from mixcct_jax.messages import log, say
from mixcct_jax.stopping import unwind_on_signals
from mixcct_jax.storage import atomically, parsing, read_json
from mixcct_jax.training.inputs import data_digests
from mixcct_jax.training.workdir import Workdir, changed_content

_TEACHERS_FILES = ("data.train", "data.dev", "plus.teacher")


@dataclass(frozen=True)
class Runner:
    folder: Path  # Holds a work folder for each run.
    results: Path | None = None  # Holds a record for each run.

    def is_finished(self, run: Planned) -> bool:
        return self._is_recorded(run) or self._workdir(run).result() is not None

    def run_all(self, runs: Sequence[Planned], others: Sequence[Planned] = ()) -> list[Planned]:
        """Returns the runs that failed. `others` are not trained, but lend what they finished."""
        Workdir(self.folder).create()
        if self.results:
            Workdir(self.results).create("--results")
        failed = []
        for number, run in enumerate(runs, 1):
            finished = self.is_finished(run)
            log.info(f"Run {number} of {len(runs)}: {run.name}{' is finished' * finished}")
            if finished and (fault := self._fault(run)):
                log.warning(f"{run.name} failed: {fault}")
                failed.append(run)
            elif finished or self._train(run, [*runs, *others]):
                self._wrap_up(run)
            else:
                failed.append(run)
        return failed

    def _workdir(self, run: Planned) -> Workdir:
        return Workdir(self.folder / run.name)

    def _is_recorded(self, run: Planned) -> bool:
        return self.results is not None and (self.results / f"{run.name}.json").exists()

    def _fault(self, run: Planned) -> str:
        """Why a finished run does not count, if it does not."""
        try:
            changed = self._changed_files(run)
        except InputError as error:
            return str(error)
        return changed and (
            f"the content of {changed} has changed since it ran. "
            "Name a new --workdir and --results."
        )

    def _changed_files(self, run: Planned) -> str:
        if self.results and self._is_recorded(run):
            with parsing(path := self.results / f"{run.name}.json"):
                then = read_json(path)["digests"]
        else:
            then = self._workdir(run).description()["digests"]
        try:
            now = data_digests(run.config)
        except InputError:  # The files are elsewhere, and the finished run does not need them.
            return ""
        return ", ".join(map(flag, changed_content(then, now)))

    def _reusing(self, run: Planned, runs: Sequence[Planned]) -> Config:
        """The run's settings, with a supervised stage that another has finished, if any has."""
        name, own = "train.supervised_from", self._workdir(run)
        if own.any_fit_has_progress():
            return run.config.override({name: own.settings()[name]})
        if run.config.method != "supervised" and not run.config.train.supervised_from:
            for other in (self._workdir(each) for each in runs if each.group == run.group):
                if other.supervised.exists():
                    return run.config.override({name: str(other.path)})
        return run.config

    def _copy_teacher(self, run: Planned, config: Config, runs: Sequence[Planned]) -> None:
        """Gives a run that has yet to start the teacher that another has finished, if any has."""
        own, key = self._workdir(run), shared_teacher(run)
        teachers = (self._teacher(each) for each in runs if key and shared_teacher(each) == key)
        teacher = next((each for each in teachers if each.result()), None)
        if teacher is None or own.path.exists():
            return
        try:
            digests = data_digests(config)
        except InputError:  # The run itself will say so.
            return
        if not teacher.changes({}, {n: digests.get(n) for n in _TEACHERS_FILES}):
            target = self._teacher(run).path
            target.parent.mkdir(parents=True)
            own.begin(config, digests)
            with atomically(target) as partial:
                shutil.copytree(teacher.path, partial)

    def _teacher(self, run: Planned) -> Workdir:
        return Workdir(self._workdir(run).with_dev(run.config.train.refit).teacher)

    def _train(self, run: Planned, runs: Sequence[Planned]) -> bool:
        config = self._reusing(run, runs)
        self._copy_teacher(run, config, runs)
        process = multiprocessing.get_context("spawn").Process(
            target=_work, args=(run.command, config, self._workdir(run).path)
        )
        process.start()
        try:
            process.join()
        finally:
            process.terminate()
            process.join()
        if process.exitcode:
            killed = " The system killed it, perhaps for its memory." * (process.exitcode == -9)
            log.warning(f"{run.name} failed, and the sweep goes on.{killed}")
        return not process.exitcode

    def _wrap_up(self, run: Planned) -> None:
        workdir = self._workdir(run)
        if self.results and not self._is_recorded(run):
            write_record(from_workdir(workdir), self.results / f"{run.name}.json")
        if workdir.result():
            for fit in workdir.fits():
                for spent in (fit.checkpoints, fit.pool):  # Most of a run's size.
                    shutil.rmtree(spent, ignore_errors=True)


def _work(command: str, config: Config, workdir: Path) -> None:
    threading.Thread(target=_end_with_parent, daemon=True).start()
    unwind_on_signals()
    try:
        (mixcct_jax.train if command == "train" else mixcct_jax.active_learning)(config, workdir)
    except InputError as error:
        say(f"Error: {error}")
        sys.exit(2)
    except KeyboardInterrupt:
        sys.exit(130)


def _end_with_parent() -> None:
    """A run that outlived a killed sweep would still be writing when the sweep resumes."""
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
