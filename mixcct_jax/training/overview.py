"""What a run says before it starts."""

from mixcct_jax.config import Config
from mixcct_jax.corpora.catalog import corpus_of
from mixcct_jax.messages import log
from mixcct_jax.model import devices
from mixcct_jax.text.pool import Pool
from mixcct_jax.training.inputs import Gold
from mixcct_jax.training.progress import duration
from mixcct_jax.training.schedule import Schedule
from mixcct_jax.training.stage import Stage

_LONG_RUN_SECONDS = 3600


def describe_setup(config: Config, gold: Gold, pool: Pool | None, stages: dict[str, Stage]) -> None:
    data, network = config.data, list(stages.values())[-1].network
    names = (data.train, data.dev, data.test, *data.unlabeled, *data.dictionary)
    corpora = (corpus_of(name) for name in names if name)
    for credit in dict.fromkeys(corpus.credit for corpus in corpora if corpus):
        log.info(credit)
    log.info(f"Method: {config.method}, with {config.model.encoder}")
    precision = "bfloat16 products, float32 weights" if network.bfloat16 else "float32"
    log.info(f"Devices: {devices.describe()}; precision: {precision}")
    sizes = [
        f"{name} {len(sentences):,} ({sum(len(s.entities or ()) for s in sentences):,} entities)"
        for name, sentences in [("train", gold.train), ("dev", gold.dev), ("test", gold.test)]
    ]
    log.info(f"Labelled sentences: {', '.join(sizes)}")
    more = f" and {len(gold.types) - 20} more" if len(gold.types) > 20 else ""
    log.info(f"Types: {', '.join(gold.types[:20])}{more}")
    if pool is not None:
        log.info(f"Pool: {pool.summary()}")
        if not pool.matched:
            log.info("Without dictionary labels, both sides of each mix get pseudo-labels.")
        layers = ", ".join(map(str, network.mix_layers))
        log.info(f"Mixing: by {config.loss.align}, after blocks {layers}")


def describe_plan(
    config: Config, schedule: Schedule, stages: dict[str, Stage], seconds: float
) -> None:
    text = f"Schedule: {schedule.pretrain_steps:,} supervised steps"
    if "joint" in stages and (pool := stages["joint"].sampler.pool) is not None:
        reach = min(1, schedule.joint_steps * config.train.batch_size / len(pool))
        text += (
            f", then {schedule.rounds} x {schedule.round_steps:,} joint steps, "
            f"whose pseudo-labels reach {reach:.0%} of the pool"
        )
    log.info(text)
    log.info(f"Estimated time: {duration(seconds)}, and some for compiling")
    if seconds > _LONG_RUN_SECONDS and not config.train.minutes:
        log.warning(
            f"This run will take about {duration(seconds)} here. To fit it to the time that you "
            "have, add --train.minutes 30, say. If it is stopped, the same command resumes it."
        )
