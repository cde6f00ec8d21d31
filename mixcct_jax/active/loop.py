"""The labelling loop: query, mix, train, score. Each round's training is an ordinary job."""

import dataclasses
import functools
import time
from collections.abc import Sequence
from typing import Any

import numpy as np

from mixcct_jax.active import plan
from mixcct_jax.active.curves import plot_rounds
from mixcct_jax.active.folders import RoundFolder, Selection, joined_metrics
from mixcct_jax.active.policies import best_first, scored
from mixcct_jax.config import Config
from mixcct_jax.encoder import Encoder
from mixcct_jax.errors import EmptyPoolError
from mixcct_jax.messages import log
from mixcct_jax.seqmix.generate import SeqMix, check_language_model, load_lexicon
from mixcct_jax.seqmix.lexicon import Lexicon
from mixcct_jax.storage import copy_folder
from mixcct_jax.tagger import Tagger
from mixcct_jax.text.scores import score
from mixcct_jax.text.sentence import Sentence
from mixcct_jax.text.words import without_labels
from mixcct_jax.training import overview
from mixcct_jax.training.inputs import Gold, read_pool
from mixcct_jax.training.job import Job
from mixcct_jax.training.methods import Method
from mixcct_jax.training.result import describe_run, score_caveats
from mixcct_jax.training.workdir import Workdir

_QUERY, _MIX = range(2)


