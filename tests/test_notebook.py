import json
import os
from pathlib import Path

import pytest

nbclient = pytest.importorskip("nbclient")
nbformat = pytest.importorskip("nbformat")


def test_the_laptop_notebook_runs_at_a_small_size(toy, tmp_path):
    notebook = nbformat.read(Path(__file__).parent.parent / "notebooks" / "laptop.ipynb", 4)
    name = "laptop" if os.environ.get("MIXCCT_DATA_MIRROR") else "demo"
    small = {
        "model.encoder": toy.model.encoder,
        "train.pretrain_steps": 3,
        "train.rounds": 1,
        "train.round_steps": 2,
        "train.shapes": 1,
    }
    [cell] = [cell for cell in notebook.cells if "parameters" in cell.metadata.get("tags", ())]
    cell.source += f"\nCONFIG, MINUTES, OTHER_SETTINGS = {name!r}, 0, {small!r}"
    nbclient.execute(notebook, cwd=str(tmp_path), timeout=600)

    shown = [out.get("data", {}) for cell in notebook.cells for out in cell.get("outputs", ())]
    assert sum("image/png" in data for data in shown) == 3
    assert sum("<mark>" in data.get("text/html", "") for data in shown) >= 10
    result = json.loads((tmp_path / "runs" / f"{name}-0.2-0min" / "result.json").read_text())
    assert result["method"] == "mixcct"
