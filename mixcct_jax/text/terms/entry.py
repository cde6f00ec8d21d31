"""What a term list says about one term."""

from typing import NamedTuple

FORMAT = "Each line needs a term and then its type, such as 'renal failure<TAB>Disease'."


class Entry(NamedTuple):
    where: str
    term: str
    type: str = ""  # Empty if the list gives none, as is the id.
    id: str = ""

    def __str__(self) -> str:
        return f"{self.where}, {self.term!r}"
