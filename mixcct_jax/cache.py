"""Where downloads, prepared data sets and compiled programs are kept between runs."""

import os
from pathlib import Path

import platformdirs


def cache_folder() -> Path:
    """`$MIXCCT_CACHE`, or else the user's cache folder. It may not exist yet."""
    chosen = os.environ.get("MIXCCT_CACHE")
    return Path(chosen).expanduser() if chosen else platformdirs.user_cache_path("mixcct-jax")
