"""Kills, signals, full disks and damaged files lose no more than the steps since the last save."""

import asyncio
import contextlib
import errno
import itertools
import json
import os
import resource
import shlex
import shutil
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from unittest import mock

import jax
import numpy as np
import optax
import pytest
import tensorstore

from mixcct_jax import InputError, Tagger, active_learning, train
from mixcct_jax.cli.main import main
from mixcct_jax.training import rounds
from mixcct_jax.training.checkpoints import Checkpoints
from mixcct_jax.training.lock import working_in
from mixcct_jax.training.saving import NextSave
from mixcct_jax.training.stage import Stage
from mixcct_jax.training.workdir import Workdir
from tests import tiny
from tests.conftest import ROOT
from tests.training import kills
from tests.training.kills import assert_same_run

SIGNALS_ITSELF = """
import os, sys
from mixcct_jax.cli.main import program
from mixcct_jax.training.workdir import Workdir
log = Workdir.log
def log_and_signal(self, line):
    log(self, line)
    if line["step"] == 30:
        os.kill(os.getpid(), 15)
Workdir.log = log_and_signal
program()
"""
SIGNAL_IN_COLLECTION = """
import gc, signal, time
from mixcct_jax.stopping import signal_of, unwind_on_signals
unwind_on_signals()
gc.callbacks.append(lambda *_: gc.callbacks.clear() or signal.raise_signal(15))
try:
    gc.collect()
    for _ in range(3000):
        time.sleep(0.01)
except KeyboardInterrupt as stop:
    print(int(signal_of(stop)))
"""


@pytest.fixture
def unfinished(trained, tmp_path):
    """A run that has taken all of its steps, but has not scored test."""
    copy = shutil.copytree(trained, tmp_path / "run")
    (copy / "result.json").unlink()
    return copy


@pytest.mark.parametrize(("command", "count"), [("train", 3), ("active", 1), ("sweep", 1)])
def test_killed_commands_end_with_the_same_bits(toy, tmp_path, command, count):
    assert len(kills.survive(command, toy, tmp_path, count)) == count


def test_sigterm_saves_and_prints_the_command_that_resumes(toy, trained, python, tmp_path):
    arguments = ["train", *tiny.flags(toy), "--workdir", str(tmp_path / "my run")]
    stopped = python("-c", SIGNALS_ITSELF, *arguments)
    assert stopped.returncode == 143 and "Traceback" not in stopped.stderr
    assert 30 <= Checkpoints(tmp_path / "my run/checkpoints").latest_step() <= 32
    assert shlex.split(stopped.stderr.splitlines()[-1])[1:] == arguments
    assert main(arguments) == 0
    assert_same_run(tmp_path / "my run", trained)


def test_a_signal_that_falls_into_garbage_collection_is_not_lost(python):
    assert python("-c", SIGNAL_IN_COLLECTION).stdout == "15\n"


def test_a_log_whose_reader_is_gone_stops_nothing(toy, unfinished, monkeypatch):
    monkeypatch.setattr(sys, "stderr", mock.Mock(**{"write.side_effect": BrokenPipeError}))
    monkeypatch.setattr("mixcct_jax.training.job.progress", lambda *_: contextlib.nullcontext())
    assert train(toy, unfinished)["resumed_at"] == [61]


def test_a_cut_pool_is_made_again(toy, trained, unfinished):
    for table in (unfinished / "pool").glob("*.arrow"):
        os.truncate(table, 1000)
    train(toy, unfinished)
    made = ([x.read_bytes() for x in sorted(w.glob("pool/*.arrow"))] for w in (trained, unfinished))
    assert next(made) == next(made)


@pytest.mark.parametrize(("presses", "saved"), [(1, 10), (2, 0)])
def test_ctrl_c_saves_unless_it_is_pressed_twice(
    toy, tmp_path, monkeypatch, capsys, presses, saved
):
    def press(*_):
        for _ in range(presses):
            signal.raise_signal(signal.SIGINT)

    monkeypatch.setattr(Workdir, "log", press)
    with handling(signal.SIGINT, signal.default_int_handler):  # A background job ignores it.
        assert main(["train", *tiny.flags(toy), "--workdir", str(tmp_path)]) == 130
        assert signal.getsignal(signal.SIGINT) is signal.default_int_handler
    assert "To resume:" in capsys.readouterr().err
    assert Checkpoints(tmp_path / "checkpoints").latest_step() == saved


@contextlib.contextmanager
def handling(number, handler):
    before = signal.signal(number, handler)
    try:
        yield
    finally:
        signal.signal(number, before)


def test_a_programs_own_handler_runs_after_the_save_and_threads_set_none():
    events = []
    with handling(signal.SIGTERM, lambda *_: events.append("handled")), NextSave(600) as save:
        assert not save.is_due()
        signal.raise_signal(signal.SIGTERM)
        events.append(save.is_due())
    assert events == [True, "handled"]
    with ThreadPoolExecutor() as threads:
        assert not threads.submit(lambda: NextSave(600).__enter__().is_due()).result()


