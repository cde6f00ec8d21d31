"""The folder of `mixcct adapt`: its settings, the work so far, and at last an encoder."""

import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import safetensors.numpy

from mixcct_jax.errors import InputError
from mixcct_jax.model.folder import WEIGHTS
from mixcct_jax.model.pretrained import ADAPTATION, Pretrained
from mixcct_jax.model.tensors import Tensors
from mixcct_jax.storage import atomically, check_version, read_json, stamp, write_json
from mixcct_jax.training.checkpoints import Checkpoints

ENCODER_FILES = "the encoder's files"
_CONFIG = "config.json"
_COPIED = (
    *("tokenizer.json", "tokenizer_config.json", "special_tokens_map.json", "added_tokens.json"),
    *("vocab.txt", "vocab.json", "merges.txt"),
    _CONFIG,  # It comes last, as it makes the folder an encoder.
)


@dataclass(frozen=True)
class Folder:
    path: Path

    @property
    def work(self) -> Path:
        return self.path / "unfinished"

    @property
    def source(self) -> Path:
        """The first encoder's files, but for its weights."""
        return self.work / "source"

    @property
    def checkpoints(self) -> Checkpoints:
        return Checkpoints(self.work / "checkpoints")

    def is_finished(self) -> bool:
        return (self.path / _CONFIG).exists()

    def check(self, settings: dict[str, Any]) -> None:
        """Refuses a folder that holds anything but work on these settings."""
        if not (self.path / ADAPTATION).exists():
            if any(self.path.glob("[!.]*")):
                raise InputError(f"{self.path} holds other files. Name a new --output.")
            return
        then = check_version("adaptation", read_json(self.path / ADAPTATION), self.path)
        changed = [name for name in settings if settings[name] != then.get(name)]
        if ENCODER_FILES in changed and not (settings[ENCODER_FILES] and then.get(ENCODER_FILES)):
            changed.remove(ENCODER_FILES)  # They may be gone, or have no stored hash.
        if changed and (self.is_finished() or self.checkpoints.latest_step()):
            shown = (f"{name} {then.get(name)}" if name[0] == "-" else name for name in changed)
            raise InputError(
                f"{self.path} was begun in another way ({', '.join(shown)}). Repeat that "
                "command, on the same files, or name a new --output."
            )

    def begin(self, settings: dict[str, Any]) -> None:
        write_json(self.path / ADAPTATION, stamp("adaptation", settings))

    def keep_source(self, source: Pretrained) -> None:
        """The original may be changed or out of reach by the time that the run ends."""
        shutil.rmtree(self.source, ignore_errors=True)
        with atomically(self.source) as partial:
            partial.mkdir()
            for name in _COPIED:
                if path := source.find(name):
                    shutil.copyfile(path, partial / name)

    def finish(self, tensors: Tensors) -> None:
        with atomically(self.path / WEIGHTS) as partial:
            partial.write_bytes(safetensors.numpy.save(tensors, {"format": "pt"}))
        for name in _COPIED:
            if name == _CONFIG or (self.source / name).exists():
                with atomically(self.path / name) as partial:
                    shutil.copyfile(self.source / name, partial)

    def tidy(self) -> None:
        shutil.rmtree(self.work, ignore_errors=True)
