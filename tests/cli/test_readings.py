"""Labels and terms that could be read in two ways are read rightly, or left to a flag."""

import io
import json

import openpyxl
import pytest

from mixcct_jax import InputError, check

WORDS = ["Ines", "Duarte", "flew", "to", "Faro"]
TAGS = ["B-PER", "I-PER", "O", "O", "B-LOC"]
TEXT = " ".join(WORDS)
SPANS = [[0, 11, "PER"], [20, 24, "LOC"]]
RIGHT = [("Ines Duarte", "PER"), ("Faro", "LOC")]
CHUNKS, NONE = ["B-NP", "I-NP", "B-VP", "B-PP", "B-NP"], ["O"] * 5
FINE = ["B-artist", "I-artist", "O", "O", "B-city"]


def columns(*layers, mark="\t", header=""):
    return header + "".join(mark.join(row) + "\n" for row in zip(*layers, strict=True))


def record(**keys):
    return json.dumps(keys)


def spans(**more):
    return [{"start": start, "end": end, "label": name, **more} for start, end, name in SPANS]


def found(records, key="entities"):
    return [(e["text"], e["type"]) for record in records for e in record.get(key, ())]


def bioc(inner):
    return f"<collection><document><id>7</id><passage>{inner}</passage></document></collection>"


ANNOTATIONS = "".join(
    f'<annotation><infon key="type">{name}</infon><location offset="{100 + start}" '
    f'length="{end - start}"/><text>{TEXT[start:end]}</text></annotation>'
    for start, end, name in SPANS
)
PASSAGE = f"<offset>100</offset><text>{TEXT}</text>"
IN_WORDS = [{"start": 0, "end": 2, "type": "PER"}, {"start": 4, "end": 5, "type": "LOC"}]
READ = {
    "chunks-first.txt": columns("12345", WORDS, CHUNKS, TAGS, mark=" "),
    "chunks-last.conll": columns(WORDS, TAGS, CHUNKS),
    "empty-layer.tsv": columns(WORDS, TAGS, NONE, NONE),
    "empty-layer.csv": columns(WORDS, TAGS, NONE, mark=","),
    "headed.csv": columns(WORDS, TAGS, NONE, mark=",", header="word,tag,label\n"),
    "late.conll": "so\tO\tO\n\n" * 300 + columns(WORDS, TAGS, NONE),
    "tag-keys.jsonl": record(tokens=WORDS, ner_tags=NONE, labels=TAGS),
    "parts-of-speech.jsonl": record(tokens=WORDS, tags=["NN"] * 5, ner=TAGS),
    "span-keys.jsonl": record(text=TEXT, entities=[], label=SPANS),
    "prodigy-keys.jsonl": record(text=TEXT, spans=[], labels=SPANS),
    "classes.jsonl": record(text=TEXT, label=["travel"], annotations=spans()),
    "kind-of-span.jsonl": record(text=TEXT, spans=spans(type="span"), answer="accept"),
    "word-spans.jsonl": record(tokens=WORDS, entities=IN_WORDS, relations=[]),
    "word-spans-and-text.jsonl": record(text=TEXT, words=WORDS, entities=IN_WORDS),
    "words-and-spans.jsonl": record(text=TEXT, tokens=WORDS, spans=IN_WORDS),
    "character-spans.jsonl": record(words=WORDS, entities=SPANS),
    "passages.xml": bioc(PASSAGE + ANNOTATIONS),
    "sentences.xml": bioc(f"<offset>0</offset><sentence>{PASSAGE}{ANNOTATIONS}</sentence>"),
    "outside.xml": bioc(f"<offset>0</offset><sentence>{PASSAGE}</sentence>{ANNOTATIONS}"),
}


@pytest.mark.parametrize("name", READ)
def test_labels_are_read_where_they_are(mixcct, save, name):
    assert found(mixcct("convert", save(name, READ[name]))) == RIGHT