@pytest.mark.parametrize(
    ("owner", "name", "call", "resumed"),
    [(rounds, "write_model", 2, []), (Checkpoints, "save", 3, [43])],
)
def test_a_full_disk_keeps_the_last_save(
    toy, trained, tmp_path, caplog, owner, name, call, resumed
):
    write, calls = getattr(owner, name), itertools.count(1)

    def write_without_room(*arguments):
        limits = resource.getrlimit(resource.RLIMIT_FSIZE)
        if next(calls) == call:
            resource.setrlimit(resource.RLIMIT_FSIZE, (1000, limits[1]))
        try:
            write(*arguments)
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(owner, name, write_without_room)
        with pytest.raises(InputError, match=r"cannot be written \(File too large\)\. Free some"):
            train(toy, tmp_path)
    assert "Traceback" not in caplog.text
    assert not [*tmp_path.rglob("*.partial"), *tmp_path.rglob("*-tmp*")]
    assert Tagger.load(tmp_path).types == ["LOC", "PER"]
    assert train(toy, tmp_path)["resumed_at"] == resumed
    assert_same_run(tmp_path, trained)


def test_a_failed_save_raises_only_after_its_other_writes_have_ended(tmp_path, monkeypatch):
    params = {"first": np.ones(3), "second": np.ones(3)}
    state = mock.Mock(params=params, optimizer=optax.adam(1.0).init(params))
    open_array, calls, late = tensorstore.open, itertools.count(), []

    async def fail_once_then_lag(*arguments, **named):
        if next(calls) == 0:
            raise ValueError("No space left on device")
        await asyncio.sleep(0.2)
        late.append(await open_array(*arguments, **named))
        return late[-1]

    monkeypatch.setattr(tensorstore, "open", fail_once_then_lag)
    with pytest.raises(ValueError, match="No space left"):
        Checkpoints(tmp_path).save(1, state, None)
    assert len(late) == 6  # Two weights, their four moments and the count, less the failed one.
    assert not [*tmp_path.iterdir()]


def test_a_read_only_run_is_explained_and_a_finished_one_opens(toy, trained, unfinished):
    def train_read_only():
        as_user = ["setpriv", "--bounding-set=-dac_override"] * (os.geteuid() == 0)
        command = [*as_user, sys.executable, "train.py", *tiny.flags(toy), "--workdir", unfinished]
        unfinished.chmod(0o555)
        done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
        unfinished.chmod(0o755)
        return done

    refused = train_read_only()
    assert refused.returncode == 2 and "Copy it elsewhere to resume" in refused.stderr
    shutil.copy(trained / "result.json", unfinished)
    assert "test F1" in train_read_only().stdout


@pytest.mark.parametrize("damage", ["cut", "zeroed"])
def test_damage_to_any_file_of_a_checkpoint_is_found(trained, tmp_path, damage):
    files = [path for path in (trained / "checkpoints/61").rglob("*") if path.is_file()]
    assert len(files) > 3
    for number, file in enumerate(files):
        copy = shutil.copytree(trained / "checkpoints", tmp_path / str(number))
        content = file.read_bytes()
        half = content[: len(content) // 2].ljust(len(content) * (damage == "zeroed"), b"\0")
        (copy / file.relative_to(trained / "checkpoints")).write_bytes(half)
        Checkpoints(copy).set_aside_damaged()
        assert sorted(path.name for path in copy.iterdir()) == ["43", "damaged-61"]


@pytest.mark.parametrize(("lost", "resumed"), [([61], 43), ([43, 61], 25)])
def test_a_run_goes_on_from_its_last_good_state(toy, trained, unfinished, capsys, lost, resumed):
    for step in lost:
        shutil.rmtree(unfinished / f"checkpoints/{step}/arrays")
    assert train(toy, unfinished)["resumed_at"] == [resumed]
    assert "61 is damaged. It is now damaged-61" in capsys.readouterr().err
    assert_same_run(unfinished, trained)


def test_a_checkpoint_cannot_name_arrays_by_path(unfinished):
    file = unfinished / "checkpoints/61/arrays/_METADATA"
    file.write_text(json.dumps(json.loads(file.read_text()) | {"use_ocdbt": False}))
    with pytest.raises(InputError, match="not in one store"):
        Checkpoints(unfinished / "checkpoints").restore()


@pytest.mark.parametrize("command", [train, active_learning])
def test_a_second_run_in_one_folder_is_refused(toy, tmp_path, command):
    config = toy.override(tiny.LOOP)
    with working_in(Workdir(tmp_path)), pytest.raises(InputError, match="Another run is at work"):
        command(config, tmp_path)
    assert not Workdir(tmp_path).has_begun()


def test_a_lost_machines_lock_is_not_in_the_way(toy, unfinished):
    (unfinished / ".lock").write_text("1\nanother-host\n")
    assert train(toy, unfinished)["resumed_at"] == [61]


def test_a_file_system_without_locks_gives_a_warning(toy, unfinished, monkeypatch, capsys):
    def refuse(*_):
        raise OSError(errno.ENOSYS, os.strerror(errno.ENOSYS))

    monkeypatch.setattr("fcntl.flock", refuse)
    with working_in(Workdir(unfinished)):
        assert "cannot be locked" in capsys.readouterr().err


@pytest.mark.parametrize("value", [np.nan, 1e30])
def test_weights_that_the_last_update_spoilt_are_not_saved(toy, tmp_path, monkeypatch, value):
    run = Stage.run

    def spoil_the_second_stretch(self, state, steps, *rest):
        state, done = run(self, state, steps, *rest)
        params = jax.tree.map(lambda x: x + value if done > 10 else x, state.params)
        return state._replace(params=params), done

    monkeypatch.setattr(Stage, "run", spoil_the_second_stretch)
    with pytest.raises(InputError, match="overflowed at step 20"):
        train(toy, tmp_path)
    assert all(np.abs(x).max() < 10 for x in jax.tree.leaves(Tagger.load(tmp_path).params))
    assert Checkpoints(tmp_path / "checkpoints").latest_step() == 0
