import csv
import io
import json
import unicodedata

import openpyxl
import pytest

from mixcct_jax import DataConfig
from mixcct_jax.errors import InputError
from mixcct_jax.text.sentence import Sentence
from mixcct_jax.text.terms.read import read_dictionary
from mixcct_jax.text.words import sentence_from_text

TYPES = ["Disease", "Drug"]
TABLE = "Ménière disease\tDisease\naspirin\tDrug\nibuprofen\tDrug\n"


@pytest.fixture
def load(save):
    def load(content, name="terms.txt", types=("Part",), default_type=None, **flags):
        reading = DataConfig(dictionary_type=default_type, **flags)
        return read_dictionary([(save(name, content), reading)], types)

    return load


def matches(dictionary, text):
    sentence = sentence_from_text(text) if isinstance(text, str) else Sentence.from_words(text)
    return [(sentence.text[e.start : e.end], e.type) for e in dictionary.label(sentence).entities]


@pytest.mark.parametrize(
    ("terms", "text", "expected"),
    [
        ("Wi-Fi\nscreen", ["Wi", "-", "Fi", "and", "screen", "saver"], ["Wi - Fi", "screen"]),
        ("Wi-Fi", ["wi-fi", "Wi-Fi-less"], ["wi-fi"]),
        ("screen", "screens touchscreen SCREEN", ["SCREEN"]),
        ("hard drive\nhard drive bay\nbay door", "hard drive bay door", ["hard drive bay"]),
        ("hard\nhard drive bay", "hard drive", ["hard"]),
        ("RAM\nALL\nHDMI2", "ram all RAM ALL hdmi2", ["RAM", "ALL", "hdmi2"]),
        ("Crohn's\nStraße", "Crohn’s STRASSE", ["Crohn’s", "STRASSE"]),
        ("café\nWi-Fi", "cafe\u0301 Ｗｉ‑Ｆｉ", ["cafe\u0301", "Ｗｉ‑Ｆｉ"]),
        ("北京", "我爱北京。", ["北京"]),
        ('15" screen\n"Smart" TV', 'a 15" screen, "Smart" TV', ['15" screen', '"Smart" TV']),
        ("1,2-diol\nLeukemia, acute", "1,2-diol leukemia, acute", ["1,2-diol", "leukemia, acute"]),
    ],
)
def test_matching(load, terms, text, expected):
    assert [mention for mention, _ in matches(load(terms), text)] == expected


@pytest.mark.parametrize("types", [TYPES, None])
@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.tsv", TABLE),
        ("a.txt", "\ufeff" + TABLE.replace("\n", " \r\n\r\n")),
        ("a.tsv", unicodedata.normalize("NFD", TABLE)),
        ("a.tsv", TABLE.replace("ibuprofen\tDrug", "IBUPROFEN\tdrug")),
        ("a.tsv", "# A comment\nTerm\tType\n" + TABLE),
        ("a.tsv", "Disease\tMénière disease\nDrug\taspirin\nDrug\tibuprofen\n"),
        ("a.csv", TABLE.replace("\t", ",")),
        ("a.csv", TABLE.replace("\t", ", ")),
        ("a.txt", TABLE.replace("\t", ",")),
        ("a.csv", "sep=;\n" + TABLE.replace("\t", ";") + ";\n"),
        ("a.csv", "Our list;\n;\nDrug name;Category\n" + TABLE.replace("\t", ";")),
        ("a.csv", 'id,label,name\n1,Disease,"Ménière disease"\n2,Drug,aspirin\n3,Drug,ibuprofen'),
    ],
)
def test_tables_as_people_save_them(load, name, content, types):
    dictionary = load(content, name, types)
    assert len(dictionary) == 3
    assert matches(dictionary, "ibuprofen for Ménière disease") == [
        ("ibuprofen", "Drug"),
        ("Ménière disease", "Disease"),
    ]


def test_a_header_is_told_from_an_entry(load):
    assert len(load("term\nscreen\n")) == 1
    assert len(load("name\tField\nage\tField\n", types=None)) == 2


