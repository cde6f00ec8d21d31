"""Text as people keep it: wrapped, in lists, in tables and on pipes."""

import csv
import datetime
import io
import json
import select
import subprocess
import sys
import textwrap

import numpy as np
import openpyxl
import pytest

from mixcct_jax import InputError, Tagger
from tests import tiny
from tests.text import samples

TERMS = "heart attack\tX\nNew York\tX\nsea salt\tX\naspirin\tX\n北京大学\tX\n"
STORY = (
    "The ferry left the harbour an hour late, because a passenger had had a heart attack on the "
    "quay. Nobody complained. A doctor from New York gave him aspirin, and waited with him until "
    "the ambulance had found its way through the market."
)


@pytest.fixture(scope="module")
def tagger(trained):
    return Tagger.load(trained)


@pytest.fixture
def match(mixcct, save):
    def match(name, content, *flags, status=0):
        return mixcct("match", save("terms.tsv", TERMS), save(name, content), *flags, status=status)

    return match


@pytest.fixture
def sentences(mixcct, save):
    """The sentences that a text is split into, as `suggest` shows them."""

    def sentences(text):
        file = save("one.jsonl", json.dumps({"text": text}))
        records = mixcct("suggest", "none", file, "--policy", "random", "-n", 100)
        records.sort(key=lambda record: record.get("document_offset", 0))
        return [" ".join(record["text"].split()) for record in records]

    return sentences


def mentions(records):
    found = [(r["text"][e["start"] : e["end"]], e["text"]) for r in records for e in r["entities"]]
    assert all(selected == stated for selected, stated in found)
    return [" ".join(stated.split()) for _, stated in found]


def texts(records):
    return [record["text"] for record in records]


@pytest.mark.parametrize("width", [32, 40, 60, 72, 78, 90])
@pytest.mark.parametrize("style", [str, str.lower, str.upper])
@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_wrapped_paragraphs_are_records_as_they_were_given(match, width, style, ending):
    paragraph = textwrap.fill(style(STORY), width).replace("\n", ending)
    records = match("a.txt", (ending * 2).join(["A title", paragraph, paragraph]))
    assert texts(records) == ["A title", "", paragraph, "", paragraph]
    assert mentions(records) == list(map(style, ["heart attack", "New York", "aspirin"])) * 2


def test_a_long_file_is_joined_across_the_readers_windows(match):
    paragraph = textwrap.fill(STORY, 72)
    assert texts(match("a.txt", "\n\n".join([paragraph] * 300)))[::2] == [paragraph] * 300


def test_wrapped_chinese_is_joined(match):
    text = "他昨天坐火车去了很远的地方，今天早上才回到北京大学的宿舍里休息。"
    [record] = match("a.txt", textwrap.fill(text * 6, 30))
    assert len(record["entities"]) == 6


@pytest.mark.parametrize(
    "lines",
    [
        ["Great screen", "the fan is loud", "I returned it after a week, and got my money back."],
        ["sea", "salt", "olive oil", "red onions"],
        [f"Order {n} was sent by ship to the warehouse that we rent in New" for n in range(30)],
        [f"note {n}. the parcel was sent by ship to the warehouse in town" for n in range(30)],
        ["Vitamin B", "Hepatitis B", "Type O", "Plan B"],
        ["Blood type O", "Blood type O"],
        ["type O", "type B", "group O", "vitamin B"],
        [
            "Harbour board agrees to dredge the channel before next winter",
            "Two ferries are withdrawn after cracks are found in a hull",
            "Fishing fleet returns with its smallest catch in ten years",
            "Lighthouse keeper retires, and nobody is to take his place.",
        ],
        [STORY[start:].partition(" ")[2][:70].strip().capitalize() for start in range(0, 150, 9)],
        ["good\tpositive", "fine\tpositive", "awful\tnegative"],
    ],
)
def test_a_text_on_each_line_stays_a_record(match, lines):
    assert texts(match("a.txt", "\n".join(lines))) == lines


def test_a_list_keeps_its_items_beside_a_wrapped_paragraph(match):
    paragraph, items = (
        textwrap.fill(STORY, 72),
        ["They packed:", "the sea", "salt", "- New", "- York"],
    )
    records = match("a.txt", "\n".join([paragraph, "", *items]))
    assert texts(records) == [paragraph, "", *items]


@pytest.mark.parametrize("quote", ["", "> "])
def test_a_short_letter_is_joined_below_its_title(mixcct, match, quote):
    lines = [
        "A note to all passengers of the morning ferry",
        "The ship is late today because one of us had a quite serious heart",
        "attack on the quay.",
    ]
    assert len(match("a.txt", "\n".join(quote + line for line in lines))) == 2
    assert "line 2: wrapped lines are joined" in mixcct.err


