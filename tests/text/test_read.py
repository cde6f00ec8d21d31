import gzip
import io
import json

import pytest

from mixcct_jax.errors import InputError
from mixcct_jax.reading import Reading
from mixcct_jax.text.files import digest, list_files
from mixcct_jax.text.read import read_labelled, read_text
from mixcct_jax.text.tags import to_tags

COLUMNS = "São\tB-LOC\nPaulo\tI-LOC\ngrows\tO\n\nHi\tO\n"
EXPECTED = ["São/B-LOC Paulo/I-LOC grows/O", "Hi/O"]


def shown(file, **options):
    sentences = read_labelled(file, Reading(**options))
    return [" ".join(map("/".join, zip(s.words, to_tags(s), strict=True))) for s in sentences]


def jsonl(*records):
    return "".join(json.dumps(record) + "\n" for record in records)


def span(start, end, name="LOC", **more):
    return {"start": start, "end": end, "type": name, **more}


@pytest.mark.parametrize("name", ["a.conll", "a.txt", "A.TSV"])
@pytest.mark.parametrize(
    "content",
    [
        COLUMNS,
        COLUMNS.rstrip(),
        "\ufeff" + COLUMNS,
        COLUMNS.replace("\n", "\r\n"),
        COLUMNS.replace("\n", "\r"),
        COLUMNS.replace("\n", " \t\n"),
        COLUMNS.replace("\t", "   "),
        COLUMNS.replace("\t", " NNP B-NP "),
        "\n\n" + COLUMNS.replace("\n\n", "\n\n\n\n"),
        "Word\tTag\n" + COLUMNS,
        "My corpus\n\ntoken\tner_tag\n" + COLUMNS,
        "# text = São Paulo grows\n" + COLUMNS,
        "-DOCSTART- -X- -X- O\n\n" + COLUMNS,
        '"São"\t"B-LOC"\n"Paulo"\t"I-LOC"\n"grows"\t"O"\n\n"Hi"\t"O"\n',
        "1\tSão\tB-LOC\tO\n2\tPaulo\tI-LOC\tB-PER\n3\tgrows\tO\tO\n\n1\tHi\tO\tO\n",
    ],
)
def test_columns_as_people_save_them(save, name, content):
    file = save(name, content)
    assert shown(file) == EXPECTED
    assert [(s.text, s.entities) for s in read_text(file)] == [
        ("São Paulo grows", None),
        ("Hi", None),
    ]


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("Visit\tO\n#Oslo\tB-LOC\n#\tO\n", ["Visit/O #Oslo/B-LOC #/O"]),
        ("# O\n#Oslo B-LOC\n", ["#/O #Oslo/B-LOC"]),
        ("Hi\tO\n\nLima\tB-LOC", ["Hi/O", "Lima/B-LOC"]),
        ("-DOCSTART- -X- -X- O\n\nLima NNP B-NP B-LOC\n", ["Lima/B-LOC"]),
        ("renal B\nfailure I\n", ["renal/B-Entity failure/I-Entity"]),
        ('"\tO\nNew York\tB-LOC\n""""\tO\nnull\tO\n', ['"/O New York/B-LOC "/O null/O']),
        ("O\tin\nB-LOC\tLima\n", ["in/O Lima/B-LOC"]),
        ("word\ttag\tpos\nLima\tB-LOC\tNNP\n", ["Lima/B-LOC"]),
        ("{\tO\n[\tO\n", ["{/O [/O"]),
        ("", []),
    ],
)
def test_columns_that_trip_other_readers(save, content, expected):
    assert shown(save("a.txt", content)) == expected


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("Acme\tORG\nhired\tO\n", "a.txt, line 1: 'ORG' is not a tag. Write 'B-ORG'"),
        ("in\tO\nLima\n", "a.txt, line 2: 'Lima' has one column"),
        ("in O\nNew York B-LOC\n. O\n", "line 2: .* 3 columns, but most lines have 2"),
        ("1 in O\n1 Lima B-LOC\n2 Hi O\n", "sentence numbers"),
        ("The battery life is great.\n", "plain text, which has no labels"),
        ("123|t|A title\n124\t0\t1\tA\tX\n", "line 2: .* belongs to another document"),
        ('<?xml version="1.0"?>\n', "not well-formed XML"),
    ],
)
def test_faulty_columns_get_a_place_and_a_cause(save, content, message):
    with pytest.raises(InputError, match=message):
        read_labelled(save("a.txt", content))


