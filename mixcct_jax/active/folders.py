"""What each round of the labelling loop keeps, so that a stopped loop repeats none of it."""

import shutil
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from mixcct_jax.storage import check_version, read_json, stamp, write_json
from mixcct_jax.text.sentence import Sentence
from mixcct_jax.training.checkpoints import Checkpoints
from mixcct_jax.training.workdir import Workdir


class Selection(NamedTuple):
    queried: list[int]  # Indices into the training set.
    synthetic: list[Sentence]  # Mixed from those sentences.


class RoundFolder:
    def __init__(self, workdir: Workdir, number: int) -> None:
        self.number = number
        self._folder = Workdir(workdir.rounds / str(number))
        self._queried = self._folder.path / "queried.json"
        self._scores = self._folder.path / "scores.json"

    def member(self, member: int) -> Workdir:
        """The training of one model. Member 0 is the tagger, and any others only vote."""
        return Workdir(self._folder.path / f"member-{member}")

    def has_selection(self) -> bool:
        return self._queried.exists()

    def write_selection(self, selection: Selection) -> None:
        self._folder.create()
        self._folder.write_sentences("synthetic.jsonl", selection.synthetic)
        write_json(self._queried, stamp("round", {"queried": selection.queried}))

    def selection(self) -> Selection:
        saved = check_version("round", read_json(self._queried), self._queried)
        return Selection(saved["queried"], self._folder.synthetic())

    def write_scores(self, scores: dict[str, Any]) -> None:
        write_json(self._scores, scores)

    def scores(self) -> dict[str, Any] | None:
        """None until the round is over."""
        return read_json(self._scores) if self._scores.exists() else None

    def steps_done(self) -> int:
        """By the tagger, as far as they are saved."""
        tagger = self.member(0)
        if tagger.result():
            return tagger.metrics()[-1]["step"]
        return Checkpoints(tagger.checkpoints).latest_step()

    def remove_weights(self) -> None:
        """Once the next round has its own, these only fill the disk."""
        for member in map(Workdir, self._folder.path.glob("member-*")):
            spent = member.model, member.supervised, member.checkpoints, member.pool, member.teacher
            for path in spent:
                shutil.rmtree(path, ignore_errors=True)

    def discard(self) -> None:
        shutil.rmtree(self._folder.path, ignore_errors=True)


def joined_metrics(folders: Sequence[RoundFolder]) -> Iterator[dict[str, Any]]:
    """The tagger's metrics, with its steps counted through all rounds."""
    before = 0
    for folder in folders:
        for line in folder.member(0).metrics():
            yield {"labelling_round": folder.number, **line, "step": before + line["step"]}
        before += folder.steps_done()
