"""One update, and the loss of Mixup-CCT. The other methods' losses are in `methods`."""

import functools
from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp
import optax

from mixcct_jax.batches.pack import Batch
from mixcct_jax.config import LossConfig, TrainConfig
from mixcct_jax.model.bert import gather
from mixcct_jax.model.devices import AXIS, Parallel, sum_over_devices
from mixcct_jax.model.network import LogProbabilities, Network, Params
from mixcct_jax.training.losses import focal_loss, squared_error

Terms = dict[str, jax.Array]
Loss = Callable[[LogProbabilities, Batch, LossConfig], Terms]


class State(NamedTuple):
    params: Params
    optimizer: optax.OptState


def mixcct_loss(out: LogProbabilities, batch: Batch, config: LossConfig) -> Terms:
    """L_s + L_w + L_u on one device's share."""
    strong = focal_loss(batch.targets, out.main, config.strong_gamma)

    # The main head's view of the dominant side is a target: nothing learns through it.
    q = jax.lax.stop_gradient(jnp.exp(gather(out.main_without_dropout, batch.mix.a)))
    weak = consistency = jnp.zeros(())
    for log_p in out.mixed:
        weak += focal_loss(batch.mixed_targets, log_p, config.weak_gamma)
        consistency += squared_error(q, jnp.exp(log_p), batch.consistency_weights)

    loss = strong + config.weak_weight * weak + config.consistency_weight * consistency
    return {"loss": loss, "strong": strong, "weak": weak, "consistency": consistency}


def gradient(
    params: Params, batch: Batch, key: jax.Array, network: Network, loss: Loss, config: LossConfig
) -> tuple[Params, Terms]:
    def total(params: Params) -> tuple[jax.Array, Terms]:
        terms = loss(network.log_probabilities(params, batch.rows, batch.mix, key), batch, config)
        return terms["loss"], terms

    return jax.grad(total, has_aux=True)(params)


def train_step(
    state: State,
    batch: Batch,
    seed_and_step: jax.Array,
    rate: jax.Array,
    *,
    network: Network,
    loss: Loss,
    config: LossConfig,
    optimizer: optax.GradientTransformation,
) -> tuple[State, Terms]:
    of_part = functools.partial(gradient, state.params, network=network, loss=loss, config=config)
    grads, terms = sum_over_devices(sum_over_parts(of_part, batch, dropout_key(seed_and_step)))
    return apply_gradient(state, grads, rate, optimizer), terms


def apply_gradient(
    state: State, grads: Params, rate: jax.Array, optimizer: optax.GradientTransformation
) -> State:
    updates, moments = optimizer.update(grads, state.optimizer, state.params)
    params = jax.tree.map(lambda param, update: param - rate * update, state.params, updates)
    return State(params, moments)


def sum_over_parts(
    of_part: Callable[[Batch, jax.Array], tuple[Params, Terms]], batch: Batch, key: jax.Array
) -> tuple[Params, Terms]:
    """With gradient accumulation, `batch` is a stack of parts, which are taken one at a time."""
    if jnp.ndim(batch.progress) == 0:
        return of_part(batch, key)
    parts = batch, jax.random.split(key, len(batch.progress))
    shapes = jax.eval_shape(of_part, *jax.tree.map(lambda stack: stack[0], parts))
    return jax.lax.scan(
        lambda total, part: (optax.tree.add(total, of_part(*part)), None),
        optax.tree.zeros_like(shapes),
        parts,
    )[0]


def dropout_key(seed_and_step: jax.Array) -> jax.Array:
    """A key of this seed, stage, step and device alone, so a checkpoint needs none."""
    key = jax.random.wrap_key_data(seed_and_step[:2], impl="threefry2x32")
    return jax.random.fold_in(jax.random.fold_in(key, seed_and_step[2]), jax.lax.axis_index(AXIS))


def make_optimizer(config: TrainConfig) -> optax.GradientTransformation:
    """AdamW without its rate. That is an input of the step, so all schedules share a program."""

    def clip(grads: optax.Updates, _: optax.Params | None) -> optax.Updates:
        # Optax's own divides each gradient, which costs XLA a separate pass over all of them.
        return optax.tree.scale(jnp.minimum(1, config.clip_norm / optax.tree.norm(grads)), grads)

    return optax.chain(
        optax.stateless(clip),
        optax.scale_by_adam(),
        optax.add_decayed_weights(
            config.weight_decay, lambda params: jax.tree.map(lambda p: p.ndim > 1, params)
        ),
    )


def compile_step(
    network: Network, loss: Loss, config: LossConfig, optimizer: optax.GradientTransformation
) -> Parallel:
    step = functools.partial(
        train_step, network=network, loss=loss, config=config, optimizer=optimizer
    )
    return Parallel(step, updates=True)
