"""Pairs, mixes and filters until the budget of synthetic sentences is met."""

import dataclasses
import functools
import itertools
import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np

from mixcct_jax.config import Precision, SeqMixConfig, flag
from mixcct_jax.encoder import Encoder
from mixcct_jax.messages import log
from mixcct_jax.model.gpt2 import LanguageModel, read_size
from mixcct_jax.model.pretrained import Pretrained
from mixcct_jax.seqmix.fit import Fit
from mixcct_jax.seqmix.lexicon import Lexicon
from mixcct_jax.seqmix.mixing import Mixed, mix
from mixcct_jax.seqmix.pairing import Pairs
from mixcct_jax.text.sentence import Sentence
from mixcct_jax.text.tags import to_tags

ATTEMPTS = 15  # Pairs to try for each sentence of the budget.
PERCENTILE_SAMPLE = 500  # Gold sentences that a percentile is taken from.
_PAIRS_AT_ONCE = 64


@dataclass
class Outcome:
    budget: int
    pairs: Pairs
    limits: tuple[float, float] | None = None  # On perplexity.
    tried: int = 0  # Pairs.
    judged: int = 0  # The new sentences that they gave.
    accepted: list[Mixed] = field(default_factory=list)


@dataclass(frozen=True)
class SeqMix:
    config: SeqMixConfig
    lexicon: Lexicon
    precision: Precision = "auto"
    name_flag: Callable[[str], str] = flag  # How messages spell a setting.

    @functools.cached_property
    def language_model(self) -> LanguageModel:
        return LanguageModel(_source(self.config, self.name_flag), self.precision)

    def generate(
        self,
        sentences: Sequence[Sentence],
        seed: Sequence[int],
        budget: int | None = None,
        known: Sequence[Sentence] = (),
    ) -> Outcome:
        """Mixes `sentences`, and says how it went. No output repeats them, `known` or another."""
        # What is synthetic already is not mixed again.
        tags = [[] if sentence.soft_labels else to_tags(sentence) for sentence in sentences]
        gold = list(itertools.compress(sentences, tags))
        if budget is None:
            budget = math.floor(self.config.rate * len(gold) + 1e-9)
        outcome = Outcome(budget, Pairs(tags, self.config))
        pair_rng, lam_rng, sample_rng = np.random.default_rng(list(seed)).spawn(3)
        if budget and outcome.pairs.count:
            outcome.limits = self._limits(gold, sample_rng)
        seen = {tuple(sentence.words) for sentence in itertools.chain(sentences, known)}
        labelled = gold + [sentence for sentence in known if not sentence.soft_labels]
        fit = Fit(self.lexicon.words, labelled) if self.config.candidates == "fitting" else None
        remaining = outcome.pairs.sample(pair_rng, ATTEMPTS * budget)
        while len(outcome.accepted) < budget and (
            pairs := list(itertools.islice(remaining, min(budget, _PAIRS_AT_ONCE)))
        ):
            lams = lam_rng.beta(self.config.alpha, self.config.alpha, len(pairs)).round(4).tolist()
            new = []
            for mixed in mix(sentences, pairs, lams, self.lexicon, fit):
                if tuple(mixed.sentence.words) not in seen:
                    seen.add(tuple(mixed.sentence.words))
                    new.append(mixed)
            outcome.tried += len(pairs)
            outcome.judged += len(new)
            outcome.accepted += self._passing(new, outcome.limits)
        self._report(outcome, len(gold))
        del outcome.accepted[budget:]
        return outcome

    def _perplexities(self, sentences: Iterable[Sentence]) -> np.ndarray:
        return self.language_model.perplexities([" ".join(s.words) for s in sentences])

    def _limits(self, gold: list[Sentence], rng: np.random.Generator) -> tuple[float, float] | None:
        config = self.config
        if config.filter == "percentile":
            sample = (gold[index] for index in rng.permutation(len(gold))[:PERCENTILE_SAMPLE])
            return 0.0, float(np.percentile(self._perplexities(sample), config.percentile))
        return (config.min_perplexity, config.max_perplexity) if config.filter == "range" else None

    def _passing(self, new: list[Mixed], limits: tuple[float, float] | None) -> list[Mixed]:
        if limits is None or not new:
            return new
        perplexities = self._perplexities(mixed.sentence for mixed in new).tolist()
        return [
            dataclasses.replace(mixed, perplexity=perplexity)
            for mixed, perplexity in zip(new, perplexities, strict=True)
            if limits[0] <= perplexity <= limits[1]
        ]

    def _report(self, outcome: Outcome, gold: int) -> None:
        passed, pairs = len(outcome.accepted), outcome.pairs
        text = (
            f"SeqMix ({self.config.variant}): found {pairs.count:,} pairs among "
            f"{pairs.sentences:,} of {gold:,} sentences, and tried {outcome.tried:,}. "
            f"Of {outcome.judged:,} new sentences, {passed:,} passed"
        )
        rule = "perplexity {:,.0f} to {:,.0f}".format(*outcome.limits) if outcome.limits else None
        text += f" ({rule or 'no filter'})" * bool(outcome.tried)
        log.info(f"{text}. Kept {min(passed, outcome.budget):,} of the {outcome.budget:,} wanted.")
        if passed < outcome.budget or not outcome.budget:
            log.info(self._advice(outcome))

    def _advice(self, outcome: Outcome) -> str:
        def option(name: str) -> str:
            return self.name_flag(f"seqmix.{name}")

        config = self.config
        if not outcome.budget:
            return f"So few sentences leave no budget. Raise {option('rate')}."
        other = "percentile, which suits any domain" if config.filter == "range" else "none"
        on_filter = f"The filter rejected most. Try {option('filter')} {other}."
        if outcome.judged >= outcome.budget:
            return on_filter
        ways = [f"a lower {option('density')} than {config.density:.2g}"]
        if config.variant != "whole-sequence":
            ways.append(f"another {option('window')} than {config.window}")
        if config.variant != "sub-sequence":
            ways.append(f"{option('variant')} sub-sequence")
        on_pairs = (
            f"Few pairs are normal where entities are sparse. For more, try {', or '.join(ways)}."
        )
        return f"{on_filter} " * (2 * len(outcome.accepted) < outcome.judged) + on_pairs


def _source(config: SeqMixConfig, name_flag: Callable[[str], str]) -> Pretrained:
    return Pretrained(config.language_model, "language model", name_flag("seqmix.language_model"))


def check_language_model(config: SeqMixConfig) -> None:
    if config.variant != "none" and config.filter != "none":
        read_size(_source(config, flag))


def load_lexicon(encoder: Encoder, text: Iterable[Sentence]) -> Lexicon:
    return Lexicon(encoder.splitter, encoder.piece_embeddings(), text)
