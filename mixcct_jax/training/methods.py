"""The training methods. Each is a way to draw a step's sentences, and a loss on them."""

import dataclasses
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import jax.numpy as jnp

from mixcct_jax.batches.draw import Draw, Streams
from mixcct_jax.batches.pack import Batch
from mixcct_jax.config import PLUS, LossConfig
from mixcct_jax.model.network import LogProbabilities
from mixcct_jax.training.losses import focal_loss
from mixcct_jax.training.step import Loss, Terms, mixcct_loss

RAMP_SHARE = 0.1  # Of the conference version's steps.


@dataclass(frozen=True, kw_only=True)
class Method:
    """How the joint stage trains."""

    name: str
    draw: Callable[[Streams], Draw]
    loss: Loss  # Gives the total under "loss", and any terms to log beside it.
    mix_head: Literal["auxiliary", "main"] | None = None  # Which head sees mixed pairs, if any.
    supervised_start: bool = True  # Without one, the joint stage takes its steps too.


def _draw_gold(streams: Streams) -> Draw:
    return Draw(streams.gold())


def _draw_pseudo(streams: Streams) -> Draw:
    return Draw(streams.gold(), unmixed=streams.pseudo())


def _draw_pseudo_with_weak(streams: Streams) -> Draw:
    pairs = list(zip(streams.pseudo(), streams.weak(), strict=True))
    return Draw(streams.gold(), pairs, streams.lam())


def _draw_mixed_and_unmixed(streams: Streams) -> Draw:
    draw = _draw_pseudo_with_weak(streams)
    return dataclasses.replace(draw, unmixed=[side for pair in draw.pairs for side in pair])


def _draw_gold_with_weak(streams: Streams) -> Draw:
    gold = streams.gold()
    return Draw(gold, list(zip(gold, streams.weak(), strict=True)), streams.lam())


def _draw_at_one_layer(streams: Streams) -> Draw:
    layer = int(streams.rng.choice(streams.mix_layers))
    return dataclasses.replace(_draw_gold_with_weak(streams), mix_layer=layer)


def _supervised_loss(out: LogProbabilities, batch: Batch, config: LossConfig) -> Terms:
    strong = focal_loss(batch.targets, out.main, config.strong_gamma)
    return {"loss": strong, "strong": strong}


def _self_training_loss(out: LogProbabilities, batch: Batch, config: LossConfig) -> Terms:
    strong = focal_loss(batch.targets, out.main, config.strong_gamma)
    weak = focal_loss(batch.unmixed_targets, out.main, config.weak_gamma)
    weight = config.weak_weight * config.unmixed_weight
    return {"loss": strong + weight * weak, "strong": strong, "weak": weak}


def _mixup_loss(out: LogProbabilities, batch: Batch, config: LossConfig) -> Terms:
    [mixed] = out.mixed
    strong = focal_loss(batch.targets, out.main, config.strong_gamma)
    weak = focal_loss(batch.mixed_targets, mixed, config.weak_gamma)
    return {"loss": strong + config.weak_weight * weak, "strong": strong, "weak": weak}


def _conference_loss(out: LogProbabilities, batch: Batch, config: LossConfig) -> Terms:
    cross_entropy = dataclasses.replace(config, strong_gamma=0.0, weak_gamma=0.0)
    terms = mixcct_loss(out, batch, cross_entropy)
    ramp = jnp.exp(-5 * (1 - jnp.minimum(batch.progress / RAMP_SHARE, 1)) ** 2)
    return terms | {"loss": terms["strong"] + ramp * (terms["loss"] - terms["strong"])}


def _plus_loss(out: LogProbabilities, batch: Batch, config: LossConfig) -> Terms:
    terms = mixcct_loss(out, batch, config)
    direct = focal_loss(batch.unmixed_targets, out.main, config.weak_gamma)
    weight = config.weak_weight * config.unmixed_weight
    return terms | {"loss": terms["loss"] + weight * direct, "direct": direct}


SUPERVISED = Method(name="supervised", draw=_draw_gold, loss=_supervised_loss)
SELF_TRAINING = Method(name="self-training", draw=_draw_pseudo, loss=_self_training_loss)
MIXUP = Method(
    name="mixup", draw=_draw_at_one_layer, loss=_mixup_loss, mix_head="main", supervised_start=False
)
CONFERENCE = Method(
    name="mixcct-conference",
    draw=_draw_gold_with_weak,
    loss=_conference_loss,
    mix_head="auxiliary",
    supervised_start=False,
)
MIXCCT = Method(name="mixcct", draw=_draw_pseudo_with_weak, loss=mixcct_loss, mix_head="auxiliary")
MIXCCT_PLUS = Method(name=PLUS, draw=_draw_mixed_and_unmixed, loss=_plus_loss, mix_head="auxiliary")

METHODS = {
    method.name: method
    for method in (SUPERVISED, SELF_TRAINING, MIXUP, CONFERENCE, MIXCCT, MIXCCT_PLUS)
}
