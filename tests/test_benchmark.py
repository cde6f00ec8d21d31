import sys

import pytest

from tests.conftest import ROOT


@pytest.mark.parametrize(("part", "blames_onnx"), [("joint", False), ("predict", True)])
def test_the_benchmark_names_its_missing_extra_at_once(monkeypatch, part, blames_onnx):
    monkeypatch.syspath_prepend(ROOT / "benchmarks")
    import run

    for name in ("torch", "onnxscript"):
        monkeypatch.setitem(sys.modules, name, None)
    with pytest.raises(SystemExit, match=r'needs torch.*: pip install -e "\.\[bench\]"') as error:
        run.main(parts=(part,))
    assert ("onnxscript" in str(error.value)) == blames_onnx
