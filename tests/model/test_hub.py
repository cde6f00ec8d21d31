"""The real hub client, against a server on this machine that fails in several ways."""

import hashlib
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import datasets
import huggingface_hub
import pytest
from huggingface_hub import constants

from mixcct_jax import InputError
from mixcct_jax.cli.main import main
from mixcct_jax.model.pretrained import Pretrained
from mixcct_jax.model.size import read_size
from mixcct_jax.model.tokenizer import read_splitter
from mixcct_jax.model.weights import read_encoder
from tests import tiny

NAME, WEIGHTS = "someone/bert", "model.safetensors"


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        hub, (revision, file) = self.server, self.path.split("/")[-2:]
        hub.requested.append(file)
        status, code = next((r for name, r in hub.refused.items() if name in self.path), (0, ""))
        if status:
            self.send_response(status)
            self.send_header("Content-Length", 0)
            if code:
                self.send_header("X-Error-Code", code)
            return self.end_headers()
        commit = hub.main if revision == "main" else revision
        content = hub.commits.get(commit, {}).get(file)
        fault = hub.faults.get(file) if self.command == "GET" else None
        if hub.is_down or fault == "error":
            return self.send_error(503)
        self.send_response(404 if content is None else 200)
        self.send_header("X-Repo-Commit", commit)
        self.send_header("Content-Length", len(content or b""))
        if content is None:
            self.send_header("X-Error-Code", "EntryNotFound")
            return self.end_headers()
        git_hash = hashlib.sha1(b"blob %d\0" % len(content) + content)
        self.send_header(
            "ETag", (hashlib.sha256(content) if file == WEIGHTS else git_hash).hexdigest()
        )
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(
                {None: content, "altered": content[:-1] + b"!"}.get(fault, content[:9])
            )
        if fault == "stalled":
            hub.closing.wait(30)

    do_HEAD = do_GET

    def log_message(self, *args):
        pass


@pytest.fixture
def hub(tmp_path, monkeypatch):
    files = {path.name: path.read_bytes() for path in tiny.write_encoder(tmp_path / "a").iterdir()}
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as hub:
        hub.main, hub.commits, hub.cache = "a" * 40, {"a" * 40: files}, tmp_path / "cache"
        hub.requested, hub.faults, hub.is_down, hub.closing = [], {}, False, threading.Event()
        hub.refused = {}  # For a part of a path: the status, and the hub's name for the error.
        url = f"http://127.0.0.1:{hub.server_port}"
        template = constants.HUGGINGFACE_CO_URL_TEMPLATE.replace(constants.ENDPOINT, url)
        monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
        monkeypatch.setattr(constants, "HF_HUB_DISABLE_IMPLICIT_TOKEN", True)
        monkeypatch.setattr(constants, "ENDPOINT", url)
        monkeypatch.setattr(datasets.config, "HF_ENDPOINT", url)
        monkeypatch.setattr(datasets.config, "HF_HUB_OFFLINE", False)
        monkeypatch.setattr(datasets.config, "HF_UPDATE_DOWNLOAD_COUNTS", False)
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(hub.cache))
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
        monkeypatch.setattr(constants, "HF_HUB_DISABLE_TELEMETRY", True)
        monkeypatch.setattr(time, "sleep", lambda _: None)  # The client waits between its tries.
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        huggingface_hub.close_session()  # It holds the proxy settings.
        assert huggingface_hub.hf_hub_url(NAME, WEIGHTS).startswith(url)  # Nothing goes elsewhere.
        threading.Thread(target=hub.serve_forever, args=(0.01,), daemon=True).start()
        yield hub
        hub.closing.set()
        hub.shutdown()
        huggingface_hub.close_session()


def load():
    read_splitter(NAME, None, 16)
    return read_encoder(NAME, read_size(NAME))


@pytest.mark.parametrize(
    ("file", "fault", "cause"),
    [
        (WEIGHTS, "cut", "closed"),
        (WEIGHTS, "stalled", "timed out"),
        (WEIGHTS, "error", "503"),
        (WEIGHTS, "altered", "wrong hash"),
        ("vocab.txt", "altered", "wrong hash"),
    ],
)
def test_a_broken_download_is_explained_and_not_kept(hub, monkeypatch, file, fault, cause):
    read_size(NAME)
    hub.faults[file] = fault
    with monkeypatch.context() as patch, pytest.raises(InputError, match=f"{file} .*{cause}"):
        patch.setattr(constants, "HF_HUB_DOWNLOAD_TIMEOUT", 0.05 if fault == "stalled" else 30)
        Pretrained(NAME).find(file)
    kept = [path.read_bytes() for path in hub.cache.glob("*/blobs/*") if path.stat().st_size]
    assert kept == [hub.commits[hub.main]["config.json"]]
    hub.faults.clear()
    assert Pretrained(NAME).find(file).read_bytes() == hub.commits[hub.main][file]


