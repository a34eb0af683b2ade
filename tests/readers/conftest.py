from pathlib import Path

import pytest

from tooltrial.system import redaction


@pytest.fixture(autouse=True)
def no_remembered_secrets(monkeypatch):
    monkeypatch.setattr(redaction, "_secrets", [])


@pytest.fixture
def save():
    """Writes a file in the test's folder, byte for byte."""

    def write(name, content, encoding="utf-8"):
        path = Path(name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode(encoding))
        return path

    return write
