"""Findings from the reading of one labelled file."""

from collections.abc import Iterator, Sequence

from mixcct_jax.audit.findings import Finding
from mixcct_jax.text.readers.notes import ILLEGAL_TAGS, WEAK_AS_GOLD, Notes
from mixcct_jax.text.sentence import Sentence

_KINDS = {
    ILLEGAL_TAGS: ("illegal-tags", "Check that no B- is missing, and that each has one type."),
    WEAK_AS_GOLD: ("weak-as-gold", 'Give them to --data.weak, or correct them and remove "weak".'),
}


def audit_file(
    name: str, sentences: Sequence[Sentence], notes: Notes, allow_drift: bool
) -> Iterator[Finding]:
    for note, line in notes.lines().items():
        kind, advice = _KINDS.get(note, ("reading", "Mend the file if that is not what you meant."))
        yield Finding(kind, "warning", line, advice)
    if drift := notes.drift():
        advice = "" if allow_drift else "To train on them as they are, add --data.allow-drift."
        yield Finding("offset-drift", "warning" if allow_drift else "error", drift, advice)
    if any(sentence.trust == "unreviewed" for sentence in sentences):
        yield Finding(
            "predictions-only",
            "error",
            f"{name} holds only predictions, which nobody has reviewed.",
            "Export it again after labelling, or give it to --data.weak.",
        )
    elif any(entity.score for sentence in sentences for entity in sentence.entities or ()):
        message = f"{name} has a model's scores, so its labels began as predictions."
        yield Finding("predictions", "note", message, "If nobody reviewed them, use --data.weak.")
