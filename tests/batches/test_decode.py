import itertools

import numpy as np

from mixcct_jax.batches.decode import best_legal_tags, decode, join_windows
from mixcct_jax.batches.pieces import Example
from mixcct_jax.text.sentence import Entity, Sentence

LABELS = ("O", "B-LOC", "I-LOC", "B-B-X", "I-B-X")


def test_the_best_legal_sequence_equals_a_search_of_all():
    def legal(tags):
        names = ["O", *(LABELS[tag] for tag in tags)]
        return all(b[0] != "I" or a[2:] == b[2:] for a, b in itertools.pairwise(names))

    sequences = np.array([tags for tags in itertools.product(range(5), repeat=4) if legal(tags)])
    for p in np.random.default_rng(0).dirichlet(np.ones(5), (200, 4)):
        best = sequences[p[np.arange(4), sequences].prod(1).argmax()]
        assert best_legal_tags(p).tolist() == best.tolist()


def test_entities_have_offsets_types_and_scores():
    p = np.eye(5)[[1, 2, 1, 0, 3]] * np.array([0.9, 0.7, 0.6, 1, 1])[:, None]
    found = decode(Sentence.from_words(["San", "Remo", "Lima", "or", "x"]), p, LABELS)
    assert found.entities == (
        Entity(0, 8, "LOC", 0.8),
        Entity(9, 13, "LOC", 0.6),
        Entity(17, 18, "B-X", 1.0),
    )


def test_windows_split_their_shared_words_and_an_entity_spans_them():
    windows = [Example(np.zeros(8), np.arange(1, 7), first) for first in (0, 2, 8)]
    joined = join_windows(windows, [np.full((6, 1), number) for number in range(3)])
    assert joined.ravel().tolist() == [0] * 4 + [1] * 4 + [2] * 6

    parts = [np.eye(5)[tags] for tags in ([0, 1, 2, 2, 2, 2], [2] * 6, [2] * 5 + [0])]
    found = decode(Sentence.from_words("abcdefghijklmn"), join_windows(windows, parts), LABELS)
    assert found.entities == (Entity(2, 25, "LOC", 1.0),)
