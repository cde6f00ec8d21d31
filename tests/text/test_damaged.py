"""Damaged and odd files that once crashed a reader, or were misread. `fuzz.py` looks for more."""

import io
import json
import os
import sys

import openpyxl
import pyarrow as pa
import pyarrow.parquet
import pytest

from mixcct_jax.errors import InputError
from mixcct_jax.reading import TermReading, language_code
from mixcct_jax.text.language import split_sentences
from mixcct_jax.text.read import read_labelled, read_text
from mixcct_jax.text.terms.read import read_dictionary
from mixcct_jax.text.words import sentence_from_text, split_words
from mixcct_jax.text.writers import WRITERS
from tests.text import samples

DIGITS, HALF = "9" * 5000, "\ud83d"
PAGE = samples.LABELLED["page.html"](samples.texts(2, 1))
ARROW = samples.arrow([{"text": "Lima", "entities": []}], parquet=False)
PARQUET = samples.arrow([{"words": ["Lima"], "tags": ["O"]}], parquet=True)


def record(**fields):
    return json.dumps({"text": "Lima", "entities": []} | fields)


def with_features(features):
    table, stream = pa.table({"words": [["Lima"]], "tags": [[0]]}), io.BytesIO()
    pyarrow.parquet.write_table(table.replace_schema_metadata({"huggingface": features}), stream)
    return stream.getvalue()


REFUSED = {
    "number.jsonl": (f'{{"id": {DIGITS}}}', "line 1: A number has thousands of digits"),
    "offset.txt": (f"1|t|Lima\n1\t0\t{DIGITS}\tLima\tLOC", "line 2: .* cannot be read"),
    "offset.xml": (
        f'<sentence><text>a</text><aspectTerm term="a" from="0" to="{DIGITS}"/></sentence>',
        "needs whole numbers",
    ),
    "brat": ({"a.txt": "Lima", "a.ann": f"T1\tLOC 0 {DIGITS}\tLima"}, "is no line of brat's"),
    "id.jsonl": (record(id=HALF), "half of a character"),
    "ids.jsonl": (record(id=[HALF]), "half of a character"),
    "type.jsonl": (record(entities=[[0, 4, HALF]]), "half of a character"),
    "tag.jsonl": (json.dumps({"words": ["a"], "tags": [f"B-{HALF}"]}), "half of a character"),
    "soft.jsonl": (record(soft_labels=[{"O": 0.9, f"B-{HALF}": 0.1}]), "half of a character"),
    "taxonomy.jsonl": (
        '{"data": {"text": "a"}, "annotations": [{"result": [{"value": '
        '{"start": 0, "end": 1, "taxonomy": 3}}]}]}',
        "label is the number 3",
    ),
    "no-words.csv": ("sentence_id,tag\n1,B-LOC\n1,O\n2,O", "a table without labels"),
    "cut.html": (PAGE[: PAGE.rindex("<article>")], "changed or cut"),
    "section.html": (PAGE.replace("<article>", "<![ "), "changed or cut"),
    "name.parquet": (b"w\0rds".join(PARQUET.rsplit(b"words", 1)), "not a whole Parquet"),
    "features.parquet": (with_features('{"info": {"features": {"tags": []}}}'), "its features"),
    "length.arrow": (ARROW[:4] + b"\xff\xff\xff\x7f" + ARROW[8:], "not a whole Parquet"),
    "offsets.arrow": (ARROW.replace(b"\4\0\0\0Lima", b"\4\0\0\1Lima"), "not a whole Parquet"),
}


@pytest.mark.parametrize("name", REFUSED)
def test_a_damaged_file_gets_a_message(tmp_path, name):
    content, message = REFUSED[name]
    with pytest.raises(InputError, match=message):
        read_labelled(samples.write(tmp_path, name, content))


def test_no_damaged_byte_of_a_parquet_index_ends_the_process(save):
    """pyarrow aborts if it is asked about a column whose statistics are broken."""
    messages = []
    length = int.from_bytes(PARQUET[-8:-4], "little")
    for at in range(len(PARQUET) - 8 - length, PARQUET.index(b"ARROW:schema")):
        try:
            read_labelled(save("a.parquet", PARQUET[:at] + b"\0" + PARQUET[at + 1 :]))
        except InputError as error:
            messages.append(str(error))
    assert any("histogram" in message for message in messages)


