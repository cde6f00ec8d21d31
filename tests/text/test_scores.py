import json

import pytest

from mixcct_jax.errors import InputError
from mixcct_jax.text.scores import score
from mixcct_jax.text.sentence import Entity, Sentence
from mixcct_jax.text.tags import with_tags
from mixcct_jax.text.words import sentence_from_text

pytestmark = pytest.mark.filterwarnings("error")


def tagged(*rows):
    return [with_tags(Sentence.from_words(["w"] * len(tags)), tags) for tags in rows]


def test_only_exact_spans_count_and_a_type_never_predicted_is_missed():
    gold = tagged(["B-LOC", "I-LOC", "B-ORG"], [], ["B-LOC", "O"])
    result = score(gold, tagged(["B-LOC", "O", "O"], [], ["B-LOC", "O"]))
    assert json.loads(json.dumps(result)) == {
        "precision": 0.5,
        "recall": pytest.approx(1 / 3),
        "f1": pytest.approx(0.4),
        "entities": 3,
        "types": {
            "LOC": {"precision": 0.5, "recall": 0.5, "f1": 0.5, "entities": 2},
            "ORG": {"precision": 0.0, "recall": 0.0, "f1": 0.0, "entities": 1},
        },
    }


def test_schemes_score_alike():
    result = score(tagged(["U-LOC", "U-LOC", "O"]), tagged(["S-LOC", "S-LOC", "O"]))
    assert (result["f1"], result["entities"]) == (1.0, 2)


def test_any_type_name_is_kept():
    names = ["a", "a-", "creative-work", "micro avg", "x:y"]
    gold = tagged([f"B-{name}" for name in names])
    assert {name: row["f1"] for name, row in score(gold, gold)["types"].items()} == dict.fromkeys(
        names, 1.0
    )


@pytest.mark.parametrize(("gold", "predicted"), [("B-a", "O"), ("O", "B-a"), ("O", "O")])
def test_an_empty_side_scores_zero(gold, predicted):
    result = score(tagged([gold]), tagged([predicted]))
    assert (result["precision"], result["recall"], result["f1"]) == (0.0, 0.0, 0.0)


def test_the_same_text_may_be_split_differently():
    gold = sentence_from_text("inOslo or Lima", [Entity(2, 6, "LOC"), Entity(10, 14, "LOC")])
    predicted = sentence_from_text(gold.text, [Entity(0, 6, "LOC"), Entity(10, 14, "LOC")])
    assert score([gold], [predicted])["f1"] == score([predicted], [gold])["f1"] == 0.5
    with pytest.raises(InputError, match="same order"):
        score([gold], tagged(["O"]))
