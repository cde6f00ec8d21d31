"""The sizes of the labelling loop's rounds, and the settings that each one trains with."""

import math
from pathlib import Path

import numpy as np

from mixcct_jax.config import ActiveConfig, Config
from mixcct_jax.errors import InputError
from mixcct_jax.messages import log
from mixcct_jax.training.schedule import pretrain_batch

# Every arm trains as if it had a fifth more sentences, so that SeqMix wins no extra updates.
ROOM_FOR_SYNTHETIC = 1.2


def round_sizes(config: Config, available: int) -> list[int]:
    """The sentences to label in each round, the seed set first."""
    active = config.active
    if active.seed_size > available:
        raise InputError(
            f"--active.seed-size is {active.seed_size:,}, but the training set has "
            f"{available:,} sentences. Start from fewer."
        )
    if len(active.queries) > max(1, active.rounds):
        log.warning(f"--active.rounds {active.rounds} uses only as many of --active.queries.")
    if config.train.pretrain_steps and active.epochs != ActiveConfig.epochs:
        log.warning(
            f"Each round takes {config.train.pretrain_steps:,} steps, by --train.pretrain-steps. "
            "For --active.epochs to count, add --train.pretrain-steps None."
        )
    sizes = [active.seed_size]
    for number in range(active.rounds):
        wanted = active.queries[min(number, len(active.queries) - 1)]
        sizes.append(min(wanted, available - sum(sizes)))
        if sizes[-1] < wanted:
            sizes = [size for size in sizes if size]
            log.warning(
                f"The training set's {available:,} sentences run out in round {len(sizes) - 1}, "
                "so the loop ends there."
            )
            break
    if sum(sizes) == available and config.method != "supervised" and not config.data.unlabeled:
        raise InputError(
            f"The loop would label all {available:,} sentences, and leave the method "
            f"{config.method} no raw text. Lower --active.queries, or add --data.unlabeled."
        )
    return sizes


def members(config: Config, number: int, rounds: int) -> int:
    """How many models a round trains. After the last one, no committee has anything to vote on."""
    return config.active.committee if config.active.policy == "qbc" and number < rounds - 1 else 1


def round_config(
    config: Config, number: int, member: int, labelled: int, rounds: int, start: Path | None
) -> Config:
    """The settings of one model in one round. `start` is its model of the round before."""
    train = config.train
    epoch = math.ceil(ROOM_FOR_SYNTHETIC * labelled / pretrain_batch(train) - 1e-9)
    steps = train.pretrain_steps or max(config.active.epochs * epoch, train.min_steps or 0)
    trainings = sum(members(config, each, rounds) for each in range(rounds))
    settings = {
        "seed": int(np.random.SeedSequence([config.seed, number, member]).generate_state(1)[0]),
        "train.pretrain_steps": steps,
        "train.round_steps": train.round_steps or math.ceil(steps / train.rounds),
        "train.minutes": train.minutes and train.minutes / trainings,
    }
    continued = {"model.encoder": str(start), "model.lowercase": None} if start else {}
    return config.override(settings | continued)