def test_half_a_character_in_a_pattern_is_refused(save):
    file = save("a.jsonl", json.dumps({"label": HALF, "pattern": "Lima"}))
    with pytest.raises(InputError, match=r"line 1: .* half of a character"):
        read_dictionary([(file, TermReading())], None)


def test_any_id_can_be_written_out(save, tmp_path):
    files = [
        save("a.parquet", samples.arrow([{"text": "Lima", "id": [b"x"]}], parquet=True)),
        save("a.csv", f"record,id,text,start,end,type\n1,{DIGITS},Lima,,,"),
    ]
    if sys.platform == "linux":  # Other systems allow no such name.
        files.append(save(os.fsdecode(b"texts/\xe9.txt"), "Lima").parent)
    for file in files:
        WRITERS["jsonl"](read_text(file), stream := io.StringIO())
        assert json.loads(stream.getvalue().encode())["id"]


def test_our_table_of_one_word_texts_is_no_table_of_words(save):
    file = save("a.csv", "record,id,text,start,end,type,entity\n1,,B,0,1,Vitamin,B\n2,,Hi,,,,")
    assert [[e.type for e in s.entities] for s in read_labelled(file)] == [["Vitamin"], []]


@pytest.mark.parametrize("mark", ",\t")
def test_a_byte_order_mark_is_text_inside_a_cell_only(save, mark):
    file = save("a.csv", f'text{mark}id\n"a\n\ufeffb"{mark}1\n\ufeff"c"{mark}2\nd{mark}3\n')
    assert [text.text for text in read_text(file)] == ["a\n\ufeffb", "c", "d"]


@pytest.mark.parametrize("word", ["a", "é"])
def test_what_python_strips_is_no_word(word):
    assert split_words(f"{word}\x1c\x1f{word}") == ((0, 1), (3, 4))


def test_a_long_document_is_split_as_its_parts_are():
    parts = [f'Dr. Lee said "Go. Now." to {"the " * (n % 37)}U.S. team.' for n in range(400)]
    parts[200] = "And " + "on " * 5000 + "it went."
    assert [s.text for s in split_sentences(sentence_from_text(" ".join(parts)), "en")] == parts


def test_a_sheet_of_notes_is_no_labelled_table_and_an_error_names_its_sheet(tmp_path, capsys):
    book, file = openpyxl.Workbook(), tmp_path / "a.xlsx"
    book.active.append(["Exported on Monday"])
    words = book.create_sheet("Words")
    for row in [("word", "tag"), ("Lima", "B-LOC")]:
        words.append(row)
    book.save(file)
    assert [sentence.text for sentence in read_labelled(file)] == ["Lima"]
    assert "Sheets left out" in capsys.readouterr().err
    words.append(["Oslo"])
    book.save(file)
    with pytest.raises(InputError, match="sheet 'Words', row 3: "):
        read_labelled(file)


@pytest.mark.parametrize("space", "\u00a0\u2003\u202f\u3000")
def test_a_wide_space_before_a_full_stop_is_a_space(space):
    text = f"We met. Plan A{space}. it failed"
    sentences = split_sentences(sentence_from_text(text), "en")
    assert sentences[0].text == "We met."
    assert " ".join(sentence.text for sentence in sentences) == text


def test_a_language_of_many_underscores_is_refused():
    with pytest.raises(InputError, match="must be a code"):
        language_code("en" + "_" * 100 + "!")


@pytest.mark.parametrize(
    "header", ["text,start,end,label", "Sentence,Start_Char,End_Char,Entity type"]
)
def test_a_table_of_one_span_a_row_is_told_how_to_be_read(save, header):
    rows = ["Ada saw Lima.,0,3,PER", "Ada saw Lima.,8,12,LOC", "Hi there.,,,"]
    with pytest.raises(InputError, match=r"one span in each row.*`record`, `text`, `start`"):
        read_labelled(save("a.csv", "\n".join([header, *rows])))
    rows = [f"{number},{row}" for number, row in zip([1, 1, 2], rows, strict=True)]
    mended = read_labelled(save("a.csv", "\n".join(["record,text,start,end,type", *rows])))
    assert [len(sentence.entities) for sentence in mended] == [2, 0]


def test_a_flat_task_may_have_a_column_named_predictions(save):
    spans = [{"start": 0, "end": 4, "labels": ["LOC"]}]
    task = {"text": "Lima", "annotation_id": 1, "label": spans, "predictions": "none"}
    [sentence] = read_labelled(save("flat.jsonl", json.dumps(task)))
    assert [entity.type for entity in sentence.entities] == ["LOC"]
