"""Files that would run code, read other files, or take all memory or time."""

import gzip
import io
import json
import pickle
import sys
import zipfile

import pyarrow as pa
import pyarrow.parquet
import pytest

from mixcct_jax.corpora import laptop
from mixcct_jax.errors import InputError
from mixcct_jax.reading import Reading, TermReading
from mixcct_jax.text import limits
from mixcct_jax.text.read import read_labelled, read_text
from mixcct_jax.text.terms.read import read_dictionary
from tests.text import samples

SHEET = "xl/worksheets/sheet1.xml"
# The caps only end a run that hangs or fills the memory.
CAPPED = """
import json, logging, resource, sys
resource.setrlimit(resource.RLIMIT_DATA, (2**31, 2**31))
resource.setrlimit(resource.RLIMIT_CPU, (90, 90))
from pathlib import Path
from mixcct_jax.errors import InputError
from mixcct_jax.reading import TermReading
from mixcct_jax.text.language import as_sentences
from mixcct_jax.text.read import read_labelled, read_text
from mixcct_jax.text.terms.read import read_dictionary
from mixcct_jax.text.words import content_words

def read(file):
    if file.name.startswith("terms"):
        return read_dictionary([(file, TermReading())], None)
    records = read_labelled(file) if file.name.startswith("gold") else read_text(file)
    return [content_words(sentence.text) for sentence in as_sentences(records, None)]

for file in sorted(Path(sys.argv[1]).iterdir()):
    print(file.name, file=sys.stderr, flush=True)
    try:
        print(json.dumps([file.name, len(read(file))]))
    except InputError as error:
        print(json.dumps([file.name, str(error).removeprefix(str(file))]))
"""


