import shutil
import subprocess
import sys

import tooltrial
from tests.support.fixtures import ROOT
from tests.support.runs import then_repeats
from tests.support.scripts import call


def test_an_installed_package_adds_a_backend_an_env_and_a_scorer(cli, openai_server, tmp_path):
    source = shutil.copytree(ROOT / "examples/plugin", tmp_path / "source")
    offline = ["--no-index", "--no-deps", "--no-build-isolation", "--disable-pip-version-check"]
    subprocess.run([sys.executable, "-m", "pip", "install", "-q", *offline, "--target", "site", source], check=True)
    openai_server.script = then_repeats(call("count_letter", word="banana", letter="a"))
    flags = ["--env", "words", "--arms", "direct,mcp", "--model-id", "gpt-4o-mini", "--run-dir", "run"]
    cli("--benchmark", *flags, env={"PYTHONPATH": str(tmp_path / "site")})
    results = list(tooltrial.open_run("run").results())
    assert [result.trial.calls[0].backend for result in results] == ["direct", "mcp"]
    assert all(result.scores["correct_ans"].value and result.scores["is_brief"].value for result in results)
