from dataclasses import replace

import pytest

from mixcct_jax.text.sentence import Entity
from mixcct_jax.text.splits import hold_out_dev, take_fraction
from mixcct_jax.text.words import sentence_from_text


def corpus(size, per_document=None):
    letters = str.maketrans("0123456789", "abcdefghij")  # Numbers alone would make near-repeats.
    texts = [f"Lima {n}".translate(letters) for n in range(size)]
    sentences = [sentence_from_text(x, [Entity(0, 4, "LOC")], id=n) for n, x in enumerate(texts)]
    return [replace(s, document=per_document and s.id // per_document) for s in sentences]


def test_fractions_are_nested_ordered_and_set_by_the_seed():
    sentences = corpus(2436)
    small, large = (take_fraction(sentences, fraction, seed=1) for fraction in (0.2, 0.5))
    assert len(small) == 487
    assert set(small) < set(large)
    assert small == sorted(small, key=lambda s: s.id)
    assert small == take_fraction(sentences, 0.2, seed=1) != take_fraction(sentences, 0.2, seed=2)
    assert take_fraction(sentences, 1.0, seed=1) == sentences


def test_whole_documents_are_held_out_and_stay_put_as_data_grows():
    train, dev = hold_out_dev(corpus(500, per_document=5), 0.2)
    assert len(train) + len(dev) == 500
    assert 50 <= len(dev) <= 150
    assert not {s.document for s in train} & {s.document for s in dev}
    _, later_dev = hold_out_dev(corpus(1000, per_document=5), 0.2)
    assert [s for s in later_dev if s.id < 500] == dev


def test_with_few_documents_sentences_are_held_out():
    train, dev = hold_out_dev(corpus(200, per_document=100), 0.2)
    assert {s.document for s in train} == {s.document for s in dev} == {0, 1}


@pytest.mark.parametrize(
    "sentences", [corpus(4), corpus(1) + [replace(s, entities=()) for s in corpus(200)[1:]]]
)
def test_too_few_sentences_or_entities_leave_dev_empty(sentences):
    assert hold_out_dev(sentences, 0.2) == (sentences, [])
