"""Times training and tagging against PyTorch, transformers and ONNX Runtime.

    python benchmarks/run.py [--quick] [--json]

docs/performance.md gives the method and the figures. The peers are in the extra `bench`.
"""

import functools
import importlib.util
import json
import math
import os
import platform
import re
import sys
import tempfile
from pathlib import Path
from typing import Annotated, Any, Literal

import ours
import rich.box
import rich.console
import rich.table
import tyro
import workload
from turns import Contestant, contest, in_own_process

from mixcct_jax.cli.allocator import TUNED

Part = Literal["supervised", "joint", "predict"]
Figures = dict[str, dict[str, Any]]
# It keeps even the largest buffers in the heap, which we forgo to save memory.
GREEDY = f"{TUNED}:glibc.malloc.mmap_max=0:glibc.malloc.trim_threshold={2**36}"


def call(name: str, *arguments: Any) -> Any:
    """Imports a contestant's module in its own process, so only its parts need its libraries."""
    module, function = name.split(".")
    return getattr(importlib.import_module(module), function)(*arguments)


def enter(name: str, *arguments: Any, allocator: str = "") -> Contestant:
    return Contestant(functools.partial(call, name, *arguments), allocator)


def require_peers(parts: tuple[Part, ...]) -> None:
    """Now, since the first use of one may be many minutes away."""
    needed = ["torch", *("onnx", "onnxscript", "onnxruntime") * ("predict" in parts)]
    if missing := [name for name in needed if importlib.util.find_spec(name) is None]:
        raise SystemExit(f'The benchmark needs {", ".join(missing)}: pip install -e ".[bench]".')


def supervised(work: workload.Workload) -> Figures:
    peer = "torch_training.supervised"
    return contest(
        work.turns,
        {
            "ours": enter("ours.training", work, "supervised", allocator=TUNED),
            "pytorch": enter(peer, work),
            "pytorch, grouped": enter(peer, work, True, allocator=GREEDY),
            "pytorch, grouped and compiled": enter(peer, work, True, True, allocator=GREEDY),
        },
    )


def joint(work: workload.Workload) -> Figures:
    loss = in_own_process(ours.joint_loss, work)
    yardstick = enter("torch_training.supervised", work, allocator=TUNED)
    figures = contest(
        work.turns,
        {
            "ours": enter("ours.training", work, "joint", allocator=TUNED),
            "pytorch": enter("torch_training.joint", work),
            **({} if work.quick else {"pytorch's supervised step": yardstick}),
            "product, jax": enter("ours.product", allocator=GREEDY),
            "product, pytorch": enter("torch_parts.product", ours.PRODUCT, allocator=GREEDY),
        },
    )
    figures["ours"]["loss"] = loss
    if not math.isclose(loss, figures["pytorch"]["loss"], rel_tol=1e-4):
        raise SystemExit(f"Our joint loss is {loss}, but PyTorch's {figures['pytorch']['loss']}.")
    return figures


def predict(work: workload.Workload) -> Figures:
    contestants = {
        "ours": enter("ours.tagging", work),
        "pipeline": enter("torch_tagging.pipeline", work),
    }
    if not in_own_process(call, "onnx_tagging.runs_on_our_device"):
        print("ONNX Runtime is left out: it needs onnxruntime-gpu here.", file=sys.stderr)
        return contest(work.turns, contestants)
    in_own_process(call, "torch_tagging.export_onnx", work)
    contestants["onnx runtime"] = enter("onnx_tagging.tagging", work)
    figures = contest(work.turns, contestants)
    found = [figures[name]["entities"] for name in ("ours", "onnx runtime")]
    if not math.isclose(*found, rel_tol=0.1, abs_tol=5):  # An untrained head has many near ties.
        raise SystemExit(f"We find {found[0]} entities, but ONNX Runtime finds {found[1]}.")
    return figures


