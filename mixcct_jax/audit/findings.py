"""What an audit reports."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from mixcct_jax.errors import InputError
from mixcct_jax.messages import log

EXAMPLES = 5
# Training stops at an error, and prints a warning. Only `mixcct check` shows a note.
Severity = Literal["error", "warning", "note"]


@dataclass(frozen=True)
class Finding:
    kind: str
    severity: Severity
    message: str
    advice: str
    examples: Sequence[str] = ()

    def __post_init__(self) -> None:
        object.__setattr__(self, "examples", [_short(text) for text in self.examples[:EXAMPLES]])

    def __str__(self) -> str:
        examples = "".join(f"\n  {example}" for example in self.examples)
        return f"{self.message} {self.advice}{examples}".strip()


def warn_or_refuse(finding: Finding) -> None:
    if finding.severity == "error":
        raise InputError(str(finding))
    if finding.severity == "warning":
        log.warning(str(finding))


def _short(text: str) -> str:
    line = "".join(char if char.isprintable() else " " for char in " ".join(text.split()))
    return line if len(line) <= 160 else line[:159] + "…"