def test_what_is_left_out_is_counted(load, capsys):
    extra = "The\tDrug\n12\tDrug\nx\tDrug\nBRCA1\tGene\nAspirin\tDisease\n"
    assert len(load(TABLE + extra, types=TYPES)) == 2
    warnings = capsys.readouterr().err
    assert "single characters: 3 (first: " in warnings
    assert (
        "'Gene', is none of Disease, Drug (rename it with --data.type-map OLD=NEW): 1" in warnings
    )
    assert "two types: 1" in warnings


def test_untyped_terms_take_the_named_type_or_the_only_one(load):
    assert matches(load("aspirin", types=TYPES, default_type="drug"), "aspirin")[0][1] == "Drug"
    assert matches(load("screen\tPart\nfan\n"), "fan") == [("fan", "Part")]


@pytest.mark.parametrize("types", [TYPES, ["Disease"], None])
def test_a_line_that_lost_its_tab_is_an_error(load, types):
    with pytest.raises(InputError, match=r"terms.txt, line 4, .*renal failure<TAB>Disease"):
        load(TABLE + "DISEASE renal failure\n", types=types)


@pytest.mark.parametrize(
    ("name", "content", "default_type", "message"),
    [
        ("a.txt", "aspirin\n", None, "--data.dictionary-type"),
        ("a.txt", "aspirin\n", "Gene", "Choose one of: Disease, Drug"),
        ("a.txt", "aspirin Drug\nfever Disease\n", None, "line 1, .* no tab"),
        ("a.csv", "aspirin,Drug\nfever,Disease\n1,2-diol,Drug\n", None, "line 3: .* double quotes"),
        ("a.csv", 'aspirin,Drug\n"fever,Disease\n', None, "line 2: the quotes"),
        ("a.tsv", "aspirin\tsold\tx\n", None, "Add a header"),
        ("a.txt", "\n", None, "holds no terms"),
        ("a.xlsx", "PK", None, "not a whole .xlsx"),
        ("a.ods", "PK", None, "not supported"),
        ("a.txt", '{"label": "Drug", "term": "aspirin"}', None, "must hold spaCy patterns"),
    ],
)
def test_unclear_lists_are_refused(load, name, content, default_type, message):
    with pytest.raises(InputError, match=message):
        load(content, name, TYPES, default_type)


RICH = [
    ["ID", "Preferred name", "Category", "Synonyms", "Note"],
    ["D1", "aspirin", "Drug", "ASA|acetylsalicylic acid", "Old,\nand cheap"],
    ["D2", "fever", "Disease", "pyrexia; high temperature", ""],
]


def as_csv(rows, mark):
    stream = io.StringIO()
    csv.writer(stream, delimiter=mark).writerows(rows)
    return stream.getvalue()


def as_workbook(rows):
    book, stream = openpyxl.Workbook(), io.BytesIO()
    for row in rows:
        book.active.append(row)
    book.save(stream)
    return stream.getvalue()


def ids(dictionary, text):
    found = dictionary.with_ids(dictionary.label(sentence_from_text(text)))
    return [(found.mention(e), e.type, e.id) for e in found.entities]


@pytest.mark.parametrize("types", [TYPES, None])
@pytest.mark.parametrize(
    ("name", "content", "flags"),
    [
        ("a.csv", as_csv(RICH, ","), {}),
        ("a.csv", as_csv([["Our terms"], [], *RICH], ";"), {}),
        ("a.xlsx", as_workbook([["Our terms"], [], *RICH]), {}),
        ("a", as_workbook(RICH), {}),
        (
            "a.csv",
            as_csv([["Nr", "Wort", "Art", "Auch", "x"], *RICH[1:]], ";"),
            {
                "id_column": "nr",
                "term_column": "Wort",
                "type_column": "3",
                "synonym_column": "Auch",
            },
        ),
    ],
    ids=["commas", "semicolons", "workbook", "unnamed", "flags"],
)
def test_synonyms_and_ids(load, name, content, flags, types):
    dictionary = load(content, name, types, **flags)
    assert len(dictionary) == 6
    assert ids(dictionary, "ASA for high temperature") == [
        ("ASA", "Drug", "D1"),
        ("high temperature", "Disease", "D2"),
    ]


