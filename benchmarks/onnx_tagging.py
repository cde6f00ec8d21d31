"""Tagging with ONNX Runtime in float32. It borrows our splitting and decoding."""

import numpy as np
import onnxruntime
from turns import Ready, seconds_of
from workload import LABELS, Workload

from mixcct_jax.batches.decode import decode
from mixcct_jax.encoder import Encoder
from mixcct_jax.model import devices
from mixcct_jax.text.words import sentence_from_text


def runs_on_our_device() -> bool:
    return devices.on_cpu() or "CUDAExecutionProvider" in onnxruntime.get_available_providers()


def tagging(work: Workload) -> Ready:
    providers = [p for p in onnxruntime.get_available_providers() if p.startswith(("CUDA", "CPU"))]
    session = onnxruntime.InferenceSession(work.folder / "model.onnx", providers=providers)
    splitter = Encoder(work.config.model).splitter

    def tag(size: int) -> list[int]:
        """The number of entities in each text."""
        sentences = [sentence_from_text(text) for text in work.texts]
        examples = [window for [window] in splitter.split([s.words for s in sentences])]
        order, found = np.argsort([len(example.ids) for example in examples]), [0] * len(examples)
        for batch in np.split(order, range(size, len(order), size)):
            ids = np.zeros((len(batch), len(examples[batch[-1]].ids)), np.int64)
            for row, index in zip(ids, batch, strict=True):
                row[: len(examples[index].ids)] = examples[index].ids
            [logits] = session.run(None, {"input_ids": ids, "attention_mask": np.int64(ids > 0)})
            for row, index in zip(np.exp(logits), batch, strict=True):
                words = row[examples[index].starts]
                tagged = decode(sentences[index], words / words.sum(1, keepdims=True), LABELS)
                found[index] = len(tagged.entities or ())
        return found

    entities = sum(tag(8))
    sizes = (1, 2, 4, 8, 16) if providers[0].startswith("CPU") else (16, 64, 256)
    best = min(sizes, key=lambda size: seconds_of(tag, size))
    notes = {"batch_size": best, "entities": entities, "provider": providers[0]}
    return Ready(lambda _: len(tag(best)), notes)
