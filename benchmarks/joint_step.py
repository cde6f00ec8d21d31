"""Times our joint step against PyTorch's supervised step, in turns in one process.

    python benchmarks/joint_step.py [--steps 12] [--encoder NAME]

Both train on laptop sentences with dropout on, under the allocator setting of `mixcct train`.
PyTorch pads 16 sentences to the longest and uses fused AdamW. Ours is the shipped loop.
"""

import json
import statistics
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import torch
import transformers
import tyro

from mixcct_jax import load_config
from mixcct_jax.batches.draw import Draw
from mixcct_jax.batches.shapes import choose_shape
from mixcct_jax.cli.allocator import restart_with_tuned_allocator
from mixcct_jax.encoder import Encoder
from mixcct_jax.model import devices
from mixcct_jax.training.inputs import read_gold, read_pool
from mixcct_jax.training.job import Job
from mixcct_jax.training.methods import MIXCCT
from mixcct_jax.training.stage import Report
from mixcct_jax.training.workdir import Workdir
from mixcct_jax.validation import validate


def torch_trainer(encoder: str, classes: int, bfloat16: bool) -> Callable[[Draw], float]:
    """A function that takes one supervised step, and returns its seconds."""
    device = "cpu" if devices.on_cpu() else "cuda"
    model = transformers.BertForTokenClassification.from_pretrained(encoder, num_labels=classes)
    optimizer = torch.optim.AdamW(model.to(device).train().parameters(), 5e-5, fused=True)

    def step(draw: Draw) -> float:
        start = time.perf_counter()
        pieces = [torch.tensor(example.ids).long() for example, _ in draw.gold]
        ids = torch.nn.utils.rnn.pad_sequence(pieces, batch_first=True)
        labels = torch.full_like(ids, -100)
        for row, (example, targets) in zip(labels, draw.gold, strict=True):
            row[example.starts] = torch.tensor(targets.argmax(1))
        ids, labels = ids.to(device), labels.to(device)
        with torch.autocast(device, torch.bfloat16, enabled=bfloat16):
            loss = model(ids, attention_mask=ids > 0, labels=labels).loss
        loss.backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimizer.step()
        optimizer.zero_grad()
        loss.item()
        return time.perf_counter() - start

    return step


def main(steps: int = 12, encoder: str = "google-bert/bert-base-cased") -> None:
    config = validate(load_config("laptop").override({"model.encoder": encoder}))
    with tempfile.TemporaryDirectory() as folder:
        gold, workdir = read_gold(config.data, config.seed), Workdir(Path(folder))
        job = Job(
            config=config,
            method=MIXCCT,
            encoder=Encoder(config.model),
            gold=gold,
            workdir=workdir,
            pool=read_pool(config, gold, workdir.pool),
        )
        stage = job.stages["joint"]
        state = stage.start(job.encoder.params(job.labels))
        torch_step = torch_trainer(encoder, len(job.labels), job.network.bfloat16)

        warm, ours, theirs = set(), [], []
        reports: list[Report] = []
        for step in range(steps):
            draw = stage.sampler.draw(step)
            shape = choose_shape(stage.ladder, stage.packer.loads(draw))
            for _ in range(1 if shape in warm else 2):  # A shape's first step is not counted.
                state, _ = stage.run(
                    state, range(step, step + 1), lambda _: 5e-5, None, reports.append
                )
                seconds = torch_step(draw)
            warm.add(shape)
            ours.append(reports[-1].seconds)
            theirs.append(seconds)

    figures = {
        "devices": devices.describe(),
        "bfloat16": job.network.bfloat16,
        "joint_seconds": [round(seconds, 3) for seconds in ours],
        "pytorch_supervised_seconds": [round(seconds, 3) for seconds in theirs],
        "ratio_of_means": round(statistics.mean(ours) / statistics.mean(theirs), 2),
        "ratio_of_medians": round(statistics.median(ours) / statistics.median(theirs), 2),
    }
    print(json.dumps(figures))


if __name__ == "__main__":
    restart_with_tuned_allocator()
    tyro.cli(main)
