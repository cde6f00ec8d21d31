"""Scores an exported model in transformers' pipeline, beside our own decoding.

python benchmarks/pipeline_f1.py MODEL FILE
"""

import tempfile

import transformers
import tyro

from mixcct_jax import Tagger, export
from mixcct_jax.corpora.catalog import resolve
from mixcct_jax.text.read import read_labelled
from mixcct_jax.text.scores import score
from mixcct_jax.text.sentence import Entity
from mixcct_jax.text.words import with_entities, without_labels


def main(model: str, file: str, /) -> None:
    gold = read_labelled(resolve(file))
    predictions = {"ours": list(Tagger.load(model, "float32").tag(gold))}
    with tempfile.TemporaryDirectory() as folder:
        export(model, folder)
        for strategy in ("first", "simple"):
            tag = transformers.pipeline(
                "token-classification", folder, aggregation_strategy=strategy
            )
            predictions[strategy] = [
                with_entities(
                    without_labels(sentence),
                    [Entity(e["start"], e["end"], e["entity_group"]) for e in tag(sentence.text)],
                )
                for sentence in gold
            ]
    for name, predicted in predictions.items():
        print(f"{name}: F1 {100 * score(gold, predicted)['f1']:.1f}")


if __name__ == "__main__":
    tyro.cli(main)
