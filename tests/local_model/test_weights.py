"""Finding, downloading and converting weights."""

import hashlib
import json
import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from tests.local_model.conftest import SMALL_MODEL
from tooltrial.models.local.weights import choose_gguf, find_weights
from tooltrial.system.errors import InputError

FIND = """
import sys
from tooltrial.models.local.weights import find_weights
from tooltrial.system.errors import TooltrialError
for name in sys.argv[1:]:
    try:
        print(find_weights(name))
    except TooltrialError as error:
        print(error.exit_status, error)
"""
COMMIT = "a" * 40
REPOSITORIES = {
    "maker/tiny-GGUF": {"tiny-Q4_K_M.gguf": b"GGUF four", "tiny-Q8_0.gguf": b"GGUF eight", "README.md": b"Hello"},
    "maker/other": {"config.json": b'{"architectures": ["MambaForCausalLM"]}', "model.safetensors": b"large"},
}


def start_finding(*names, **variables):
    """In a process of its own, as the hub's client reads its variables on import."""
    command = [sys.executable, "-c", FIND, *map(str, names)]
    return subprocess.Popen(command, env=os.environ | variables, text=True, stdout=-1, stderr=-1)


class Hub(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.paths.append(self.path)
        path = self.path.partition("?")[0]
        name = "/".join(path.removeprefix("/api/models").split("/")[1:3])
        files, status = REPOSITORIES.get(name), 200
        if files is None:
            body, status = b"{}", 404
        elif "/resolve/" in path:
            body = files[path.rpartition("/")[2]]
        elif "/tree/" in path:
            entries = [{"type": "file", "path": file, "size": len(files[file]), "oid": "b" * 40} for file in files]
            body = json.dumps(entries).encode()
        else:
            body = json.dumps({"id": name, "sha": COMMIT, "siblings": [{"rfilename": file} for file in files]}).encode()
        self.send_response(status)
        self.send_header("Content-Length", str(len(body)))
        self.send_header("ETag", hashlib.sha256(body).hexdigest())
        self.send_header("X-Repo-Commit", COMMIT)
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body)

    do_HEAD = do_GET

    def log_message(self, *args):
        pass


@pytest.fixture
def hub(tmp_path):
    pytest.importorskip("gguf", reason="the 'local' extra is not installed")
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        server.paths = []
        server.variables = {
            "HF_ENDPOINT": f"http://127.0.0.1:{server.server_port}",
            "HF_HOME": str(tmp_path / "hf"),
            "HF_HUB_CACHE": str(tmp_path / "hf" / "hub"),
            "HF_HUB_OFFLINE": "0",
        }
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


def test_a_gguf_repository_gives_one_file_and_then_needs_no_network(hub):
    names = ["maker/tiny-GGUF", "maker/tiny-GGUF:q4_k_m"]
    found, progress = start_finding(*names, **hub.variables).communicate()
    assert [Path(line).read_bytes() for line in found.splitlines()] == [b"GGUF eight", b"GGUF four"]
    assert "100%" in progress
    assert not any("README" in path for path in hub.paths)
    hub.paths.clear()
    assert start_finding(*names, **hub.variables).communicate() == (found, "")
    assert hub.paths == []


def test_a_bad_repository_is_refused_before_any_weights_are_fetched(hub):
    found, _ = start_finding("maker/absent", "maker/other", "maker/tiny-GGUF:q2_k", **hub.variables).communicate()
    absent, unsupported, no_such_file = found.splitlines()
    assert absent.startswith("2 No file or folder is named 'maker/absent'")
    assert unsupported.startswith("2 Cannot convert maker/other, as its architecture is MambaForCausalLM")
    assert no_such_file.endswith("it has: tiny-Q4_K_M.gguf, tiny-Q8_0.gguf.")
    assert not any(path.endswith((".safetensors", ".gguf")) for path in hub.paths)


def test_a_converted_model_needs_no_network(small_gguf, hub):
    assert start_finding(SMALL_MODEL, **hub.variables).communicate() == (f"{small_gguf}\n", "")
    assert hub.paths == []


def test_a_killed_conversion_is_redone_by_one_of_two_processes(small_folder, small_gguf, tmp_path):
    cache = {"TOOLTRIAL_CACHE_DIR": str(tmp_path / "cache")}
    with start_finding(small_folder, **cache) as killed:
        assert "Converting" in killed.stderr.read(20)
        killed.kill()
    assert not list(tmp_path.rglob("*.gguf"))

    rivals = [start_finding(small_folder, **cache) for _ in range(2)]
    (first, first_log), (second, second_log) = (rival.communicate() for rival in rivals)
    assert first == second
    assert ("Converting" in first_log) != ("Converting" in second_log)
    assert Path(first.strip()).read_bytes() == small_gguf.read_bytes()
    assert not list(tmp_path.rglob("*.part"))


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"config": {"architectures": ["GPT2LMHeadModel"]}}, "its architecture is GPT2LMHeadModel"),
        ({"config": {"rope_scaling": {"rope_type": "llama3"}}}, "it scales its rotary embeddings"),
        ({"config": {"quantization_config": {"bits": 4}}}, "already quantized"),
        ({"config": {"architectures": ["SmolLM3ForCausalLM"], "no_rope_layers": [1, 0] * 15}}, "every fourth"),
        ({"tokenizer": {"pre_tokenizer": None}}, "its tokenizer"),
        ({"tokenizer": {"model": {"type": "BPE"}}}, "missing or damaged"),
    ],
)
def test_what_cannot_be_converted_is_refused(variant, changes, cause):
    with pytest.raises(InputError, match=cause):
        find_weights(str(variant(**changes)))


@pytest.mark.parametrize(
    ("name", "cause"),
    [("absent.gguf", "is no file"), ("models/absent.gguf", "is no file"), ("notes", "not a GGUF"), (".", "neither")],
)
def test_a_path_without_a_model_is_refused(name, cause):
    Path("notes").write_text("Hello")
    with pytest.raises(InputError, match=cause):
        find_weights(name)


PARTS = ["big/m-Q6_K-00001-of-00002.gguf", "big/m-Q6_K-00002-of-00002.gguf"]


@pytest.mark.parametrize(
    ("choice", "chosen"),
    [(None, PARTS), ("Q4_0", ["m.Q4_0.gguf"]), ("m-BF16.gguf", ["m-BF16.gguf"]), ("f16", ["m-F16.gguf"])],
)
def test_a_file_is_chosen_by_name_or_quantization(choice, chosen):
    files = ["m-BF16.gguf", "m-F16.gguf", "m.Q4_0.gguf", "m.IQ4_0.gguf", "mmproj-Q8_0.gguf", *PARTS]
    assert choose_gguf(files, choice, "maker/m") == chosen
