"""Imports run one way, and heavy libraries stay where they are needed."""

import ast
from pathlib import Path

import mixcct_jax

PACKAGE = Path(mixcct_jax.__file__).parent
LAYERS = [
    *["errors", "messages", "stopping", "cache", "provenance", "storage"],
    *["reading", "config", "grid", "config_files", "validation"],
    *["text", "corpora", "batches", "model", "tagging", "tagger", "onnx_tagger", "exporting"],
    *["encoder", "seqmix", "audit", "evaluation"],
    *["training", "research", "adaptation", "active", "experiments", "cli", "__main__"],
]


def test_each_layer_imports_only_from_those_before_it():
    modules = [p for p in PACKAGE.rglob("*.py") if p != PACKAGE / "__init__.py"]
    assert len(modules) > 40
    for path in modules:
        own = LAYERS.index(path.relative_to(PACKAGE).parts[0].removesuffix(".py"))
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(node, ast.ImportFrom) and node.module.startswith("mixcct_jax."):
                assert LAYERS.index(node.module.split(".")[1]) <= own, (path, node.module)


def test_one_module_calls_pmap():
    callers = [p.name for p in PACKAGE.rglob("*.py") if "pmap(" in p.read_text("utf-8")]
    assert callers == ["devices.py"]


def heavy_imports(python, *modules):
    heavy = {"jax", "datasets", "seqeval", "torch", "transformers"}
    done = python("-c", f"import sys, {', '.join(modules)}; print(*{heavy} & set(sys.modules))")
    assert done.returncode == 0, done.stderr
    return set(done.stdout.split())


def test_commands_and_batches_load_nothing_heavy(python):
    files = [*PACKAGE.glob("cli/[a-z]*.py"), *PACKAGE.glob("batches/[a-z]*.py")]
    assert heavy_imports(python, *(f"mixcct_jax.{p.parent.name}.{p.stem}" for p in files)) == set()


def test_the_loop_and_the_tagger_need_only_jax(python):
    assert heavy_imports(python, "mixcct_jax.training.stage", "mixcct_jax.tagger") == {"jax"}
