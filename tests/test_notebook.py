"""The notebooks and their install cell. `.ci/colab` runs them with Colab's own packages."""

import json
import os
import subprocess
import sys
import tomllib
import venv
import zipfile
from pathlib import Path

import pytest
from packaging.requirements import Requirement

ROOT = Path(__file__).parent.parent
NOTEBOOKS = ("labelling", "laptop", "quickstart")
COLAB = os.environ.get("MIXCCT_TEST_COLAB")  # An environment that `.ci/colab` has made.
# A second process cannot use an accelerator that the kernel holds.
HOLD_THE_DEVICE = "import os, jax; os.environ['JAX_PLATFORMS'] = 'held-by-the-kernel'"


def cells(name):
    return json.loads((ROOT / "notebooks" / f"{name}.ipynb").read_text("utf-8"))["cells"]


def tagged(cells, tag):
    [index] = [i for i, cell in enumerate(cells) if tag in cell["metadata"].get("tags", ())]
    return index


def install_cell(name="quickstart"):
    return "".join(cells(name)[tagged(cells(name), "install")]["source"])


def colab_start(answer=None, upload=None):
    """Code that puts the stand-in for Colab into a process."""
    file = str(ROOT / "tests" / "colab_stand_in.py")
    arguments = f"globals(), {answer!r}, {upload and str(upload)!r}"
    return f"import runpy; runpy.run_path({file!r})['start']({arguments})"


def run(*command):
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.fixture
def execute(tmp_path, tmp_path_factory, monkeypatch):
    """Runs a notebook with other parameters, and returns what it displayed.

    Under `.ci/colab`, the install cell gets the project as a "wheel", an "archive" or by "git".
    """
    nbclient, nbformat = pytest.importorskip("nbclient"), pytest.importorskip("nbformat")
    monkeypatch.setenv("JAX_DISABLE_MOST_OPTIMIZATIONS", "1")
    elsewhere = tmp_path_factory.mktemp("elsewhere")

    def new_runtime(source):
        python = f"{COLAB}/bin/python"
        kernel = elsewhere / "kernels" / "python3" / "kernel.json"
        kernel.parent.mkdir(parents=True)
        command = [python, "-m", "ipykernel_launcher", "-f", "{connection_file}"]
        kernel.write_text(json.dumps({"argv": command, "display_name": "Colab"}))
        monkeypatch.setenv("JUPYTER_PATH", str(elsewhere))
        monkeypatch.delenv("PYTHONPATH", raising=False)
        run("uv", "pip", "uninstall", "--python", python, "mixcct-jax")
        if source == "git":
            return colab_start(ROOT.as_uri())
        archive = elsewhere / "source.tar.gz"
        run("git", "archive", "--prefix=source/", "--output", archive, "HEAD")
        if source == "archive":
            return colab_start("", archive)
        run("uv", "build", "--wheel", "--python", python, "--out-dir", elsewhere, archive)
        return colab_start("", *elsewhere.glob("*.whl"))

    def packages():
        return set(run("uv", "pip", "freeze", "--python", COLAB).splitlines()) if COLAB else set()

    def execute(name, parameters, source, times=1):
        notebook = nbformat.read(ROOT / "notebooks" / f"{name}.ipynb", 4)
        settings = notebook.cells[tagged(notebook.cells, "parameters")]
        settings.source += "".join(f"\n{key} = {value!r}" for key, value in parameters.items())
        notebook.cells[tagged(notebook.cells, "install")].source += f"\n{HOLD_THE_DEVICE}"
        start = new_runtime(source) if COLAB else colab_start()
        start += "\nimport matplotlib.pyplot, pandas"
        start += f"\nimport sys; assert sys.prefix == {COLAB or sys.prefix!r}"
        code = [cell.source for cell in notebook.cells if cell.cell_type == "code"]
        notebook.cells = [nbformat.v4.new_code_cell(each) for each in [start, *code * times]]
        before = packages()
        nbclient.execute(notebook, cwd=str(tmp_path), timeout=600)
        assert {line.partition("==")[0] for line in before - packages()} <= {"flax"}
        outputs = [out for cell in notebook.cells[-len(code) :] for out in cell.outputs]
        assert "DeprecationWarning" not in "".join(out.get("text", "") for out in outputs)
        return [out.get("data", {}) for out in outputs]

    return execute


def test_the_labelling_notebook_runs_twice(toy, language_model, execute, tmp_path):
    parameters = {
        "LABELLED": toy.data.train,
        "TEST": toy.data.test,
        "DICTIONARY": toy.data.dictionary[0],
        "ENCODER": toy.model.encoder,
        "LANGUAGE_MODEL": str(language_model),
        "BATCH": 12,
        "ROUNDS": 1,
    }
    shown = execute("labelling", parameters, "wheel", times=2)
    assert sum("image/png" in data for data in shown) == 1
    assert sum("<mark>" in data.get("text/html", "") for data in shown) >= 5
    lines = (tmp_path / "gold" / "2.jsonl").read_text().splitlines()
    assert len({json.loads(line)["text"] for line in lines}) == 24
    result = json.loads((tmp_path / "runs" / "simulated" / "result.json").read_text())
    assert [round_["sentences"] for round_ in result["rounds"]] == [12, 24]


