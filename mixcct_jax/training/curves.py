"""Plots a run's losses and dev F1."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure

from mixcct_jax.storage import atomically

_NOT_TERMS = ("stage", "round", "step", "loss", "seconds_per_step", "learning_rate", "dev")
_LEGEND = {"strong": "gold labels", "weak": "pool labels"}


def plot_curves(metrics: Sequence[dict[str, Any]], path: Path) -> None:
    figure = Figure(figsize=(10, 3.8), layout="constrained")
    losses, scores = figure.subplots(1, 2, sharex=True)
    terms = dict.fromkeys(name for line in metrics for name in line if name not in _NOT_TERMS)
    for term in terms or ["loss"]:
        if points := [(line["step"], line[term]) for line in metrics if line.get(term, 0) > 0]:
            label = _LEGEND.get(term, term)
            losses.plot(*zip(*points, strict=True), ".-", markersize=3, label=label)
    losses.set(title="Loss terms", yscale="log")
    losses.legend()

    if points := [(line["step"], 100 * line["dev"]["f1"]) for line in metrics if "dev" in line]:
        scores.plot(*zip(*points, strict=True), ".-")
        best = max(reversed(points), key=lambda point: point[1])
        scores.plot(*best, "*", markersize=12, label=f"kept: {best[1]:.1f}")
        scores.legend(loc="lower right")
    scores.set(title="Dev F1" if points else "No dev set was scored")

    ends = {line["round"]: line["step"] for line in metrics}
    for axes in (losses, scores):
        axes.set(xlabel="step" + " (a dotted line begins each joint round)" * (len(ends) > 1))
        for step in list(ends.values())[:-1]:
            axes.axvline(step, color="grey", linestyle=":")
    with atomically(path) as partial:
        figure.savefig(partial, format="png", dpi=110)
