"""Finds and runs config files."""

import runpy
import traceback
from pathlib import Path

from mixcct_jax.config import Config
from mixcct_jax.errors import InputError
from mixcct_jax.grid import Sweep


def load_config(name: str | Path) -> Config:
    """Runs a config file, or a shipped one given by its bare name, such as "laptop"."""
    config = _run(name)
    if isinstance(config, Sweep):
        raise InputError(f"{name} is a sweep of many runs. Start it with `mixcct sweep {name}`.")
    return config


def load_sweep(name: str | Path) -> Sweep:
    sweep = _run(name)
    if isinstance(sweep, Config):
        raise InputError(
            f"{name} is the config of one run. A sweep's get_config() returns a Sweep, such as "
            'Sweep.grid(load_config("laptop"), {"seed": [0, 1, 2]}).'
        )
    if not sweep.runs:
        raise InputError(f"{name}: the sweep has no runs. Give Sweep.grid at least one config.")
    return sweep


def _run(name: str | Path) -> Config | Sweep:
    package = Path(__file__).parent
    # A wheel holds the configs inside the package, and a checkout beside it.
    folder = package / "configs" if (package / "configs").is_dir() else package.parent / "configs"
    shipped = {path.stem: path for path in sorted(folder.glob("*.py"))}
    path = Path(name) if Path(name).is_file() else shipped.get(str(name).replace("-", "_"))
    if path is None:
        raise InputError(f"{name}: no such config. Give a file, or one of: {', '.join(shipped)}.")
    try:
        get_config = runpy.run_path(str(path)).get("get_config")
        config = get_config() if get_config else None
    except Exception as error:  # The file is the user's code, so any failure is theirs to see.
        frames = traceback.extract_tb(error.__traceback__)
        lines = [f", line {frame.lineno}" for frame in frames if frame.filename == str(path)]
        place = f"{path}{lines[-1] if lines else ''}"
        raise InputError(f"{place}: {type(error).__name__}: {error}") from error
    if not isinstance(config, Config | Sweep):
        raise InputError(f"{path}: a config file needs a get_config() that returns a Config.")
    return config