@pytest.mark.parametrize(
    "content", ["aspirin\tDrug\tD1\n", "D1\taspirin\tDrug\n", "aspirin\tD1\n", "aspirin\tD1\tDrug"]
)
def test_ids_are_found_without_a_header(load, content):
    assert ids(load(content, types=["Drug"]), "aspirin") == [("aspirin", "Drug", "D1")]


def test_a_term_with_two_ids_keeps_both(load):
    assert ids(load("term,id\ncold,D1\nCold,D2\n", "a.csv"), "cold") == [("cold", "Part", "D1|D2")]


@pytest.mark.parametrize("types", [TYPES, None])
@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", "term,type\n,Drug\naspirin,Drug\n"),
        ("a.csv", "term,type,id\n ,,D1\naspirin,Drug,D2\n"),
        ("a.csv", "term,type,synonyms\n,Drug,aspirin\n"),
        ("a.jsonl", '{"label": "Drug", "pattern": "aspirin"}\n{"pattern": " "}\n'),
    ],
)
def test_an_empty_term_is_counted_as_empty(load, capsys, name, content, types):
    assert load(content, name, types).type_of_key == {"aspirin": "Drug"}
    (warning,) = [line for line in capsys.readouterr().err.splitlines() if "Warning" in line]
    assert "Empty terms left out: 1" in warning
    assert f"{name}, line 2" in warning


def test_a_list_of_only_empty_terms_is_refused(load):
    with pytest.raises(InputError, match="holds no terms"):
        load("term,type\n,Part\n", "a.csv")


def test_types_are_renamed_or_dropped(load, capsys):
    content = "aspirin\tmedicine\nBRCA1\tGene\nfever\tDisease\n"
    dictionary = load(content, types=TYPES, type_map=("Medicine=Drug", "Gene=O"))
    assert dictionary.type_of_key == {"aspirin": "Drug", "fever": "Disease"}
    assert "Warning" not in capsys.readouterr().err


def test_patterns_that_are_rules_are_counted(load, capsys):
    optional = [{"LOWER": {"IN": ["hard", "flash"]}}, {"ORTH": "-", "OP": "?"}, {"lower": "disk"}]
    patterns = ["Wi-Fi", optional, [{"LIKE_NUM": True}, {"LOWER": "gb"}]]
    content = "".join(
        json.dumps({"label": "Part", "pattern": p, "id": "x"}) + "\n" for p in patterns
    )
    expected = {"wi - fi", "hard disk", "hard - disk", "flash disk", "flash - disk"}
    assert set(load(content, "a.jsonl").id_of_key) == expected
    assert "rules, not lists of words: 1" in capsys.readouterr().err


def test_stop_words_follow_the_language(load):
    assert set(load("und\nTag\nthe\n水\n", language="de").type_of_key) == {"tag", "the", "水"}


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("id,label\nD1,aspirin\n", {"aspirin": "Entity"}),
        ("id,label,Synonym(s)\nD1,aspirin,Tylenol\n", {"aspirin": "Entity", "tylenol": "Entity"}),
        ("Nr;Begriff;Typ\n1;aspirin;Drug\n", {"aspirin": "Drug"}),
        ("term,entity\naspirin,Drug\n", {"aspirin": "Drug"}),
        ("entity,type\naspirin,Drug\n", {"aspirin": "Drug"}),
    ],
)
def test_headings_with_several_meanings(load, content, expected):
    assert load(content, "a.csv", None).type_of_key == expected


@pytest.mark.parametrize("quote", ["", '"'])
def test_ctds_header_is_a_comment(load, quote):
    rows = [["# Fields:"], ["# DiseaseName", "DiseaseID"], ["#"], ["fever", "D1"]]
    content = "\n".join("\t".join(quote + cell + quote for cell in row) for row in rows)
    assert ids(load(content, "a.tsv", None), "fever") == [("fever", "Disease", "D1")]
