"""How much of some raw text a dictionary labels."""

from collections import Counter

from mixcct_jax.text.dictionary import Dictionary
from mixcct_jax.text.sentence import Sentence
from mixcct_jax.text.words import content_words


class Coverage:
    def __init__(self, dictionary: Dictionary) -> None:
        self._dictionary, self._mentions = dictionary, Counter[str]()
        self.sentences = self.matched = self._words = 0

    def label(self, sentence: Sentence) -> Sentence:
        labelled = self._dictionary.label(sentence)
        self.sentences += 1
        self.matched += bool(labelled.entities)
        self._words += len(content_words(sentence.text))
        self._mentions.update(labelled.mention(match).lower() for match in labelled.entities or ())
        return labelled

    def fault(self) -> tuple[str, str] | None:
        """What is wrong, and what to do."""
        if not self.sentences:
            return "The dictionary has no text to label.", "Name some with --data.unlabeled."
        if not self.matched:
            return (
                f"The dictionary matches nothing: none of its {len(self._dictionary):,} terms is "
                "in the text.",
                "Check its columns, types and language.",
            )
        matched = sum(count * len(content_words(term)) for term, count in self._mentions.items())
        if 2 * matched <= self._words:
            return None
        frequent = ", ".join(f"{term!r} ({n:,})" for term, n in self._mentions.most_common(10))
        return (
            f"The dictionary matches most words ({matched / self._words:.0%}) of the text.",
            f"Remove the terms that are not entities. Most frequent: {frequent}.",
        )
