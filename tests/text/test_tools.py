"""Exports of labelling tools, tables and data sets, as small made-up files."""

import gzip
import json
import unicodedata
from types import SimpleNamespace

import datasets
import pytest

from mixcct_jax import InputError
from mixcct_jax.corpora.catalog import locate
from mixcct_jax.reading import Reading
from mixcct_jax.text.read import read_labelled, read_text


def mentions(file, **flags):
    sentences = read_labelled(file, Reading(**flags))
    return [[f"{s.mention(e)}/{e.type}" for e in s.entities] for s in sentences]


def jsonl(*records):
    return "".join(json.dumps(record) + "\n" for record in records)


def annotation(*spans, **more):
    values = [{"start": start, "end": end, "labels": [name]} for start, end, name in spans]
    return {"result": [{"type": "labels", "value": value} for value in values], **more}


def task(*annotations, text="Ada saw Lima", **more):
    return {"data": {"text": text}, "annotations": list(annotations), **more}


ADA, LIMA = (0, 3, "PER"), (8, 12, "LOC")


def test_label_studio_tasks_that_nobody_finished_are_left_out(save, capsys):
    tasks = [
        task(annotation(ADA)),
        task(annotation()),
        task(annotation(was_cancelled=True)),
        task(),
        task(predictions=[annotation(LIMA)]),
    ]
    assert mentions(save("a.json", json.dumps(tasks))) == [["Ada/PER"], []]
    warnings = capsys.readouterr().err
    assert "skipped or not labelled: 2" in warnings and "only predictions: 1" in warnings


def test_of_two_annotations_the_ground_truth_wins_and_else_the_newest(save, capsys):
    old, new = annotation(ADA, updated_at="2024"), annotation(LIMA, updated_at="2025")
    tasks = [task(new, old), task(old | {"ground_truth": True}, new)]
    assert mentions(save("a.json", json.dumps(tasks))) == [["Lima/LOC"], ["Ada/PER"]]
    assert (
        "several annotations, of which the ground truth or the newest is used: 2"
        in capsys.readouterr().err
    )


def test_label_studios_flat_exports(save):
    spans = [{"start": 8, "end": 12, "text": "Lima", "labels": ["LOC"]}]
    row = {"id": 1, "review": "Ada saw Lima", "label": spans, "annotation_id": 3}
    quoted = json.dumps(spans).replace('"', '""')
    table = f'annotation_id,id,label,text\n3,1,"{quoted}",Ada saw Lima\n'
    assert mentions(save("a.json", json.dumps([row]))) == [["Lima/LOC"]]
    assert mentions(save("a.csv", table)) == [["Lima/LOC"]]


@pytest.mark.parametrize(
    ("text", "start"),
    [("🙂 ok\r\nOslo", 7), ("ok\r\n\r\nOslo", 4), (unicodedata.normalize("NFD", "é é Oslo"), 4)],
)
def test_offsets_that_a_tool_counts_in_its_own_way_are_converted(save, capsys, text, start):
    file = save("a.jsonl", jsonl({"text": text, "label": [[start, start + 4, "LOC"]]}))
    assert mentions(file) == [["Oslo/LOC"]]
    assert "were converted: 1" in capsys.readouterr().err


def test_prodigy_keeps_only_accepted_answers(save):
    spans = [{"start": 0, "end": 4, "label": "LOC"}]
    answers = ["accept", "reject", "ignore"]
    file = save("a.jsonl", jsonl(*({"text": "Lima", "spans": spans, "answer": a} for a in answers)))
    assert mentions(file) == [["Lima/LOC"]]


def test_brat(save, tmp_path, capsys):
    save("a.txt", "left and right lung\r\nin Lima")
    save("a.ann", "T1\tPart 0 4;15 19\tleft lung\nT2\tLOC 24 28\tLima\nR1\tIn Arg1:T1 Arg2:T2\n")
    save("unopened.txt", "Oslo")
    save("unopened.ann", "")
    save("annotation.conf", "[entities]")
    assert mentions(tmp_path) == [["left and right lung/Part", "Lima/LOC"]]
    warnings = capsys.readouterr().err
    assert "Discontinuous entities" in warnings and "not labelled: 1" in warnings


