"""Our splitting and decoding around ONNX Runtime, for an exported model. It imports no JAX."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from mixcct_jax.batches.pieces import Example, SpecialIds, Splitter
from mixcct_jax.errors import InputError
from mixcct_jax.model.tokenizer import read_tokenizer
from mixcct_jax.storage import check_version, parsing, read_json
from mixcct_jax.tagging import Tagging
from mixcct_jax.text.calibration import Calibration

_FILES = ("config.json", "tokenizer.json", "model.onnx")
_BATCH = 16


class OnnxTagger(Tagging):
    """Has `Tagger`'s `predict` and `stream`. `folder` is an export that also holds model.onnx."""

    def __init__(self, folder: str | Path) -> None:
        config_file, tokenizer, network = (Path(folder, name) for name in _FILES)
        is_whole = all(file.is_file() for file in (config_file, tokenizer, network))
        if not (is_whole and "mixcct" in (config := read_json(config_file))):
            raise InputError(
                f"{folder} needs config.json and tokenizer.json from `mixcct export`, and "
                "model.onnx. The manual's page on deployment shows how to convert it."
            )
        with parsing(config_file):
            own = check_version("export", config["mixcct"], config_file)
        try:
            import onnxruntime
        except ImportError:
            raise InputError('OnnxTagger needs an extra: pip install "mixcct-jax[onnx]".') from None
        with parsing(config_file):
            names = config["id2label"]
            if type(length := own["max_length"]) is not int or length < 3:
                raise ValueError("its max_length has no room for a word")
            self.splitter = Splitter(
                read_tokenizer(tokenizer, is_export=True), SpecialIds(**own["special"]), length
            )
            self.labels = tuple(names[str(number)] for number in range(len(names)))
            self.language = own["language"]
            self.calibration = Calibration.of(own["calibration"])
        with parsing(network):
            self._session = onnxruntime.InferenceSession(network)

    def _window_probabilities(self, windows: list[Example]) -> Iterator[np.ndarray]:
        order = sorted(range(len(windows)), key=lambda index: len(windows[index].ids))
        found = {}
        for first in range(0, len(order), _BATCH):
            batch = order[first : first + _BATCH]
            for index, logits in zip(batch, self._logits([windows[i] for i in batch]), strict=True):
                words = logits[windows[index].starts]
                found[index] = np.exp(words - np.logaddexp.reduce(words, 1, keepdims=True))
        return (found[index] for index in range(len(windows)))

    def _logits(self, windows: list[Example]) -> np.ndarray:
        lengths = np.array([len(window.ids) for window in windows])
        mask = np.arange(lengths.max()) < lengths[:, None]
        ids = np.full(mask.shape, self.splitter.special.padding, np.int64)
        ids[mask] = np.concatenate([window.ids for window in windows])
        inputs = {
            "input_ids": ids,
            "attention_mask": mask.astype(np.int64),
            "token_type_ids": 0 * ids,
        }
        return self._session.run(
            None, {x.name: inputs[x.name] for x in self._session.get_inputs()}
        )[0]
