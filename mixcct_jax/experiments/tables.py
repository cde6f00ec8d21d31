"""An experiment's table of scores, and the notes that it needs, as Markdown."""

import re
import statistics
from collections.abc import Iterable, Sequence
from typing import Any

from mixcct_jax.config import PLUS
from mixcct_jax.corpora import published
from mixcct_jax.experiments.arms import Arm, Experiment
from mixcct_jax.experiments.records import Record, Scores

MIN_SEEDS = 3  # Resampling fewer says too little about the next seed.

LEGEND = f"""\
Scores are micro-averaged over exact spans, in points: the mean over seeds ± their standard \
deviation. No run chose anything on test. A difference is in test F1, between runs of equal \
seeds, with the 95% interval of a paired bootstrap over the seeds and over blocks of test \
sentences, widened where needed to hold the seeds' t interval. Of a baseline with several \
schedules, it takes the best on dev with those seeds. It is a tie if the interval holds 0, and \
fewer than {MIN_SEEDS} seeds support no ranking."""


def table(experiment: Experiment) -> str:
    make_row = _train_row if experiment.first.command == "train" else _active_row
    rows = [make_row(experiment, arm) for arm in experiment.arms]
    names = [name for name in max(rows, key=len) if any(row.get(name) for row in rows)]
    names += dict.fromkeys(n for row in rows for n in row if row[n] and n not in names)
    lines = [names, ["---"] * len(names), *([row.get(name, "") for name in names] for row in rows)]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def notes(experiment: Experiment) -> str:
    runs = [run for arm in experiment.arms for run in arm.runs.values()]

    def values(name: str) -> str:
        used = [value for run in runs if (value := run.setting(name)) is not None]
        flat = {x for value in used for x in (value if isinstance(value, list) else [value])}
        return " or ".join(code(f"{x:g}" if isinstance(x, float) else str(x)) for x in sorted(flat))

    is_loop = experiment.first.command == "active"
    pools = [values("data.unlabeled"), "the training sentences not yet queried" * is_loop]
    said = [
        f"Encoder {values('model.encoder')}, rate {values('train.learning_rate')}, "
        f"batch {values('train.batch_size')}.",
        f"Dev: {values('data.dev') or 'held out from train'}.",
        f"Test: {values('data.test') or 'none'}.",
        f"Pool: {', and '.join(filter(None, pools)) or 'none'}.",
        f"Dictionary: {values('data.dictionary') or 'none'}.",
        f"Hardware: {'; '.join(sorted({run.hardware for run in runs}))}.",
    ]
    if is_loop:
        steps = {", ".join(f"{each['steps']:,}" for each in run.rounds or ()) for run in runs}
        said.append(f"Steps by round: {' or '.join(sorted(steps))}.")
        said.append("Columns give test F1 by the sentences labelled, from a round's last weights.")
    else:
        said.append("Steps are supervised + joint ones, and minutes count them and a teacher's.")
        said.append("Dev chose each model.")
    if any(run.setting("train.refit") for run in runs):
        said.append("A refit learned from dev too, and only its schedule was chosen on it.")
    said += dict.fromkeys(caveat for run in runs for caveat in run.caveats or ())
    if "`laptop:dictionary`" in values("data.dictionary"):
        said.append("The laptop dictionary's makers kept terms of the corpus, test text included.")
    if any(_published(experiment, arm) for arm in experiment.arms):
        if not experiment.has_papers_encoder:
            said.append("**The paper used another encoder, so its figures are not comparable.**")
        if is_loop:
            said += _seqmix_notes(experiment)
        elif values("data.unlabeled") or values("data.dictionary"):
            said.append("The pool and dictionary are not the paper's.")
    return " ".join(said)


def _seqmix_notes(experiment: Experiment) -> list[str]:
    said = []
    for arm in experiment.arms:
        if curve := published_curve(experiment, arm):
            points = ", ".join(f"{f1:.2f} at {size}" for size, f1 in curve.items())
            said.append(f"For {code(arm.name)}, the paper has {points}.")
    said.append("It mixes to any word, as ours does only with `--seqmix.candidates any`.")
    return [*said, published.SEQMIX_CAVEAT]


def code(text: str) -> str:
    """A name from the user's settings, which stays text in a Markdown table."""
    text = " ".join(text.split()).replace("|", "\\|")
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    return f"{fence} {text} {fence}" if "`" in text else f"`{text}`"


