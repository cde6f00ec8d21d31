"""Puts the tables and figures of some runs together, as one Markdown page."""

import re
import urllib.parse
from collections.abc import Iterator, Sequence
from pathlib import Path

from mixcct_jax.errors import InputError
from mixcct_jax.experiments import tables
from mixcct_jax.experiments.arms import Experiment, experiments
from mixcct_jax.experiments.label_curves import plot_label_curves
from mixcct_jax.experiments.records import Record
from mixcct_jax.messages import log


def report(records: Sequence[Record], figures: Path, tsne: bool = True) -> str:
    """The page. Its figures are written to `figures`."""
    try:
        figures.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(
            f"{figures} cannot hold the figures ({error.strerror}). Name another --figures."
        ) from error
    parts, stems = ["# Results", tables.LEGEND], set()
    for number, experiment in enumerate(experiments(records), 1):
        stem = re.sub(r"\W+", "-", experiment.title.lower()).strip("-")[-100:]
        stem += f"-{number}" * (stem in stems)
        stems.add(stem)
        title = re.sub(r"([\\`*_\[\]<>&#])", r"\\\1", " ".join(experiment.title.split()))
        parts += [f"## {title}", tables.table(experiment), tables.notes(experiment)]
        if plot_label_curves(experiment, path := figures / f"{stem}.png"):
            parts.append(_image("F1 against labelled sentences", path))
        parts += _state_plots(experiment, figures, stem) if tsne else ()
    return "\n\n".join(parts)


def _state_plots(experiment: Experiment, figures: Path, stem: str) -> Iterator[str]:
    """For each share of the labels, the proposed method's first seed that has its models."""
    for arm in experiment.arms:
        if (
            arm.first.command != "train"
            or experiment.reference(arm, {"method": "mixcct"}) is not arm
        ):
            continue
        for seed, run in arm.runs.items():
            workdir = run.workdir
            if run.test and workdir and workdir.model.exists() and workdir.supervised.exists():
                from mixcct_jax.experiments.tsne import plot_states  # It brings JAX.

                share = f"{100 * arm.setting('data.fraction'):g}"
                title = f"{experiment.title}, {share}% of the labels, seed {seed}"
                log.info(f"Drawing the t-SNE of {title}.")
                plot_states(workdir, title, path := figures / f"{stem}-{share}pct-tsne.png")
                yield _image("t-SNE of the final word states on test", path)
                break


def _image(description: str, path: Path) -> str:
    return f"![{description}]({urllib.parse.quote(path.as_posix())})"
