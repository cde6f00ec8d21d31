import itertools
from collections import Counter

import numpy as np
import pytest

from mixcct_jax import SeqMixConfig
from mixcct_jax.seqmix.pairing import Pairs, Span


def tags(letters):
    return ["O" if letter == "O" else f"{letter}-X" for letter in letters]


def all_pairs(sentences, **settings):
    pairs = Pairs([tags(s) for s in sentences], SeqMixConfig(**settings))
    found = list(pairs.sample(np.random.default_rng(0), 10**6))
    assert len(found) == len(set(map(frozenset, found))) == pairs.count
    return found


def spans_of_first(pairs):
    return {(span.start, span.stop) for span in itertools.chain(*pairs) if span.sentence == 0}


def test_windows_are_dense_anywhere_and_cut_no_mention():
    pairs = all_pairs(["OBIOOBIIIOOBB", "BBB"], variant="sub-sequence", window=3, density=2 / 3)
    # One begins on an O, and one ends the sentence. None fits the mention of four words.
    assert spans_of_first(pairs) == {(0, 3), (1, 4), (10, 13)}


@pytest.mark.parametrize(("window", "density", "needed"), [(5, 0.6, 3), (3, 2 / 3, 2), (5, 0.2, 1)])
def test_the_density_is_tested_in_whole_words(window, density, needed):
    for entities, expected in [(needed, 1), (needed - 1, 0)]:
        sentence = "B" * entities + "O" * (window - entities)
        pairs = all_pairs([sentence] * 2, variant="sub-sequence", window=window, density=density)
        assert len(pairs) == expected


def test_whole_sentences_pair_by_length_and_density():
    pairs = all_pairs(
        ["BIO", "OBB", "BOO", "BIIO", "BBBOOO", "BBBOOO", ""], variant="whole-sequence"
    )
    assert pairs == [(Span(0, 0, 3), Span(1, 0, 3))]


def test_constrained_windows_have_equal_labels():
    pairs = all_pairs(["BIO", "OBIO", "BBO"], variant="label-constrained")
    assert pairs == [(Span(0, 0, 3), Span(1, 1, 4))]


def test_a_sentence_is_not_paired_with_itself():
    assert all_pairs(["BBBBBB", "OOO"], variant="sub-sequence") == []


def test_a_sentence_with_many_windows_parents_no_more_than_its_share():
    pairs = Pairs([tags("B" * 200), *[tags("BBO")] * 50], SeqMixConfig(variant="sub-sequence"))
    drawn = list(pairs.sample(np.random.default_rng(0), 300))
    assert 250 < len(drawn) == len(set(map(frozenset, drawn))) <= 300
    assert all(first.sentence != second.sentence for first, second in drawn)
    assert max(Counter(span.sentence for span in itertools.chain(*drawn)).values()) < 30
