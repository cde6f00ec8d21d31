"""MeSH's descriptor XML. A record's place in the tree gives the type of its terms."""

from collections.abc import Iterator, Sequence

from mixcct_jax.reading import TermReading
from mixcct_jax.text.readers import markup
from mixcct_jax.text.readers.source import OpenFile
from mixcct_jax.text.terms.entry import Entry

# Inorganic, organic, heterocyclic and polycyclic compounds, carbohydrates, lipids, amino acids
# and nucleotides. Proteins and enzymes are left out: BC5CDR does not count them as chemicals.
CHEMICAL_BRANCHES = ("D01", "D02", "D03", "D04", "D09", "D10", "D12.125", "D13")
_BRANCHES = {
    "Disease": ("C", "F03"),
    "Chemical": CHEMICAL_BRANCHES,
    "Anatomy": ("A",),
    "Organism": ("B",),
}


def read(source: OpenFile[TermReading]) -> Iterator[Entry]:
    wanted = (source.reading.dictionary_type or "").strip().capitalize()
    for record in markup.elements(source, ("DescriptorRecord",), "MeSH's descriptors as terms"):
        id = record.findtext("DescriptorUI", "").strip()
        where = f"{source.place()}, {id}"
        name = _type([number.text or "" for number in record.iterfind("TreeNumberList/*")])
        if wanted in _BRANCHES and name != wanted:
            source.notes.add(f"MeSH records left out because they are not under {wanted}", where)
            continue
        terms = [*record.iterfind("DescriptorName/String"), *record.iterfind(".//Term/String")]
        for term in dict.fromkeys((term.text or "").strip() for term in terms):
            yield Entry(where, term, "" if wanted else name, id)


def _type(numbers: Sequence[str]) -> str:
    for name, branches in _BRANCHES.items():
        if any(number.startswith(branches) for number in numbers):
            return name
    return f"MeSH-{numbers[0][:3]}" if numbers else "MeSH"
