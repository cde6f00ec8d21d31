import json
import os
import subprocess
import sys
from pathlib import Path

import jax
import pytest

import mixcct_jax
from mixcct_jax.cli.main import main
from tests import tiny

ROOT = Path(__file__).parent.parent

# Tiny models spend their time compiling, not running.
jax.config.update("jax_disable_most_optimizations", True)
# Workers and their children share a GPU, and JAX would reserve 75% of it for the first of them.
os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    """Keeps the user's cache out of the tests, and lets tests share compiled programs."""
    cache = tmp_path_factory.mktemp("cache")
    jax.config.update("jax_compilation_cache_dir", str(cache / "compiled"))
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("MIXCCT_CACHE", str(cache))
        yield


@pytest.fixture(scope="session")
def toy(tmp_path_factory):
    """Settings for Mixup-CCT on the toy task."""
    return tiny.write_task(tmp_path_factory.mktemp("toy"))


@pytest.fixture(scope="session")
def trained(toy, tmp_path_factory):
    """The work folder of a finished run with those settings. Do not change it."""
    workdir = tmp_path_factory.mktemp("trained")
    mixcct_jax.train(toy, workdir)
    return workdir


@pytest.fixture(scope="session")
def language_model(tmp_path_factory):
    return tiny.write_language_model(tmp_path_factory.mktemp("gpt2"))


@pytest.fixture(scope="session")
def python():
    """Runs a new interpreter in the checkout, on `devices` simulated CPU devices."""

    def run(*arguments, devices=1, env=None, **options):
        simulated = {
            "JAX_PLATFORMS": "cpu",
            "JAX_NUM_CPU_DEVICES": str(devices),
            "JAX_DISABLE_MOST_OPTIMIZATIONS": "1",
        }
        command = [sys.executable, *map(str, arguments)]
        env = os.environ | simulated | (env or {})
        return subprocess.run(command, cwd=ROOT, env=env, capture_output=True, text=True, **options)

    return run


@pytest.fixture
def mixcct(capsys):
    """Runs a command, and returns its records. `out` and `err` keep what it printed."""

    def run(*arguments, status=0):
        capsys.readouterr()
        assert main(list(map(str, arguments))) == status
        run.out, run.err = capsys.readouterr()
        lines = [] if run.out[:2] in ("[\n", "{\n") else run.out.splitlines()  # One JSON value.
        return [json.loads(line) for line in lines if line.startswith("{")]

    return run


@pytest.fixture
def save(tmp_path):
    """Writes a file byte for byte, and returns its path."""

    def save(name, content):
        file = tmp_path / name
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(content.encode() if isinstance(content, str) else content)
        return file

    return save