def summarise(parts: dict[Part, Figures], batch_size: int) -> dict[str, dict[str, float]]:
    def best(part: Part, prefix: str) -> float:
        return max(f["median"] for name, f in parts[part].items() if name.startswith(prefix))

    def against(part: Part, peer: str) -> float:
        return parts[part]["ours"]["median"] / parts[part][peer]["median"]

    seconds: dict[str, float] = {
        part: figures["ours"]["sentences_per_step"] / figures["ours"]["median"]
        for part, figures in parts.items()
        if part != "predict"
    }
    ratios = {}
    if "supervised" in parts:
        ratios["supervised"] = against("supervised", "pytorch")
        ratios["supervised_tuned"] = best("supervised", "ours") / best("supervised", "pytorch")
    if "joint" in parts:
        ratios["joint"] = against("joint", "pytorch")
        useful = parts["joint"]["ours"]["gflop_per_step"] / seconds["joint"]
        ratios["matmul_share"] = useful / best("joint", "product")
        if yardstick := parts["joint"].get("pytorch's supervised step"):
            their_step = batch_size / yardstick["median"]
            ratios["joint_step_in_supervised_steps"] = seconds["joint"] / their_step
    if "predict" in parts:
        ratios["predict"] = against("predict", "pipeline")
        if "onnx runtime" in parts["predict"]:
            ratios["predict_onnx"] = against("predict", "onnx runtime")
    return {"seconds_per_step": seconds, "ratios": ratios}


def hardware() -> dict[str, Any]:
    cpuinfo = Path("/proc/cpuinfo")
    text = cpuinfo.read_text() if cpuinfo.exists() else ""
    fields = dict(re.findall(r"^(.+?)\s*: (.*)$", text, re.MULTILINE))
    wanted = {"avx2", "avx512f", "avx512_bf16", "amx_bf16", "bf16"}
    return {
        "cpu": fields.get("model name", platform.machine()),
        "cpu_family": fields.get("cpu family"),
        "cores": os.cpu_count(),
        "instructions": sorted(wanted.intersection(text.split())),
        **in_own_process(ours.describe_devices),
    }


def show(report: dict[str, Any]) -> None:
    headings = "part", "contestant", "median", "range", "peak GB"
    caption = "Sentences a second, and GFLOP/s for products."
    table = rich.table.Table(*headings, box=rich.box.SIMPLE_HEAD, caption=caption)
    for part, figures in report["parts"].items():
        for name, f in figures.items():
            spread = f"{f['min']:.1f} to {f['max']:.1f}"
            table.add_row(part, name, f"{f['median']:.1f}", spread, f"{f['peak_gb']:.1f}")
    rich.console.Console().print(report["hardware"], table)
    for group in ("seconds_per_step", "ratios"):
        for name, value in report[group].items():
            print(f"{group}.{name}: {value:#.3g}")


def main(
    quick: bool = False,
    as_json: Annotated[bool, tyro.conf.arg(name="json")] = False,
    synthetic: bool = False,
    parts: tuple[Part, ...] = ("supervised", "joint", "predict"),
    batch_size: int = 16,
    encoder: str = "google-bert/bert-base-cased",
) -> None:
    """Times training and tagging against PyTorch, transformers and ONNX Runtime.

    Args:
        quick: Take three turns instead of five, and fewer sentences in each.
        as_json: Print all figures as JSON.
        synthetic: Use BERT-base with random weights, and made-up sentences. It needs no network.
        parts: What to time.
        batch_size: Sentences in each of a step's streams.
        encoder: A BERT on the hub, or a folder.
    """
    require_peers(parts)
    os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"  # The peers need the GPU too.
    settings = {"train.batch_size": batch_size, "model.encoder": encoder}
    run = {"supervised": supervised, "joint": joint, "predict": predict}
    machine, theirs = hardware(), in_own_process(call, "torch_parts.platform")
    if machine["platform"] != theirs:
        raise SystemExit(
            f"JAX runs on a {machine['platform']} here, and PyTorch on a {theirs}, so they cannot "
            "be compared. For our times alone, read seconds_per_step in a run's metrics.jsonl."
        )
    with tempfile.TemporaryDirectory() as folder:
        work = in_own_process(workload.prepare, settings, Path(folder), quick, synthetic)
        figures = {part: run[part](work) for part in parts}
    report = {
        "hardware": machine,
        "data": "synthetic" if synthetic else f"laptop, {encoder}",
        **summarise(figures, batch_size),
        "parts": figures,
    }
    if as_json:
        print(json.dumps(report, indent=2))
    else:
        show(report)


if __name__ == "__main__":
    tyro.cli(main)
