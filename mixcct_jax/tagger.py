"""A trained model: load it, tag text with it, save it."""

import dataclasses
import functools
import json
import os
import zlib
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import jax
import numpy as np
import safetensors.numpy
from flax.traverse_util import flatten_dict, unflatten_dict

from mixcct_jax.batches.pieces import Example, Splitter
from mixcct_jax.config import Precision
from mixcct_jax.errors import InputError
from mixcct_jax.model import devices
from mixcct_jax.model.folder import (
    DESCRIPTION,
    TOKENIZER,
    WEIGHTS,
    model_folder,
    read_calibration,
    read_description,
    read_origin,
    read_saved_splitter,
)
from mixcct_jax.model.inference import tagging_params, word_probabilities
from mixcct_jax.model.network import Network, Params
from mixcct_jax.model.pretrained import Pretrained
from mixcct_jax.model.tensors import check_tensors
from mixcct_jax.model.weights import parameter_shapes
from mixcct_jax.storage import atomically, new_folder, parsing, stamp, write_json
from mixcct_jax.tagging import Tagging
from mixcct_jax.text.calibration import UNCALIBRATED, Calibration


@dataclass(frozen=True, eq=False)
class Tagger(Tagging):
    network: Network = field(repr=False)
    params: Params = field(repr=False)  # Replicated on the devices.
    splitter: Splitter = field(repr=False)
    labels: tuple[str, ...]
    language: str | None = None
    calibration: Calibration = UNCALIBRATED

    def __post_init__(self) -> None:
        _process_of_jax()

    @classmethod
    def load(
        cls, model: str | Path, precision: Precision = "auto", language: str | None = None
    ) -> "Tagger":
        """Opens a work folder or a model folder, with no network access."""
        _refuse_fork()
        folder = model_folder(model)
        described = read_description(folder)
        devices.cache_compilations()
        labels = tuple(described["labels"])
        network = Network(
            described["size"],
            len(labels),
            described["head_layers"],
            bfloat16=devices.uses_bfloat16(precision),
        )
        splitter = read_saved_splitter(folder, described["max_length"])
        params, language = (
            devices.replicate(read_weights(folder)),
            language or described["language"],
        )
        return cls(network, params, splitter, labels, language, read_calibration(folder))

    def _window_probabilities(self, windows: list[Example]) -> Iterator[np.ndarray]:
        _refuse_fork()
        padding = self.splitter.special.padding
        return word_probabilities(self.network, self._tagging_params, windows, padding)

    @functools.cached_property
    def _tagging_params(self) -> Params:
        return tagging_params(self.network, self.params)

    def save(self, folder: str | Path) -> None:
        """Writes a new model folder, complete in itself."""
        with new_folder(Path(folder)) as partial:
            write_model(self, partial, {})


@functools.cache
def _process_of_jax() -> int:
    return os.getpid()


def _refuse_fork() -> None:
    """A forked process has none of JAX's threads, and would wait for them for ever."""
    if _process_of_jax() != os.getpid():
        raise InputError(
            "This process was forked after a Tagger was loaded, and JAX cannot run in it. Call "
            'Tagger.load in each worker and not before, start the workers with "spawn", or share '
            "one Tagger among threads."
        )


def read_weights(folder: Path) -> Params:
    described = read_description(folder)
    hidden, classes = described["size"].hidden_size, len(described["labels"])
    shapes = {f"encoder/{name}": x for name, x in parameter_shapes(described["size"]).items()}
    for name, width in [("out", classes), ("hidden", hidden)][: described["head_layers"]]:
        shapes |= {f"head/{name}/kernel": (hidden, width), f"head/{name}/bias": (width,)}
    with parsing(folder / WEIGHTS):
        weights = safetensors.numpy.load_file(folder / WEIGHTS)
    check_tensors(Pretrained(str(folder), "model", "the same command"), weights, shapes, "$")
    with parsing(folder / WEIGHTS):
        if (stored := read_origin(folder).get("crc32")) and stored != _checksum(weights):
            raise ValueError("its weights do not have their checksum")
    return unflatten_dict({name: np.asarray(x, np.float32) for name, x in weights.items()}, sep="/")


def _checksum(weights: dict[str, np.ndarray]) -> str:
    checksum = 0
    for name in sorted(weights):
        checksum = zlib.crc32(weights[name].data, checksum)
    return f"{checksum:08x}"


def write_model(tagger: Tagger, folder: Path, origin: dict[str, Any]) -> None:
    """Creates the folder, or replaces its weights with those of a later step of the same run.

    `origin` and the calibration go into the weights' own header, so one rename changes all.
    """
    params = jax.device_get({name: tagger.params[name] for name in ("encoder", "head")})
    weights = {name: np.ascontiguousarray(w) for name, w in flatten_dict(params, sep="/").items()}
    about = origin | {"calibration": tagger.calibration, "crc32": _checksum(weights)}
    header = {"origin": json.dumps(about)}
    # `save_file` makes a file that only its owner can read, by way of a draft that a kill leaves.
    content = safetensors.numpy.save(weights, header)
    if (folder / DESCRIPTION).exists():
        with atomically(folder / WEIGHTS) as partial:
            partial.write_bytes(content)
        return
    description = {
        "labels": tagger.labels,
        "encoder": dataclasses.asdict(tagger.network.size),
        "head_layers": tagger.network.head_layers,
        "max_length": tagger.splitter.max_length,
        "special": dataclasses.asdict(tagger.splitter.special),
        "language": tagger.language,
    }
    with atomically(folder) as partial:
        partial.mkdir(parents=True)
        (partial / WEIGHTS).write_bytes(content)
        tagger.splitter.tokenizer.save(str(partial / TOKENIZER))
        write_json(partial / DESCRIPTION, stamp("model", description))