@pytest.mark.parametrize(
    "content",
    [
        'sentence_id,word,tag\n1,Lima,B-LOC\n1,",",O\n2,NA,O\n',
        "Sentence #;Word;POS;Tag\nSentence: 1;Lima;NNP;B-LOC\n;,;,;O\nSentence: 2;NA;NN;O\n",
        "Our data\n\nword;tag\nLima;B-LOC\n,;O\n;\nNA;O\n",
        "1\tLima\tB-LOC\n1\t,\tO\n2\tNA\tO\n",
    ],
)
@pytest.mark.parametrize("name", ["a.csv", "a.txt"])
def test_a_word_a_row(save, name, content):
    assert [s.text for s in read_labelled(save(name, content))] == ["Lima ,", "NA"]
    assert mentions(save(name, content)) == [["Lima/LOC"], []]


@pytest.fixture
def table():
    tags = datasets.List(datasets.ClassLabel(names=["B-LOC", "O"]))
    features = datasets.Features(tokens=datasets.List(datasets.Value("string")), ner_tags=tags)
    return datasets.Dataset.from_dict({"tokens": [["in", "Lima"]], "ner_tags": [[1, 0]]}, features)


def test_class_labels_are_read_by_name(table, tmp_path):
    datasets.DatasetDict(train=table, test=table.select([0, 0])).save_to_disk(tmp_path / "saved")
    table.to_parquet(tmp_path / "a.parquet")
    assert mentions(tmp_path / "saved") == mentions(tmp_path / "a.parquet") == [["Lima/LOC"]]
    assert len(read_labelled(tmp_path / "saved", part="test")) == 2


def list_hub_files(monkeypatch, file):
    builder = SimpleNamespace(config=SimpleNamespace(data_files={"train": [file]}))
    monkeypatch.setattr(datasets, "load_dataset_builder", lambda *_: builder)


def test_a_hub_set_cannot_name_a_local_file(monkeypatch, tmp_path):
    list_hub_files(monkeypatch, str(tmp_path / "private.txt"))
    monkeypatch.delattr(datasets, "load_dataset")
    with pytest.raises(InputError, match=r"private\.txt, which is not on the hub"):
        locate("hf:them/places", Reading(), "train")


def test_a_hub_set_is_fetched_once(table, monkeypatch):
    calls = []
    list_hub_files(monkeypatch, "hf://datasets/us/places@0a1b/train.parquet")
    monkeypatch.setattr(
        datasets, "load_dataset", lambda *a, split: calls.append((*a, split)) or table
    )
    for name in ("hf:us/places", "hf:us/places:validation", "hf:us/places:de:test"):
        assert mentions(locate(name, Reading(), "dev")[0]) == [["Lima/LOC"]]
    assert calls == [("us/places", None, "validation"), ("us/places", "de", "test")]


TEXTS = ["Good screen; no fan, though.", 'A 15" one.\nBig.']


@pytest.mark.parametrize(
    ("name", "content", "column"),
    [
        ("a.csv", 'id,text\n1,"Good screen; no fan, though."\n2,"A 15"" one.\nBig."\n', None),
        (
            "a.csv",
            'Title\n\nNr;Bewertung\n1;"Good screen; no fan, though."\n\n2;"A 15"" one.\nBig."',
            None,
        ),
        ("a.jsonl", jsonl(*({"asin": "B01", "reviewText": text} for text in TEXTS)), None),
        ("a.jsonl", jsonl(*({"text": "x", "Other": text} for text in TEXTS)), "other"),
    ],
)
def test_raw_text_in_tables(save, name, content, column):
    for file in (save(name, content), save(f"{name}.gz", gzip.compress(content.encode()))):
        assert [s.text for s in read_text(file, Reading(text_column=column))] == TEXTS


def test_a_flag_overrides_the_extension(save):
    assert [s.text for s in read_text(save("a.csv", "a,b\n"), Reading(format="text"))] == ["a,b"]


