"""`python -m mixcct_jax`, for where the `mixcct` command is not on the path."""

import sys

from mixcct_jax.cli.main import main

sys.exit(main())