NUMBERED = [[0, 11, 1], [20, 24, 2]]
FLAGGED = {
    "layers.conll": (columns(WORDS, FINE, TAGS), "--tag-column 3"),
    "layers.csv": (
        columns(WORDS, TAGS, FINE, mark=",", header="word,ner,tag\n"),
        "--tag-column ner",
    ),
    "predicted.conll": (columns(WORDS, TAGS, [*TAGS[:4], "O"]), "--tag-column 2"),
    "unusual.jsonl": (record(text=TEXT, entities=[], ents=SPANS), "--tag-column ents"),
    "tags.jsonl": (record(tokens=WORDS, tags=FINE, ner=TAGS), "--tag-column ner"),
    "spans.jsonl": (record(text=TEXT, entities=SPANS[:1], spans=SPANS), "--tag-column spans"),
    "types.jsonl": (record(text=TEXT, entities=spans(type="name")), "--tag-column label"),
    "numbers.jsonl": (record(text=TEXT, label=NUMBERED), "--type-map 1=PER 2=LOC"),
}


@pytest.mark.parametrize("name", FLAGGED)
def test_two_readings_stop_and_the_named_flag_decides(mixcct, save, name):
    content, flags = FLAGGED[name]
    assert mixcct("convert", file := save(name, content), status=2) == []
    assert flags.split()[0] in mixcct.err and name in mixcct.err
    assert found(mixcct("convert", file, *flags.split())) == RIGHT


def task(text):
    result = [{"type": "labels", "value": {"start": 300, "end": 304, "labels": ["LOC"]}}]
    return record(data={"text": text}, annotations=[{"result": result}])


LETTERS = list("to Faro"), ["O", "O", "O", "B-LOC", "I-LOC", "I-LOC", "I-LOC"]


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.jsonl", task("/data/upload/1/a.txt"), "a file's address"),
        ("a.jsonl", task("https://example.org/texts/41"), "a file's address"),
        ("a.csv", columns("1" * 7, *LETTERS, mark=","), "a character in each row"),
        ("a.conll", columns(*LETTERS), "a character in each row"),
        ("a.xml", "<sentence><text>Faro</text><entity type='LOC'/></sentence>", "<entity> is no"),
        ("a.xml", "<sentence><text>In <b>Faro</b></text></sentence>", "<b> is no part"),
        ("a.jsonl", record(tokens=WORDS, entities=[[0, 1, "PER"]]), "Add 1 to each"),
        ("a.jsonl", record(tokens=WORDS, entities=[[4, 4, "LOC"]]), "Add 1 to each"),
        ("a.txt", "Plan B\nType O\nVitamin B\n", "may be raw text"),
    ],
)
def test_what_cannot_be_read_is_refused_with_its_cause(mixcct, save, name, content, cause):
    mixcct("convert", save(name, content), status=2)
    assert cause in mixcct.err


def test_an_inner_layer_is_kept_beside_the_outer_one(mixcct, save):
    file = save("a.conll", columns(WORDS, TAGS, ["O", "B-SURNAME", "O", "O", "O"]))
    records = mixcct("convert", file)
    assert (found(records), found(records, "overlapped")) == (RIGHT, [("Duarte", "SURNAME")])
    assert mixcct("convert", save("a.jsonl", mixcct.out)) == records
    assert found(mixcct("convert", file, "--tag-column", 2), "overlapped") == []
    assert found(mixcct("convert", file, "--type-map", "PER=O")) == [
        ("Duarte", "SURNAME"),
        RIGHT[1],
    ]


def test_a_long_run_of_texts_without_labels_at_the_end_needs_a_choice(mixcct, save):
    lines = [record(text=TEXT, label=SPANS)] * 9 + [record(text="Nothing", label=[])] * 6
    mixcct("convert", file := save("a.jsonl", "\n".join(lines)), status=2)
    assert "line 10: the 6 texts" in mixcct.err
    assert len(mixcct("convert", file, "--empty-tail", "keep")) == 15
    assert len(mixcct("convert", file, "--empty-tail", "drop")) == 9


def test_a_type_is_one_whatever_its_case(mixcct, save, toy, capsys):
    first = save("gold/a.conll", "Faro\tB-Place\n\nBeja\tB-Place\n")
    save("gold/b.conll", "Tomar\tB-PLACE\n")
    assert {kind for _, kind in found(mixcct("convert", first.parent))} == {"Place"}
    assert "'PLACE' and 'Place' are one type" in mixcct.err
    files = {"data.train": first.parent, "data.dev": save("dev.conll", "Sines\tB-place\n")}
    sizes = check(toy.override(files | {"data.dictionary": ()}))["sizes"]
    assert (sizes["train"]["types"], sizes["dev"]["types"]) == ({"Place": 3}, {"Place": 1})


