"""A trained model: load it, tag text with it, save it."""

import dataclasses
import functools
import itertools
import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import jax
import numpy as np
import safetensors.numpy
from flax.traverse_util import flatten_dict, unflatten_dict
from tokenizers import Tokenizer

from mixcct_jax.batches.decode import decode, join_windows
from mixcct_jax.batches.pieces import SpecialIds, Splitter
from mixcct_jax.config import Precision
from mixcct_jax.errors import InputError
from mixcct_jax.model import devices
from mixcct_jax.model.bert import BertSize
from mixcct_jax.model.inference import CHUNK, tagging_params, word_probabilities
from mixcct_jax.model.network import Network, Params
from mixcct_jax.model.pretrained import reading
from mixcct_jax.storage import atomically, check_version, read_json, stamp, write_json
from mixcct_jax.text.sentence import Sentence
from mixcct_jax.text.words import sentence_from_text
from mixcct_jax.text.write import to_record

DESCRIPTION, TOKENIZER, WEIGHTS = "tagger.json", "tokenizer.json", "model.safetensors"


@dataclass(frozen=True, eq=False)
class Tagger:
    network: Network = field(repr=False)
    params: Params = field(repr=False)  # Replicated on the devices.
    splitter: Splitter = field(repr=False)
    labels: tuple[str, ...]

    @classmethod
    def load(cls, model: str | Path, precision: Precision = "auto") -> "Tagger":
        """Opens a work folder or a model folder, with no network access."""
        folder = find_model(model)
        if folder is None:
            raise InputError(
                f"{model}: no model here. Give a work folder of `mixcct train`, or its model/."
            )
        described = read_description(folder)
        devices.cache_compilations()
        labels = tuple(described["labels"])
        network = Network(
            BertSize(**described["encoder"]),
            len(labels),
            described["head_layers"],
            bfloat16=devices.uses_bfloat16(precision),
        )
        splitter = read_saved_splitter(folder, described["max_length"])
        return cls(network, devices.replicate(read_weights(folder)), splitter, labels)

    def predict(self, texts: Iterable[str | Sequence[str]]) -> list[dict[str, Any]]:
        """One record for each text, which is a string or a list of words."""
        if isinstance(texts, str):
            raise InputError("predict takes a list of texts. For one text, call predict([text]).")
        sentences = (
            sentence_from_text(text) if isinstance(text, str) else Sentence.from_words(text)
            for text in texts
        )
        return [to_record(sentence) for sentence in self.tag(sentences)]

    def tag(self, sentences: Iterable[Sentence]) -> Iterator[Sentence]:
        """Each sentence with predicted entities in place of its own, as a stream."""
        for sentence, probabilities in self.probabilities(sentences):
            yield decode(sentence, probabilities, self.labels)

    def probabilities(self, sentences: Iterable[Sentence]) -> Iterator[tuple[Sentence, np.ndarray]]:
        """Each sentence with its words' probabilities [W, C] for `labels`, as a stream."""
        remaining = iter(sentences)
        while chunk := list(itertools.islice(remaining, CHUNK)):
            split = self.splitter.split([sentence.words for sentence in chunk], overlap=True)
            found = word_probabilities(
                self.network,
                self._tagging_params,
                itertools.chain(*split),
                self.splitter.special.padding,
            )
            for sentence, windows in zip(chunk, split, strict=True):
                if windows:
                    yield sentence, join_windows(windows, [next(found) for _ in windows])
                else:
                    yield sentence, np.zeros((0, len(self.labels)), np.float32)

    @functools.cached_property
    def _tagging_params(self) -> Params:
        return tagging_params(self.network, self.params)

    def save(self, folder: str | Path) -> None:
        """Writes a new model folder, complete in itself."""
        folder = Path(folder)
        if folder.exists() and (folder.is_file() or any(folder.iterdir())):
            raise InputError(f"{folder} exists already. Save the model to a new folder.")
        write_model(self, folder.resolve(), {})


def find_model(model: str | Path) -> Path | None:
    folders = (Path(model), Path(model, "model"))
    return next((folder for folder in folders if (folder / DESCRIPTION).is_file()), None)


def read_description(folder: Path) -> dict[str, Any]:
    return check_version("model", read_json(folder / DESCRIPTION), folder)


def read_saved_splitter(folder: Path, max_length: int) -> Splitter:
    with reading(folder / TOKENIZER):
        tokenizer = Tokenizer.from_file(str(folder / TOKENIZER))
    return Splitter(tokenizer, SpecialIds(**read_description(folder)["special"]), max_length)


def read_weights(folder: Path) -> Params:
    with reading(folder / WEIGHTS):
        return unflatten_dict(safetensors.numpy.load_file(folder / WEIGHTS), sep="/")


def write_model(tagger: Tagger, folder: Path, origin: dict[str, Any]) -> None:
    """Creates the folder, or replaces its weights with those of a later step of the same run.

    `origin` goes into the weights' own header, so that one rename changes both together.
    """
    params = jax.device_get({name: tagger.params[name] for name in ("encoder", "head")})
    weights = {name: np.ascontiguousarray(w) for name, w in flatten_dict(params, sep="/").items()}
    header = {"origin": json.dumps(origin)}
    if (folder / DESCRIPTION).exists():
        with atomically(folder / WEIGHTS) as partial:
            safetensors.numpy.save_file(weights, partial, header)
        return
    description = {
        "labels": tagger.labels,
        "encoder": dataclasses.asdict(tagger.network.size),
        "head_layers": tagger.network.head_layers,
        "max_length": tagger.splitter.max_length,
        "special": dataclasses.asdict(tagger.splitter.special),
    }
    with atomically(folder) as partial:
        partial.mkdir(parents=True)
        safetensors.numpy.save_file(weights, partial / WEIGHTS, header)
        tagger.splitter.tokenizer.save(str(partial / TOKENIZER))
        write_json(partial / DESCRIPTION, stamp("model", description))


def read_origin(folder: Path) -> dict[str, Any]:
    """What `write_model` noted with the weights."""
    with (
        reading(folder / WEIGHTS),
        safetensors.safe_open(folder / WEIGHTS, "numpy") as weights,
    ):
        return json.loads(weights.metadata()["origin"])
