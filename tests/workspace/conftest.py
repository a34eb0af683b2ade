import shutil
import tempfile

import pytest

from tests.workspace.support import make_repository


@pytest.fixture(autouse=True)
def folders(tmp_path_factory, monkeypatch):
    """Where the trials' folders are made. The cache is the test's own too."""
    folder = tmp_path_factory.mktemp("trials")
    monkeypatch.setenv("TMPDIR", str(folder))
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    monkeypatch.setenv("TOOLTRIAL_CACHE_DIR", str(tmp_path_factory.mktemp("cache")))
    return folder


@pytest.fixture(autouse=True, scope="session")
def programs():
    for program in ("bwrap", "git"):
        if shutil.which(program) is None:
            pytest.skip(f"{program} is not installed")


@pytest.fixture
def repository(tmp_path):
    return make_repository(tmp_path / "calc")
