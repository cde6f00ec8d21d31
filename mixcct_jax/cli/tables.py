"""Tables for the terminal."""

from collections.abc import Iterable, Sequence


def print_table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    """A column of names, and columns of figures. The names are the user's, so never markup."""
    import rich.box  # Late, so that `--help` need not wait.
    import rich.console
    import rich.table

    table = rich.table.Table(box=rich.box.SIMPLE_HEAD)
    table.add_column(headings[0], overflow="fold")
    for heading in headings[1:]:
        table.add_column(heading, justify="right")
    for row in rows:
        table.add_row(*row)
    rich.console.Console(markup=False, emoji=False).print(table)