def workbook(**changes):
    """A workbook of one text. Each change is a part's stem, and a pair for `replace`."""
    with zipfile.ZipFile(io.BytesIO(samples.workbook([["Lima"]]))) as old:
        parts = {name: old.read(name).decode() for name in old.namelist()}
    with zipfile.ZipFile(stream := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as new:
        for name, content in parts.items():
            before, after = changes.get(name.rpartition("/")[2].removesuffix(".xml"), ("", ""))
            assert before in content
            new.writestr(name, content.replace(before, after, 1))
    return stream.getvalue()


def with_rows(rows):
    return workbook(sheet1=("</sheetData>", f"{rows}</sheetData>"))


def with_large_part():
    with (
        zipfile.ZipFile(stream := io.BytesIO(workbook()), "a", zipfile.ZIP_DEFLATED) as archive,
        archive.open("xl/more.xml", "w") as part,
    ):
        part.writelines([b" " * 10**6] * 260)
    return stream.getvalue()


def parquet(column, **options):
    table, stream = pa.table({"text": column}), io.BytesIO()
    pyarrow.parquet.write_table(table, stream, compression="zstd", store_schema=False, **options)
    return stream.getvalue()


def repeated(text, count):
    return pa.DictionaryArray.from_arrays(pa.repeat(pa.scalar(0, pa.int32()), count), [text])


def record(**fields):
    return json.dumps({"text": "Lima", "entities": []} | fields) + "\n"


def typed(count):
    return "".join(f"w\tB-T{n}\n\n" for n in range(count))


UNPACKS = " unpacks to over 250 MB and over 200 times its size"
DEEP = ", line 2: This is nested deeper than the limit of 100"
LONG_WORD = "a" * (limits.WORD + 1)
# For each file, how to make it and how its error goes on after its name.
REFUSED = {
    "line.txt": (lambda: "Hi\n" + "a " * 5_000_001, ", line 2: the line is longer than the limit"),
    "word.txt": (lambda: f"Hi\n{LONG_WORD}", ", line 2: The word that begins 'aaa"),
    "word.conll": (lambda: f"Hi\tO\n\n{LONG_WORD}\tO", ", line 3: The word that begins"),
    "word.csv": (lambda: f"word,tag\n{LONG_WORD},O", ", line 2: The word that begins"),
    "words.jsonl": (lambda: json.dumps({"words": [LONG_WORD]}), ", line 1: The word that begins"),
    "text.jsonl": (lambda: record(text="a " * 30_000_000), ", line 1: The text has 60,000,000"),
    "terms.txt": (lambda: "Lima\n" + "ab " * 4000, ", line 2: the term has 11,999 characters"),
    "columns.csv": (lambda: "a," * 30_000 + "a", ", line 1: there are 30,001 columns"),
    "terms.tsv": (lambda: "a\t" * 30_000 + "a", ", line 1: there are 30,001 columns"),
    "deep.jsonl": (lambda: record() + '{"id": ' + "[" * 100 + "]" * 100 + "}", DEEP),
    "deeper.jsonl": (lambda: record() + "[" * 10**6, DEEP),
    "deep.csv": (lambda: "text,label\nLima," + "[" * 10**5, DEEP),
    "deep.xml": (lambda: "<a>\n" + "<a>" * 10**6, DEEP),
    "deep.xlsx": (lambda: with_rows("\n" + "<a>" * 200), f", {SHEET}{DEEP}"),
    "tag.xml": (lambda: "<a>\n<!--" + "a" * 10**7, ", line 2: A tag or comment is longer"),
    "namespace.xml": (lambda: f'<a xmlns="{"n" * 10**5}"/>', ", line 1: A namespace is longer"),
    "gold-spans.jsonl": (
        lambda: record(text="a " * 10**5, entities=[[n, 10**5, "X"] for n in range(10**4)]),
        ", line 1: The entities cover the text 4,750 times over",
    ),
    "gold-types.conll": (lambda: typed(5000), ", line 2001: with 'T1000' there are more types"),
    "lines.txt.gz": (lambda: gzip.compress(b"\n" * 10**6) * 5000, UNPACKS),
    "part.xlsx": (with_large_part, UNPACKS),
    "rows.xlsx": (lambda: with_rows('<row r="2000000000"/>'), UNPACKS),
    "cells.xlsx": (lambda: with_rows('<row><c r="XFD1"/></row>' * 10**4), UNPACKS),
    "shared.parquet": (lambda: parquet(repeated("a " * 10**6, 10**4)), UNPACKS),
    "listed.parquet": (
        lambda: parquet(pa.ListArray.from_arrays([0, 10**4], repeated("a " * 10**6, 10**4))),
        UNPACKS,
    ),
    "nulls.parquet": (lambda: parquet(pa.nulls(4 * 10**7)), UNPACKS),
}
# Odd files within the limits, which quadratic code would never finish. Each has its outcome.
READ = {
    "chinese.txt": (lambda: "中文。" * 200_000, 200_000),
    "base64.txt": (lambda: "See " + "a" * limits.WORD, 1),
    "marks.txt": (lambda: "a" + "\u0301\u0316" * 400_000, 1),
    "breaks.jsonl": (lambda: record(text="a" + "\n" * 500_000), 1),
    "cells.tsv": (lambda: 'text\n"a\n' + 'b"\t"a\n' * 200_000 + 'b"', ", line 2: there are"),
    "export.json": (lambda: f"[{','.join([record(more='a' * 10**6).strip()] * 100)}]", 100),
    "gold-flags.jsonl": (
        lambda: json.dumps({"text": "ab" + "🇩" * 200_000, "label": [[0, 1, "X"]]}),
        1,
    ),
    "gold-most-types.conll": (lambda: typed(limits.TYPES), limits.TYPES),
    "terms-digits.tsv": (lambda: f"ab\tX\t{'1' * 500_000} x\ncd\tX\t1\n", 2),
    "terms-quotes.csv": (lambda: 'term,type\nab,"X\n' + '""\n' * 500_000, ", line 2: the quotes"),
    "terms-long.txt": (lambda: "\n".join(f"t{n} " + "a " * 4990 for n in range(100)), 100),
}


@pytest.fixture(scope="module")
def outcomes(tmp_path_factory, python):
    if sys.platform != "linux":
        pytest.skip("Only Linux caps a process's memory.")
    folder = tmp_path_factory.mktemp("limits")
    for name, (make, _) in (REFUSED | READ).items():
        samples.write(folder, name, make())
    few_threads = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}  # Their stacks count too.
    done = python("-c", CAPPED, folder, env=few_threads)
    for file in folder.iterdir():
        file.unlink()
    assert done.returncode == 0, done.stderr[-2000:]
    return dict(map(json.loads, done.stdout.splitlines()))


@pytest.mark.parametrize("name", REFUSED)
def test_a_file_past_a_limit_is_refused_within_the_caps(outcomes, name):
    assert str(outcomes[name]).startswith(REFUSED[name][1])


@pytest.mark.parametrize("name", READ)
def test_an_odd_file_within_the_limits_ends_within_the_caps(outcomes, name):
    found, expected = outcomes[name], READ[name][1]
    assert found == expected if isinstance(expected, int) else found.startswith(expected)


