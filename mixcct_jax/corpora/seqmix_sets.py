"""The sets of SeqMix: CoNLL-03, and two that users have to bring themselves."""

from mixcct_jax.corpora import sources
from mixcct_jax.corpora.corpus import Corpus, Recipe
from mixcct_jax.corpora.download import Download


def _split(name: str, source: Download) -> Recipe:
    def lines() -> list[str]:
        """The word and its entity tag, without the part of speech and the chunk between them."""
        rows = map(str.split, source.fetch().read_text(encoding="utf-8").split("\n"))
        return [f"{row[0]}\t{row[-1]}" if row else "" for row in rows]

    return Recipe(f"conll2003/{name}.conll", lines)


CONLL2003 = Corpus(
    name="conll2003",
    parts={name: _split(name, source) for name, source in sources.CONLL2003.items()},
    credit=(
        "Labels: CoNLL-2003 (Tjong Kim Sang and De Meulder 2003), on Reuters text.\n"
        "  For research use; we have not verified these terms."
    ),
)
ACE05 = Corpus(
    name="ace05",
    parts={},
    credit="",
    unavailable="ACE-05 is licensed by the Linguistic Data Consortium, and cannot be downloaded.",
)
WEBPAGE = Corpus(
    name="webpage",
    parts={},
    credit="",
    unavailable="We know of no public copy of WebPage's gold training labels.",
)
