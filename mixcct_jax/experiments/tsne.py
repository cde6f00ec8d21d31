"""The paper's t-SNE of final word states on test, before joint training and after it."""

import itertools
from collections.abc import Sequence
from pathlib import Path

import jax
import numpy as np
from matplotlib.figure import Figure
from sklearn.manifold import TSNE

from mixcct_jax.batches.decode import join_windows
from mixcct_jax.batches.rows import Rows
from mixcct_jax.model import devices
from mixcct_jax.model.bert import Bert
from mixcct_jax.model.folder import read_origin
from mixcct_jax.model.inference import CHUNK, run_packed
from mixcct_jax.model.network import Params
from mixcct_jax.storage import atomically
from mixcct_jax.tagger import Tagger
from mixcct_jax.text.read import read_labelled
from mixcct_jax.text.sentence import Sentence
from mixcct_jax.text.tags import to_tags
from mixcct_jax.training.workdir import Workdir

_SHOWN = {"O": 2000, "B": 1000, "I": 1000}  # The most words of each kind.
_COLOURS = {"O": "#bbbbbb", "B": "#0072b2", "I": "#e69f00"}


def plot_states(workdir: Workdir, title: str, path: Path) -> None:
    """Each panel shows the same words, coloured by their gold tags."""
    test = read_labelled(workdir.test)
    gold, rng = _prefixes(test), np.random.default_rng(0)
    picks = (rng.permutation(np.flatnonzero(gold == kind))[:most] for kind, most in _SHOWN.items())
    shown = np.sort(np.concatenate(list(picks)))
    method, models = workdir.settings()["method"], {"supervised": workdir.supervised}
    if read_origin(workdir.model) == read_origin(workdir.supervised):
        title += f"\n{method} did not beat these weights on dev, so the run kept them"
    else:
        models[method] = workdir.model

    figure = Figure(figsize=(10, 5), layout="constrained")
    for place, (name, model) in enumerate(models.items(), 1):
        axes = figure.add_subplot(1, len(models), place)
        tagger = Tagger.load(model)
        lost = (gold != "O") & (_prefixes(list(tagger.tag(test))) == "O")
        tsne = TSNE(perplexity=min(30, (len(shown) - 1) / 3), init="random", random_state=0)
        x, y = tsne.fit_transform(word_states(tagger, test, shown)).T
        for kind, colour in _COLOURS.items():
            of_kind = gold[shown] == kind
            axes.scatter(x[of_kind], y[of_kind], s=5, color=colour, label=kind)
        missed = lost[shown]
        axes.scatter(
            x[missed], y[missed], 24, "k", marker="x", linewidths=0.6, label="entity, tagged O"
        )
        count = f"{lost.sum():,} of {np.sum(gold != 'O'):,} entity words tagged O"
        axes.set(title=f"{name}: {count}", xticks=[], yticks=[])
    figure.legend(*axes.get_legend_handles_labels(), loc="outside lower center", ncols=4)
    figure.suptitle(title, parse_math=False)
    with atomically(path) as partial:
        figure.savefig(partial, format="png", dpi=90)


def word_states(tagger: Tagger, sentences: Sequence[Sentence], wanted: np.ndarray) -> np.ndarray:
    """[len(wanted), D] at the first pieces of these words, counted through all sentences."""
    bert, splitter = Bert(tagger.network.size, bfloat16=tagger.network.bfloat16), tagger.splitter

    def states(params: Params, rows: Rows) -> jax.Array:
        return bert.apply({"params": params}, rows).states  # type: ignore[union-attr]

    forward, kept, before = devices.Parallel(states), [], 0
    for start in range(0, len(sentences), CHUNK):
        split = splitter.split([s.words for s in sentences[start : start + CHUNK]], overlap=True)
        ids = [window.ids for window in itertools.chain(*split)]
        found = iter(run_packed(forward, tagger.params["encoder"], ids, splitter.special.padding))
        words = np.concatenate(
            [join_windows(windows, [next(found)[w.starts] for w in windows]) for windows in split]
        )
        kept.append(words[wanted[(wanted >= before) & (wanted < before + len(words))] - before])
        before += len(words)
    return np.concatenate(kept)


def _prefixes(sentences: Sequence[Sentence]) -> np.ndarray:
    return np.array([tag[0] for sentence in sentences for tag in to_tags(sentence)])
