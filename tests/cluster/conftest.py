import os
import subprocess
import sys
import tempfile
from pathlib import Path
from types import SimpleNamespace

import pytest

from tooltrial.runner.cluster.connection import ON_LOOPBACK, QUIET


@pytest.fixture(scope="module")
def two_nodes(ray_installed):
    """Its nodes have none of the tests' variables, and another working folder."""
    with tempfile.TemporaryDirectory(dir="/tmp", ignore_cleanup_errors=True) as folder:
        environment = {"PATH": os.environ["PATH"], "HOME": folder, "RAY_TMPDIR": folder, **QUIET, **ON_LOOPBACK}
        environment |= {"TMPDIR": folder, "AWS_EC2_METADATA_DISABLED": "true"}
        command, pipe = [sys.executable, str(Path(__file__).with_name("nodes.py"))], subprocess.PIPE
        with subprocess.Popen(command, env=environment, cwd=folder, stdin=pipe, stdout=pipe, text=True) as nodes:
            address = nodes.stdout.readline().strip()
            assert address.startswith("127.0.0.1:")
            yield SimpleNamespace(address=address, folder=Path(folder))


@pytest.fixture
def cluster(two_nodes, monkeypatch):
    for name, value in {**ON_LOOPBACK, "RAY_AUTH_MODE": "disabled"}.items():
        monkeypatch.setenv(name, value)
    return two_nodes
