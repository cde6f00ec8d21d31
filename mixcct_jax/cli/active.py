"""`mixcct active`: simulate the labelling loop, and print each round's scores."""

from collections.abc import Sequence
from typing import Any

import mixcct_jax
from mixcct_jax.cli.settings import read_settings, show_next_steps
from mixcct_jax.cli.tables import print_table
from mixcct_jax.config import default_workdir
from mixcct_jax.corpora.catalog import corpus_of
from mixcct_jax.corpora.published import SEQMIX, SEQMIX_CAVEAT
from mixcct_jax.validation import validate

SUMMARY = "Simulate active learning on a labelled set, whose labels are revealed round by round."


def run(arguments: Sequence[str]) -> None:
    config, workdir = read_settings("active", arguments, SUMMARY, "conll2003_seqmix")
    config = validate(config, has_pool=True)
    workdir = workdir or default_workdir(config, "-active")
    print_rounds(mixcct_jax.active_learning(config, workdir))
    corpus = corpus_of(config.data.train or "")
    if corpus and corpus.name == "conll2003":
        print(
            f"Zhang et al. (2020) report F1 {SEQMIX[500][200]:.2f} at 200 sentences and "
            f"{SEQMIX[500][700]:.2f} at 700, with bert-base-cased and SeqMix.\n{SEQMIX_CAVEAT}"
        )
    show_next_steps(workdir)


def print_rounds(result: dict[str, Any]) -> None:
    counts = ("round", "sentences", "words", "synthetic")
    parts = [part for part in ("dev", "test") if result[part]]
    rows = [
        [*(f"{each[name]:,}" for name in counts), *(f"{100 * each[p]['f1']:.1f}" for p in parts)]
        for each in result["rounds"]
    ]
    print_table([*counts, *(f"{part} F1" for part in parts)], rows)
    print("Each round kept its last weights, so no score chose a model.")
    print(f"Scores: {result['scoring']}." if parts else "Nothing was scored.")
    for caveat in result.get("caveats", ()):
        print(caveat)