def test_the_cache_serves_while_the_hub_is_down(hub, capsys):
    load()
    hub.is_down, hub.requested = True, []
    assert load()["embeddings"]["pieces"].shape == (tiny.SIZE.vocab_size, tiny.SIZE.hidden_size)
    assert set(hub.requested) == {"config.json"}  # Asked for, in case there is a new commit.
    assert "Warning" not in capsys.readouterr().err


def test_an_outage_is_not_taken_for_a_missing_file(hub, capsys):
    hub.is_down = True
    with pytest.raises(InputError, match=r"out of reach \(.*503.* no config\.json"):
        load()
    hub.is_down = False
    Pretrained(NAME).find("vocab.txt")
    hub.is_down, hub.requested = True, []
    with pytest.raises(InputError, match=r"out of reach \(.*503.* no model\.safetensors"):
        load()
    assert "someone/bert is read from its cached files" in capsys.readouterr().err
    assert set(hub.requested) == {
        "config.json",
        "tokenizer.json",
        WEIGHTS,
    }  # One try for each part.


def test_a_missing_file_is_not_taken_for_an_outage(hub):
    del hub.commits[hub.main][WEIGHTS]
    with pytest.raises(InputError, match=r"It has no model\.safetensors"):
        load()


def test_an_update_does_not_mix_two_commits(hub):
    source, first = Pretrained(NAME), hub.commits[hub.main]
    source.config({})
    hub.main = "b" * 40
    hub.commits[hub.main] = first | {"vocab.txt": b"new"}
    assert source.find("vocab.txt").read_bytes() == first["vocab.txt"]
    assert Pretrained(NAME).find("vocab.txt").read_bytes() == b"new"


def test_a_mirrors_plain_404_is_a_missing_file(hub, capsys):
    hub.refused = dict.fromkeys(["tokenizer", "added_tokens"], (404, ""))
    assert load()["embeddings"]["pieces"].shape == (tiny.SIZE.vocab_size, tiny.SIZE.hidden_size)
    assert "Warning" not in capsys.readouterr().err


# A private model, a gated one before and after a login, and a token with too few rights.
REFUSALS = [(401, "RepoNotFound"), (401, "GatedRepo"), (403, "GatedRepo"), (403, "")]


@pytest.mark.parametrize("refusal", [*REFUSALS, (404, "RepoNotFound"), (404, "")])
def test_a_private_or_gated_encoder_names_the_login(hub, toy, tmp_path, capsys, refusal):
    hub.refused[NAME] = refusal
    flags = tiny.flags(toy.override({"model.encoder": NAME}))
    assert main(["train", *flags, "--workdir", str(tmp_path / "run")]) == 2
    said = capsys.readouterr().err
    assert "`hf auth login`" in said and "--model.encoder" in said and "out of reach" not in said


def test_gated_weights_name_the_login_though_the_config_is_cached(hub):
    read_size(NAME)
    hub.refused[NAME] = (401, "GatedRepo")
    with pytest.raises(InputError, match="`hf auth login`"):
        load()


@pytest.mark.parametrize(
    ("flag", "others"),
    [
        ("--plus.teacher", {"method": "mixcct-plus"}),
        ("--seqmix.language-model", {"seqmix.variant": "sub-sequence", "seqmix.density": 0.2}),
    ],
)
def test_a_gated_helper_model_names_the_login(hub, toy, tmp_path, capsys, flag, others):
    hub.refused[NAME] = (401, "GatedRepo")
    flags = [*tiny.flags(toy.override(others)), flag, NAME]
    assert main(["train", *flags, "--workdir", str(tmp_path / "run")]) == 2
    error = capsys.readouterr().err.strip().splitlines()[-1]
    assert "`hf auth login`" in error and flag in error


@pytest.mark.parametrize("refusal", REFUSALS)
def test_a_private_or_gated_data_set_names_the_login(hub, toy, tmp_path, capsys, refusal):
    hub.refused["someone/places"] = refusal
    flags = tiny.flags(toy.override({"data.train": "hf:someone/places"}))
    assert main(["train", *flags, "--workdir", str(tmp_path / "run")]) == 2
    assert "`hf auth login`" in capsys.readouterr().err and hub.requested
