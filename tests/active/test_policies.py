import itertools
import math
from collections import Counter

import numpy as np
import pytest

from mixcct_jax.active import policies, suggest
from mixcct_jax.text.dictionary import Dictionary
from mixcct_jax.text.repeats import Seen
from mixcct_jax.text.words import sentence_from_text


def rng(seed=0):
    return np.random.default_rng(seed)


def test_token_entropy():
    assert policies.token_entropy(np.full((4, 9), 1 / 9)) == pytest.approx(math.log(9))
    assert policies.token_entropy(np.float32([[1, 0], [0.5, 0.5]])) == pytest.approx(
        math.log(2) / 2
    )


def test_vote_entropy():
    first, second = np.float32([[0.6, 0.4, 0]] * 5), np.float32([[0, 0.9, 0.1]] * 5)
    assert policies.vote_entropy([first, first, first**2]) == 0
    assert policies.vote_entropy([first, second, first]) == pytest.approx(0.636514, abs=1e-6)


def test_least_confidence_still_ranks_where_the_product_underflows():
    assert policies.least_confidence(np.float32([[0.5, 0.5], [0.2, 0.8]])) == pytest.approx(
        -math.log(0.4)
    )
    shorter, longer = (policies.least_confidence(np.full((n, 2), 0.5)) for n in (2000, 2001))
    assert shorter < longer < math.inf


def test_ties_are_broken_by_the_seed():
    orders = [policies.best_first([0, 1, 0, 0, 0, 2], rng(seed)).tolist() for seed in (0, 0, 1)]
    assert all(order[:2] == [5, 1] for order in orders)
    assert orders[0] == orders[1] != orders[2]


def test_near_repeats_are_those_that_comparing_all_finds():
    draw, seen, sets = rng(), Seen(), []
    verdicts = Counter()
    for _ in range(400):
        words = frozenset(map(str, draw.choice(14, draw.integers(1, 11), replace=False)))
        expected = any(10 * len(words & other) >= 7 * len(words | other) for other in sets)
        assert seen.resembles(words) == expected
        verdicts[expected] += 1
        seen.add(words)
        sets.append(words)
    assert min(verdicts[True], verdicts[False]) > 50


def test_what_is_labelled_blank_or_repeated_is_skipped_and_counted():
    pool = [
        *["I don't care", "The BATTERY life is really great!", "Order 123 was shipped"],
        *["...", "", "A new one", "a NEW one.", "The screen is great"],
    ]
    labelled = ["I do n't care", "The battery life is great", "Order 9 was shipped"]
    counts = Counter()
    left = suggest.unlabelled(*(map(sentence_from_text, t) for t in (pool, labelled)), counts)
    assert [sentence.text for sentence in left] == ["A new one", "The screen is great"]
    assert sorted(counts.values()) == [1, 2, 2, 3]


def test_the_best_are_kept_across_chunks_without_near_repeats(monkeypatch):
    monkeypatch.setattr(suggest, "_CHUNK", 3)
    texts = {5: "a b c d e", 9: "a b c d e f", 1: "g", 7: "h", 2: "i", 8: "a b c d f", 3: "j"}
    scored = ((score, sentence_from_text(text)) for score, text in texts.items())
    assert [score for score, _ in suggest.highest(scored, 3, rng())] == [9, 7, 3]


def test_a_first_batch_covers_each_type_each_topic_and_unmatched_text():
    topics = ["rain cloud storm", "train rail ticket", "bread oven flour"]
    fillers = ["".join(letters) for letters in itertools.product("qwxz", repeat=4)]
    texts = [f"Lima {topics[0]} {a} {b}" for a, b in zip(fillers[:60], fillers[60:], strict=False)]
    texts += [f"Lima {topics[1]} {fillers[n]} {fillers[n + 1]}" for n in range(200, 220, 2)]
    texts += [f"{topics[2]} {fillers[n]}" for n in range(230, 235)] + ["Ada came"]
    terms = Dictionary({"lima": "LOC", "ada": "PER"})
    batch = suggest.first_batch(map(sentence_from_text, texts), terms, 4, rng())
    assert all(any(topic in sentence.text for sentence in batch) for topic in topics)
    assert sorted([e.type for e in s.entities] for s in batch) == [[], ["LOC"], ["LOC"], ["PER"]]
