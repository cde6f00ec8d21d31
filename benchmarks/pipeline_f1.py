"""Scores an exported model in a plain pipeline and by its card's examples, beside `Tagger`.

python benchmarks/pipeline_f1.py MODEL FILE
"""

import contextlib
import io
import re
import tempfile
from pathlib import Path
from typing import Any

import transformers
import tyro

from mixcct_jax import Tagger, export
from mixcct_jax.corpora.catalog import resolve
from mixcct_jax.text.read import read_labelled
from mixcct_jax.text.write import to_record


def spans(entities: list[list[dict[str, Any]]], type_key: str) -> set[tuple[int, int, int, str]]:
    """As a set, since the pipeline's entities can overlap, which tags could not hold."""
    return {(n, e["start"], e["end"], e[type_key]) for n, own in enumerate(entities) for e in own}


def main(model: str, file: str, /) -> None:
    records = list(map(to_record, read_labelled(resolve(file))))
    texts, gold = [r["text"] for r in records], spans([r["entities"] for r in records], "type")
    found = {"Tagger": spans([r["entities"] for r in Tagger.load(model).predict(texts)], "type")}
    with tempfile.TemporaryDirectory() as folder:
        export(model, folder)
        tag = transformers.pipeline("token-classification", folder, aggregation_strategy="first")
        found["A plain pipeline"] = spans(tag(texts), "entity_group")
        card = Path(folder, "README.md").read_text("utf-8").replace("PATH/TO/THIS/FOLDER", folder)
        for number, code in enumerate(re.findall(r"(?ms)^```python\n(.*?)^```", card), 1):
            names: dict[str, Any] = {}
            with contextlib.redirect_stdout(io.StringIO()):
                exec(code, names)
            found[f"The card's example {number}"] = spans(
                [*map(names["tag"], texts)], "entity_group"
            )
    for name, predicted in found.items():
        print(f"{name}: F1 {200 * len(gold & predicted) / (len(gold) + len(predicted)):.1f}")


if __name__ == "__main__":
    tyro.cli(main)
