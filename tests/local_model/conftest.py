"""The real SmolLM2-135M, converted once into a cache of the tests' own."""

import json
from importlib.util import find_spec
from pathlib import Path

import pytest

SMALL_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"


@pytest.fixture(scope="session")
def small_folder():
    if find_spec("xllamacpp") is None:
        pytest.skip("the 'local' extra is not installed")
    from huggingface_hub import snapshot_download

    return Path(snapshot_download(SMALL_MODEL, allow_patterns=["model.safetensors", "config.json", "tokenizer*.json"]))


@pytest.fixture(scope="session")
def shared_cache(tmp_path_factory):
    return tmp_path_factory.mktemp("model-cache")


@pytest.fixture(autouse=True)
def own_cache_and_one_thread(shared_cache, monkeypatch):
    monkeypatch.setenv("TOOLTRIAL_CACHE_DIR", str(shared_cache))
    monkeypatch.setenv("TOOLTRIAL_LOCAL_THREADS", "1")
    monkeypatch.setenv("TOOLTRIAL_LOCAL_CONTEXT", "2048")


@pytest.fixture
def small_gguf(small_folder):
    from tooltrial.models.local.weights import find_weights

    return find_weights(SMALL_MODEL)


@pytest.fixture
def variant(small_folder, tmp_path):
    """Makes a folder with the small model's files, and some JSON keys changed: `variant(config={...})`."""

    def make(**changes):
        folder = tmp_path / "variant"
        folder.mkdir()
        (folder / "model.safetensors").symlink_to(small_folder / "model.safetensors")
        for stem in ("config", "tokenizer", "tokenizer_config"):
            original = json.loads((small_folder / f"{stem}.json").read_bytes())
            (folder / f"{stem}.json").write_text(json.dumps(original | changes.get(stem, {})))
        return folder

    return make
