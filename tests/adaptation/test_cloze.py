import numpy as np
import pytest

from mixcct_jax.adaptation.cloze import fill_rows, make_clozes
from mixcct_jax.model.tokenizer import read_splitter
from tests import tiny

WIDTH = 32


@pytest.fixture
def splitter(tmp_path):
    return read_splitter(str(tiny.write_encoder(tmp_path)), None, WIDTH)


def pool_and_rows(count):
    rng = np.random.default_rng(0)
    pool = [tiny.labelled(rng, words) for words in rng.integers(1, 10, count)]
    return pool, fill_rows(np.array([len(each.example.ids) for each in pool]), WIDTH, rng)


def test_a_pass_has_each_example_once_and_no_row_overflows():
    rng, lengths = np.random.default_rng(0), np.array([WIDTH, *range(3, WIDTH + 1)])
    rows = fill_rows(lengths, WIDTH, rng)
    assert sorted(np.concatenate(rows)) == list(range(len(lengths)))
    assert len(rows) < len(lengths)
    assert all(0 < lengths[row].sum() <= WIDTH for row in rows)
    assert np.concatenate(fill_rows(lengths, WIDTH, rng)).tolist() != np.concatenate(rows).tolist()


def test_a_fifth_of_the_text_is_asked_for_and_most_of_that_is_masked(splitter):
    pool, contents = pool_and_rows(2000)
    [cloze] = make_clozes(pool, contents, splitter, (1, len(contents)), np.random.default_rng(0))
    text = np.concatenate([pool[index].example.ids for index in np.concatenate(contents)])
    asked, answers = cloze.asked[cloze.weights > 0], cloze.answers[cloze.weights > 0]
    assert len(set(asked)) == len(asked) == pytest.approx(0.2 * (len(text) - 2 * len(pool)), abs=1)
    assert answers.min() > splitter.mask  # The special pieces have the lowest ids.
    shown = cloze.rows.ids.flat[asked]
    assert np.mean(shown == splitter.mask) == pytest.approx(0.8, abs=0.02)
    assert np.mean(shown == answers) == pytest.approx(0.1, abs=0.02)
    cloze.rows.ids.flat[asked] = answers
    assert cloze.rows.ids[cloze.rows.keys].tolist() == text.tolist()


def test_each_asked_piece_weighs_the_same_even_if_a_device_has_none(splitter):
    pool, contents = pool_and_rows(20)
    clozes = make_clozes(pool, contents[:3], splitter, (4, 2), np.random.default_rng(0))
    weights = np.stack([cloze.weights for cloze in clozes])
    assert weights.any(1).tolist() == [True, True, True, False]
    assert weights[weights > 0] == pytest.approx(1 / np.count_nonzero(weights))
