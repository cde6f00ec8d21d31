import numpy as np
import pytest
from tokenizers import Tokenizer, models

from mixcct_jax.batches.draw import Draw, Labelled
from mixcct_jax.batches.labels import one_hot
from mixcct_jax.batches.masking import masked
from mixcct_jax.batches.pieces import SpecialIds, Splitter
from mixcct_jax.encoder import Encoder
from mixcct_jax.training.examples import tagged_windows
from tests import tiny

LABELS = ("O", "B-LOC", "I-LOC", "B-PER", "I-PER")
TEXT = "Alan/B-PER Turing/I-PER saw Lima/B-LOC today"


def content(sentence):
    example, targets = sentence
    return tuple(example.ids), tuple(example.starts), tuple(map(tuple, targets))


def test_masking_hides_a_share_of_every_stream_and_keeps_ends_labels_and_originals(toy):
    splitter = Encoder(toy.model).splitter
    windows = tagged_windows(map(tiny.sentence, [TEXT] * 900), splitter, LABELS)
    clean = [Labelled(example, one_hot(tags, 5)) for example, tags in windows]
    pairs = list(zip(clean[300:600], clean[600:], strict=True))
    draw, before = Draw(clean[:300], pairs, 0.7, clean[300:]), content(clean[0])
    noisy = masked(draw, np.random.default_rng(0), share=0.2, mask=splitter.mask)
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
