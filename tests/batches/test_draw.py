import dataclasses

import numpy as np
import pytest

from mixcct_jax.batches.draw import Sampler
from mixcct_jax.batches.labels import PseudoLabels, likeliest_classes, on_every_piece
from mixcct_jax.batches.pieces import Example
from mixcct_jax.training.methods import MIXCCT


def numbered(count):
    """One-word examples whose piece id is their index, and whose tag is B."""
    return [(Example(np.array([2, n, 3]), np.array([1])), np.array([1])) for n in range(count)]


def number(sentence):
    return int(sentence.example.ids[1])


JOINT = Sampler(
    compose=MIXCCT.draw,
    gold=numbered(10),
    pool=numbered(40),
    matched=np.arange(0, 40, 4),
    classes=3,
    batch_size=4,
    seed=(0, 1),
)


def summary(draw):
    return [number(s) for s in draw.gold], [tuple(map(number, p)) for p in draw.pairs], draw.lam


def test_a_draw_depends_on_seed_and_step_alone():
    forwards = [summary(JOINT.draw(step)) for step in range(6)]
    assert forwards == [summary(JOINT.draw(step)) for step in reversed(range(6))][::-1]
    other = summary(dataclasses.replace(JOINT, seed=(1, 1)).draw(0))
    assert all(a != b for a, b in zip(other, forwards[0], strict=True))


def test_each_pass_takes_every_sentence_once_in_a_new_order():
    draws = [JOINT.draw(step) for step in range(10)]
    first, second, *_ = np.reshape([number(s) for draw in draws for s in draw.gold], (4, 10))
    assert sorted(first) == sorted(second) == list(range(10))
    assert first.tolist() != second.tolist()
    assert sorted(number(a) for draw in draws for a, _ in draw.pairs) == list(range(40))


def test_partners_are_other_sentences_with_a_match():
    steps = np.array([summary(JOINT.draw(step))[1] for step in range(200)])
    assert set(steps[..., 1].ravel()) == set(JOINT.matched)
    assert not any(set(pairs[:, 0]) & set(pairs[:, 1]) for pairs in steps)


@pytest.mark.parametrize("size", [1, 2, 3])
def test_fewer_sentences_than_a_batch_still_fill_it(size):
    sampler = dataclasses.replace(JOINT, gold=numbered(size), pool=numbered(size), matched=None)
    gold, pairs, _ = summary(sampler.draw(3))
    assert len(gold) == len(pairs) == 4
    assert all((a != b) == (size > 1) for a, b in pairs)


def test_lambda_is_folded_beta():
    lams = [JOINT.draw(step).lam for step in range(1500)]
    assert min(lams) >= 0.5
    assert np.mean(lams) == pytest.approx(0.78, abs=0.015)


@pytest.mark.parametrize("has_matches", [True, False])
def test_exactly_the_examples_due_are_pseudo_labelled(has_matches):
    sampler = JOINT if has_matches else dataclasses.replace(JOINT, matched=None)
    due = sampler.due(range(2, 5))
    soft = {index: np.float32([[index / 100, 0.5, 0.5 - index / 100]]) for index in due}
    pseudo, used = PseudoLabels.join(due, [*map(likeliest_classes, soft.values())]), set()
    for a, b in (pair for step in range(2, 5) for pair in sampler.draw(step, pseudo).pairs):
        for side in (a,) if has_matches else (a, b):
            np.testing.assert_array_equal(side.targets, soft[number(side)])
            used.add(number(side))
        assert (b.targets.tolist() == [[0, 1, 0]]) == has_matches
    assert used == set(due)
    with pytest.raises(KeyError):
        sampler.draw(5, pseudo)


def test_pseudo_labels_of_two_hundred_types_stay_small():
    words = np.random.default_rng(0).dirichlet(np.full(401, 0.005), 50).astype(np.float32)
    pseudo = PseudoLabels.join(np.array([7]), [likeliest_classes(words)])
    assert sum(array.nbytes for array in vars(pseudo).values()) < words.nbytes / 10
    likeliest = words >= np.sort(words)[:, [-16]]
    np.testing.assert_array_equal(pseudo.targets(7, 401)[likeliest], words[likeliest])
    np.testing.assert_allclose(pseudo.targets(7, 401).sum(1), 1, atol=1e-5)


def test_later_pieces_continue_the_words_entity():
    example = Example(np.zeros(5), np.array([1, 3]))
    found = on_every_piece(example, np.array([[0.25, 0.5, 0.25], [0, 1, 0]]))
    assert found.tolist() == [[0, 0, 0], [0.25, 0.5, 0.25], [0.25, 0, 0.75], [0, 1, 0], [0, 0, 0]]