def _train_row(experiment: Experiment, arm: Arm) -> dict[str, str]:
    runs, method = arm.runs.values(), arm.setting("method")
    tests, teachers = [run.test for run in runs], [run.teacher_dev for run in runs]
    held_out = "" if arm.setting("data.dev") else f"{100 * arm.setting('data.dev_share'):.3g}%"
    row = {
        "labels": f"{100 * arm.setting('data.fraction'):g}% ({arm.first.sentences:,})",
        "held out for dev": held_out,
        "method": code(arm.name),
        "steps": " or ".join(sorted({_steps(run.schedule or {}) for run in runs})),
        "minutes": f"{statistics.fmean(run.step_seconds for run in runs) / 60:.0f}",
        "seeds": str(len(runs)),
        "kept the supervised weights": str(sum(map(_kept_supervised_weights, runs)) or ""),
        "dev F1": _spread([run.dev for run in runs]),
        "its teacher's": _spread(teachers) if all(teachers) else "",
        "test P": _spread(tests, "precision"),
        "test R": _spread(tests, "recall"),
        "test F1": _spread(tests),
        "calibration error": _mean([run.calibration_error for run in runs]),
        "the paper's P / R / F1": _published(experiment, arm),
    }
    for name in ("supervised", "mixcct"):
        other = experiment.reference(arm, {"method": name})
        is_reverse = method == "supervised" and name == "mixcct"
        row[f"less `{name}`"] = "" if is_reverse else _difference(arm, other)
    if method == PLUS and not arm.setting("train.refit"):
        row["less the recipe with one flag fewer"] = _difference(arm, experiment.unablated(arm))
    return row


def _kept_supervised_weights(run: Record) -> bool:
    """Whether joint training never beat them on dev, so that the scores are the baseline's."""
    before = run.supervised if run.setting("method") != "supervised" else None
    return bool(run.dev) and before == {"dev": run.dev, "test": run.test}


def _active_row(experiment: Experiment, arm: Arm) -> dict[str, str]:
    runs, plain = list(arm.runs.values()), {"method": "supervised"}
    row = {"queries": code(arm.name), "seeds": str(len(runs))}
    for rounds in zip(*(run.rounds or () for run in runs), strict=False):
        row[f"{rounds[0]['sentences']:,}"] = _spread([each["test"] for each in rounds])
    words = statistics.fmean(run.rounds[-1]["words"] for run in runs if run.rounds)
    random = experiment.reference(arm, plain | {"active.policy": "random"})
    alone = experiment.reference(arm, plain | {"active.policy": arm.setting("active.policy")})
    return row | {
        "last P": _spread([run.test for run in runs], "precision"),
        "last R": _spread([run.test for run in runs], "recall"),
        "last dev F1": _spread([run.dev for run in runs]),
        "words": f"{words:,.0f}",
        "the paper's last F1": _published(experiment, arm),
        "less `random`": _difference(arm, random),
        "less its policy alone": _difference(arm, alone),
    }


def _published(experiment: Experiment, arm: Arm) -> str:
    if arm.first.command == "active":
        curve = published_curve(experiment, arm)
        return f"{curve[arm.first.sentences]:.2f}" if arm.first.sentences in curve else ""
    key = experiment.corpus or "", arm.setting("method"), arm.setting("data.fraction")
    is_plain = arm.is_plain and arm.setting("seqmix.variant") == "none"
    return " / ".join(f"{x:.2f}" for x in published.MIXUP_CCT.get(key, ()) if is_plain)


def published_curve(experiment: Experiment, arm: Arm) -> dict[int, float]:
    names = "method", "active.policy", "seqmix.variant"
    is_theirs = [arm.setting(name) for name in names] == ["supervised", "nte", "sub-sequence"]
    if experiment.corpus != "conll2003" or not is_theirs:
        return {}
    limits = {"none": None, "range": arm.setting("seqmix.max_perplexity")}
    return published.SEQMIX.get(limits.get(arm.setting("seqmix.filter"), 0), {})


def _difference(arm: Arm, other: Arm | None) -> str:
    found = None if other is None or other is arm else arm.difference(other)
    if found is None:
        return ""
    (value, low, high), seeds = found
    verdict = "tie" if low <= 0 <= high else "better" if value > 0 else "worse"
    verdict = verdict if seeds >= MIN_SEEDS else "no ranking"
    paired = f" on {seeds} of the seeds" * (seeds < len(arm.runs))
    return f"{100 * value:+z.1f} ({100 * low:+z.1f} to {100 * high:+z.1f}){paired}, {verdict}"


def _spread(scores: Sequence[Scores | None], name: str = "f1") -> str:
    mean, deviation = mean_and_deviation(each[name] for each in scores if each)
    return (
        "" if mean is None else f"{mean:.1f}" + ("" if deviation is None else f" ± {deviation:.1f}")
    )


def _mean(values: Sequence[float | None]) -> str:
    known = [value for value in values if value is not None]
    return f"{statistics.fmean(known):.3f}" if len(known) == len(values) else ""


def mean_and_deviation(shares: Iterable[float]) -> tuple[float | None, float | None]:
    """In points, as far as there are values for them."""
    points = [100 * share for share in shares]
    return (
        statistics.fmean(points) if points else None,
        statistics.stdev(points) if len(points) > 1 else None,
    )


def _steps(schedule: dict[str, Any]) -> str:
    joint = schedule["lead_steps"] + schedule["rounds"] * schedule["round_steps"]
    return f"{schedule['pretrain_steps']:,}" + f" + {joint:,}" * bool(joint)
