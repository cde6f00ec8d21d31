import pytest

from mixcct_jax.corpora.prose import pool_lines, split_sentences


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("It boots. Does it last?  Yes!", ["It boots.", "Does it last?", "Yes!"]),
        ("Mine is better.The fan hums.", ["Mine is better.", "The fan hums."]),
        ("Pros\nlight and quiet", ["Pros", "light and quiet"]),
    ],
)
def test_splits(text, expected):
    assert list(split_sentences([text])) == expected


@pytest.mark.parametrize(
    "text", ["A 15.6 inch one from shop.com.", "It was 4% vs. 9%, e.g. E. coli in Dr. Li's ward."]
)
def test_does_not_split(text):
    assert list(split_sentences([text])) == [text]


def test_the_pool_keeps_4_to_80_words():
    sentences = ["Far too short !", " Just  long\tenough now ", "w " * 80, "w " * 81]
    assert list(pool_lines(sentences)) == ["Just long enough now", " ".join("w" * 80)]
