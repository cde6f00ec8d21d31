import re

import pytest

from mixcct_jax.errors import InputError
from mixcct_jax.text import words
from mixcct_jax.text.sentence import Entity, Sentence
from mixcct_jax.text.tags import entity_types, label_names, to_tags, with_tags
from mixcct_jax.text.words import sentence_from_text


def tagged(tags):
    return with_tags(Sentence.from_words(["word"] * len(tags.split())), tags.split())


def test_english_words_follow_the_usual_rule():
    text = "It's  IL-6/STAT3_x, 2.5 m² (½ off)...\tnaïve\u00a0☃!"
    assert sentence_from_text(text).words == re.findall(r"\w+|[^\w\s]", text)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("हिन्दी भाषा।", ["हिन्दी", "भाषा", "।"]),
        ("cafe\u0301s open", ["cafe\u0301s", "open"]),
        ("我爱iPhone手机", ["我", "爱", "iPhone", "手", "机"]),
        (" ", []),
    ],
)
def test_words_of_other_scripts(text, words):
    assert sentence_from_text(text).words == words


def test_entities_are_sorted_trimmed_and_split_words():
    sentence = sentence_from_text("goodbattery life ok", [Entity(16, 19, "b"), Entity(4, 16, "a")])
    assert sentence.words == ["good", "battery", "life", "ok"]
    assert sentence.entities == (Entity(4, 16, "a"), Entity(17, 19, "b"))
    assert to_tags(sentence) == ["O", "B-a", "I-a", "B-b"]


@pytest.mark.parametrize("spans", [[(0, 9)], [(-1, 2)], [(2, 3)], [(0, 4), (3, 5)]])
def test_impossible_entities_are_refused(spans):
    with pytest.raises(InputError):
        sentence_from_text("ab cd", [Entity(*span, "a") for span in spans])


@pytest.mark.parametrize(
    ("given", "iob2"),
    [
        ("I-LOC I-LOC", "B-LOC I-LOC"),
        ("I-LOC B-LOC", "B-LOC B-LOC"),
        ("B-LOC I-ORG O I-ORG", "B-LOC B-ORG O B-ORG"),
        ("U-LOC U-LOC O", "B-LOC B-LOC O"),
        ("S-LOC S-LOC O", "B-LOC B-LOC O"),
        ("B-a I-a E-a I-a L-a", "B-a I-a I-a B-a I-a"),
        ("B I O", "B-Entity I-Entity O"),
        ("b-x-y i-x-y o B_Z", "B-x-y I-x-y O B-Z"),
    ],
)
def test_every_scheme_becomes_iob2(given, iob2):
    assert to_tags(tagged(given)) == iob2.split()


@pytest.mark.parametrize(
    ("tag", "suggestion"),
    [("ORG", "B-ORG"), ("LOC-B", "B-LOC"), ("0", "letter O"), ("B-", "B-TYPE")],
)
def test_a_misspelled_tag_gets_a_suggestion(tag, suggestion):
    with pytest.raises(InputError, match=suggestion):
        tagged(f"{tag} O")


def test_every_type_gets_both_labels_in_the_given_order():
    assert entity_types([tagged("B-PER O B-LOC"), Sentence.from_words(["a"])]) == ("LOC", "PER")
    assert label_names(["PER", "LOC"]) == ("O", "B-PER", "I-PER", "B-LOC", "I-LOC")


def test_ascii_text_is_split_as_it_is_beside_other_text():
    for code in range(128):
        text = f"aB{chr(code)}1 {chr(code)}_c"
        assert words.split_words(text) == words.split_words(f"{text} é")[:-1]
        assert words.comparable_words(text) == words.comparable_words(f"{text} é")[:-1]
        assert words.content_words(text) == words.content_words(f"{text} é")[:-1]