def small(toy):
    steps = {"train.pretrain_steps": 3, "train.rounds": 1, "train.round_steps": 2}
    settings = {"model.encoder": toy.model.encoder, "train.shapes": 1, **steps}
    return {"MINUTES": 0, "OTHER_SETTINGS": settings}


def test_the_laptop_notebook_runs(toy, execute, tmp_path):
    name = "laptop" if os.environ.get("MIXCCT_DATA_MIRROR") else "demo"
    shown = execute("laptop", {"CONFIG": name, **small(toy)}, "git")
    assert sum("image/png" in data for data in shown) == 3
    assert sum("<mark>" in data.get("text/html", "") for data in shown) >= 10
    result = json.loads((tmp_path / "runs" / f"{name}-0.2-0min" / "result.json").read_text())
    assert result["method"] == "mixcct"


@pytest.mark.parametrize("has_files", [False, True])
def test_the_quick_start_notebook_runs(toy, execute, tmp_path, has_files):
    files = {"LABELLED": toy.data.train} if has_files else {}
    shown = execute("quickstart", small(toy) | files, "archive")
    # A user who names only labels gets none of the demo's files, so there is no test set.
    assert sum("dev set that chose" in data.get("text/html", "") for data in shown) == has_files
    with zipfile.ZipFile(tmp_path / "exported.zip") as exported:
        labels = json.loads(exported.read("config.json"))["label2id"]
    assert ("B-LOC" if has_files else "B-Ingredient") in labels


def test_the_bounds_allow_what_colab_has_but_its_flax():
    lines = (ROOT / ".ci" / "colab-versions").read_text().splitlines()
    colab = {name: found for name, *found in map(str.split, lines)}
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    requirements = [Requirement(line) for line in project["dependencies"]]
    refused = {
        (needed.name, version)
        for needed in requirements
        for version in colab.get(needed.name, ())
        if version != "-" and version not in needed.specifier
    }
    # That Flax fails on the JAX 0.11 that Colab has beside it. No new kernel has loaded it.
    assert refused == {("flax", "0.11.2")}
    # A new dependency that Colab has belongs in that table.
    absent = {needed.name for needed in requirements} - colab.keys()
    assert absent <= {"sentencex", "seqeval", "stopwordsiso", "tyro"}


def test_all_notebooks_have_the_same_install_cell():
    assert len({install_cell(name) for name in NOTEBOOKS}) == 1


class Runtime:
    """An environment for the install cell, in which pip finds only empty packages."""

    def __init__(self, folder):
        self.index, self.content = folder / "index", folder / "content"
        self.index.mkdir()
        self.content.mkdir()
        venv.create(folder / "environment", symlinks=True)
        self._python = folder / "environment" / "bin" / "python"
        [self._site] = folder.glob("environment/lib/*/site-packages")
        (self._site / "pip").symlink_to(Path(pytest.importorskip("pip").__file__).parent)

    def publish(self, name, version, *requires, extras=None, folder=None):
        about = [f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}"]
        about += [f"Requires-Dist: {each}" for each in requires]
        for extra, each in (extras or {}).items():
            about += [f"Provides-Extra: {extra}", f"Requires-Dist: {each}; extra == '{extra}'"]
        module = name.replace("-", "_")
        wheel = (folder or self.index) / f"{module}-{version}-py3-none-any.whl"
        files = {
            f"{module}.py": "",
            f"{module}-{version}.dist-info/METADATA": "\n".join(about),
            f"{module}-{version}.dist-info/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true",
        }
        record = f"{module}-{version}.dist-info/RECORD"
        files[record] = "".join(f"{file},,\n" for file in [*files, record])
        with zipfile.ZipFile(wheel, "w") as archive:
            for file, text in files.items():
                archive.writestr(file, text)
        return wheel

    def preinstall(self, *wheels):
        for wheel in wheels:
            with zipfile.ZipFile(wheel) as archive:
                archive.extractall(self._site)

    def versions(self):
        return dict(folder.stem.split("-") for folder in self._site.glob("*.dist-info"))

    def run_all(self, start, times=1):
        """Runs the cell in one new process, and returns "ok" or its error for each time."""
        script = f"""{start}
SOURCE, outcomes = "", []
for _ in range({times}):
    try:
        exec({install_cell()!r})
        outcomes.append("ok")
    except RuntimeError as error:
        outcomes.append(str(error))
print(__import__("json").dumps(outcomes))"""
        offline = {"PIP_NO_INDEX": "1", "PIP_FIND_LINKS": str(self.index)}
        env = os.environ | offline | {"PIP_CONFIG_FILE": os.devnull, "PYTHONPATH": ""}
        command = [self._python, "-c", script]
        done = subprocess.run(command, cwd=self.content, env=env, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout.splitlines()[-1])