@pytest.mark.parametrize(
    ("content", "warning"),
    [
        ("a\tO\n \tO\nb\tO\n", "blank word skipped: 1"),
        ("a\tB-LOC\nb\tB-Loc\n", "are one type"),
        ("a\tO\n" * 600, "one long sentence"),
    ],
)
def test_doubtful_columns_get_a_warning(save, capsys, content, warning):
    read_labelled(save("a.conll", content))
    assert warning in capsys.readouterr().err


def test_a_folder_is_read_in_order_with_documents_kept_apart(save, tmp_path):
    save("b/deep.conll.gz", gzip.compress(b"-DOCSTART- O\n\nc O\n\n-DOCSTART- O\n\nd O\n"))
    save("a.conll", "-DOCSTART- O\n\na O\n\nb O\n")
    save("c.jsonl", jsonl({"text": "e", "entities": []}))
    save(".DS_Store", b"\0\xff")
    found = [(s.text, s.document) for s in read_labelled(tmp_path)]
    assert found == [("a", 0), ("b", 0), ("c", 1), ("d", 2), ("e", None)]


@pytest.mark.parametrize(
    "content", [COLUMNS, jsonl({"text": "São Paulo grows"}), "São Paulo grows"]
)
def test_standard_input_is_told_by_its_content(monkeypatch, content):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(content.encode()), "ascii"))
    assert next(read_text("-")).text == "São Paulo grows"


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-16-le"])
def test_other_encodings_must_be_named(save, encoding):
    file = save("a.conll", COLUMNS.encode(encoding))
    assert shown(file, encoding=encoding) == EXPECTED
    with pytest.raises(InputError, match=r"line 1: .*--encoding \(--data.encoding"):
        read_labelled(file)


def test_files_that_cannot_be_read(save, tmp_path):
    with pytest.raises(InputError, match="holds no files"):
        list_files(tmp_path)
    with pytest.raises(InputError, match="does not exist"):
        read_text(tmp_path / "missing.txt")
    with pytest.raises(InputError, match="not a whole gzip file"):
        read_labelled(save("a.conll.gz", gzip.compress(COLUMNS.encode())[:-9]))
    with pytest.raises(InputError, match="not a text encoding"):
        read_labelled(save("a.conll", COLUMNS), Reading(encoding="ansi-ish"))


@pytest.mark.parametrize("name", ["a.pdf", "a.docx", "a.xls", "a.zip", "a.spacy", "a.html"])
def test_unsupported_formats_are_never_read_as_text(save, name):
    with pytest.raises(InputError, match="not supported"):
        list(read_text(save(name, "id\ttext\n1\tGood screen\n")))


def test_the_digest_follows_content_alone(save):
    assert digest([save("a", "xy")]) == digest([save("b", "xy")]) != digest([save("c", "xz")])
    assert digest([save("d", "x"), save("e", "y")]) != digest([save("f", "xy"), save("g", "")])
    with pytest.raises(InputError, match="Save it to a file"):
        digest(["-"])


@pytest.mark.parametrize(
    "lines",
    [
        ["One.", "", "  # Two\u2028halves", "[3] {x}"],
        ["Blood type O"],
        ["Take vitamin B", "Take vitamin E"],
        ["Send an e-mail", "Make a U-turn"],
    ],
)
def test_plain_text_gives_one_sentence_a_line(save, lines):
    assert [s.text for s in read_text(save("a.txt", "\r\n".join(lines)))] == lines


