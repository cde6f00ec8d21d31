"""Notes and warnings for the user, on standard error.

`logging.getLogger("mixcct_jax").setLevel("WARNING")` leaves only the warnings.
"""

import logging
import sys


class _StandardError(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        prefix = "Warning: " if record.levelno >= logging.WARNING else ""
        # Looked up each time, because progress bars and notebooks replace the stream.
        print(prefix + record.getMessage(), file=sys.stderr, flush=True)


log = logging.getLogger("mixcct_jax")
log.addHandler(_StandardError())
log.setLevel(log.level or logging.INFO)  # A program may have chosen before this import.
log.propagate = False