def test_xml_cannot_read_other_files(save):
    secret = save("secret.txt", "hidden")
    doctype = f'<!DOCTYPE sentences [<!ENTITY x SYSTEM "{secret.as_uri()}">]>'
    file = save("a.xml", doctype + "<sentences><sentence><text>&x;</text></sentence></sentences>")
    with pytest.raises(InputError, match="defines XML entities"):
        list(read_text(file))


def test_types_are_renamed(save):
    file = save("a.conll", "Ada B-PER\nLima B-city\n")
    assert mentions(file, type_map=("City=LOC", "PER=O")) == [["Lima/LOC"]]


def test_files_that_passed_through_an_editor_or_pandas(save):
    pubtator = "1|t|A title. \n1|a|In Lima. \n1\t12\t16\tLima\tLOC \n"
    doccano = jsonl({"text": "In Lima", "label": [[3.0, "7", "LOC"]]})
    assert mentions(save("a.txt", pubtator)) == mentions(save("a.jsonl", doccano)) == [["Lima/LOC"]]
    assert [s.text for s in read_text(save("a.csv", 'id, text\n1, "Yes, good"\n'))] == ["Yes, good"]


@pytest.mark.parametrize(
    ("name", "content", "texts"),
    [
        (
            "a.tsv",
            'id\ttext\n1\t"Great fan\n2\t"Ok" now\n3\tA 15"\n',
            ['"Great fan', '"Ok" now', 'A 15"'],
        ),
        ("a.tsv", 'text\tid\n"Two\n\n""lines"""\t1\n"a\tb"\t2\n', ['Two\n\n"lines"', "a\tb"]),
        (
            "a.csv",
            "comment,size\nIt fits well.,M\nIt is too tight.,S\n",
            ["It fits well.", "It is too tight."],
        ),
        ("a.csv", "text\nFine, really.\nOk, then.\n", ["Fine, really.", "Ok, then."]),
        ("a.json", '{"version": "1.0", "data": [{"text": "Hi"}]}', ["Hi"]),
        ("a.jsonl", '{"body": "Hi", "tokens": []}', ["Hi"]),
    ],
)
def test_raw_text_that_looks_like_something_else(save, name, content, texts):
    assert [s.text for s in read_text(save(name, content))] == texts


@pytest.mark.parametrize(
    "content",
    [
        'sentence_id\tword\ttag\n1\t"\tO\n1\tLima\tB-LOC\n1\t"\tO\n2\tOslo\tI-LOC\n',
        "id,word,tag\n1,in,O\n1,to,O\n1,Lima,B-LOC\n2,Oslo,I-LOC\n",
        "doc_id,sentence_id,word,tag\nA,1,in,O\nA,1,to,O\nA,1,Lima,B-LOC\nB,1,Oslo,I-LOC\n",
        "Satz;Wort;Tag\n1;in;O\n1;to;O\n1;Lima;B-LOC\n2;Oslo;I-LOC\n",
        "word,ner,tag\nLima,B-LOC,B-NP\n\nOslo,B-LOC,B-NP\n",
    ],
)
def test_word_tables_keep_their_sentences_apart(save, content):
    assert mentions(save("a.csv", content)) == [["Lima/LOC"], ["Oslo/LOC"]]


def test_a_classified_text_is_not_one_without_entities(save):
    record = {"text": "Visit Oslo", "label": "TRAVEL", "answer": "accept"}
    assert mentions(save("a.jsonl", jsonl(record))) == []


def test_label_studio_names_its_text(save):
    result = {
        "to_name": "note",
        "type": "taxonomy",
        "value": {"start": 0, "end": 4, "taxonomy": [["Place", "City"]]},
    }
    tasks = [
        {
            "data": {"note": "Lima", "origin": "a longer string"},
            "annotations": [{"result": [result]}],
        }
    ]
    assert mentions(save("a.json", json.dumps(tasks))) == [["Lima/City"]]


def test_a_folders_records_name_their_file(save, tmp_path):
    save("sub/a.txt", "One\nTwo\n")
    assert [s.id for s in read_text(tmp_path)] == ["sub/a.txt:1", "sub/a.txt:2"]
