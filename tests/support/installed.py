"""Runs an installed `tooltrial` command on a loopback model: python -m tests.support.installed PATH"""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.support.openai_server import OpenAIServer
from tests.support.runs import then_repeats
from tests.support.scripts import call


def check_install(command):
    with OpenAIServer() as server, tempfile.TemporaryDirectory() as folder:

        def run(*args):
            environment = {**os.environ, **server.env, "TOOLTRIAL_CACHE_DIR": folder}
            return subprocess.run([command, *args], cwd=folder, env=environment, capture_output=True, text=True)

        server.script = lambda request: then_repeats(call("add", a=1, b=2)) if "add" in request.tools else "42"
        for env in ("math", "database", "search", "workspace"):
            done = run("--benchmark", "--env", env, "--model-id", "gpt-4o-mini", "--limit", "1", "--run-dir", env)
            assert done.returncode == 0, done.stderr
            arms = json.loads(Path(folder, env, "summary.json").read_text())["arms"]
            assert all(arm["ends"] == {"answered": 1} for arm in arms.values()), arms
            assert Path(folder, env, "report.html").is_file()
        assert any(request.tool_results == ["3"] for request in server.requests)
        without_extra = run("--benchmark", "--model-id", "local:HuggingFaceTB/SmolLM2-135M-Instruct")
        assert (without_extra.returncode, "pip install '.[local]'" in without_extra.stderr) == (2, True)
    print("The installed command runs every bundled env.")


if __name__ == "__main__":
    check_install(sys.argv[1])
