"""Makes a process look like a new Colab kernel, whose user gives a prepared answer."""

import sys
from pathlib import Path
from types import ModuleType, SimpleNamespace


def start(namespace, answer, upload=None):
    """The user types `answer`, and then picks the file `upload`. With None, nothing may ask."""

    def ask(prompt):
        assert answer is not None, f"The notebook asked: {prompt}"
        return answer

    def choose_files():
        if upload is None:
            return {}
        name, content = Path(upload).name, Path(upload).read_bytes()
        Path(name).write_bytes(content)
        return {name: content}

    colab = ModuleType("google.colab")
    colab.files = SimpleNamespace(upload=choose_files)
    colab.output = SimpleNamespace()  # JAX imports this wherever it finds Colab.
    sys.modules["google.colab"] = colab
    namespace["input"] = ask
