"""Our contestants: the shipped training loop, and `Tagger.predict`."""

import functools

import jax
import jax.numpy as jnp
import numpy as np
from turns import Ready, seconds_of
from workload import LABELS, Workload, sentences_of

from mixcct_jax import Tagger
from mixcct_jax.batches.draw import Draw
from mixcct_jax.batches.pack import Batch
from mixcct_jax.batches.shapes import choose_shape
from mixcct_jax.encoder import Encoder
from mixcct_jax.model import devices
from mixcct_jax.model.network import Params
from mixcct_jax.model.size import BertSize
from mixcct_jax.training.stages import main_network

PRODUCT = 2048, 2048, 3072


def training(work: Workload, name: str) -> Ready:
    devices.cache_compilations()
    stage, draws = work.stages()[name], work.draws[name]
    heads = work.heads if name == "joint" else {"head": work.heads["head"]}
    state = stage.start(_encoder(work) | heads)

    def run(steps: range) -> float:
        nonlocal state
        state, _ = stage.run(state, steps, lambda _: work.config.train.learning_rate)
        return work.sentences(name, (s for step in steps for s in sentences_of(draws[step])))

    shapes = {choose_shape(stage.ladder, stage.packer.loads(d)): n for n, d in enumerate(draws)}
    for step in shapes.values():
        run(range(step, step + 1))
    host = seconds_of(lambda: [stage.shares(stage.sampler.draw(step)) for step in range(200)])
    size, layers = stage.network.size, stage.network.mix_layers
    notes = {
        "bfloat16": stage.network.bfloat16,
        "host_batches_per_second": 200 / host,
        "sentences_per_step": len(sentences_of(draws[0])),
        "gflop_per_step": np.mean([useful_flops(d, size, layers) for d in draws]) / 1e9,
    }
    return Ready(lambda turn: run(work.steps(name, turn)), notes, lambda: run(range(1)))


def useful_flops(draw: Draw, size: BertSize, mix_layers: tuple[int, ...]) -> float:
    """Of the blocks' products on real pieces, forward and back. Padding counts for nothing."""
    hidden, depth = size.hidden_size, size.num_hidden_layers

    def block(length: int) -> float:
        return 6 * length * hidden * (4 * hidden + 2 * size.intermediate_size + 2 * length)

    plain = sum(block(len(sentence.example.ids)) for sentence in sentences_of(draw))
    mixed = sum(block(max(len(a.example.ids), len(b.example.ids))) for a, b in draw.pairs)
    return depth * plain + sum(depth - layer for layer in mix_layers) * mixed


def joint_loss(work: Workload) -> float:
    """Of the first joint draw, in float32 and without dropout."""
    devices.cache_compilations()
    stage = work.stages({"model.precision": "float32"})["joint"]

    @jax.jit
    def loss(params: Params, batch: Batch) -> jax.Array:
        out = stage.network.log_probabilities(params, batch.rows, batch.mix)
        return stage.loss(out, batch, work.config.loss)["loss"]

    params = _encoder(work) | work.heads
    return sum(
        float(loss(params, b)) for b in stage.packer.pack(work.draws["joint"][0], stage.ladder)
    )


def tagging(work: Workload) -> Ready:
    devices.cache_compilations()
    encoder = Encoder(work.config.model)
    network = main_network(work.config, encoder, len(LABELS))
    params = devices.replicate(_encoder(work) | {"head": work.heads["head"]})
    tagger = Tagger(network, params, encoder.splitter, LABELS)
    entities = sum(len(record["entities"]) for record in tagger.predict(work.texts))
    notes = {"bfloat16": network.bfloat16, "entities": entities}
    return Ready(lambda _: len(tagger.predict(work.texts)), notes)


def product() -> Ready:
    """The GFLOP of a large product, in the type that is faster."""
    rows, inner, columns = (n * (1 if devices.on_cpu() else 4) for n in PRODUCT)
    multiply = jax.jit(functools.partial(jnp.matmul, preferred_element_type=jnp.float32))
    rng = np.random.default_rng(0)  # A GPU multiplies equal numbers faster than real ones.
    drawn = [rng.standard_normal(s, np.float32) for s in [(rows, inner), (inner, columns)]]
    inputs = {name: [jnp.asarray(x, name) for x in drawn] for name in ("float32", "bfloat16")}

    def run(name: str, times: int) -> float:
        for _ in range(times):
            multiply(*inputs[name]).block_until_ready()
        return times * 2 * rows * inner * columns / 1e9

    best = min(inputs, key=lambda name: min(seconds_of(run, name, 1) for _ in range(3)))
    return Ready(lambda _: run(best, 10), {"bfloat16": best == "bfloat16"})


def describe_devices() -> dict[str, str]:
    return {
        "devices": devices.describe(),
        "platform": jax.default_backend(),
        "jax": jax.__version__,
    }


def _encoder(work: Workload) -> Params:
    return Encoder(work.config.model).params(LABELS)
