"""CoNLL columns: a word and its IOB2 tag on each line."""

from collections.abc import Iterable
from typing import TextIO

from mixcct_jax.text.readers.conll import DOCUMENT_MARK
from mixcct_jax.text.sentence import Sentence
from mixcct_jax.text.tags import to_tags
from mixcct_jax.text.tally import Tally

_AS_SPACE = str.maketrans("\0\ufeff", "  ")  # A reader takes these for signs of an encoding.


def write_conll(sentences: Iterable[Sentence], stream: TextIO) -> None:
    tally = Tally()
    document = None
    for number, sentence in enumerate(sentences, 1):
        if sentence.document not in (None, document):
            document = sentence.document
            stream.write(f"{DOCUMENT_MARK}\tO\n\n")
        if not sentence.offsets:
            tally.add("Empty sentences left out, as CoNLL cannot hold them", f"sentence {number}")
            continue
        if sentence.overlapped:
            tally.add("Overlapped entities left out, as a word has one tag", f"sentence {number}")
        if sentence.soft_labels:
            tally.add("Soft labels left out, as CoNLL cannot hold them", f"sentence {number}")
        for word, tag in zip(sentence.words, to_tags(sentence), strict=True):
            cell = " ".join(word.translate(_AS_SPACE).split()) or "_"
            if cell != word:
                tally.add("Words whose spacing was changed to fit a column", f"sentence {number}")
            stream.write(f"{cell}\n" if sentence.entities is None else f"{cell}\t{tag}\n")
        stream.write("\n")
    tally.warn()
