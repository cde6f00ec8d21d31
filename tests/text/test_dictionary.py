import unicodedata

import pytest

from mixcct_jax.errors import InputError
from mixcct_jax.text.dictionary import read_dictionary
from mixcct_jax.text.sentence import Sentence
from mixcct_jax.text.words import sentence_from_text

TYPES = ["Disease", "Drug"]
TABLE = "Ménière disease\tDisease\naspirin\tDrug\nibuprofen\tDrug\n"


@pytest.fixture
def load(save):
    def load(content, name="terms.txt", types=("Part",), default_type=None):
        return read_dictionary([save(name, content)], types=types, default_type=default_type)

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
    assert "none of Disease, Drug: 1" in warnings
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
        ("a.tsv", "aspirin\tD1\tx\n", None, "Add a header"),
        ("a.txt", "\n", None, "holds no terms"),
        ("a.xlsx", "PK", None, "not supported"),
        ("a.txt", '{"label": "Drug", "pattern": "aspirin"}', None, "not supported"),
    ],
)
def test_unclear_lists_are_refused(load, name, content, default_type, message):
    with pytest.raises(InputError, match=message):
        load(content, name, TYPES, default_type)
