"""What is scored: a model, or a file of predictions that stands for one."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from mixcct_jax.audit.leaks import FEW, repeated_share
from mixcct_jax.config import Precision
from mixcct_jax.errors import InputError
from mixcct_jax.evaluation.align import aligned
from mixcct_jax.messages import log
from mixcct_jax.model.folder import find_model, read_description, read_origin, work_folder
from mixcct_jax.reading import Reading
from mixcct_jax.tagging import all_removed
from mixcct_jax.text.language import as_sentences
from mixcct_jax.text.overlap import repeat_caveats
from mixcct_jax.text.read import read_stored, rename_types, stream_labelled, with_one_spelling
from mixcct_jax.text.readers.notes import Notes
from mixcct_jax.text.scores import score
from mixcct_jax.text.sentence import Sentence
from mixcct_jax.text.tags import entity_types


@dataclass
class Candidate:
    name: str
    reading: Reading  # The gold file's.

    def __post_init__(self) -> None:
        self._model, path = find_model(self.name), Path(self.name).expanduser()
        self._emptied = ""  # Says so if --min-score has left no entity.
        is_model_like = any((path / file).exists() for file in ("run.json", "config.json"))
        if not self._model and self.name != "-" and (is_model_like or not path.exists()):
            raise InputError(
                f"{self.name}: no trained model or predictions here. Give a work folder of "
                "`mixcct train`, its model/, or a file that `mixcct predict` or another tool wrote."
            )

    def predictions(
        self, gold: Sequence[Sentence], precision: Precision, min_score: float
    ) -> list[Sentence]:
        if self._model:
            from mixcct_jax.tagger import Tagger

            found = list(Tagger.load(self._model, precision, self.reading.language).tag(gold))
        else:
            notes, reading = Notes(), Reading(bare_tags=self.reading.bare_tags, empty_tail="keep")
            found = aligned(gold, stream_labelled(self.name, reading, notes), self.name)
            notes.warn()
            if min_score and any(e.score is None for s in found for e in s.entities or ()):
                log.warning(f"{self.name} has entities without a score, which --min-score keeps.")
        renamed = self.reading.renamed_types()
        scores = [entity.score for sentence in found for entity in sentence.all_entities]
        kept = [rename_types(sentence.above(min_score), renamed) for sentence in found]
        if scores and all(score is not None and score < min_score for score in scores):
            self._emptied = all_removed(min_score, max(filter(None, scores), default=0))
        return with_one_spelling(kept, entity_types(gold), self.name)

    def used_as(self, part: str) -> list[Sentence] | None:
        """The run's train or dev set, if the model still lies in its work folder."""
        workdir = self._model and work_folder(self._model)
        file = workdir / f"{part}.jsonl" if workdir else None
        return read_stored(file) if file and file.is_file() else None

    def caveats(
        self, gold: Sequence[Sentence], predicted: Sequence[Sentence], train: Sequence[Sentence]
    ) -> Iterator[str]:
        """`train` is what it learned from, as far as that is known."""
        if self._emptied:
            yield self._emptied
        language = self.reading.language
        if self._model and not language:
            language = read_description(self._model)["language"]
        scored, train, dev = (
            list(as_sentences(part, language)) for part in (gold, train, self.used_as("dev") or [])
        )
        if (share := repeated_share(scored, train)) > FEW:
            yield (
                f"{self.name} was trained on {share:.0%} of this text, so the score says little "
                "about new text."
            )
        else:
            yield from repeat_caveats(scored, train, "scored", f"the training set of {self.name}")
        chosen = self._model and read_origin(self._model).get("dev")
        share = repeated_share(scored, dev)
        if chosen and (share > FEW or (chosen == score(gold, predicted) and 0 < chosen["f1"] < 1)):
            amount = f"{share:.0%} of this text is" if 0 < share < 1 else "This is"
            yield (
                f"{amount} the dev set that chose {self.name}, on {chosen['entities']:,} entities, "
                "so the score is optimistic."
            )
