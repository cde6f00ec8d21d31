"""Plots F1 against the labelling effort."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure

from mixcct_jax.storage import atomically


def plot_rounds(rounds: Sequence[dict[str, Any]], title: str, path: Path) -> None:
    """Against words too, since a policy that picks long sentences costs more for each."""
    figure = Figure(figsize=(10, 3.8), layout="constrained")
    parts = [part for part in ("dev", "test") if rounds[0][part]]
    for axes, effort in zip(
        figure.subplots(1, 2, sharey=True), ("sentences", "words"), strict=True
    ):
        for part in parts:
            scores = [100 * round_[part]["f1"] for round_ in rounds]
            axes.plot([round_[effort] for round_ in rounds], scores, "o-", label=part)
        axes.set(xlabel=f"{effort} labelled", ylabel="F1")
        if parts:
            axes.legend(loc="lower right")
    figure.suptitle(title if parts else "Nothing was scored", parse_math=False)
    with atomically(path) as partial:
        figure.savefig(partial, format="png", dpi=110)
