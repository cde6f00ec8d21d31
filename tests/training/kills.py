"""Kills commands at random moments, and compares what they end with to an unbroken run.

The long version is `python -m tests.training.kills`.
"""

import collections
import multiprocessing
import os
import random
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from mixcct_jax import train
from mixcct_jax.cli.main import main
from mixcct_jax.config import flatten
from mixcct_jax.training.checkpoints import Checkpoints
from mixcct_jax.training.workdir import Workdir
from tests import tiny

# Each start is forked from a process that has done the imports, but has not used JAX.
FORKS = multiprocessing.get_context("forkserver")
FORKS.set_forkserver_preload(["mixcct_jax.active.loop", "mixcct_jax.cli.train"])
SWEEP = """
from mixcct_jax import Config, Sweep

def get_config():
    return Sweep.grid(Config().override({settings!r}), {{"method": ["supervised", "mixcct"]}})
"""


def arguments(command, config, folder):
    config = config.override({"train.checkpoint_seconds": 0.05})
    if command == "sweep":
        (folder / "grid.py").write_text(SWEEP.format(settings=flatten(config)))
        return ["sweep", str(folder / "grid.py")]
    return [command, *tiny.flags(config.override(tiny.LOOP if command == "active" else {}))]


def _command(words, log):
    import jax

    for name, value in [
        ("persistent_cache_min_compile_time_secs", 0),
        ("disable_most_optimizations", True),
    ]:
        jax.config.update(f"jax_{name}", value)
        os.environ[f"JAX_{name.upper()}"] = str(value)  # For a sweep's runs.
    with open(log, "w") as stream:
        os.dup2(stream.fileno(), 1)
        os.dup2(stream.fileno(), 2)
    sys.exit(main(words))


def listing(folder):
    return {
        os.path.join(top, name) for top, inner, files in os.walk(folder) for name in inner + files
    }


def run(words, workdir, kill_after=None, delay=0.0):
    """Kills `delay` seconds after that many changes in the folder. Returns the changes, if not."""
    log = workdir.with_suffix(".log")
    process = FORKS.Process(target=_command, args=([*words, "--workdir", str(workdir)], log))
    changes, seen = 0, listing(workdir)
    process.start()
    while process.is_alive() and changes != kill_after:
        time.sleep(0.01)
        before, seen = seen, listing(workdir)
        changes += before != seen
    time.sleep(delay)
    process.kill()
    process.join()
    if process.exitcode == -9:
        return None
    assert process.exitcode == 0 and "damaged" not in log.read_text(), log.read_text()
    return changes


def moment(workdir):
    """What a killed run was doing, by what it left."""
    names = [Path(path).name for path in listing(workdir)]
    saving = any(".partial" in name or "-tmp" in name for name in names)
    stage = "supervised" if "run.json" in names else "preparing"
    stage = "joint" if "supervised" in names else stage
    return f"{'finishing' if 'curves.png' in names else stage}{', in a save' * saving}"


def assert_same_run(*workdirs):
    for name in (
        "model/model.safetensors",
        "supervised/model.safetensors",
        "test_predictions.jsonl",
    ):
        assert len({(w / name).exists() and (w / name).read_bytes() for w in workdirs}) == 1, name
    if (workdirs[0] / "checkpoints").exists():
        np.testing.assert_equal(*(Checkpoints(w / "checkpoints").restore() for w in workdirs))
    first, second = map(Workdir, workdirs)
    assert first.result() | {"resumed_at": []} == second.result() | {"resumed_at": []}
    lines = [[line | {"seconds_per_step": 0} for line in w.metrics()] for w in (first, second)]
    assert lines[0] == lines[1]


def survive(command, config, folder, kills, per_run=5, seed=0):
    """Returns the moments of the kills. Each run takes up to `per_run`, and is then finished."""
    rng, words, moments = random.Random(seed), arguments(command, config, folder), []
    changes = run(words, unbroken := folder / f"{command}-unbroken")
    while len(moments) < kills:
        workdir = Path(tempfile.mkdtemp(dir=folder))
        points = sorted(rng.sample(range(1, changes), min(per_run, kills - len(moments))))
        # Preparing the pool changes few files, so chance alone would seldom hit it.
        points[0] = rng.choice([points[0], rng.randint(1, min(points[0], 4))])
        for gap in np.diff([0, *points]):
            if run(words, workdir, gap, rng.choice([0, 0.1]) * rng.random()) is not None:
                break
            moments.append(moment(workdir))
        run(words, workdir)
        inner = [path.name for path in unbroken.iterdir()] if command == "sweep" else [""]
        for name in inner:
            assert_same_run(workdir / name, unbroken / name)
        assert not [*workdir.rglob("*tmp*"), *workdir.rglob("*.partial")]
    return moments


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as place:
        os.environ["MIXCCT_CACHE"] = place
        toy = tiny.write_task(Path(place))
        train(toy, good := Path(place) / "good")  # A poor teacher would get no vote.
        plus = {"method": "mixcct-plus", "plus.teacher": good / "model", "train.refit": True}
        for name, config, count in [
            ("train", toy, 50),
            ("train", toy.override(plus | {"plus.teacher_steps": 20}), 15),
            ("active", toy, 5),
            ("sweep", toy, 5),
        ]:
            folder = Path(tempfile.mkdtemp(dir=place))
            found = collections.Counter(survive(name, config, folder, count))
            print(f"{name}: the same bits after {count} kills: {dict(found)}", flush=True)
