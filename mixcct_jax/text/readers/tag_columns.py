"""Judges columns of words and tags: whether they are that, and which column has the entities."""

from collections.abc import Mapping, Sequence
from itertools import pairwise

from mixcct_jax.errors import InputError
from mixcct_jax.messages import log
from mixcct_jax.text.readers.sheets import chosen_column
from mixcct_jax.text.readers.source import Source
from mixcct_jax.text.readers.spans import with_noted_overlaps
from mixcct_jax.text.sentence import Sentence
from mixcct_jax.text.tags import is_tag, parse_tag, with_tags
from mixcct_jax.text.words import is_unspaced

# The phrases of CoNLL-2000, whose column stands beside the entities in CoNLL-2003 and its kin.
_CHUNKS = {"NP", "VP", "PP", "ADJP", "ADVP", "SBAR", "PRT", "CONJP", "INTJ", "LST", "UCP", "NC"}


def are_tags(words: Sequence[str], tags: Sequence[str]) -> bool:
    """Whether these last cells of some lines are surely tags. "Vitamin B" and "Type O" are text."""
    typed = [tag for tag in tags if tag[:2] in ("B-", "I-", "S-", "U-") and tag[2:3].isalpha()]
    if any(a[:2] == "B-" and b == f"I{a[1:]}" for a, b in pairwise(tags)):
        return True
    outside = [word for word, tag in zip(words, tags, strict=True) if tag == "O"]
    if outside and typed:
        return True
    has_marks = any(not word[:1].isalnum() for word in outside)
    is_running_text = has_marks or len(set(words)) >= 10
    return is_running_text and 2 * len(outside) >= len(tags) > 3


def chosen_tag_column(source: Source, header: Sequence[str], width: int) -> int | None:
    """The flag serves all of a command's files, and one of two columns leaves no choice."""
    choice, flag = source.reading.tag_column, source.reading.flag("tag_column")
    if not (choice and source.labels) or (width == 2 and choice != "2"):
        return None
    return chosen_column(header, width, choice, flag, source.place())


def entity_layers(source: Source, columns: Mapping[str, Sequence[str]]) -> list[str]:
    """Of named columns of tags: the one to learn from, and then any of entities nested in it."""
    if len(columns) < 2 or not source.labels:
        return [*columns][-1:]
    types = {name: _types(tags) for name, tags in columns.items()}
    entities = [name for name in columns if not _are_chunks(types[name])] or [*columns]
    filled = [name for name in entities if types[name]] or entities[-1:]
    outer, *others = filled
    others = [name for name in others if columns[name] != columns[outer]]
    flag = source.reading.flag("tag_column")
    if not all(_lies_inside(columns[name], columns[outer]) for name in others):
        shown = "; ".join(f"{n} has {', '.join(sorted(types[n])[:4])}" for n in (outer, *others))
        raise InputError(
            f"{source.place()}: several columns hold entities: {shown}. Choose one with {flag}."
        )
    nested = f", and nested ones from {', '.join(others)}" * bool(others)
    log.info(f"{source.place()}: reading tags from {outer}{nested}. {flag} chooses another.")
    return [outer, *others]


def with_layers(
    sentence: Sentence, layers: Sequence[Sequence[str]], source: Source, where: str
) -> Sentence:
    """The sentence with the entities of each layer of tags."""
    source.notes.tags(source.file, layers[0], where)
    if len(layers) == 1:
        return with_tags(sentence, layers[0])
    entities = [e for tags in layers for e in with_tags(sentence, tags).entities or ()]
    return with_noted_overlaps(sentence, entities, source, where)


def refuse_characters(source: Source, words: Sequence[str], tags: Sequence[str]) -> None:
    """With a letter in each row, the words are lost. In Chinese a character is a word anyway."""
    letters = [word for word in words if word.isalpha() and not is_unspaced(word)]
    if any(len(word) > 1 for word in words) or 2 * len(letters) <= len(words):
        return
    inside = [is_tag(tag) and parse_tag(tag)[0] in "IE" for tag in tags]
    has_word = any(map(all, zip(inside, inside[1:], inside[2:], strict=False)))
    if len(set(letters)) > 3 and (has_word or "" in words):
        raise InputError(
            f"{source.place()} has a character in each row, where a word is expected. Give each "
            "word a row, or export the labels as JSON Lines with character offsets."
        )


def _types(tags: Sequence[str]) -> set[str]:
    return {parse_tag(tag)[1] for tag in set(tags) if is_tag(tag) and parse_tag(tag)[0] != "O"}


def _are_chunks(types: set[str]) -> bool:
    return 2 * len(types & _CHUNKS) > len(types)


def _lies_inside(inner: Sequence[str], outer: Sequence[str]) -> bool:
    """A column with mostly the same spans is a rival, such as predictions or finer types."""
    rows = Sentence.from_words("x" * len(outer))
    within, around = (
        {
            (e.start, e.end)
            for e in with_tags(rows, [t if is_tag(t) else "O" for t in tags]).all_entities
        }
        for tags in (inner, outer)
    )
    covered = {at for start, end in around for at in range(start, end)}
    is_covered = all(covered.issuperset(range(*span)) for span in within)
    return is_covered and 2 * len(within & around) <= len(within)
