"""Plots an experiment's F1 against the number of labelled sentences."""

from collections import defaultdict
from pathlib import Path

from matplotlib.figure import Figure

from mixcct_jax.corpora.published import MIXUP_CCT
from mixcct_jax.experiments.arms import Experiment
from mixcct_jax.experiments.tables import mean_and_deviation, published_curve
from mixcct_jax.storage import atomically

Curves = dict[str, dict[int, list[float]]]  # For each name and number of sentences, F1 by seed.


def plot_label_curves(experiment: Experiment, path: Path) -> bool:
    """False, with nothing written, if no arm has two sizes."""
    part = "test" if experiment.first.test else "dev"
    ours, theirs = _curves(experiment, part)
    ours = {name: curve for name, curve in ours.items() if len(curve) > 1}
    if not ours:
        return False
    figure = Figure(figsize=(7, 4.2), layout="constrained")
    axes = figure.subplots()
    for name, curve in ours.items():
        sizes = sorted(curve)
        means, deviations = zip(*(mean_and_deviation(curve[size]) for size in sizes), strict=True)
        bars = [deviation or 0 for deviation in deviations]
        line = axes.errorbar(sizes, means, bars, fmt="o-", capsize=3, label=name).lines[0]
        if paper := sorted(theirs[name].items()):
            label = f"{name}, in the paper"
            axes.plot(*zip(*paper, strict=True), "x--", color=line.get_color(), label=label)
    axes.set(xlabel="labelled sentences", ylabel=f"{part} F1, ± the seeds' deviation")
    axes.set_title(experiment.title, parse_math=False)
    for text in axes.legend(fontsize="small").get_texts():
        text.set_parse_math(False)
    with atomically(path) as partial:
        figure.savefig(partial, format="png", dpi=100)
    return True


def _curves(experiment: Experiment, part: str) -> tuple[Curves, dict[str, dict[int, float]]]:
    ours: Curves = defaultdict(dict)
    theirs: dict[str, dict[int, float]] = defaultdict(dict)
    for arm in experiment.arms:
        method, share = arm.setting("method"), arm.setting("data.fraction")
        is_baseline = arm.first.command == "train" and arm.name == "supervised"
        if is_baseline and experiment.reference(arm, {"method": method}) is not arm:
            continue  # Of several schedules, the one that the table compares with.
        curve = defaultdict(list)
        for run in arm.runs.values():
            for point in run.rounds or [vars(run)]:
                if point[part]:
                    curve[point["sentences"]].append(point[part]["f1"])
        drawn = ours[arm.name]
        drawn |= {size: f1s for size, f1s in curve.items() if len(f1s) >= len(drawn.get(size, ()))}
        if experiment.has_papers_encoder:
            theirs[arm.name] |= published_curve(experiment, arm)
            paper = MIXUP_CCT.get((experiment.corpus or "", arm.name, share))
            if paper and arm.is_plain:
                theirs[arm.name][arm.first.sentences] = paper.f1
    return ours, theirs
