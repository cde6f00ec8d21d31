"""A data set on the Hugging Face hub, named as hf:NAME, hf:NAME:SPLIT or hf:NAME:CONFIG:SPLIT."""

import hashlib
import itertools
from pathlib import Path

from mixcct_jax.corpora.atomic import draft_of
from mixcct_jax.corpora.corpus import prepared_folder
from mixcct_jax.errors import InputError
from mixcct_jax.messages import log

PREFIX = "hf:"
LOGIN = "If it is private or gated, get access on its hub page and run `hf auth login`."

_SPLITS = {"train": "train", "dev": "validation", "test": "test"}


def fetch(reference: str, part: str) -> Path:
    """A Parquet copy, made once, so that a run can resume offline and on the same text."""
    name, *rest = reference.removeprefix(PREFIX).split(":", 2)
    config, split = (None, None, *(rest or [_SPLITS[part]]))[-2:]
    key = hashlib.sha256(repr((name, config, split)).encode()).hexdigest()[:16]
    path = prepared_folder() / "hub" / f"{key}.parquet"
    if not path.is_file():
        import datasets

        log.info(f"Fetching the split {split} of {name} (first use only)")
        try:
            files = datasets.load_dataset_builder(name, config).config.data_files
            for file in itertools.chain(*files.values()):  # A set's card may name any path or URL.
                if not file.rpartition("::")[2].startswith("hf://datasets/"):
                    raise ValueError(f"its card names {file}, which is not on the hub")
            table = datasets.load_dataset(name, config, split=split)
        except Exception as error:  # The library passes on those of its transports and formats.
            remedy = "Write it as hf:NAME:SPLIT or hf:NAME:CONFIG:SPLIT, or name a downloaded file."
            is_hidden = isinstance(error, datasets.exceptions.DatasetNotFoundError)
            if is_hidden or http_status(error) in (401, 403):
                remedy = f"{LOGIN} Otherwise check its name, or name a downloaded file."
            raise InputError(
                f"{reference} cannot be loaded ({' '.join(str(error).split())[:300]}). {remedy}"
            ) from error
        with draft_of(path) as draft:
            table.to_parquet(draft)
    return path


def http_status(error: BaseException | None) -> int | None:
    """The hub's answer behind an error. Its client reports most answers as a lost connection."""
    while error is not None:
        if (response := getattr(error, "response", None)) is not None:
            return response.status_code
        error = error.__cause__ or error.__context__
    return None
