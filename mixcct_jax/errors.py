"""The one error type that users see."""

from collections.abc import Iterator
from contextlib import contextmanager


class InputError(ValueError):
    """A mistake in the input or settings. The message gives the place, the cause and a remedy."""


class EmptyPoolError(InputError):
    """The raw text has no sentence that the method can draw."""


@contextmanager
def at(place: str) -> Iterator[None]:
    """Puts the place in front of an error from code that does not know it."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{place}: {error}") from None


@contextmanager
def renaming_flag(usual: str, own: str) -> Iterator[None]:
    """For code whose remedies name a flag that the user gave under another name."""
    try:
        yield
    except InputError as error:
        raise InputError(str(error).replace(usual, own)) from error


def cause(error: BaseException) -> str:
    """A library's error, short enough to quote in a message of ours."""
    return str(error).strip().partition("\n")[0][:300] or type(error).__name__
