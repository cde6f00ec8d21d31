import csv
import io
import json
import shutil
import subprocess
from dataclasses import replace

import pytest

from mixcct_jax.cli import convert, match
from mixcct_jax.reading import TextAndTermReading
from mixcct_jax.text.read import read_labelled
from mixcct_jax.text.sentence import Entity, Sentence
from mixcct_jax.text.tags import with_tags
from mixcct_jax.text.words import sentence_from_text
from mixcct_jax.text.write import to_record
from mixcct_jax.text.writers import WRITERS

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
    files = save("terms.txt", "screen\n"), save("a.txt", "A screen\n\nNo\n")
    match.run(*map(str, files), reading=TextAndTermReading(dictionary_type=flag))
    output = capsys.readouterr().out
    records = [json.loads(line) for line in output.splitlines()]
    assert [[e["type"] for e in record["entities"]] for record in records] == [[name], [], []]
    assert all(record["weak"] for record in records)
    read_labelled(save("weak.jsonl", output))
    assert "weak labels, read as if they were gold: 3" in capsys.readouterr().err


def test_match_warns_when_nothing_matches(save, capsys):
    match.run(str(save("terms.txt", "screen\n")), str(save("a.txt", "No\n")))
    assert "matches nothing" in capsys.readouterr().err


HOSTILE = [
    '=HYPERLINK("x") @a',
    "<script>alert(1)</script> &amp; </p>",
    "'quoted', \"twice\";\r\n\tnext\rline\n",
    " -1\ufeff 🙂 e\u0301",
    "long " * 300 + "end",
]


def hostile_sentences():
    made = [sentence_from_text("Nothing here", [], id="007")]
    for number, text in enumerate(HOSTILE):
        words = sentence_from_text(text).offsets
        entities = [Entity(*words[0], '=<b>"x', 0.25, "+1"), Entity(*words[-1], "LOC")]
        made.append(sentence_from_text(text, entities, id=number))
    return made


@pytest.mark.parametrize(
    ("form", "name", "keeps"),
    [
        ("jsonl", "a.jsonl", ("score", "id")),
        ("csv", "a.csv", ("score", "id")),
        ("html", "a.html", ("score", "id")),
        ("label-studio", "a.json", ("score",)),
        ("doccano", "a.jsonl", ()),
    ],
)
@pytest.mark.parametrize("named", [True, False])
def test_each_format_reads_back_unchanged(save, form, name, keeps, named):
    def content(sentences):
        fields = ("start", "end", "type", *keeps)
        return [
            (s.id, s.text, [[getattr(e, f) for f in fields] for e in s.entities]) for s in sentences
        ]

    sentences = hostile_sentences()
    back = read_labelled(save(name if named else "piped", written(form, sentences)))
    assert content(back) == content(sentences)


def test_no_cell_is_a_formula():
    cells = [
        cell for row in csv.reader(io.StringIO(written("csv", hostile_sentences()))) for cell in row
    ]
    assert "'" + HOSTILE[0] in cells
    assert [cell for cell in cells if cell.lstrip().startswith(("=", "+", "-", "@"))] == []


def test_the_page_has_no_markup_of_the_users():
    page = written("html", hostile_sentences())
    assert "<script" not in page and "<b>" not in page
    assert page.count("<mark ") == 2 * len(HOSTILE)


def test_the_labelling_tools_get_their_import_forms():
    sentence = sentence_from_text("In Lima", [Entity(3, 7, "LOC", 0.5)])
    assert json.loads(written("doccano", [sentence])) == {
        "text": "In Lima",
        "label": [[3, 7, "LOC"]],
    }
    [task] = json.loads(written("label-studio", [sentence]))
    [region] = task["predictions"][0]["result"]
    assert task["data"] == {"text": "In Lima"}
    assert (region["from_name"], region["to_name"], region["type"]) == ("label", "text", "labels")
    assert region["value"] == {"start": 3, "end": 7, "text": "Lima", "labels": ["LOC"]}
    assert json.loads(written("label-studio", [])) == []


def test_doccano_output_keeps_an_empty_tail(save):
    sentences = [sentence_from_text("Lima", [Entity(0, 4, "LOC")] * (n < 30)) for n in range(36)]
    assert read_labelled(save("a.jsonl", written("doccano", sentences))) == sentences


@pytest.mark.skipif(not shutil.which("chromium"), reason="Chromium is not installed")
def test_a_browser_sees_the_users_text_as_text(save, tmp_path):
    page = save("a.html", written("html", hostile_sentences()))
    options = ["--headless", "--no-sandbox", "--no-first-run", "--disable-background-networking"]
    command = ["chromium", *options, f"--user-data-dir={tmp_path}", "--dump-dom", page.as_uri()]
    parsed = subprocess.run(command, capture_output=True, check=True, timeout=120).stdout
    assert b"<script" not in parsed and parsed.count(b"<mark ") == 2 * len(HOSTILE)
    assert b"&amp;amp; &lt;/p" in parsed


def test_a_table_reads_back_after_its_columns_were_moved_and_added_to(save):
    table = "Type,note,text,record,start,end\nLOC,checked,In Lima,1,3,7\n"
    assert read_labelled(save("a.csv", table)) == [
        replace(sentence_from_text("In Lima", [Entity(3, 7, "LOC")]), meta={"note": "checked"})
    ]
