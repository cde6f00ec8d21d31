"""What a run says before it starts."""

from mixcct_jax.audit.findings import warn_or_refuse
from mixcct_jax.audit.pieces import audit_pieces
from mixcct_jax.config import PLUS, Config, TrainConfig
from mixcct_jax.corpora.catalog import corpus_of
from mixcct_jax.encoder import Encoder
from mixcct_jax.messages import log
from mixcct_jax.model import devices
from mixcct_jax.text.pool import Pool
from mixcct_jax.training.inputs import Gold
from mixcct_jax.training.methods import Method
from mixcct_jax.training.progress import duration
from mixcct_jax.training.schedule import Schedule, pretrain_batch
from mixcct_jax.training.stage import Stage
from mixcct_jax.training.workdir import Workdir

_LONG_RUN_SECONDS = 3600
_FEW_EPOCHS = 3  # On laptop, ten epochs gave BERT 3 points more on dev than 2.6 did.


def describe_setup(config: Config, gold: Gold, encoder: Encoder) -> None:
    data, bfloat16 = config.data, devices.uses_bfloat16(config.model.precision)
    names = (data.train, data.dev, data.test, *data.unlabeled, *data.dictionary, *data.weak)
    corpora = (corpus_of(name) for name in names if name)
    for credit in dict.fromkeys(corpus.credit for corpus in corpora if corpus):
        log.info(credit)
    log.info(f"Method: {config.method}, with {config.model.encoder}")
    precision = "bfloat16 products, float32 weights" if bfloat16 else "float32"
    log.info(f"Devices: {devices.describe()}; precision: {precision}")
    sizes = [
        f"{name} {len(sentences):,} ({sum(len(s.entities or ()) for s in sentences):,} entities)"
        for name, sentences in [("train", gold.train), ("dev", gold.dev), ("test", gold.test)]
    ]
    log.info(f"Labelled texts: {', '.join(sizes)}")
    more = f" and {len(gold.types) - 20} more" if len(gold.types) > 20 else ""
    log.info(f"Types: {', '.join(gold.types[:20])}{more}")
    check_pieces(gold, encoder, config.model.encoder, "--model.encoder")


def check_pieces(gold: Gold, encoder: Encoder, name: str, flag: str) -> None:
    for finding in audit_pieces(gold.train[:2000], encoder.splitter, name, flag):
        warn_or_refuse(finding)


def describe_pool(
    config: Config, pool: Pool | None, method: Method, mix_layers: tuple[int, ...]
) -> None:
    if pool is not None:
        log.info(f"Pool: {pool.summary()}")
    if pool is not None and method.mix_head and not pool.matched:
        log.info("Without dictionary labels, both sides of each mix get pseudo-labels.")
    if method.mix_head:
        log.info(f"Mixing: by {config.loss.align}, after blocks {', '.join(map(str, mix_layers))}")


def describe_time_after_teacher(seconds: float) -> None:
    log.info(
        "The times below are the teacher's alone. It then labels the pool, and the tagger itself "
        f"takes about {duration(seconds)} more."
    )


def describe_plan(
    config: Config,
    schedule: Schedule,
    stages: dict[str, Stage],
    seconds: float,
    workdir: Workdir,
    resumed: int,
) -> None:
    parts = []
    if schedule.pretrain_steps:
        is_reused = bool(config.train.supervised_from) and not config.train.refit
        reused = f" (from {config.train.supervised_from})" * is_reused
        parts.append(f"{schedule.pretrain_steps:,} supervised steps{reused}")
    if schedule.rounds:
        lead = f"{schedule.lead_steps:,} + " * bool(schedule.lead_steps)
        parts.append(f"{lead}{schedule.rounds} x {schedule.round_steps:,} joint steps")
        sampler = stages["joint"].sampler
        if sampler.pool is not None and len(sampler.due(range(1))):
            reach = min(1, schedule.joint_steps * sampler.batch_size / len(sampler.pool))
            text = "near text" if config.method == PLUS else "pool"
            parts[-1] += f", whose pseudo-labels reach {reach:.0%} of the {text}"
    log.info(f"Schedule: {', then '.join(parts)}")
    log.info(f"Estimated time: {duration(seconds)}, and some for compiling")
    log.info(f"Work folder: {workdir.path}" + f", resuming after step {resumed:,}" * bool(resumed))


def warn_if_few_epochs(config: TrainConfig, examples: int) -> None:
    """A config's fixed steps do not grow with train."""
    if not config.pretrain_steps:
        return
    epochs = config.pretrain_steps * pretrain_batch(config) / examples
    if epochs < _FEW_EPOCHS:
        log.warning(
            f"{config.pretrain_steps:,} supervised steps are only {epochs:.2g} epochs of train, "
            "which may cost some points of F1. Add --train.pretrain-steps None for ten."
        )


def warn_if_long(config: Config, seconds: float, student_seconds: float) -> None:
    """A teacher's run answers for its student's too, since the user waits for both."""
    total = seconds + student_seconds
    if total <= _LONG_RUN_SECONDS or config.train.minutes:
        return
    message = (
        f"This run will take about {duration(total)} here. To fit it to the time that you "
        "have, add --train.minutes 30, say. If it is stopped, the same command resumes it."
    )
    if student_seconds or (config.method == PLUS and config.plus.teacher != "none"):
        message += " With a time limit, only a named --plus.teacher is trained."
    log.warning(message)