def test_flags_decide_for_an_ambiguous_file(match):
    assert mentions(match("a.txt", "sea\nsalt\n\nNew\nYork", "--format", "paragraphs")) == [
        "sea salt",
        "New York",
    ]
    wrapped = textwrap.fill(STORY, 72)
    assert texts(match("a.txt", wrapped, "--format", "text")) == wrapped.splitlines()


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (
            "You need:\nflat beans\nleeks\nsea salt",
            ["You need:", "flat beans", "leeks", "sea salt"],
        ),
        ("Tools\na long knife\nthe big pan\nsome string", None),
        ("Brown rice\nleeks\nbutter", None),
        ("Bring\n- a very long knife\n- the biggest pan.", None),
        (
            "Rinse the brown\nrice in cold\nwater.\nDrain it",
            ["Rinse the brown rice in cold water.", "Drain it"],
        ),
        ("she had a heart\nattack last night.", ["she had a heart attack last night."]),
    ],
)
def test_inside_a_record_items_stay_apart_and_prose_is_joined(sentences, text, expected):
    assert sentences(text) == (expected or text.splitlines())


@pytest.mark.parametrize("together", [1, 5, 70])
def test_the_wrapped_demo_text_gives_the_entities_of_the_unwrapped(mixcct, trained, save, together):
    lines = texts(mixcct("convert", "demo:test"))
    paragraphs = [" ".join(lines[n : n + together]) for n in range(0, len(lines), together)]

    def entities(content):
        records = mixcct("predict", trained, save("a.txt", content), "--precision", "float32")
        return [("".join(e["text"].split()), e["type"]) for r in records for e in r["entities"]]

    wrapped = [textwrap.fill(paragraph, 72) for paragraph in paragraphs]
    assert entities("\n\n".join(wrapped)) == entities("\n\n".join(paragraphs)) != []


def test_suggestions_from_wrapped_text_are_its_whole_sentences(mixcct, trained, save):
    lines = texts(mixcct("convert", "demo:train"))
    pages = [textwrap.fill(" ".join(lines[n : n + 5]), 60) for n in range(0, len(lines), 5)]
    file = save("a.txt", "".join(f"Page {n}\n\n{page}\n\nA\n\n" for n, page in enumerate(pages)))
    for model in (trained, "demo:dictionary"):
        picks = [text.replace("-\n", "-").split() for text in texts(mixcct("suggest", model, file))]
        assert len(picks) == 20
        assert all(any(" ".join(words) in line for line in lines) for words in picks)
        assert all(len(words) > 3 and words[-1][-1] in ".?!" for words in picks)


def test_a_folders_paragraph_is_named_by_its_first_line(mixcct, save):
    file = save("texts/a.txt", f"{textwrap.fill(STORY, 72)}\n\nThe end.")
    records = mixcct("match", save("terms.tsv", TERMS), file.parent)
    assert [record["id"] for record in records] == ["a.txt:1", "a.txt:5", "a.txt:6"]


@pytest.mark.parametrize("mark", "\u00ad\u2060\ufeff")
def test_an_invisible_mark_leaves_a_word_whole(tagger, match, mark):
    plain, marked = tagger.predict(["we saw Lima today", f"we saw Li{mark}ma today"])
    assert mentions([marked]) == [f"Li{mark}ma"]
    assert marked["entities"][0]["score"] == plain["entities"][0]["score"]
    assert mentions(match("a.txt", f"Take aspi{mark}rin.")) == [f"aspi{mark}rin"]


TABLE = "ref,type,,text,note\nA1,=x,-5,Take aspirin,\nA2,y,2,,late\n,,,,\nA4,z,3,In New York,ok\n"
META = [
    {"ref": "A1", "type": "=x", "3": "-5", "note": ""},
    {"ref": "A2", "type": "y", "3": "2", "note": "late"},
    {"ref": "", "type": "", "3": "", "note": ""},
    {"ref": "A4", "type": "z", "3": "3", "note": "ok"},
]


@pytest.mark.parametrize("form", ["csv", "tsv", "xlsx"])
def test_each_row_is_a_record_with_its_other_columns(mixcct, match, trained, save, form):
    rows = list(csv.reader(io.StringIO(TABLE.replace("=x", "x"))))
    content = {"csv": TABLE, "tsv": TABLE.replace(",", "\t"), "xlsx": samples.workbook(rows)}[form]
    expected = [META[0] | {"type": "x" if form == "xlsx" else "=x"}, *META[1:]]
    for records in (
        match(f"a.{form}", content),
        mixcct("predict", trained, save(f"a.{form}", content)),
    ):
        assert texts(records) == ["Take aspirin", "", "", "In New York"]
        assert [record["meta"] for record in records] == expected