@pytest.fixture
def matched(mixcct, save):
    text = save("text.txt", "The company ships cork, tiles and sardines to a town, like Faro.")

    def matched(name, content, *flags, status=0):
        return found(mixcct("match", save(name, content), text, *flags, status=status))

    return matched


BOTH = [("cork", "Entity"), ("tiles", "Entity")]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", "company\ncork\ntiles\n"),
        ("a.csv", "Town\ncork\ntiles\n"),
        ("crates.csv", "crate\ncork\ntiles\n"),
        ("a.csv", "cork\ntiles\n"),
        ("a.csv", "What we sell\n\ncompany\ncork\ntiles\n"),
        ("a.csv", "company,remark\ncork,sardines\ntiles,none\n"),
        ("a.csv", "uri,prefLabel\nhttp://example.org/1,cork\nhttp://example.org/2,tiles\n"),
        ("a.csv", "company,count\ncork,12\ntiles,7\n"),
    ],
)
def test_a_heading_is_no_term(matched, name, content):
    assert matched(name, content) == BOTH


@pytest.mark.parametrize(
    ("name", "content", "flags"),
    [
        ("cork.csv", "cork\ntiles\n", "--term-column 1"),
        ("a.csv", "sardines\nCork\nTiles\n", "--term-column sardines"),
        (
            "a.csv",
            "Ware,Quelle\ncork,http://example.org/1\ntiles,http://a.example\n",
            "--term-column Ware",
        ),
        ("a.csv", "cork,bark of an oak tree\ntiles,flat pieces of baked clay\n", "--term-column 1"),
        (
            "a.csv",
            "id,Deutsch,Englisch\nD1,Kork,cork\nD2,Fliesen,tiles\n",
            "--term-column Englisch",
        ),
    ],
)
def test_two_readings_of_a_term_list_are_left_to_a_flag(mixcct, matched, name, content, flags):
    matched(name, content, status=2)
    assert flags.split()[0] in mixcct.err
    assert matched(name, content, *flags.split()) == BOTH


@pytest.mark.parametrize(
    "content",
    ["cork:kind=bark\ntiles\nsardines\n", "cork=>Cork\ntiles=>Tile\n", "cork|X\ntiles|X\n"],
)
def test_marks_after_the_terms_are_named(mixcct, matched, content):
    matched("a.lst", content, status=2)
    assert "line 1" in mixcct.err and "after the term" in mixcct.err


@pytest.mark.parametrize("title", ["Read me", "Notes", "Sheet 2"])
def test_a_sheet_of_notes_is_left_out_and_named(mixcct, matched, title):
    book, stream = openpyxl.Workbook(), io.BytesIO()
    for row in (["term", "type"], ["cork", "Entity"], ["tiles", "Entity"]):
        book.active.append(row)
    book.create_sheet(title, 0).append(["Saved by Ann on Monday" if "2" in title else "sardines"])
    book.save(stream)
    assert matched("a.xlsx", stream.getvalue()) == BOTH
    assert f"sheet {title!r}" in mixcct.err


def test_commas_among_synonyms_are_left_to_a_flag(mixcct, matched):
    table = 'term,synonyms\nbark,"cork, tiles"\n'
    matched("a.csv", table, status=2)
    assert "line 2" in mixcct.err and "--synonym-separator" in mixcct.err
    assert matched("a.csv", table, "--synonym-separator", ",") == BOTH
    assert matched("a.csv", table, "--synonym-separator", "|") == [("cork, tiles", "Entity")]


def test_a_list_with_none_of_the_labelled_types_is_refused(toy, save):
    config = toy.override({"data.dictionary": save("terms.tsv", "Lima\tCity\n")})
    with pytest.raises(InputError, match=r"'City'.*--data.type-map"):
        check(config)
    assert check(config.override({"data.type_map": "City=LOC"}))["dictionary"]["terms"] == 1


def test_a_column_that_is_headed_as_the_types_holds_them(matched):
    assert matched("a.csv", 'term,type\ncork,"Bark, Wood, or Root"\n') == [
        ("cork", "Bark, Wood, or Root")
    ]
