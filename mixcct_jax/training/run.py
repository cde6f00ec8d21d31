"""`train`: from settings to a result. The command line, notebooks and tests all call it."""

import time
from pathlib import Path
from typing import Any

from mixcct_jax.config import Config, default_workdir
from mixcct_jax.messages import log
from mixcct_jax.training.inputs import data_digests, read_gold, read_pool
from mixcct_jax.training.workdir import Workdir
from mixcct_jax.validation import validate


def train(config: Config, workdir: str | Path | None = None) -> dict[str, Any]:
    """Trains a tagger in `workdir`, or resumes there, and returns the content of `result.json`."""
    started = time.monotonic()
    config = validate(config)
    folder = Workdir(default_workdir(config) if workdir is None else Path(workdir))
    digests = data_digests(config)
    folder.check_same_run(config, digests)
    if folder.result() is None:
        gold = read_gold(config.data, config.seed)
        folder.create()
        pool = read_pool(config, gold, folder.pool)
        # Imported here, so that a mistake in the data is reported without the wait for JAX.
        from mixcct_jax.training.job import Job

        Job(config, gold, pool, folder).run(digests, started)
    else:
        log.info(f"The run in {folder.path} is finished already.")
    result = folder.result()
    assert result is not None
    return result