@pytest.fixture
def runtime(tmp_path):
    """It has version 1 of JAX and of `plots`, and pip can find version 2."""
    made = Runtime(tmp_path)
    plugins = {"cuda12": "jax-cuda12-plugin", "cuda13": "jax-cuda13-plugin", "tpu": "libtpu"}
    for version in (1, 2):
        extras = {extra: f"{name}=={version}" for extra, name in plugins.items()}
        for name in ("plots", *plugins.values()):
            made.publish(name, version)
        made.publish("jax", version, extras=extras)
    made.preinstall(*made.index.glob("jax-1-*"), *made.index.glob("plots-1-*"))
    return made


def test_an_upload_is_installed_once_and_the_runtimes_packages_stay(runtime, tmp_path):
    # The newest version of this dependency would bring another JAX with it.
    runtime.publish("layers", 1, "jax")
    runtime.publish("layers", 2, "jax>=2")
    wheel = runtime.publish("mixcct-jax", 1, "jax", "plots", "layers", folder=tmp_path)
    second_download = wheel.rename(wheel.with_stem(f"{wheel.stem} (1)"))
    assert runtime.run_all(colab_start("", second_download) + "; import plots") == ["ok"]
    assert runtime.versions() == {"mixcct_jax": "1", "jax": "1", "plots": "1", "layers": "1"}
    (runtime.content / second_download.name).unlink()
    assert runtime.run_all(colab_start()) == ["ok"]


@pytest.mark.parametrize("plugin", ["jax_cuda12_plugin", "jax_cuda13_plugin", "libtpu"])
def test_a_jax_that_does_not_fit_is_replaced_with_its_plugin(runtime, plugin):
    runtime.preinstall(*runtime.index.glob(f"{plugin}-1-*"))
    runtime.publish("mixcct-jax", 1, "jax>=2", folder=runtime.content)
    assert runtime.run_all(colab_start() + "; import plots") == ["ok"]
    assert runtime.versions() == {"mixcct_jax": "1", "jax": "2", plugin: "2", "plots": "1"}


def test_a_replaced_module_stops_the_notebook_until_a_restart(runtime):
    runtime.publish("mixcct-jax", 1, "plots>=2", folder=runtime.content)
    start = colab_start() + "; import jax, plots"
    first, second = runtime.run_all(start, times=2)
    assert first == second and "replaced plots, which" in first and "Restart session" in first
    assert runtime.run_all(start) == ["ok"]


@pytest.mark.parametrize(
    ("answer", "upload", "said"),
    [
        ("", None, "No wheel or archive came"),
        ("", "notes.txt", "No wheel or archive came"),
        ("", "mixcct_jax-1-py3-none-any.whl", "pip could not install"),
        ("plots", None, "plots is neither a file"),
    ],
)
def test_a_wrong_answer_installs_nothing(runtime, tmp_path, answer, upload, said):
    if upload:
        (upload := tmp_path / upload).write_text("This is no package.")
    [outcome] = runtime.run_all(colab_start(answer, upload))
    assert said in outcome
    assert runtime.versions() == {"jax": "1", "plots": "1"}


@pytest.fixture
def cell():
    """The cell's functions, without its last lines, which install."""
    definitions, _ = install_cell().split('\nif not installed_version("mixcct-jax")')
    exec(definitions, names := {"input": pytest.fail})
    return names


@pytest.mark.parametrize(
    ("typed", "for_pip"),
    [
        ("https://example.org/us/tagger", "git+https://example.org/us/tagger"),
        ("https://example.org/us/tagger.git@v1", "git+https://example.org/us/tagger.git@v1"),
        ("git+https://example.org/us/tagger", "git+https://example.org/us/tagger"),
        ("https://example.org/us/main.zip", "https://example.org/us/main.zip"),
    ],
)
def test_a_url_is_taken_as_people_copy_it(cell, tmp_path, typed, for_pip):
    assert cell["for_pip"](typed, tmp_path) == for_pip


@pytest.mark.parametrize("place", ["", "clone", "clone/notebooks"])
def test_a_checkout_is_used_unasked(cell, tmp_path, monkeypatch, place):
    for folder in ("another", "clone/mixcct_jax", "clone/notebooks"):
        (tmp_path / folder).mkdir(parents=True)
    for project in ("another", "clone"):
        (tmp_path / project / "pyproject.toml").touch()
    monkeypatch.chdir(tmp_path / place)
    assert Path(cell["find_source"]()).samefile(tmp_path / "clone")


@pytest.mark.parametrize("top", ["", "tagger-main/"])
def test_the_project_is_found_in_a_zip_file_from_macos(cell, tmp_path, top):
    with zipfile.ZipFile(tmp_path / "source.zip", "w") as archive:
        for file in (f"{top}pyproject.toml", f"{top}mixcct_jax/__init__.py", "__MACOSX/._notes"):
            archive.writestr(file, "")
    scratch = tmp_path / "scratch"
    assert cell["for_pip"](str(tmp_path / "source.zip"), scratch) == scratch / top