def test_records_of_spans_and_of_words(save):
    records = [
        {"id": 7, "text": "in Lima.", "entities": [span(3, 7, text="Lima")]},
        {"words": [], "tags": []},
        {"id": "x", "tokens": ["IL-6/STAT3", "rose"], "labels": ["U-GENE", "O"]},
        {"text": "Wi-Fi  ok", "words": ["Wi-Fi", "ok"], "entities": []},
    ]
    expected = ["in/O Lima/B-LOC ./O", "", "IL-6/STAT3/B-GENE rose/O", "Wi-Fi/O ok/O"]
    assert shown(save("a.jsonl", jsonl(*records).replace("\n", "\n\n"))) == expected
    assert shown(save("a.json", json.dumps(records, indent=2))) == expected
    assert [s.id for s in read_text(save("a.txt", jsonl(*records)))] == [7, None, "x", None]


def test_offsets_count_code_points_and_keep_line_breaks(save):
    def file(start):
        entity = span(start, start + 4, text="Oslo")
        return save("a.jsonl", jsonl({"text": "🙂 ok\r\nOslo", "entities": [entity]}))

    assert shown(file(6)) == ["🙂/O ok/O Oslo/B-LOC"]
    for drifted in (5, 7):
        with pytest.raises(InputError, match=r"line 1: .*'Oslo', but offsets .* code points"):
            read_labelled(file(drifted))


def test_overlaps_and_cut_words_are_counted(save, capsys):
    file = save(
        "a.jsonl",
        jsonl(
            {"text": "Bank of Oslo", "entities": [span(8, 12), span(0, 12, "ORG")]},
            {"text": "inOslo", "entities": [span(2, 6)]},
        ),
    )
    assert shown(file) == ["Bank/B-ORG of/I-ORG Oslo/I-ORG", "in/O Oslo/B-LOC"]
    warnings = capsys.readouterr().err
    assert "overlap a longer or earlier one: 1" in warnings
    assert "splits a word; check the offsets: 1" in warnings


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ('{"text": "Lima"}', 'needs an "entities" list'),
        ('{"text": "Lima", "entities": null}', 'needs an "entities" list'),
        ('{"words": ["Lima"]}', 'needs a "tags" list'),
        ('{"words": ["Lima"], "ner_tags": [5]}', "list of names"),
        ('{"words": ["in", "Lima"], "tags": ["O"]}', "2 words but 1 tags"),
        ('{"text": "a b", "words": ["b"], "tags": ["O"]}', "words differ from the text"),
        ('{"text": "Lima", "label": [[0, 4, "LOC"]]}', "first record decides"),
        ('{"text": "Lima", "entities": [[0.5, 4, "LOC"]]}', "needs whole numbers"),
        ('{"text": "Lima", "entities": [{"start": 0, "end": 5, "type": "a"}]}', "outside the text"),
        ('{"text": "\\ud83d", "entities": []}', "half of a character"),
        ('{"text": "Lima",', "not valid JSON"),
        ('"Lima"', "must be a JSON object"),
    ],
)
def test_faulty_records_get_a_place_and_a_cause(save, line, message):
    with pytest.raises(InputError, match=f"a.jsonl, line 2: .*{message}"):
        read_labelled(save("a.jsonl", jsonl({"text": "", "entities": []}) + line))


def test_a_file_left_half_read_is_closed_quietly_at_exit(python, tmp_path):
    (tmp_path / "raw.txt").write_text("One.\nTwo.\n")
    script = """
import os, sys
from mixcct_jax.reading import Reading
from mixcct_jax.text.read import read_text
sys.kept = list(sys.modules.values())
os.kept = read_text(sys.argv[1], Reading())  # It outlives our modules' globals.
print(next(os.kept).text)
"""
    done = python("-c", script, tmp_path / "raw.txt")
    assert (done.stdout, done.stderr) == ("One.\n", "")
