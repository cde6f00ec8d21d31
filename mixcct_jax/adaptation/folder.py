"""The folder of `mixcct adapt`: its settings, the work so far, and at last an encoder."""

import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import safetensors.numpy

from mixcct_jax.errors import InputError
from mixcct_jax.model.folder import WEIGHTS
from mixcct_jax.model.pretrained import Pretrained
from mixcct_jax.model.tensors import Tensors
from mixcct_jax.storage import atomically, check_version, read_json, stamp, write_json
from mixcct_jax.training.checkpoints import Checkpoints

_SETTINGS, _CONFIG = "adaptation.json", "config.json"
_TOKENIZER_FILES = (
    *("tokenizer.json", "tokenizer_config.json", "special_tokens_map.json", "added_tokens.json"),
    *("vocab.txt", "vocab.json", "merges.txt"),
)


@dataclass(frozen=True)
class Folder:
    path: Path

    @property
    def work(self) -> Path:
        return self.path / "unfinished"

    @property
    def checkpoints(self) -> Checkpoints:
        return Checkpoints(self.work / "checkpoints")

    def is_finished(self) -> bool:
        return (self.path / _CONFIG).exists()

    def check(self, settings: dict[str, Any]) -> None:
        """Refuses a folder that holds anything but work on these settings."""
        if not (self.path / _SETTINGS).exists():
            if any(self.path.glob("[!.]*")):
                raise InputError(f"{self.path} holds other files. Name a new --output.")
        elif self.is_finished() or self.checkpoints.latest_step():
            then = check_version("adaptation", read_json(self.path / _SETTINGS), self.path)
            if changed := [name for name in settings if settings[name] != then.get(name)]:
                raise InputError(
                    f"{self.path} was begun with different {', '.join(changed)}. Use those of its "
                    f"{_SETTINGS}, or name a new --output."
                )

    def begin(self, settings: dict[str, Any]) -> None:
        write_json(self.path / _SETTINGS, stamp("adaptation", settings))

    def finish(self, tensors: Tensors, source: Pretrained) -> None:
        with atomically(self.path / WEIGHTS) as partial:
            partial.write_bytes(safetensors.numpy.save(tensors, {"format": "pt"}))
        for name in (*_TOKENIZER_FILES, _CONFIG):  # Nothing loads the folder before the last.
            if path := source.find(name):
                with atomically(self.path / name) as partial:
                    shutil.copyfile(path, partial)
        shutil.rmtree(self.work)
