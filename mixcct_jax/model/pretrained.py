"""A pretrained model's files, in a folder or on the hub. They come from strangers."""

import functools
import hashlib
import os
import reprlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import huggingface_hub
import huggingface_hub.errors

from mixcct_jax.corpora.hub import LOGIN, http_status
from mixcct_jax.errors import InputError, cause
from mixcct_jax.messages import log
from mixcct_jax.storage import read_json

ADAPTATION = "adaptation.json"  # `mixcct adapt` writes it first, and config.json last.


@dataclass(frozen=True)
class Pretrained:
    name: str  # A hub name or a folder.
    role: str = "encoder"
    flag: str = "--model.encoder"

    def find(self, file: str) -> Path | None:
        """The local path of one of the files, downloaded if need be."""
        if Path(self.name).is_dir():
            return self._in_folder(file)
        try:
            return self._hub.find(file)
        except Exception as error:  # The hub client passes on those of its several transports.
            if (status := http_status(error)) in (401, 403, 404):
                # The hub answers alike for a private model and for one that does not exist.
                raise InputError(
                    f"The {self.role} {self.name} is not a folder, and the hub does not have it or "
                    f"denies access (status {status} for {file}). {LOGIN} Otherwise name another "
                    f"hub model or a local folder with {self.flag}."
                ) from error
            fault = f"is not a folder, and the hub did not give its {file} ({cause(error)})."
            raise self.error(fault) from error

    def error(self, fault: str) -> InputError:
        return InputError(
            f"The {self.role} {self.name} {fault} "
            f"Name another hub model or a local folder with {self.flag}."
        )

    def absent(self, files: str) -> InputError:
        if not Path(self.name).is_dir() and self._hub.outage:
            return self.error(
                f"is not a folder, the hub is out of reach ({self._hub.outage}), and its cache has "
                f"no {files}. The same command tries again."
            )
        return self.error(f"cannot be loaded. It has no {files}.")

    def settings(self, file: str) -> dict[str, Any]:
        """The content of a JSON file that the model may lack."""
        path = self.find(file)
        return read_json(path) if path else {}

    def config(self, supported: dict[str, Any]) -> dict[str, Any]:
        """The content of config.json, whose `supported` settings must have these values."""
        path = self.find("config.json")
        if path is None and Path(self.name, ADAPTATION).is_file():
            raise InputError(
                f"The {self.role} {self.name} is not finished. Wait for its `mixcct adapt` "
                "command to end or, if that has stopped, repeat it to resume."
            )
        if path is None:
            raise self.absent("config.json")
        written = read_json(path)
        for name, value in supported.items():
            if (found := written.get(name, value)) != value:
                raise self.error(
                    f"has {name} {reprlib.repr(found)}, and only {value!r} is supported."
                )
        return written

    @functools.cached_property
    def _hub(self) -> "_HubModel":
        return _HubModel(self.name)

    def _in_folder(self, file: str) -> Path | None:
        path, folder = Path(self.name, file), Path(self.name).resolve()
        if not os.path.isfile(path):  # Unlike Path's method, it takes a name of any length.
            return None
        places = [folder]
        if folder.match("models--*/snapshots/*"):  # The hub's cache links to its own stores.
            places += [folder.parents[1] / "blobs", folder.parents[2] / "blobs"]
        if not any(path.resolve().is_relative_to(place.resolve()) for place in places):
            raise self.error(
                f"has a {file} that links out of its folder, to {path.resolve()}. If that is "
                "meant, put a copy in the link's place."
            )
        return path


class _HubModel:
    """The files of one commit, so that an update on the hub cannot mix two versions."""

    def __init__(self, name: str) -> None:
        self._name = name
        self._commit: str | None = None
        self.outage = ""  # Why the hub gave no answer, which says nothing about what it has.

    def find(self, file: str) -> Path | None:
        if self._commit is None:
            if (config := self._fetch("config.json")) is None:
                return None
            self._commit = config.parent.name
        return self._fetch(file)

    def _fetch(self, file: str) -> Path | None:
        known = huggingface_hub.try_to_load_from_cache(self._name, file, revision=self._commit)
        if self._commit and known:  # It is a path, or a mark that the commit has no such file.
            return Path(known) if isinstance(known, str) else None
        if self.outage:  # The client would retry for half a minute, for each file.
            return None
        try:
            path = Path(huggingface_hub.hf_hub_download(self._name, file, revision=self._commit))
        except huggingface_hub.errors.LocalEntryNotFoundError as error:
            status = http_status(error)
            if status == 404 and self._commit:  # It is a mirror's answer for a missing file.
                return None
            if status in (401, 403, 404):
                raise
            self.outage = cause(error.__cause__ or error)
            if self._commit:
                log.warning(
                    f"The hub is out of reach ({self.outage}), so {self._name} is read from its "
                    f"cached files, without any {file}."
                )
            return None
        except huggingface_hub.errors.EntryNotFoundError:
            return None
        if str(path) != known and not _has_its_hash(path):
            path.resolve().unlink()
            path.unlink()
            raise OSError("the file that came has the wrong hash")
        return path


def _has_its_hash(path: Path) -> bool:
    """The client checks only a download's size, but links it to a file named by its hash."""
    name = path.readlink().name if path.is_symlink() else ""
    if len(name) == 64:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest() == name
    if len(name) == 40:  # Small files are git's objects.
        content = path.read_bytes()
        return hashlib.sha1(b"blob %d\0%s" % (len(content), content)).hexdigest() == name
    return True