@dataclasses.dataclass
class Loop:
    config: Config
    method: Method
    gold: Gold
    sizes: Sequence[int]  # The sentences to label in each round.
    workdir: Workdir

    def __post_init__(self) -> None:
        self._folders = [RoundFolder(self.workdir, number) for number in range(len(self.sizes))]
        self._encoder = Encoder(self.config.model, self.workdir.model)

    def run(self, digests: dict[str, str]) -> None:
        config, workdir = self.config, self.workdir
        overview.describe_setup(config, self.gold, self._encoder)
        mixing = f", with {config.seqmix.variant} SeqMix" * (config.seqmix.variant != "none")
        title = f"{config.method}, queried by {config.active.policy}{mixing}"
        log.info(f"Loop: {title}, from {self.sizes[0]:,} to {sum(self.sizes):,} sentences")
        if workdir.has_progress():
            done = sum(folder.steps_done() for folder in self._folders)
            workdir.note_resume(done)
            log.info(f"Work folder: {workdir.path}, resuming after step {done:,}")
        else:
            check_language_model(config.seqmix)  # The first rounds may find nothing to score.
            self._folders[0].discard()  # A start that failed may have had other settings.
            workdir.begin(config, digests)

        labelled: list[int] = []
        synthetic: list[Sentence] = []
        for folder in self._folders:
            if not folder.has_selection():
                folder.write_selection(self._select(folder.number, labelled, synthetic))
            selection = folder.selection()
            labelled, synthetic = labelled + selection.queried, synthetic + selection.synthetic
            if folder.scores() is None:
                log.info(f"Labelling round {folder.number}: {len(labelled):,} sentences")
                if not self._train_members(folder, labelled, synthetic):
                    break
                self._publish(folder, labelled, synthetic)
                plot_rounds(self._rounds(), title, workdir.curves)
            if folder.number:
                self._folders[folder.number - 1].remove_weights()

        rounds = self._rounds()
        plot_rounds(rounds, title, workdir.curves)
        final = {part: rounds[-1][part] for part in ("dev", "test")}
        final["caveats"] = score_caveats(config, self.gold)
        about = {"policy": config.active.policy, **describe_run(config, workdir)}
        workdir.finish(final | {"supervised": None, "rounds": rounds} | about)
        self._folders[len(rounds) - 1].remove_weights()

    def _rounds(self) -> list[dict[str, Any]]:
        return [scores for folder in self._folders if (scores := folder.scores())]

    def _unlabelled(self, labelled: list[int]) -> dict[int, Sentence]:
        """The rest of the training set by index, without its labels."""
        rest = sorted(set(range(len(self.gold.train))) - set(labelled))
        return {i: without_labels(self.gold.train[i]) for i in rest}

    def _select(self, number: int, labelled: list[int], synthetic: list[Sentence]) -> Selection:
        config, pool = self.config, self._unlabelled(labelled)
        rng = np.random.default_rng([config.seed, _QUERY, number])
        if number == 0 or config.active.policy == "random":
            scores = [0.0] * len(pool)
        else:
            log.info(f"Scoring the {len(pool):,} sentences that have no labels yet.")
            members = range(plan.members(config, number - 1, len(self.sizes)))
            committee = [self._tagger(self._folders[number - 1], member) for member in members]
            scores = [s for s, _ in scored(config.active.policy, committee, pool.values(), rng)]
        queried = np.array(list(pool))[best_first(scores, rng)[: self.sizes[number]]].tolist()
        if config.seqmix.variant == "none":
            return Selection(queried, [])
        known = [*synthetic, *(self.gold.train[index] for index in labelled)]
        # Made anew in each round, so that GPT-2 takes no memory during training.
        outcome = SeqMix(config.seqmix, self._lexicon, config.model.precision).generate(
            [self.gold.train[index] for index in queried], [config.seed, _MIX, number], known=known
        )
        return Selection(queried, [mixed.sentence for mixed in outcome.accepted])

    @functools.cached_property
    def _lexicon(self) -> Lexicon:
        return load_lexicon(self._encoder, self.gold.train)  # It reads words, and no labels.

    def _train_members(
        self, folder: RoundFolder, labelled: list[int], synthetic: list[Sentence]
    ) -> bool:
        """False if the queries have used up the raw text that the method needs."""
        try:
            for member in range(plan.members(self.config, folder.number, len(self.sizes))):
                self._train(folder, member, labelled, synthetic)
        except EmptyPoolError:
            if not folder.number:
                raise
            log.warning(
                f"The sentences without labels leave the method {self.method.name} nothing to "
                f"draw, so the loop ends after round {folder.number - 1}."
            )
            return False
        return True

    def _train(
        self, folder: RoundFolder, member: int, labelled: list[int], synthetic: list[Sentence]
    ) -> None:
        started, workdir, number = time.monotonic(), folder.member(member), folder.number
        if workdir.result():
            return
        start = self._folders[number - 1].member(member).model if number else None
        config = plan.round_config(
            self.config, number, member, len(labelled), len(self.sizes), start
        )
        encoder = Encoder(config.model) if number else self._encoder
        revealed = dataclasses.replace(self.gold, train=[self.gold.train[i] for i in labelled])
        pool = None
        if self.config.method != "supervised" or number == member == 0:  # Which warns once.
            rest = list(self._unlabelled(labelled).values())
            pool = read_pool(config, revealed, workdir.pool, rest, resumes=workdir.has_progress())
        overview.describe_pool(config, pool, self.method, encoder.mix_layers)
        workdir.create()
        # Without dev, a job keeps its last weights, and so spends no labels outside the budget.
        gold = dataclasses.replace(revealed, dev=[], test=[])
        Job(
            config=config,
            method=self.method,
            encoder=encoder,
            gold=gold,
            workdir=workdir,
            pool=pool,
            synthetic=synthetic,
        ).run({}, started)

    def _tagger(self, folder: RoundFolder, member: int = 0) -> Tagger:
        return Tagger.load(folder.member(member).model, self.config.model.precision)

    def _publish(self, folder: RoundFolder, labelled: list[int], synthetic: list[Sentence]) -> None:
        """Scores the round, and makes its model and sentences those of the work folder."""
        gold, workdir, tagger = self.gold, self.workdir, self._tagger(folder)
        train = [gold.train[index] for index in labelled]
        dev, test = list(tagger.tag(gold.dev)), list(tagger.tag(gold.test))
        scores = {
            "dev": score(gold.dev, dev) if dev else None,
            "test": score(gold.test, test) if test else None,
        }
        copy_folder(folder.member(0).model, workdir.model)
        workdir.write_gold(train, gold.dev, gold.test, synthetic)
        if test:
            workdir.write_sentences(workdir.test_predictions.name, test)
        workdir.write_metrics(joined_metrics(self._folders[: folder.number + 1]))
        folder.write_scores(
            {
                "round": folder.number,
                "sentences": len(train),
                "words": sum(len(sentence.offsets) for sentence in train),
                "synthetic": len(synthetic),
                "steps": folder.steps_done(),
                **scores,
            }
        )
        said = [f"{part} F1 {100 * found['f1']:.1f}" for part, found in scores.items() if found]
        log.info(f"With {len(train):,} sentences: {', '.join(said) or 'nothing to score on'}")
