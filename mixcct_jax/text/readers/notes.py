"""What the readers notice on the way, and the faults that only many records together show."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path

from mixcct_jax.messages import log
from mixcct_jax.text.tags import parse_tag
from mixcct_jax.text.tally import Tally

ILLEGAL_TAGS = "Entities that begin with I- or E-, read as if with B-"
OVERLAPPED = "Entities that are scored but not learned, as they overlap a longer or earlier one"
DISCONTINUOUS = "Discontinuous entities, read as one span from first to last"
ONE_SENTENCE = "Files that are one long sentence, for want of blank lines or sentence ids"
NOT_LABELLED = "Texts left out because they were skipped or not labelled"
LOST_ENTITIES = "Entities left out because their offsets select no text"
EMPTY_TAIL = "Texts after the last labelled one, read as having no entity"
WEAK_AS_GOLD = "Texts with weak labels, read as if they were gold"

# Sound files have a few misfits in a thousand spans, and those whose offsets drifted have most.
_DRIFT_SHARE, _DRIFT_COUNT = 0.2, 4


class Notes(Tally):
    def __init__(self) -> None:
        super().__init__()
        self._spans: Counter[Path] = Counter()
        self._misfits: dict[Path, list[str]] = defaultdict(list)
        self.type_places: dict[str, str] = {}  # Where each type first occurs.
        self._said: set[str] = set()
        self._with_free_b: set[Path] = set()
        self._loose_starts: dict[Path, list[str]] = defaultdict(list)

    def inform(self, message: str, where: str) -> None:
        """Says what is no fault, at its first place only."""
        if message not in self._said:
            self._said.add(message)
            log.info(f"{where}: {message}")

    def span(self, file: Path, misfit: str | None = None) -> None:
        """Counts a span. `misfit` describes it if it cuts a word or leaves the text."""
        self._spans[file] += 1
        if misfit:
            self._misfits[file].append(misfit)

    def drift(self) -> str | None:
        """Describes offsets that do not fit their text, in one file or in all together."""
        groups = [(found, self._spans[file]) for file, found in self._misfits.items()]
        groups.append(([m for found, _ in groups for m in found], self._spans.total()))
        for misfits, spans in groups:
            if len(misfits) >= max(_DRIFT_COUNT, _DRIFT_SHARE * spans):
                examples = "".join(f"\n  {misfit}" for misfit in misfits[:3])
                return (
                    f"{len(misfits):,} of {spans:,} spans cut through words, so the offsets have "
                    f"probably drifted from the text:{examples}\nThe likely cause is text that was "
                    "changed after labelling, as by removing line breaks. Export the labels again "
                    "with the text that was labelled."
                )
        return None

    def tags(self, file: Path, tags: Sequence[str], where: str) -> None:
        """An entity may begin with I- only in IOB1, which has B- just between two of a type."""
        open_type = None
        for prefix, name in map(parse_tag, tags):
            self.type_places.setdefault(name, where)
            if prefix in "BS" and name != open_type:
                self._with_free_b.add(file)
            elif prefix in "IE" and name != open_type:
                self._loose_starts[file].append(where)
            open_type = name if prefix in "BI" else None

    def finish(self, file: Path) -> None:
        for where in self._loose_starts.pop(file, ()) if file in self._with_free_b else ():
            self.add(ILLEGAL_TAGS, where)

    def warn(self) -> None:
        super().warn()
        if drift := self.drift():
            log.warning(drift)
