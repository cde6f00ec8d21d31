import io
import json
from dataclasses import replace

import pytest

from mixcct_jax.cli import convert, match
from mixcct_jax.text.read import read_labelled
from mixcct_jax.text.sentence import Entity, Sentence
from mixcct_jax.text.tags import with_tags
from mixcct_jax.text.words import sentence_from_text
from mixcct_jax.text.write import WRITERS, to_record

FROM_WORDS = with_tags(
    Sentence.from_words(["#", "Wi-Fi", "card", '"']), ["O", "B-a b", "I-a b", "O"]
)
FROM_TEXT = sentence_from_text("🙂\u2028inOslo\r\n", [Entity(4, 8, "LOC", 0.5)], id=0)


def written(form, sentences):
    stream = io.StringIO()
    WRITERS[form](sentences, stream)
    return stream.getvalue()


def test_a_record_has_only_the_keys_it_needs():
    assert to_record(sentence_from_text("In Lima.", [Entity(3, 7, "LOC")])) == {
        "text": "In Lima.",
        "entities": [{"start": 3, "end": 7, "type": "LOC", "text": "Lima"}],
    }
    assert to_record(sentence_from_text("Lima", id="a")) == {"id": "a", "text": "Lima"}


def test_records_read_back_unchanged(save):
    sentences = [FROM_WORDS, FROM_TEXT, sentence_from_text("", [])]
    text = written("jsonl", sentences)
    assert len(text.splitlines()) == 3
    assert read_labelled(save("a.jsonl", text)) == sentences


def test_columns_read_back_unchanged_and_count_what_they_cannot_hold(save, capsys):
    sentences = [replace(FROM_WORDS, document=number) for number in (0, 0, 1)]
    text = written("conll", [*sentences, sentence_from_text("", [])])
    assert read_labelled(save("a.conll", text)) == sentences
    assert "Empty sentences left out" in capsys.readouterr().err


def test_convert_prints_iob2(save, capsys):
    convert.run(str(save("a.txt", "in O\nLima S-LOC\n")), to="conll")
    assert capsys.readouterr().out == "in\tO\nLima\tB-LOC\n\n"


@pytest.mark.parametrize(("flag", "name"), [(None, "Entity"), ("Part", "Part")])
def test_match_prints_records_that_warn_when_used_as_gold(save, capsys, flag, name):
    match.run(str(save("terms.txt", "screen\n")), str(save("a.txt", "A screen\n\nNo\n")), flag)
    output = capsys.readouterr().out
    records = [json.loads(line) for line in output.splitlines()]
    assert [[e["type"] for e in record["entities"]] for record in records] == [[name], [], []]
    assert all(record["weak"] for record in records)
    read_labelled(save("weak.jsonl", output))
    assert "weak labels, read as if they were gold: 3" in capsys.readouterr().err


def test_match_warns_when_nothing_matches(save, capsys):
    match.run(str(save("terms.txt", "screen\n")), str(save("a.txt", "No\n")))
    assert "matches nothing" in capsys.readouterr().err
