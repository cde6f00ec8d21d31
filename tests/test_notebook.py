import json
import os
from pathlib import Path

import pytest

nbclient = pytest.importorskip("nbclient")
nbformat = pytest.importorskip("nbformat")


def execute(name, parameters, folder):
    """Runs a notebook with other parameters, and returns what it displayed."""
    notebook = nbformat.read(Path(__file__).parent.parent / "notebooks" / f"{name}.ipynb", 4)
    [cell] = [cell for cell in notebook.cells if "parameters" in cell.metadata.get("tags", ())]
    cell.source += "".join(f"\n{key} = {value!r}" for key, value in parameters.items())
    nbclient.execute(notebook, cwd=str(folder), timeout=600)
    return [out.get("data", {}) for cell in notebook.cells for out in cell.get("outputs", ())]


@pytest.fixture(autouse=True)
def quick_compilation(monkeypatch):
    monkeypatch.setenv("JAX_DISABLE_MOST_OPTIMIZATIONS", "1")


def test_the_labelling_notebook_runs_at_a_small_size(toy, language_model, tmp_path):
    parameters = {
        "LABELLED": toy.data.train,
        "TEST": toy.data.test,
        "DICTIONARY": toy.data.dictionary[0],
        "ENCODER": toy.model.encoder,
        "LANGUAGE_MODEL": str(language_model),
        "BATCH": 12,
        "ROUNDS": 1,
    }
    shown = execute("labelling", parameters, tmp_path)
    assert sum("image/png" in data for data in shown) == 1
    assert sum("<mark>" in data.get("text/html", "") for data in shown) >= 5
    texts = [json.loads(line)["text"] for file in tmp_path.glob("gold/*") for line in file.open()]
    assert len(set(texts)) == 24
    result = json.loads((tmp_path / "runs" / "simulated" / "result.json").read_text())
    assert [round_["sentences"] for round_ in result["rounds"]] == [12, 24]


def test_the_laptop_notebook_runs_at_a_small_size(toy, tmp_path):
    name = "laptop" if os.environ.get("MIXCCT_DATA_MIRROR") else "demo"
    small = {
        "model.encoder": toy.model.encoder,
        "train.pretrain_steps": 3,
        "train.rounds": 1,
        "train.round_steps": 2,
        "train.shapes": 1,
    }
    shown = execute("laptop", {"CONFIG": name, "MINUTES": 0, "OTHER_SETTINGS": small}, tmp_path)
    assert sum("image/png" in data for data in shown) == 3
    assert sum("<mark>" in data.get("text/html", "") for data in shown) >= 10
    result = json.loads((tmp_path / "runs" / f"{name}-0.2-0min" / "result.json").read_text())
    assert result["method"] == "mixcct"


def test_the_quick_start_runs_at_a_small_size(toy, tmp_path):
    small = {"model.encoder": toy.model.encoder, "train.shapes": 1, "train.rounds": 1}
    small |= {"train.pretrain_steps": 3, "train.round_steps": 2}
    files = {"RAW_TEXT": toy.data.unlabeled[0], "TERMS": toy.data.dictionary[0], "TEST": ""}
    parameters = {"LABELLED": toy.data.train, "MINUTES": 0, "OTHER_SETTINGS": small}
    shown = execute("quickstart", parameters | files, tmp_path)
    assert sum("dev set that chose" in data.get("text/html", "") for data in shown) == 1
    assert (tmp_path / "exported.zip").is_file()
