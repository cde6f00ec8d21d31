from collections import Counter

import numpy as np
import pytest
from tokenizers import Tokenizer, models

from mixcct_jax.batches.draw import Draw, Labelled
from mixcct_jax.batches.labels import PseudoLabels, likeliest_classes, one_hot
from mixcct_jax.batches.noise import Noise
from mixcct_jax.batches.pieces import SpecialIds, Splitter
from mixcct_jax.encoder import Encoder
from mixcct_jax.training.examples import tagged_windows
from tests import tiny

LABELS = ("O", "B-LOC", "I-LOC", "B-PER", "I-PER")
GOLD = ["Ada/B-PER left Lima/B-LOC", "Alan/B-PER Turing/I-PER saw Lima/B-LOC today"]


@pytest.fixture(scope="module")
def splitter(toy):
    return Encoder(toy.model).splitter


def windows(splitter, texts):
    return list(tagged_windows(map(tiny.sentence, texts), splitter, LABELS))


def labelled(splitter, texts):
    return [Labelled(x, one_hot(tags, 5)) for x, tags in windows(splitter, texts)]


def noise(splitter, pool=(), swaps=0, masking=0):
    gold = windows(splitter, GOLD)
    return Noise(gold, windows(splitter, pool), splitter, classes=5, swaps=swaps, masking=masking)


def content(sentence):
    example, targets = sentence
    return tuple(example.ids), tuple(example.starts), tuple(map(tuple, targets))


def outcomes(make_noisy, sentence, pseudo=None):
    noisy = make_noisy(Draw([sentence] * 1000), np.random.default_rng(0), pseudo)
    return Counter(map(content, noisy.gold))


def test_swaps_take_each_different_mention_of_gold_and_pseudo_labels_equally(splitter):
    found = ["San/B-LOC Remo/I-LOC", "in Quito/B-LOC", "to Quito/B-LOC"]
    kept = [likeliest_classes(0.9 * each.targets + 0.02) for each in labelled(splitter, found)]
    pseudo = PseudoLabels.join(np.arange(3), kept)
    make_noisy = noise(splitter, ["San Remo", "in Quito", "to Quito", "Oslo/B-LOC"], swaps=1)
    [first, _] = labelled(splitter, GOLD)
    people = ["Ada/B-PER", "Alan/B-PER Turing/I-PER"]
    places = ["Lima/B-LOC", "San/B-LOC Remo/I-LOC", "Quito/B-LOC"]
    for known, count in [(None, 1), (pseudo, 3)]:
        texts = [f"{person} left {place}" for person in people for place in places[:count]]
        even = {content(each): 1000 / len(texts) for each in labelled(splitter, texts)}
        assert outcomes(make_noisy, first, known) == pytest.approx(even, rel=0.2)


def test_only_the_given_share_is_swapped(splitter):
    [ada] = labelled(splitter, ["we met Ada/B-PER"])
    unchanged = outcomes(noise(splitter, swaps=0.3), ada)[content(ada)]
    assert unchanged == pytest.approx(850, abs=35)  # Half of the swaps draw Ada again.
    assert outcomes(noise(splitter), ada) == {content(ada): 1000}


@pytest.mark.parametrize(("max_length", "lengths"), [(6, {5}), (7, {5, 7})])
def test_a_swap_never_outgrows_a_window(splitter, max_length, lengths):
    narrow = Splitter(splitter.tokenizer, splitter.special, max_length)
    [ada] = labelled(narrow, ["Ada/B-PER left today"])
    make_noisy = Noise(windows(splitter, GOLD), [], narrow, classes=5, swaps=1, masking=0)
    assert {len(ids) for ids, _, _ in outcomes(make_noisy, ada)} == lengths


def test_soft_labels_are_not_swapped(splitter):
    [(example, targets), _] = labelled(splitter, GOLD)
    soft = Labelled(example, 0.8 * targets + 0.2 * targets[::-1])
    assert outcomes(noise(splitter, swaps=1), soft) == {content(soft): 1000}


def test_made_up_and_cut_mentions_are_not_swapped_in(splitter):
    narrow = Splitter(splitter.tokenizer, splitter.special, 6)
    cut = "we left today San/B-LOC Remo/I-LOC"
    gold, pool = windows(narrow, [cut, "in Lima/B-LOC"]), windows(narrow, [cut, "to Oslo/B-LOC"])
    [made_up] = labelled(narrow, ["Ada/B-PER in Quito/B-LOC"])
    assert len(gold) == len(pool) == 3
    pseudo = PseudoLabels.join(np.arange(3), [likeliest_classes(one_hot(t, 5)) for _, t in pool])
    make_noisy = Noise([*gold, made_up], pool, splitter, classes=5, swaps=1, masking=0)
    expected = labelled(splitter, ["Ada/B-PER in Lima/B-LOC", "Ada/B-PER in Oslo/B-LOC"])
    assert outcomes(make_noisy, made_up, pseudo).keys() == set(map(content, expected))


def test_masking_hides_a_share_of_every_stream_and_keeps_ends_labels_and_originals(splitter):
    clean = labelled(splitter, [GOLD[1]] * 900)
    pairs = list(zip(clean[300:600], clean[600:], strict=True))
    draw, before = Draw(clean[:300], pairs, 0.7, clean[300:]), content(clean[0])
    noisy = noise(splitter, masking=0.2)(draw, np.random.default_rng(0), None)
    a, b = zip(*noisy.pairs, strict=True)
    assert list(map(id, noisy.unmixed)) == list(map(id, a + b)) and noisy.lam == 0.7
    assert set(map(content, clean)) == {before}
    for stream in (noisy.gold, a, b):
        ids = np.array([each.example.ids for each in stream])
        hidden = ids == tiny.VOCABULARY.index("[MASK]")
        assert np.all(hidden | (ids == before[0])) and not hidden[:, [0, -1]].any()
        assert hidden[:, 1:-1].mean() == pytest.approx(0.2, abs=0.03)
        assert {content(each)[1:] for each in stream} == {before[1:]}


@pytest.mark.parametrize(("piece", "mask"), [("[MASK]", 0), ("<mask>", 0), ("other", 1)])
def test_the_mask_is_the_vocabularys_own_or_its_unknown_piece(piece, mask):
    tokenizer = Tokenizer(models.WordLevel({piece: 0, "?": 1}, "?"))
    assert Splitter(tokenizer, SpecialIds(2, 3, 1, 4), 8).mask == mask
