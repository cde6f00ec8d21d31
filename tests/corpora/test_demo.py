import re
from collections import Counter
from pathlib import Path

from mixcct_jax.corpora.catalog import resolve
from mixcct_jax.reading import TermReading
from mixcct_jax.text.read import read_labelled
from mixcct_jax.text.scores import score
from mixcct_jax.text.tags import entity_types
from mixcct_jax.text.terms.read import read_dictionary


def splits():
    return [read_labelled(resolve(f"demo:{part}")) for part in ("train", "dev", "test")]


def unlabeled():
    return Path(resolve("demo:unlabeled")).read_text(encoding="utf-8").splitlines()


def test_sizes():
    assert [len(split) for split in splits()] == [170, 60, 70]
    assert len(unlabeled()) == 800


def test_every_split_has_the_same_two_types():
    train, dev, test = map(entity_types, splits())
    assert train == dev == test
    assert len(train) == 2


def test_no_sentence_is_repeated_within_or_across_files():
    texts = [sentence.text for split in splits() for sentence in split] + unlabeled()
    counts = Counter(re.sub(r"\W", "", text.lower()) for text in texts)
    assert [text for text, count in counts.items() if count > 1] == []


def test_the_dictionary_is_useful_but_incomplete(capsys):
    train, _, _ = splits()
    paths = [resolve("demo:dictionary")]
    dictionary = read_dictionary([(paths[0], TermReading())], entity_types(train))
    scores = score(train, [dictionary.label(sentence) for sentence in train])
    assert scores["precision"] > 0.4  # It finds "oil" where the label is "sunflower oil".
    assert 0.1 < scores["recall"] < 0.9
    assert capsys.readouterr().err == ""
