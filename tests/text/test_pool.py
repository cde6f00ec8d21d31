import pytest

from mixcct_jax.errors import InputError
from mixcct_jax.reading import Reading, TermReading
from mixcct_jax.text import pool as pool_module
from mixcct_jax.text.pool import build_pool
from mixcct_jax.text.raw import RawText
from mixcct_jax.text.sentence import Entity
from mixcct_jax.text.terms.read import read_dictionary
from mixcct_jax.text.words import sentence_from_text


@pytest.fixture
def build(save, tmp_path):
    def build(lines, held_out=(), terms=None, weak=None, **flags):
        dictionary = terms and read_dictionary(
            [(save("terms.txt", terms), TermReading())], ["Part"]
        )
        return build_pool(
            RawText(
                [(save("text.txt", "\n".join(lines)), Reading(**flags))],
                [(save("weak.txt", weak), Reading())] if weak else [],
                types=["Part"],
            ),
            held_out=[sentence_from_text(text) for text in held_out],
            dictionary=dictionary,
            folder=tmp_path / "pool",
        )

    return build


def test_the_pool_is_filtered_and_labelled(build, capsys):
    lines = ["A fine screen.", "", "a FINE screen", "I don't mind", "Fast enough"]
    pool = build(lines, held_out=["I do n't mind ."], terms="screen")
    assert list(pool) == [
        sentence_from_text("A fine screen.", [Entity(7, 13, "Part")]),
        sentence_from_text("Fast enough", []),
    ]
    assert (len(pool), pool.matched) == (2, 1)
    assert "1 blank, 1 repeated, 1 overlapping dev or test" in pool.summary()
    assert capsys.readouterr() == ("", "")


@pytest.mark.parametrize(
    "words",
    [
        "one two three four five six seven eight nine",
        "один два три четыре пять шесть семь восемь девять",
        "एक दो तीन चार पाँच छह सात आठ नौ",
        "一 二 三 四 五 六 七 八 九",
    ],
)
def test_eight_shared_words_remove_a_sentence_and_seven_do_not(build, words):
    seven, eight = (" ".join(["so", *words.split()[:count]]) for count in (7, 8))
    assert [s.text for s in build([seven, eight.upper()], held_out=[words])] == [seven]


def test_the_table_is_reused_until_any_input_changes(build, tmp_path):
    table = tmp_path / "pool" / "sentences.arrow"
    first = build(["Lima"])
    inode = table.stat().st_ino
    assert (build(["Lima"]).key, table.stat().st_ino) == (first.key, inode)
    others = [build(["Oslo"]), build(["Lima"], held_out=["x"]), build(["Lima"], terms="Lima")]
    assert len({pool.key for pool in [first, *others]}) == 4
    assert [s.text for s in others[0]] == ["Oslo"]
    assert sorted(file.name for file in table.parent.iterdir()) == ["pool.json", table.name]


def test_an_interrupted_build_leaves_no_wrong_pool(build, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    build(["Lima"])
    for step in ("_row", "asdict"):  # While writing the table, and just after replacing it.
        with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
            patch.setattr(pool_module, step, interrupt)
            build(["Oslo"])
        assert [s.text for s in build(["Lima"])] == ["Lima"]


@pytest.mark.parametrize(
    ("terms", "warning"),
    [("screen", "matches nothing"), ("the", "matches nothing"), ("good", "'good' (2)")],
)
def test_coverage_warnings_come_again_on_reuse(build, capsys, terms, warning):
    for _ in range(2):
        build(["Good, good fan."], terms=terms)
        assert warning in capsys.readouterr().err


def test_an_empty_pool_is_an_error(build):
    with pytest.raises(InputError, match=r"--data.unlabeled.*--method supervised"):
        build(["", "Lima"], held_out=["Lima"])


def test_documents_are_split_unless_they_are_named_as_sentences(build):
    assert [s.text for s in build(["It is fast. It is loud."])] == ["It is fast.", "It is loud."]
    assert len(build(["It is fast. It is loud."], format="sentences")) == 1


def test_weak_text_keeps_its_own_labels_in_the_gold_spelling(build, capsys):
    weak = "Loud\tO\nfan\tB-PART\nscreen\tO\nDell\tB-Brand\n"
    pool = build(["loud fan screen Dell", "A screen"], terms="screen", weak=weak)
    assert [[(s.mention(e), e.type) for e in s.entities] for s in pool] == [
        [("fan", "Part")],
        [("screen", "Part")],
    ]
    assert pool.matched == 2
    assert "train has no 'Brand'" in capsys.readouterr().err
