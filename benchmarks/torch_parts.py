"""What the PyTorch contestants share."""

import functools
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
import transformers
from turns import Ready, seconds_of
from workload import LABELS, Workload

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
transformers.logging.set_verbosity_error()
transformers.logging.disable_progress_bar()


def _multiply(left: Any, right: Any) -> None:
    (left @ right)[0, 0].item()


@functools.cache
def bfloat16_wins() -> bool:
    """Probed on one small product, as bfloat16 can be a hundred times slower."""

    def seconds(kind: Any) -> float:
        scale = 1 if DEVICE == "cpu" else 8
        inputs = [torch.ones(n * scale, 768 * scale, dtype=kind, device=DEVICE) for n in (256, 768)]
        return min(seconds_of(_multiply, *inputs) for _ in range(5))

    return seconds(torch.bfloat16) < seconds(torch.float32)


def platform() -> str:
    """As JAX calls it."""
    return "gpu" if DEVICE == "cuda" else "cpu"


def autocast() -> Any:
    return torch.autocast(DEVICE, torch.bfloat16, enabled=bfloat16_wins())


def product(shape: tuple[int, int, int]) -> Ready:
    rows, inner, columns = (n * (1 if DEVICE == "cpu" else 4) for n in shape)
    kind = torch.bfloat16 if bfloat16_wins() else torch.float32
    inputs = [torch.randn(s, dtype=kind, device=DEVICE) for s in [(rows, inner), (inner, columns)]]

    def run(_: int) -> float:
        for _ in range(10):
            _multiply(*inputs)
        return 10 * 2 * rows * inner * columns / 1e9

    run(0)
    return Ready(run, {"bfloat16": bfloat16_wins(), "torch": str(torch.__version__)})


def classifier(work: Workload) -> Any:
    model = transformers.BertForTokenClassification.from_pretrained(
        work.config.model.encoder, id2label=dict(enumerate(LABELS))
    )
    model.classifier = linear(work.heads["head"]["out"])
    return model.to(DEVICE)


def linear(params: dict[str, np.ndarray]) -> Any:
    layer = torch.nn.Linear(*params["kernel"].shape)
    layer.load_state_dict(
        {"weight": torch.tensor(params["kernel"].T), "bias": torch.tensor(params["bias"])}
    )
    return layer


def padded(arrays: Sequence[np.ndarray], length: int = 0, value: int = 0) -> Any:
    """To the longest, or to `length` if that is more."""
    shape = len(arrays), max(length, *map(len, arrays)), *arrays[0].shape[1:]
    batch = np.full(shape, value, np.int64 if arrays[0].dtype.kind == "i" else np.float32)
    for row, array in zip(batch, arrays, strict=True):
        row[: len(array)] = array
    return torch.from_numpy(batch).to(DEVICE)
