"""`mixcct train`: read the settings, train, and print the result."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import mixcct_jax
from mixcct_jax.cli.settings import read_settings, show_next_steps
from mixcct_jax.cli.tables import print_table
from mixcct_jax.config import Config, default_workdir
from mixcct_jax.corpora.published import MIXUP_CCT
from mixcct_jax.validation import validate


def run(arguments: Sequence[str]) -> None:
    config, workdir = read_settings("train", arguments, "Train a tagger.", "demo, laptop or cpu")
    config = validate(config)
    workdir = workdir or default_workdir(config)
    result = mixcct_jax.train(config, workdir)
    from mixcct_jax.model import hosts  # It brings NumPy, which `--help` need not wait for.

    if hosts.index() == 0:
        print_result(result)
        print_better_teacher(result, workdir)
        print_published(config)
        show_next_steps(workdir)


def print_result(result: dict[str, Any]) -> None:
    models = {"supervised": result["supervised"], "final": result}
    if result.get("search"):
        models = {"search": result["search"], "refit": result}
    elif result["method"] == "supervised":
        del models["final"]
    columns = {
        f"{part} F1\n{name}": model[part]
        for part in ("dev", "test")
        for name, model in models.items()
        if model and model[part]
    }
    if not columns:
        print("Nothing was scored, as there is no dev or test set. The last weights are kept.")
        return
    types = sorted({name for scores in columns.values() for name in scores["types"]})
    rows = [[name, *(_f1(s["types"].get(name)) for s in columns.values())] for name in types]
    print_table(["type", *columns], [*rows, ["all", *map(_f1, columns.values())]])

    best = result["best"]
    chosen = "Dev chose" if result["dev"] else "With no dev set to choose, the run kept"
    chosen = "The refit on train and dev ended with" if result.get("search") else chosen
    print(f"{chosen} the model of step {best['step']:,}, in the {best['stage']} stage.")
    if result["dev"]:
        print(
            f"It did so on {result['dev']['entities']:,} entities, so its own score is optimistic."
        )
    print(f"Scores: {result['scoring']}.", *result.get("caveats", ()), sep="\n")


def print_better_teacher(result: dict[str, Any], workdir: Path) -> None:
    from mixcct_jax.training.workdir import Workdir  # Late, as above.

    own, taught = result["dev"], (result.get("teacher") or {}).get("dev")
    if own and taught and taught["f1"] > own["f1"] and (path := Workdir(workdir).teacher).exists():
        print(
            f"The teacher scores {_f1(taught)} on dev, above this model's {_f1(own)}. "
            f"If its speed will do, tag with {path} instead."
        )


def print_published(config: Config) -> None:
    from mixcct_jax.corpora.catalog import corpus_of  # Late, as above.

    corpus = corpus_of(config.data.train or "")
    shares = sorted({share for name, _, share in MIXUP_CCT if corpus and name == corpus.name})
    if corpus and shares:
        share = min(shares, key=lambda share: abs(share - config.data.fraction))
        baseline, proposed = (MIXUP_CCT[corpus.name, m, share].f1 for m in ("supervised", "mixcct"))
        print(
            f"Youn et al. (2022) report test F1 {baseline:.2f} supervised and {proposed:.2f} with "
            f"Mixup-CCT, from {share:.0%} of the labels.\n{corpus.differences}"
        )
        changed = [
            f"--data.{part}"
            for part in corpus.parts
            if getattr(config.data, part) not in (name := f"{corpus.name}:{part}", (name,))
        ]
        if changed:
            print(f"That describes the built-in files. This run differs in {', '.join(changed)}.")


def _f1(scores: dict[str, Any] | None) -> str:
    return f"{100 * scores['f1']:.1f}" if scores else "-"
