"""`mixcct report`: compare finished runs."""

from pathlib import Path

from mixcct_jax.errors import InputError


def run(folders: tuple[Path, ...], /, figures: Path | None = None, tsne: bool = True) -> None:
    """Print tables that compare finished runs, as Markdown, and draw their figures.

    Args:
        folders: Work folders, folders of them, or folders of records.
        figures: Where the figures go. By default figures/ in the first folder.
        tsne: Plot the final states before and after joint training, where the models are at hand.
    """
    if not folders:
        raise InputError("Name the runs to report on, such as the --workdir of `mixcct sweep`.")
    from mixcct_jax.experiments.records import read_records
    from mixcct_jax.experiments.report import report

    records = read_records(folders)
    beside = folders[0] if folders[0].is_dir() else folders[0].parent
    print(report(records, figures or beside / "figures", tsne))
