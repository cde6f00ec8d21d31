"""Stored files: writes that a kill cannot leave half done, checked reads, and format versions."""

import errno
import json
import os
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from mixcct_jax.errors import InputError, cause

FORMAT_VERSIONS = {
    "model": 1,
    "checkpoint": 1,
    "result": 1,
    "run": 1,
    "round": 1,
    "record": 1,
    "export": 1,
    "adaptation": 1,
}

# What a run writes into its work folder.
RUN_FILES = (
    *("model", "supervised", "checkpoints", "rounds", "search", "teacher", "tensorboard", "pool"),
    *("run.json", "result.json", "metrics.jsonl", "curves.png"),
    *("train.jsonl", "dev.jsonl", "test.jsonl", "synthetic.jsonl", "test_predictions.jsonl"),
)
_POOL_FILE = re.compile(r"sentences\.arrow|pieces-\w+\.arrow|pool\.json|\..*")
_MAX_TEXT_BYTES = 100_000_000  # XLM-R's tokenizer.json has 17 MB at most.
_WRITE_FAULTS = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EROFS, errno.EACCES, errno.EIO)


@contextmanager
def writing(place: Path | str, remedy: str) -> Iterator[None]:
    """Explains a full or read-only disk. Libraries raise their own errors, but quote the cause."""
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        for fault in map(os.strerror, _WRITE_FAULTS):
            if fault in str(error):
                raise InputError(f"{place} cannot be written ({fault}). {remedy}") from error
        raise


@contextmanager
def parsing(path: Path) -> Iterator[None]:
    """Each library has its own errors for a bad file, and some raise plain Exception."""
    try:
        yield
    except InputError:
        raise
    except BaseException as error:
        # A panic in a Rust library is no Exception, and its class cannot be imported.
        if not isinstance(error, Exception) and type(error).__name__ != "PanicException":
            raise
        raise InputError(
            f"{path} is damaged ({cause(error)}). Fetch it again, or restore it from a copy."
        ) from error


@contextmanager
def atomically(path: Path, writer: str = "") -> Iterator[Path]:
    """Gives a place to write a file or a new folder, and moves it to `path` once it is whole.

    What a killed process left there is overwritten, so concurrent writers each need a name.
    """
    partial = path.with_name(f".{path.name}{writer}.partial")
    shutil.rmtree(partial, ignore_errors=True)
    try:
        yield partial
        flush(partial)
        partial.replace(path)
    finally:
        shutil.rmtree(partial, ignore_errors=True)
        partial.unlink(missing_ok=True)


def flush(path: Path) -> None:
    """Otherwise a machine that is lost may keep the new name, but not the content."""
    for file in filter(Path.is_file, [path, *path.rglob("*")]):
        with file.open("r+b") as stream:
            os.fsync(stream.fileno())


@contextmanager
def new_folder(path: Path) -> Iterator[Path]:
    """As `atomically`, for a folder that the user names. It may exist only if it is empty."""
    if path.exists() and (path.is_file() or any(path.iterdir())):
        raise InputError(f"{path} exists already. Name a new folder.")
    try:
        with writing(path, "Name another."), atomically(path.resolve()) as partial:
            partial.mkdir(parents=True)
            yield partial
    except OSError as error:
        raise InputError(f"{path} cannot be written ({error.strerror}). Name another.") from error


def copy_folder(source: Path, target: Path) -> None:
    """Makes a copy, or brings one up to date file by file, so that it can be read meanwhile."""
    if not target.exists():
        with atomically(target) as partial:
            partial.mkdir()
            copy_folder(source, partial)
        return
    for file in source.glob("[!.]*"):
        with atomically(target / file.name) as partial:
            shutil.copyfile(file, partial)


def stamp(kind: str, record: dict[str, Any]) -> dict[str, Any]:
    return {"format_version": FORMAT_VERSIONS[kind], **record}


def check_version(kind: str, record: dict[str, Any], path: Path) -> dict[str, Any]:
    found = record.get("format_version")
    if type(found) is not int:
        raise InputError(f"{path}: this is no {kind} of mixcct-jax. Restore it from a copy.")
    if found != FORMAT_VERSIONS[kind]:
        raise InputError(
            f"{path}: this {kind} has format version {found}, but this mixcct-jax reads "
            f"version {FORMAT_VERSIONS[kind]}. Open it with the mixcct-jax that wrote it, "
            "or a newer one."
        )
    return record


def write_json(path: Path, record: dict[str, Any]) -> None:
    with atomically(path) as partial:
        partial.write_text(json.dumps(record, indent=2, ensure_ascii=False) + "\n", "utf-8")


def read_text(path: Path) -> str:
    with parsing(path):
        if path.stat().st_size > _MAX_TEXT_BYTES:
            raise ValueError(f"it has more than {_MAX_TEXT_BYTES:,} bytes")
        return path.read_text("utf-8-sig")


def read_json(path: Path) -> dict[str, Any]:
    with parsing(path):
        content = json.loads(read_text(path))
        if not isinstance(content, dict):
            raise ValueError("it holds no JSON object")
        return content


def written_by_run(folder: Path) -> set[str]:
    """The names in `folder` that are a run's own. The user may have files of the same names."""
    run, pool = folder / "run.json", folder / "pool"
    with suppress(InputError):
        if run.is_file() and {"format_version", "digests"} <= read_json(run).keys():
            return set(RUN_FILES)
    # The pool is made before run.json, and its table before its receipt.
    names = {path.name for path in pool.iterdir()} if pool.is_dir() else {"a file"}
    is_pool = all(map(_POOL_FILE.fullmatch, names))
    return (
        {"pool"} if is_pool and ("sentences.arrow" in names or "pool.json" not in names) else set()
    )
