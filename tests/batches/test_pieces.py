import itertools

import numpy as np
import pytest

from mixcct_jax.model.tokenizer import read_splitter
from tests import tiny


@pytest.fixture(scope="module")
def splitter(toy):
    return read_splitter(toy.model.encoder, None, 16)


def pieces(example):
    return [tiny.VOCABULARY[piece] for piece in example.ids]


def test_words_are_aligned_by_index_and_not_by_markers(splitter):
    [[example]] = splitter.split([["IL-6", "Turing", "was"]])
    assert pieces(example) == ["[CLS]", "I", "##L", "-", "6", "Tur", "##ing", "was", "[SEP]"]
    assert example.starts.tolist() == [1, 5, 7]


@pytest.mark.parametrize("word", ["", "\u200b", "\u00a0", "\u00ad", "\ufeff", "\ufffd", "☃"])
def test_a_word_without_pieces_becomes_unknown(splitter, word):
    [[example]] = splitter.split([["in", word, "Lima"]])
    assert pieces(example) == ["[CLS]", "in", "[UNK]", "Lima", "[SEP]"]


def test_a_literal_special_token_is_text(splitter):
    [[example]] = splitter.split([["[SEP]"]])
    assert pieces(example) == ["[CLS]", "[", "S", "##E", "##P", "]", "[SEP]"]


def test_an_empty_sentence_has_no_window(splitter):
    assert [len(windows) for windows in splitter.split([["in"], [], ["Lima"]])] == [1, 0, 1]


@pytest.mark.parametrize("overlap", [False, True])
def test_windows_hold_every_word_whatever_its_length(splitter, overlap):
    rng = np.random.default_rng(0)
    words = [*rng.choice(["and", "Turing", "abcdefg", "a/" * 400], 300, p=[0.6, 0.2, 0.1, 0.1])]
    first_pieces = {"and": "and", "Turing": "Tur"}
    [windows] = splitter.split([words], overlap)
    assert (windows[0].first_word, windows[-1].words.stop) == (0, len(words))
    for window in windows:
        assert len(window.ids) <= 16
        found = [pieces(window)[start] for start in window.starts]
        assert found == [first_pieces.get(word, "a") for word in words[window.words]]
    shared = [a.words.stop - b.first_word for a, b in itertools.pairwise(windows)]
    assert min(shared) == 0
    assert max(shared) == (3 if overlap else 0)
