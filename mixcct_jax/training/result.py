"""Scores a finished run's models on test, for `result.json`."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from mixcct_jax.config import Config
from mixcct_jax.model import devices
from mixcct_jax.provenance import processor
from mixcct_jax.tagger import Tagger, read_origin
from mixcct_jax.text.scores import score
from mixcct_jax.text.sentence import Sentence
from mixcct_jax.training.workdir import Workdir


def describe_run(config: Config, workdir: Workdir) -> dict[str, Any]:
    """What the results of all kinds of run have in common."""
    precision = "bfloat16" if devices.uses_bfloat16(config.model.precision) else "float32"
    return {
        "method": config.method,
        "scoring": "exact spans, micro-averaged, by seqeval in strict IOB2 mode",
        "devices": devices.total(),
        "hardware": f"{processor() if devices.on_cpu() else devices.describe()}, {precision}",
        "commit": workdir.description().get("commit"),  # The one that the run began on.
        "resumed_at": workdir.resumed_at(),
    }


def make_result(config: Config, workdir: Workdir, test: Sequence[Sentence]) -> dict[str, Any]:
    def on_test(model: Path) -> dict[str, Any] | None:
        if not test:
            return None
        predicted = list(Tagger.load(model, config.model.precision).tag(test))
        if model == workdir.model:
            workdir.write_sentences(workdir.test_predictions.name, predicted)
        return score(test, predicted)

    best, final, supervised = read_origin(workdir.model), on_test(workdir.model), None
    if workdir.supervised.exists():
        start = read_origin(workdir.supervised)
        start_test = final if start == best else on_test(workdir.supervised)
        supervised = {"dev": start["dev"], "test": start_test}
    return {
        "dev": best["dev"],
        "test": final,
        "best": {name: best[name] for name in ("stage", "round", "step")},
        "supervised": supervised,
        **describe_run(config, workdir),
    }
