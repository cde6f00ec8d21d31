"""The words that a mix may produce, and the search for the one nearest to a mixed embedding."""

from collections import Counter
from collections.abc import Iterable, Sequence

import numpy as np

from mixcct_jax.batches.pieces import Splitter
from mixcct_jax.text.sentence import Sentence


class Lexicon:
    """The words of the user's text that are one piece of the encoder's vocabulary.

    That leaves out `##` pieces, special and unused tokens, and stray characters of other scripts.
    """

    def __init__(self, splitter: Splitter, table: np.ndarray, text: Iterable[Sentence]) -> None:
        """`table` [pieces, D] holds the encoder's input embeddings."""
        self._splitter, self._table = splitter, table
        # Commonest first, which decides between an uncased encoder's spellings of one piece.
        counts = Counter(word for sentence in text for word in sentence.words)
        words = [word for word, _ in counts.most_common()]
        ids = {
            word: pieces[0]
            for word, pieces in zip(words, self._pieces(words), strict=True)
            if len(pieces) == 1 and pieces[0] != splitter.special.unknown
        }
        self.words, self._ids = list(ids), np.array(list(ids.values()), np.int64)
        pieces, self._row_of_word = np.unique(self._ids, return_inverse=True)
        self._vectors = table[pieces]
        self._squared_norms = np.square(self._vectors).sum(1)

    def between(
        self,
        first: Sequence[str],
        second: Sequence[str],
        lams: Sequence[float],
        preferred: Sequence[Sequence[np.ndarray]],
    ) -> list[str]:
        """For each two words, the nearest other to `lam * E[first] + (1 - lam) * E[second]`.

        Each search also has `preferred` masks over `words`, which hold as far as they leave any.
        """
        parents = list(zip(self._pieces(first), self._pieces(second), strict=True))
        mixed = np.stack(
            [
                lam * self._table[u].mean(0) + (1 - lam) * self._table[v].mean(0)
                for (u, v), lam in zip(parents, lams, strict=True)
            ]
        )
        # The squared Euclidean distance, less the mixed vector's own norm.
        distances = self._squared_norms - 2 * mixed @ self._vectors.T
        words = []
        for at, (u, v) in enumerate(parents):
            # Otherwise the nearest word would nearly always be a parent.
            allowed = ~np.isin(self._ids, [parent[0] for parent in (u, v) if len(parent) == 1])
            is_unknown = self._splitter.special.unknown in u  # Then equal pieces say nothing.
            if (first[at] == second[at] if is_unknown else u == v) or not allowed.any():
                words.append(first[at] if lams[at] >= 0.5 else second[at])
                continue
            for mask in preferred[at]:
                allowed = allowed & mask if np.any(allowed & mask) else allowed
            nearest = np.where(allowed, distances[at, self._row_of_word], np.inf).argmin()
            words.append(self.words[nearest])
        return words

    def _pieces(self, words: Sequence[str]) -> list[list[int]]:
        split = self._splitter.split([[word] for word in words])
        return [window.ids[1:-1].tolist() for [window] in split]
