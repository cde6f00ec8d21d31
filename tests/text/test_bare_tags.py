import pytest

from mixcct_jax import InputError
from mixcct_jax.reading import Reading
from mixcct_jax.text.read import read_labelled

WORDS = ["I", "saw", "New", "York", "#", ",", "x"]
TAGS = ["S", "IN", "NNP", "NNP", "#", ",", "O"]


def rows(form):
    numbered = enumerate(zip(WORDS, TAGS, strict=True), 1)
    return "".join(form.format(n=n, word=word, tag=tag) + "\n" for n, (word, tag) in numbered)


@pytest.mark.parametrize(
    "content",
    [
        rows("{word}\t{tag}"),
        rows("{word} {tag}"),
        rows("{word} {tag} B-NP O"),
        rows("{word}\tlemma\t{tag}"),
        "# sent_id = 1\n" + rows("{n}\t{word}\t{tag}\t_"),
        "pos\ttoken\tlemma\n" + rows("{tag}\t{word}\tlemma"),
        f'{{"words": {WORDS}, "tags": {TAGS}}}'.replace("'", '"'),
    ],
)
def test_each_bare_tag_is_a_one_word_span(tmp_path, content):
    (tmp_path / "a.txt").write_text(content)
    [sentence] = read_labelled(tmp_path / "a.txt", Reading(bare_tags=True))
    assert sentence.words == WORDS
    spans = [(sentence.text[e.start : e.end], e.type) for e in sentence.entities]
    assert spans == list(zip(WORDS, TAGS, strict=True))[:-1]


def test_prefixed_tags_keep_their_meaning(tmp_path):
    (tmp_path / "a.conll").write_text("San\tB-LOC\nRemo\tI-LOC\nAcme\tORG\n")
    [sentence] = read_labelled(tmp_path / "a.conll", Reading(bare_tags=True))
    assert [(e.start, e.end, e.type) for e in sentence.entities] == [(0, 8, "LOC"), (9, 13, "ORG")]
    with pytest.raises(InputError, match=r"line 3.*--bare-tags"):
        read_labelled(tmp_path / "a.conll")


def test_without_the_flag_a_part_of_speech_column_is_passed_over(tmp_path):
    (tmp_path / "a.conll").write_text("word\tner\tpos\nLima\tB-LOC\tNNP\n")
    assert read_labelled(tmp_path / "a.conll")[0].entities[0].type == "LOC"


def test_swapped_columns_are_refused(tmp_path):
    (tmp_path / "a.conll").write_text("NOUN\tdogs\nVERB\tchase\nNOUN\tcats\n")
    with pytest.raises(InputError, match=r"3 different tags for 2 different .* --tag-column 2"):
        read_labelled(tmp_path / "a.conll", Reading(bare_tags=True))
    assert read_labelled(tmp_path / "a.conll", Reading(bare_tags=True, tag_column="2"))
