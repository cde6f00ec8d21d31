"""The one error type that users see."""


class InputError(ValueError):
    """A mistake in the input or settings. The message gives the place, the cause and a remedy."""


class EmptyPoolError(InputError):
    """The raw text has no sentence that the method can draw."""
