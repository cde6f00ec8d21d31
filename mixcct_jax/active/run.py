"""`active_learning`: from settings to the result of a simulated labelling loop."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from mixcct_jax.active.plan import round_sizes
from mixcct_jax.config import Config, default_workdir
from mixcct_jax.errors import InputError
from mixcct_jax.messages import log
from mixcct_jax.model import hosts
from mixcct_jax.training.inputs import data_digests, read_gold, warn_of_faults, with_language
from mixcct_jax.training.lock import working_in
from mixcct_jax.training.workdir import Workdir
from mixcct_jax.validation import validate

if TYPE_CHECKING:
    from mixcct_jax.training.methods import Method


def active_learning(
    config: Config, workdir: str | Path | None = None, method: "Method | None" = None
) -> dict[str, Any]:
    """Reveals the training set's labels round by round, and returns the content of `result.json`.

    It resumes in `workdir`. A `method` of your own takes the place of the one in the settings.
    """
    config = validate(config, method.name if method else None, has_pool=True)
    if config.train.supervised_from:
        raise InputError(
            "Each round of the loop trains its own supervised stage. Leave out "
            "--train.supervised-from."
        )
    if config.train.refit:
        raise InputError("The loop spends no dev labels. Leave out --train.refit.")
    if config.hosts.coordinator or hosts.count() > 1:
        raise InputError("The labelling loop runs on one host. Leave out --hosts.coordinator.")
    path = default_workdir(config, "-active") if workdir is None else Path(workdir)
    folder, digests = Workdir(path, "active"), data_digests(config)
    config = with_language(config, folder)
    folder.check_same_run(config, digests)
    if folder.result() is None:
        # Dev chooses nothing here, so one is held out only if there would be no score otherwise.
        needs_dev = config.data.test is None
        gold = read_gold(config.data, config.seed, needs_dev, held_out=folder.held_out())
        if any(sentence.soft_labels for sentence in gold.train):
            raise InputError(
                f"{config.data.train} holds SeqMix sentences, which would count as labelled ones. "
                "Give the loop their parents alone, with --seqmix.variant."
            )
        warn_of_faults(config, gold)
        sizes = round_sizes(config, len(gold.train))
        with working_in(folder):
            folder.check_same_run(config, digests)  # Another may have come and gone meanwhile.
            # Imported here, so that a mistake in the data is reported without the wait for JAX.
            from mixcct_jax.active.loop import Loop
            from mixcct_jax.training.methods import METHODS

            Loop(config, method or METHODS[str(config.method)], gold, sizes, folder).run(digests)
    else:
        log.info(f"The run in {folder.path} is finished already.")
    result = folder.result()
    assert result is not None
    return result
