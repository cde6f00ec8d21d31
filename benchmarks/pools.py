"""Times the preparation of large pools, and measures the memory of training on them.

    python benchmarks/pools.py [--sizes 100000 1000000]

Each size is that many made-up sentences, and as many dictionary terms of one to three words.
"""

import json
import logging
import tempfile
import time
from pathlib import Path

import numpy as np
import tyro
from turns import in_own_process, peak_gb, seconds_of

import mixcct_jax
from mixcct_jax.encoder import Encoder
from mixcct_jax.text.pool import build_pool
from mixcct_jax.text.tags import label_names
from mixcct_jax.training.inputs import raw_text, read_gold, read_terms
from mixcct_jax.training.pool_examples import PoolExamples
from mixcct_jax.validation import validate

VOCABULARY = 200_000


def write_inputs(folder: Path, size: int, types: tuple[str, ...]) -> None:
    """Words follow Zipf's law. Terms are runs of the rarer ones, and most sentences hold one."""
    rng = np.random.default_rng(0)
    letters = np.array(list("etaoinshrdlucm"))
    words = np.array(["".join(rng.choice(letters, 2 + len(str(n)))) for n in range(VOCABULARY)])
    rare = words[rng.integers(1000, VOCABULARY, (size, 3))].tolist()
    terms = [
        " ".join(run[:n])
        for run, n in zip(rare, rng.choice(3, size, p=[0.1, 0.6, 0.3]) + 1, strict=True)
    ]
    lines = (f"{term}\t{types[len(term) % len(types)]}\n" for term in terms)
    (folder / "terms.tsv").write_text("".join(lines))
    with (folder / "raw.txt").open("w") as raw:
        for term, length in zip(terms, rng.integers(5, 30, size).tolist(), strict=True):
            common = words[(VOCABULARY ** rng.random(length)).astype(int) - 1].tolist()
            raw.write(" ".join([*common[:3], *[term] * (length % 3 > 0), *common[3:]]) + ".\n")


def prepare(config: mixcct_jax.Config, workdir: Path, size: int) -> dict[str, float]:
    gold, start = read_gold(config.data, config.seed), time.perf_counter()
    dictionary = read_terms(config.data, gold)
    assert dictionary is not None
    reading = time.perf_counter() - start
    sentences = raw_text(config.data, gold)
    labelling = seconds_of(sum, (len(dictionary.label(s).entities or ()) for s in sentences))
    start = time.perf_counter()
    pool = build_pool(
        sentences,
        held_out=[*gold.dev, *gold.test],
        dictionary=dictionary,
        folder=workdir / "pool",
    )
    building, splitter = time.perf_counter() - start, Encoder(config.model).splitter
    splitting = seconds_of(PoolExamples, pool, splitter, label_names(gold.types), workdir / "pool")
    return {
        "dictionary_seconds": reading,
        "labelled_per_second": size / labelling,
        "pool_seconds": building,
        "pieces_seconds": splitting,
        "preparing_peak_gb": peak_gb(),
    }


def train(config: mixcct_jax.Config, workdir: Path) -> dict[str, float]:
    """Memory at the last dev score. Linux may drop the mapped pool, so it counts apart."""
    memory: dict[str, float] = {}

    def note_memory(record: logging.LogRecord) -> bool:
        if "dev F1" in record.getMessage():
            lines = Path("/proc/self/status").read_text().splitlines()
            status = dict(line.split(":", 1) for line in lines)
            for name, field in [("training_gb", "RssAnon"), ("training_mapped_gb", "RssFile")]:
                memory[name] = int(status[field].split()[0]) * 1024 / 1e9
        return True

    logging.getLogger("mixcct_jax").addFilter(note_memory)
    mixcct_jax.train(config, workdir)
    return memory


def main(sizes: tuple[int, ...] = (100_000, 1_000_000)) -> None:
    for size in sizes:
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            files = {"data.unlabeled": folder / "raw.txt", "data.dictionary": folder / "terms.tsv"}
            brief = {"train.pretrain_steps": 10, "train.rounds": 1, "train.round_steps": 10}
            config = validate(mixcct_jax.load_config("demo").override(files | brief))
            in_own_process(write_inputs, folder, size, read_gold(config.data, config.seed).types)
            figures = in_own_process(prepare, config, folder / "run", size)
            figures |= in_own_process(train, config, folder / "run")
        print(json.dumps({"size": size} | {k: round(x, 2) for k, x in figures.items()}), flush=True)


if __name__ == "__main__":
    tyro.cli(main)
