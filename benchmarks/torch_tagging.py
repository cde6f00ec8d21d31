"""Tagging with transformers' pipeline, and the model that ONNX Runtime gets."""

import contextlib
import sys

import torch
import transformers
from torch_parts import DEVICE, bfloat16_wins, classifier
from turns import Ready, seconds_of
from workload import Workload

from mixcct_jax.encoder import Encoder


def pipeline(work: Workload) -> Ready:
    model = classifier(work).to(torch.bfloat16 if bfloat16_wins() else torch.float32)
    lowercase = Encoder(work.config.model).splitter.tokenizer.normalizer.lowercase
    tagger = transformers.pipeline(
        "token-classification",
        model=model.eval(),
        tokenizer=transformers.BertTokenizer.from_pretrained(
            work.config.model.encoder, do_lower_case=lowercase
        ),
        aggregation_strategy="first",
        device=DEVICE,
    )

    sample = work.texts[:64] if DEVICE == "cpu" else work.texts

    def seconds(size: int) -> float:
        return min(seconds_of(lambda: tagger(sample, batch_size=size)) for _ in range(2))

    best = min((1, 4, 8, 32) if DEVICE == "cpu" else (16, 64, 256), key=seconds)
    entities = sum(map(len, tagger(work.texts, batch_size=best)))
    notes = {"bfloat16": bfloat16_wins(), "batch_size": best, "entities": entities}
    return Ready(lambda _: len(tagger(work.texts, batch_size=best)), notes)


def export_onnx(work: Workload) -> None:
    ids = torch.ones(2, 8, dtype=torch.long)
    shape = {0: "batch", 1: "length"}
    with contextlib.redirect_stdout(sys.stderr):
        torch.onnx.export(
            classifier(work).cpu().eval(),
            kwargs={"input_ids": ids, "attention_mask": ids.clone()},
            f=work.folder / "model.onnx",
            dynamic_shapes={"input_ids": shape, "attention_mask": shape},
            verbose=False,
        )
