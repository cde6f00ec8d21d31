"""Times what a user waits for: help, the first training step, one tagged sentence, and SeqMix.

    python benchmarks/waits.py

Downloads and prepared data are in place. Cold means that nothing is compiled yet.
"""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from turns import in_own_process, seconds_of

from mixcct_jax import Tagger, load_config
from mixcct_jax.active.policies import scored
from mixcct_jax.encoder import Encoder
from mixcct_jax.seqmix.generate import SeqMix, load_lexicon
from mixcct_jax.training.inputs import read_gold

MIXCCT = sys.executable, "-m", "mixcct_jax"


def command_seconds(*arguments: str, text: str = "") -> float:
    def run() -> None:
        subprocess.run([*MIXCCT, *arguments], input=text.encode(), capture_output=True, check=True)

    return seconds_of(run)


def first_step_seconds(workdir: Path) -> float:
    """From the command's start to its first progress line, with the pool still to be built."""
    start = time.perf_counter()
    command = [*MIXCCT, "train", "--config", "laptop", "--workdir", str(workdir)]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as run:
        reached = any("step 1 of" in line for line in run.stderr or ())
        run.kill()
    if not reached:
        raise SystemExit("`mixcct train --config laptop` failed. Run it to see why.")
    return time.perf_counter() - start


def labelling_loop(model: Path) -> dict[str, float]:
    config = load_config("conll2003_seqmix")
    gold = read_gold(config.data, config.seed).train
    seqmix = SeqMix(config.seqmix, load_lexicon(Encoder(config.model), gold))
    seqmix.language_model  # noqa: B018 (loads it)
    start = time.perf_counter()
    accepted = seqmix.generate(gold, [0], budget=200).accepted
    figures = {f"seqmix_{len(accepted)}_sentences": time.perf_counter() - start}

    tagger, pool, rng = Tagger.load(model), gold[:400], np.random.default_rng(0)
    turns = [
        seconds_of(list, scored("nte", [tagger], pool, rng)) / seconds_of(list, tagger.tag(pool))
        for _ in range(4)
    ]
    return figures | {"scoring_time_over_tagging_time": statistics.median(turns[1:])}


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        model = folder / "model"
        brief = "--data.train", "demo:train", "--train.pretrain-steps", "1", "--train.shapes", "1"
        command_seconds("train", *brief, "--workdir", str(model))
        command_seconds("convert", "laptop:train")  # Prepares the data.
        os.environ["JAX_COMPILATION_CACHE_DIR"] = str(folder / "compiled")
        tagging = [command_seconds("predict", str(model), "-", text="It works.") for _ in range(4)]
        figures = {
            "help": statistics.median(command_seconds("train", "--help") for _ in range(5)),
            "first_step_cold": first_step_seconds(folder / "cold"),
            "first_step_warm": statistics.median(
                first_step_seconds(folder / f"warm-{number}") for number in range(3)
            ),
            "one_sentence_cold": tagging[0],
            "one_sentence_warm": statistics.median(tagging[1:]),
            **in_own_process(labelling_loop, model),
        }
    print(json.dumps({name: round(seconds, 2) for name, seconds in figures.items()}, indent=2))


if __name__ == "__main__":
    main()
