import pytest

from mixcct_jax import Config, InputError
from mixcct_jax.text.language import split_sentences
from mixcct_jax.text.sentence import Entity, Sentence
from mixcct_jax.text.words import sentence_from_text, without_labels
from mixcct_jax.validation import validate


@pytest.mark.parametrize(
    ("language", "sentences"),
    [
        ("en", ["Dr. Lee paid $3.50 in the U.S. today. ", "Was it fair?"]),
        ("en", ["A title\n", "The line wraps\nhere."]),
        ("de-CH", ["Am 3. Oktober kam z. B. Dr. Weiß. ", "Er blieb."]),
        ("hi", ["दिल्ली बड़ी है। ", "मुंबई भी।"]),
        ("zh", ["我爱北京。", "你呢？"]),
    ],
)
def test_sentences_keep_their_place(language, sentences):
    document = sentence_from_text("".join(sentences))
    parts = split_sentences(document, language)
    assert [part.text for part in parts] == [text.strip() for text in sentences]
    assert all(document.text.startswith(part.text, part.document_offset) for part in parts)
    assert [word for part in parts for word in part.words] == document.words


def test_hindi_words_stay_whole_and_chinese_is_split():
    assert sentence_from_text("दिल्ली बड़ी है।").words == ["दिल्ली", "बड़ी", "है", "।"]
    assert sentence_from_text("我爱北京").words == list("我爱北京")


def test_no_entity_is_cut():
    text = "We saw Mamma Mia! Here We Go. It rained in Lima."
    entities = [Entity(7, 28, "FILM"), Entity(43, 47, "LOC")]
    parts = split_sentences(sentence_from_text(text, entities), "en")
    assert [list(map(part.mention, part.entities)) for part in parts] == [[text[7:28]], ["Lima"]]


def test_given_words_are_one_sentence():
    assert len(split_sentences(Sentence.from_words(["Hi", ".", "Go", "."]), "en")) == 1


def test_gold_edges_give_the_tagger_no_hint():
    labelled = sentence_from_text("inOslo (Lima)", [Entity(2, 6, "LOC"), Entity(8, 12, "LOC")])
    assert without_labels(labelled) == sentence_from_text(labelled.text)


def test_the_language_chooses_the_default_encoder():
    def encoder(**settings):
        return validate(Config().override({"data.train": "x", **settings})).model.encoder

    assert encoder() == encoder(**{"data.language": "en-GB"}) == "FacebookAI/roberta-base"
    assert "multilingual" in encoder(**{"data.language": "de"})
    assert encoder(**{"data.language": "de", "model.encoder": "mine"}) == "mine"
    with pytest.raises(InputError, match="must be a code"):
        encoder(**{"data.language": "German"})
