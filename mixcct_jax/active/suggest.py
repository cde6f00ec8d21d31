"""Picks sentences for people to label: the most uncertain ones, or a varied first batch."""

import heapq
import itertools
import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator

import numpy as np

from mixcct_jax.active.policies import best_first, effort
from mixcct_jax.text.dictionary import Dictionary
from mixcct_jax.text.language import stop_words
from mixcct_jax.text.repeats import Seen, word_set
from mixcct_jax.text.sentence import Sentence
from mixcct_jax.text.words import content_words, is_unspaced

_CHUNK = 10_000  # Scored sentences in memory at once, beside the shortlist.
_SHORTLIST = 4  # Times the number wanted, as a later sentence can displace several near-repeats.
_FEWEST_WORDS = 4  # In a whole sentence, less numbers and single letters.
_SAMPLE = 50_000  # Sentences of a larger pool that a first batch is chosen from.

Scored = tuple[float, Sentence]


def unlabelled(
    pool: Iterable[Sentence], labelled: Iterable[Sentence], counts: Counter[str]
) -> Iterator[Sentence]:
    """The sentences that could be suggested. `counts` gets how many there were of each kind."""
    known, labelled_texts, texts = Seen(), set(), set()
    for sentence in labelled:
        known.add(word_set(sentence))
        labelled_texts.add(_fingerprint(sentence))
    for sentence in pool:
        words, fingerprint = word_set(sentence), _fingerprint(sentence)
        if not words:
            counts["blank"] += 1
        elif fingerprint in labelled_texts or known.resembles(words):
            counts["labelled already, or nearly"] += 1
        elif fingerprint in texts:
            counts["repeated"] += 1
        else:
            texts.add(fingerprint)
            counts["candidates"] += 1
            yield sentence


def whole_ones(sentences: Iterable[Sentence], count: int) -> Iterator[Sentence]:
    """Without datelines, page numbers and other fragments, unless the text has little else."""
    fragments: list[Sentence] = []
    whole = 0
    for sentence in sentences:
        if sum(map(_is_word, content_words(sentence.text))) >= _FEWEST_WORDS:
            whole += 1
            yield sentence
        elif len(fragments) < _SAMPLE:
            fragments.append(sentence)
    if whole < max(count, len(fragments) / 2):
        yield from fragments


def _is_word(word: str) -> bool:
    return word[0].isalpha() and (len(word) > 1 or is_unspaced(word))


def _fingerprint(sentence: Sentence) -> int:
    """Joined without spaces, because CoNLL files split "don't" where raw text does not."""
    return hash("".join(content_words(sentence.text)))


def highest(scored: Iterator[Scored], count: int, rng: np.random.Generator) -> list[Scored]:
    """The best first, less near-repeats of better ones."""
    shortlist: list[Scored] = []
    while chunk := list(itertools.islice(scored, _CHUNK)):
        candidates, shortlist, seen = shortlist + chunk, [], Seen()
        for index in best_first([score for score, _ in candidates], rng):
            words = word_set(candidates[index][1])
            if not seen.resembles(words):
                seen.add(words)
                shortlist.append(candidates[index])
            if len(shortlist) == _SHORTLIST * count:
                break
    return shortlist[:count]


def first_batch(
    pool: Iterable[Sentence],
    dictionary: Dictionary,
    count: int,
    rng: np.random.Generator,
    language: str | None = None,
) -> list[Sentence]:
    """Sentences with each type's terms, and without any, in turns. Each adds the most new words.

    Those without a match matter as much: they hold the entities that the dictionary lacks.
    """
    sample = [dictionary.label(s) for s in heapq.nsmallest(_SAMPLE, pool, lambda _: rng.random())]
    words = [word_set(sentence) for sentence in sample]
    frequency = Counter(itertools.chain(*words))
    # A word that occurs once says little about the rest of the pool.
    worth = {word: math.log(n) for word, n in frequency.items() if word not in stop_words(language)}

    def entry(index: int) -> tuple[float, int]:
        gain = math.fsum(worth.get(word, 0) for word in words[index])
        return -gain / effort(len(sample[index].offsets)), index

    queues = defaultdict(list)
    for index, sentence in enumerate(sample):
        for name in {entity.type for entity in sentence.entities or ()} or {""}:
            queues[name].append(entry(index))
    turns = [sorted(queues[name]) for name in sorted(queues, reverse=True)]
    chosen: list[Sentence] = []
    seen = Seen()
    while len(chosen) < count and (turns := [queue for queue in turns if queue]):
        queue = turns[0]
        # Gains only fall, so a stale entry is an upper bound, and only the top needs a recount.
        stale = heapq.heappop(queue)
        index = stale[1]
        if entry(index) != stale:
            heapq.heappush(queue, entry(index))
        elif not seen.resembles(words[index]):
            seen.add(words[index])
            chosen.append(sample[index])
            worth.update(dict.fromkeys(words[index], 0.0))
            turns = [*turns[1:], queue]
    return chosen