@pytest.mark.parametrize("ending", ["", "\n", "\r\n"])
def test_a_line_may_reach_its_limit_and_json_has_a_higher_one(save, monkeypatch, ending):
    monkeypatch.setattr(limits, "TEXT", 10)
    monkeypatch.setattr(limits, "JSON_LINE", 20)
    assert len(list(read_text(save("a.txt", "a" * 10 + ending)))) == 1
    assert len(list(read_text(save("a.json", '{"text": "Lima"}'.ljust(20) + ending)))) == 1
    for name, line, limit in [("a.txt", "a" * 11, 10), ("a.json", "{".ljust(21), 20)]:
        with pytest.raises(InputError, match=f"line 1: the line is longer than .* {limit} "):
            list(read_text(save(name, line + ending)))


def test_a_large_file_that_packs_like_text_is_read(save, monkeypatch):
    monkeypatch.setattr(limits, "UNPACKED", 100)
    for name in ("records.jsonl.gz", "words.xlsx", "words.parquet", "records.arrow"):
        assert len(read_labelled(save(name, samples.LABELLED[name](samples.texts(20, 1))))) == 20


def test_types_are_counted_after_they_are_merged(save):
    file = save("a.conll", typed(limits.TYPES + 1))
    assert len(read_labelled(file, Reading(type_map=("T0=T1",)))) == limits.TYPES + 1


@pytest.fixture(params=["file", "parameter", "laughs", "default"])
def doctype(request, save):
    secret = save("secret.txt", "Quito").as_uri()
    laughs = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(3))
    definitions = {
        "file": f'<!ENTITY e SYSTEM "{secret}">',
        "parameter": f'<!ENTITY % e SYSTEM "{secret}">%e;',
        "laughs": f'<!ENTITY e0 "ha">{laughs}',
        "default": '<!ATTLIST sentence copied CDATA "into each">',
    }
    return f"<!DOCTYPE a [{definitions[request.param]}]>"


def test_no_xml_may_define_anything(save, doctype):
    xml = save("a.xml", f"{doctype}<a><sentence><text>Lima</text></sentence></a>")
    books = [
        save(f"{part}.xlsx", workbook(**{part: (f"<{root}", f"{doctype}<{root}")}))
        for part, root in [("sheet1", "worksheet"), ("workbook", "workbook"), ("styles", "style")]
    ]
    download = type("Download", (), {"fetch": lambda: xml})
    readers = [lambda: list(laptop._read_semeval(download))]
    for file in [xml, *books]:
        readers += [
            lambda file=file: list(read_text(file)),
            lambda file=file: read_dictionary([(file, TermReading())], None),
        ]
    for read in readers:
        with pytest.raises(InputError, match="line 1: This defines XML entities"):
            read()


def test_an_outside_doctype_is_not_opened(save):
    outside = save("outside.dtd", '<!ENTITY e "Quito">').as_uri()
    xml = f'<!DOCTYPE a SYSTEM "{outside}"><a><sentence><text>Lima</text></sentence></a>'
    assert [text.text for text in read_text(save("a.xml", xml))] == ["Lima"]
    with pytest.raises(InputError, match="undefined entity"):
        list(read_text(save("a.xml", xml.replace("Lima", "&e;"))))


@pytest.mark.parametrize("kind", ["parquet", "arrow", "pkl"])
def test_a_pickle_in_a_data_file_is_not_run(save, tmp_path, kind):
    class Payload:
        def __reduce__(self):
            return open, (str(tmp_path / "ran"), "w")

    payload = pickle.dumps(Payload(), protocol=0)
    # Old versions of pyarrow unpickled this.
    marks = {"ARROW:extension:name": "arrow.py_extension_type", "ARROW:extension:metadata": payload}
    schema = pa.schema([pa.field("text", pa.string(), metadata=marks)])
    opened = pyarrow.parquet.ParquetWriter if kind == "parquet" else pa.ipc.new_stream
    with opened(stream := io.BytesIO(), schema) as writer:
        writer.write_table(pa.table({"text": ["Lima"]}, schema))
    assert list(read_text(save(f"a.{kind}", payload if kind == "pkl" else stream.getvalue())))
    assert not (tmp_path / "ran").exists()


def test_a_formula_is_not_worked_out(save):
    file = save("a.xlsx", samples.workbook([["text"], ['="Qui"&"to"'], ["Lima"]]))
    assert [text.text for text in read_text(file)] == ["", "Lima"]
