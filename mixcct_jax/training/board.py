"""`--train.tensorboard`: a copy of the metrics for TensorBoard."""

import shutil
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from typing import Any

from mixcct_jax.config import TrainConfig
from mixcct_jax.model import hosts
from mixcct_jax.training.workdir import Workdir


@contextmanager
def board(config: TrainConfig, workdir: Workdir) -> Iterator[Callable[[dict[str, Any]], None]]:
    """Gives a function for lines of metrics.jsonl. It starts from those there, so none repeats."""
    if not config.tensorboard or hosts.index() > 0:
        yield lambda line: None
        return
    from tensorboardX import SummaryWriter

    def write(line: dict[str, Any]) -> None:
        scalars = {f"{line['stage']}/{name}": x for name, x in line.items() if type(x) is float}
        scalars |= {f"dev/{name}": x for name, x in line.get("dev", {}).items()}
        for name, value in scalars.items():
            writer.add_scalar(name, value, line["step"])

    shutil.rmtree(workdir.tensorboard, ignore_errors=True)
    with closing(SummaryWriter(str(workdir.tensorboard), flush_secs=10)) as writer:
        for earlier in workdir.metrics():
            write(earlier)
        yield write
