"""`train`: from settings to a result. The command line, notebooks and tests all call it."""

import itertools
import time
from pathlib import Path
from typing import TYPE_CHECKING, Any

from mixcct_jax.audit.findings import Finding, warn_or_refuse
from mixcct_jax.config import Config, default_workdir
from mixcct_jax.errors import InputError
from mixcct_jax.messages import log
from mixcct_jax.model import hosts
from mixcct_jax.model.folder import with_caveats
from mixcct_jax.text.sentence import Sentence
from mixcct_jax.training.agreement import check_hosts_agree
from mixcct_jax.training.inputs import Gold, data_digests, gold_of_run, read_pool, with_language
from mixcct_jax.training.lock import working_in
from mixcct_jax.training.reuse import earlier_run
from mixcct_jax.training.workdir import Workdir
from mixcct_jax.validation import validate

if TYPE_CHECKING:
    from mixcct_jax.training.job import Job
    from mixcct_jax.training.methods import Method


def train(
    config: Config, workdir: str | Path | None = None, method: "Method | None" = None
) -> dict[str, Any]:
    """Trains a tagger in `workdir`, or resumes there, and returns the content of `result.json`.

    A `method` of your own takes the place of the one that the settings name.
    """
    started = time.monotonic()
    config = validate(config, method.name if method else None)
    folder = Workdir(default_workdir(config) if workdir is None else Path(workdir))
    config = with_language(config, folder)
    hosts.join(config.hosts)
    digests = data_digests(config)
    check_hosts_agree(config, digests, folder)
    folder.check_same_run(config, digests)
    if folder.result() is None:
        _train(config, folder, method, digests, started)
    else:
        log.info(f"The run in {folder.path} is finished already.")
    result = folder.result()
    assert result is not None
    return with_caveats(result, folder.path)


def _train(
    config: Config, workdir: Workdir, own: "Method | None", digests: dict[str, str], started: float
) -> None:
    gold = gold_of_run(config, workdir)
    if config.train.refit and not gold.dev:
        raise InputError("With no dev set, all labels are trained on. Leave out --train.refit.")
    first = workdir.with_dev(config.train.refit)
    earlier = None if first.supervised.exists() else earlier_run(config, digests)
    with working_in(workdir):
        workdir.check_same_run(config, digests)  # Another may have come and gone meanwhile.
        if config.train.refit:
            growth = 1 + len(gold.splits(config.data.language)["dev"]) / len(gold.train)
            minutes = config.train.minutes and config.train.minutes / (1 + growth)
            search = config.override({"train.refit": False, "train.minutes": minutes})
            if not workdir.has_progress():
                hosts.on_leader(lambda: workdir.begin(config, digests))
                hosts.on_leader(first.create)
            if first.result() is None:
                _job(search, first, own, gold, earlier).run(digests, started)
            log.info("Dev has chosen the schedule. The last fit trains on its labels too.")
            earlier = None
        _job(config, workdir, own, gold, earlier).run(digests, started)


def _job(
    config: Config, workdir: Workdir, own: "Method | None", gold: Gold, earlier: Workdir | None
) -> "Job":
    findings: list[Finding] = []

    def report(finding: Finding) -> None:
        warn_or_refuse(finding)
        findings.append(finding)

    pool = hosts.leader_first(
        lambda: read_pool(config, gold, workdir.pool, report=report, resumes=workdir.has_progress())
    )

    # Imported here, so that a mistake in the data is reported without the wait for JAX.
    from mixcct_jax.encoder import Encoder
    from mixcct_jax.seqmix.generate import SeqMix, load_lexicon
    from mixcct_jax.training import overview
    from mixcct_jax.training.job import Job
    from mixcct_jax.training.methods import METHODS, SUPERVISED
    from mixcct_jax.training.refit import plan_refit

    refit = None
    if config.train.refit:
        refit = plan_refit(Workdir(workdir.search), gold, config.data.language)
        gold = refit.gold
    method, encoder = own or METHODS[str(config.method)], Encoder(config.model, workdir.model)
    overview.describe_setup(config, gold, encoder)
    overview.describe_pool(config, pool, method, encoder.mix_layers)
    synthetic = workdir.synthetic() if workdir.has_progress() else []
    if config.seqmix.variant != "none" and not workdir.has_progress():
        text = itertools.chain(gold.train, pool or ())

        def mix() -> list[Sentence]:
            seqmix = SeqMix(config.seqmix, load_lexicon(encoder, text), config.model.precision)
            return [mixed.sentence for mixed in seqmix.generate(gold.train, [config.seed]).accepted]

        synthetic = hosts.sentences_on_leader(mix)
    job = Job(
        config=config,
        method=method,
        encoder=encoder,
        gold=gold,
        workdir=workdir,
        pool=pool,
        findings=findings,
        synthetic=synthetic,
        earlier=earlier,
        refit=refit,
    )
    fills_budget = config.train.minutes and method is SUPERVISED  # Only a last stage grows.
    if method.supervised_start and not refit and not fills_budget:
        overview.warn_if_few_epochs(config.train, len(job.examples))
    return job