def test_a_blank_row_of_a_lone_column_is_a_record(match):
    assert texts(match("a.csv", 'text\nOne.\n\n""\nFour.\n\n')) == ["One.", "", "", "Four."]


@pytest.mark.parametrize("to", ["jsonl", "csv", "html", "doccano", "label-studio"])
def test_other_columns_survive_each_output(mixcct, match, save, to):
    match("a.csv", TABLE, "--to", to)
    kept = [record["meta"] for record in mixcct("convert", save("out", mixcct.out))]
    assert kept == ([META[0], META[3]] if to == "doccano" else META)


def test_csv_has_a_column_for_every_records_keys_and_no_formula(mixcct, match):
    records = [{"text": "aspirin", "score": -1}, {"text": "no", "=late": "@x", "tags": ["a"]}]
    match("a.jsonl", "\n".join(map(json.dumps, records)), "--to", "csv")
    rows = [row[9:] for row in csv.reader(io.StringIO(mixcct.out))]
    assert rows == [["meta.score", "'=late", "tags"], ["-1", "", ""], ["", "'@x", '["a"]']]


def test_keys_that_only_look_like_ours_are_kept(match):
    own = {"label": "5", "labels": ["bug"], "tags": ["a"], "weak": "no", "answer": "accept"}
    assert match("a.jsonl", json.dumps({"text": "Hi", **own}))[0]["meta"] == own
    [record] = match("a.jsonl", '{"text": "a", "body": "Hi"}', "--text-column", "body")
    assert (record["text"], record["meta"]) == ("Hi", {"text": "a"})


def test_parquets_values_become_json(match):
    row = {"text": "Hi", "day": datetime.date(2024, 5, 1), "price": float("nan"), "n": 3}
    [record] = match("a.parquet", samples.arrow([row], parquet=True))
    assert record["meta"] == {"day": "2024-05-01", "price": None, "n": 3}


def test_suggest_and_convert_keep_other_keys(mixcct, save):
    record = {"text": "One good sentence. And then another one.", "entities": [], "shop": 7}
    file = save("a.jsonl", json.dumps(record))
    found = mixcct("convert", file) + mixcct("suggest", "none", file, "--policy", "random")
    assert [each["meta"] for each in found] == [{"shop": 7}] * 3


def test_the_id_column_serves_the_texts_or_the_terms(mixcct, match, trained, save):
    file = save("a.csv", TABLE)
    for records in (
        mixcct("predict", trained, file, "--id-column", "ref"),
        match("a.csv", TABLE, "--id-column", "ref"),
    ):
        assert [record["id"] for record in records] == ["A1", "A2", "", "A4"]
    terms = save("terms.csv", "term,key\naspirin,Q1\n")
    assert mixcct("match", terms, file, "--id-column", "key")[0]["entities"][0]["id"] == "Q1"
    mixcct("predict", trained, file, "--id-column", "key", status=2)
    assert "has no column 'key'" in mixcct.err


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("sentence,remark\n1,He took aspirin\n2,She did not\n", ["He took aspirin", "She did not"]),
        ("text,remark\n1,He took aspirin\n", ["He took aspirin"]),
        ("Sadly, he left\nLater, she came\n", ["Sadly, he left", "Later, she came"]),
        ("1, He left\n2, She came\n", ["He left", "She came"]),
        ("R1,Great fan\nR2,It works well.\n", ["Great fan", "It works well."]),
        ("comment\nGreat fan\nIt works\n", ["Great fan", "It works"]),
        ("name,message\nAnn,Great fan\nBob,It works\n", ["Great fan", "It works"]),
        ("Ann,It was very loud\nBob,It works.\n", ["It was very loud", "It works."]),
        ("Name,What did you think of it?\nAnn,It works.\n", ["It works."]),
        ("id,text,author\n1,B12,Ann Lee\n", ["B12"]),
        ("record,text,start,end,type\n1,One,3,4,a\n1,Two,5,6,b\n", ["One", "Two"]),
        ("Vitamin,B\nType,O\n", ["Vitamin", "Type"]),
    ],
)
def test_the_text_of_a_table_is_its_prose(match, content, expected):
    assert texts(match("a.csv", content)) == expected


@pytest.mark.parametrize(
    ("content", "flags", "first"),
    [
        ("pros,cons\nIt is light.,It gets hot.\n", ["--text-column", "cons"], "It gets hot."),
        ("review,remark\ngood,It works well.\n", ["--text-column", "remark"], "It works well."),
        ("After that day,he left.\n", ["--format", "text"], "After that day,he left."),
        ("Meinung\nEs geht.\nSehr gut.\n", ["--text-column", "Meinung"], "Es geht."),
        ("Meinung\nEs geht.\nSehr gut.\n", ["--text-column", "1"], "Meinung"),
    ],
)
def test_two_readings_of_a_table_are_left_to_a_flag(mixcct, match, content, flags, first):
    match("a.csv", content, status=2)
    assert flags[0] in mixcct.err
    assert texts(match("a.csv", content, *flags))[0] == first


