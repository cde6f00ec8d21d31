"""`--train.supervised-from`: takes over the supervised stage of an earlier run."""

from pathlib import Path

from mixcct_jax.config import Config, flag, flatten
from mixcct_jax.errors import InputError
from mixcct_jax.storage import copy_folder
from mixcct_jax.training.workdir import Workdir

# These decide the network, the training sentences and what the dev scores mean.
_MUST_AGREE = (
    *("model.encoder", "model.lowercase", "model.head_layers", "model.max_length"),
    *("data.fraction", "data.dev_share", "data.bare_tags", "data.language", "data.type_map"),
    *("data.tag_column", "data.empty_tail"),
)


def earlier_run(config: Config, digests: dict[str, str]) -> Workdir | None:
    """The run that the settings name, once it is known to fit."""
    if config.train.supervised_from is None:
        return None
    path = Path(config.train.supervised_from).expanduser()
    earlier = Workdir(path.parent if path.name == "supervised" else path)
    if earlier.has_begun():  # A refit's own stage has learned dev.
        earlier = earlier.with_dev(earlier.settings()["train.refit"])
    if not (earlier.supervised.is_dir() and earlier.has_begun()):
        raise InputError(
            f"{path} holds no finished supervised stage. Give --train.supervised-from the work "
            "folder of a run that has one."
        )
    names = _MUST_AGREE + ("seed",) * (config.data.fraction < 1)
    settings = {name: flatten(config)[name] for name in names}
    files = {name: digests.get(name) for name in ("data.train", "data.dev", "model.encoder")}
    if changes := earlier.changes(settings, files):
        raise InputError(
            f"The supervised stage in {earlier.path} does not fit this run: {'; '.join(changes)}. "
            f"Use that run's values, or leave out {flag('train.supervised_from')}."
        )
    return earlier


def take_over(earlier: Workdir, workdir: Workdir) -> None:
    copy_folder(earlier.supervised, workdir.model)
    workdir.write_metrics(line for line in earlier.metrics() if line["stage"] == "supervised")
