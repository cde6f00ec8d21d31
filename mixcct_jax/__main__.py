"""`python -m mixcct_jax`, for where the `mixcct` command is not on the path."""

from mixcct_jax.cli.main import program

program()