def test_rows_of_several_sheets_name_theirs(match):
    book, stream = openpyxl.Workbook(), io.BytesIO()
    book.active.append(["Saved on Monday"])
    book.active.title = "About"
    for name in ("Help", "June"):
        book.create_sheet(name).append(["text"])
        book[name].append([f"Sold in {name}"])
    book.save(stream)
    assert [r["meta"] for r in match("a.xlsx", stream.getvalue())] == [
        {"sheet": "Help"},
        {"sheet": "June"},
    ]


def test_a_faulty_row_is_named_and_the_others_are_tagged(mixcct, trained, tagger, save, capsys):
    given = ["we saw Lima", "we \ud83d saw Lima", float("nan"), None, 7, "we saw Lima"]
    file = save("a.jsonl", "\n".join(json.dumps({"text": text}) for text in given))
    records = mixcct("predict", trained, file)
    assert texts(records) == ["we saw Lima", "we \ufffd saw Lima", "", "", "7", "we saw Lima"]
    assert mentions(records) == ["Lima"] * 3
    assert all(f"a.jsonl, line {number})" in mixcct.err for number in (2, 3, 5))
    assert texts(tagger.predict(np.array(given, object))) == texts(records)
    said = capsys.readouterr().err
    assert all(f"at index {index})" in said for index in (1, 2, 4))
    with pytest.raises(InputError, match="index 1: It must be a string"):
        tagger.predict(["we", {"text": "saw"}])


def test_a_threshold_that_removes_every_entity_says_so(mixcct, trained, tagger, toy, capsys):
    [entity] = tagger.predict(["we saw Lima"])[0]["entities"]
    tagger.predict(["we saw Lima"], min_score=entity["score"])
    assert capsys.readouterr().err == ""
    assert mentions(tagger.predict(["we saw Lima"], min_score=1)) == []
    assert f"every entity, as the highest score is {entity['score']}" in capsys.readouterr().err


def command(*arguments):
    return [sys.executable, "-m", "mixcct_jax", *map(str, arguments)]


def test_a_command_never_reads_its_own_output(save):
    terms, file = save("terms.tsv", TERMS), save("texts/a.txt", "Take aspirin.\n" * 3000)
    for mode in "wa":
        with (output := file.with_name("tagged.jsonl")).open(mode) as stream:
            subprocess.run(
                command("match", terms, file.parent), stdout=stream, check=True, timeout=120
            )
    assert len(output.read_text().splitlines()) == 6000
    with file.open("a") as stream:
        done = subprocess.run(
            command("match", terms, file), stdout=stream, stderr=subprocess.PIPE, timeout=120
        )
    assert done.returncode == 2 and b"both the input and the output" in done.stderr


@pytest.mark.parametrize("form", ["{}", '{{"said": "{}", "by": "{}"}}'])
def test_a_line_on_a_pipe_is_answered_when_it_comes(trained, form, monkeypatch):
    monkeypatch.delenv("PYTHONUNBUFFERED", raising=False)
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
    with subprocess.Popen(command("predict", trained, "-"), **pipes) as process:
        for number, city in enumerate(tiny.CITIES[:3]):
            process.stdin.write(form.format(f"we saw {city}", "so " * 20 * number).encode() + b"\n")
            assert select.select([process.stdout], [], [], 300)[0]
            assert mentions([json.loads(process.stdout.readline())]) == [city]
    assert process.returncode == 0


def test_a_pause_does_not_cut_a_json_array(save):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    terms = save("terms.csv", "term,type\naspirin,X\n")
    with subprocess.Popen(command("match", terms, "-"), bufsize=0, **pipes) as process:
        process.stdin.write(b'[{"text": "One"},\n')
        assert b"header" in process.stderr.readline()  # It has started, and now waits for text.
        assert not select.select([process.stdout], [], [], 1)[0]
        output, _ = process.communicate(b'{"text": "Two"}]\n')
    assert texts(map(json.loads, output.splitlines())) == ["One", "Two"]


def test_a_forked_worker_is_told_what_to_do(python, trained):
    script = """
import multiprocessing, sys
from mixcct_jax import InputError, Tagger
tagger = Tagger.load(sys.argv[1])
def tag(texts): return tagger.predict(texts)
def load(_): return Tagger.load(sys.argv[1]).types
with multiprocessing.get_context("fork").Pool(1) as pool:
    for work in (tag, load, tagger.predict):
        try:
            pool.apply_async(work, [["Lima"]]).get(100)
        except InputError as error:
            print(error)
"""
    done = python("-c", script, trained, timeout=400)
    assert done.stdout.count('"spawn"') == 3, done.stderr
