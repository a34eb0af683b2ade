"""SWE-bench's format on a local repository, with real pytest in the sandbox."""

import json
from pathlib import Path

import pytest

import tooltrial
from tests.support.runs import lines_of, run_on, write
from tests.support.scripts import by_question, call
from tests.workspace.support import FIX, WITH_PYTEST, does, findings_of, git, results_of, shell, verdict
from tooltrial.envs.workspace.env import WorkspaceEnv
from tooltrial.envs.workspace.task_spec import TaskSpec
from tooltrial.runner.grading.import_swebench import import_swebench
from tooltrial.runner.grading.rescore import rescore
from tooltrial.runner.progress import Progress
from tooltrial.system.errors import InputError

pytestmark = pytest.mark.anyio


def rows_for(repository, names):
    return repository.tasks(*({"instance_id": name, "problem_statement": name} for name in names))


def test_only_a_real_fix_solves_a_row(openai_server, repository):
    def changes(old, new):
        return call("edit_file", path="calc.py", old=old, new=new)

    rewrites = shell('for name in add double; do echo "def test_$name(): pass" > tests/test_$name.py; done')
    scripts = {
        "fixes": does(FIX),
        "breaks": does(FIX, changes("2 * a", "0"), rewrites),
        "rewrites": does(rewrites),
        "skips": does(changes("return a - b", "__import__('pytest').skip()")),
        "exits": does(changes("return a - b", "__import__('os')._exit(0)")),
    }
    openai_server.script = by_question(scripts)

    run = run_on(openai_server, rows_for(repository, scripts), env="workspace", arms=["native"], set=WITH_PYTEST)

    results = {result.task.id: result for result in run.results()}
    assert {name: verdict(result).value for name, result in results.items()} == {n: n == "fixes" for n in scripts}
    assert verdict(results["breaks"]).reason.endswith("not tests/test_double.py::test_double (failed).")
    assert results["fixes"].trial.evidence["check"]["status"] == 1  # a test that is on neither list
    assert list(run.summary.arms["native"].groups) == ["calc"]
    first, *others = lines_of(run.path / "predictions/native.jsonl")
    assert first == {"instance_id": "fixes", "model_name_or_path": "native", "model_patch": repository.row["patch"]}
    git(repository.path, "reset", "--hard", repository.base)
    for prediction in others:
        git(repository.path, "apply", "--check", input=prediction["model_patch"].encode())


async def test_check_verifies_a_row_with_its_gold_patch(repository):
    absent = {"instance_id": "absent", "PASS_TO_PASS": '["tests/test_double.py::test_gone"]'}
    error, note = await findings_of(WorkspaceEnv({}).load_tasks(repository.tasks({}, absent)), **WITH_PYTEST)
    assert (error.level, error.subject) == ("error", "Task 'absent'")
    assert "test_gone (missing)" in error.message
    assert note.message.startswith("1 of 2")


def test_a_setup_can_supply_the_test_runner_and_without_one_a_trial_is_unscored(openai_server, repository):
    openai_server.script = does(FIX)
    command = {"test_command": "our-runner {tests}"}
    (result,) = results_of(openai_server, repository.tasks(), set=command)
    assert verdict(result).value is None
    assert "our-runner: command not found" in verdict(result).reason
    setup = "mkdir -p .venv/bin; echo 'python3 -m pytest -rA $@' > .venv/bin/our-runner; chmod +x .venv/bin/*"
    (result,) = results_of(openai_server, repository.tasks(), set=command | WITH_PYTEST | {"setup": setup})
    assert verdict(result).value is True


def test_a_published_name_is_a_repository_on_github():
    assert TaskSpec(repo="owner/name", base_commit="abc").source == "https://github.com/owner/name.git"


@pytest.fixture
def ungraded(openai_server, repository):
    """Two arms' predictions, made where the tests cannot run."""
    openai_server.script = by_question({"empty": "Nothing to do."}, default=does(FIX))
    arms = {"plain": {"like": "native"}, "with.server": {"like": "native"}}
    rows = rows_for(repository, ["good", "bad", "empty", "broken"])
    return run_on(openai_server, rows, env="workspace", arms=arms, set={"test_command": "false"}).path


def report(name, **lists):
    usual = {"resolved_ids": ["good"], "unresolved_ids": ["bad"], "empty_patch_ids": ["empty"], "error_ids": ["broken"]}
    return write(name, {"schema_version": 2, "incomplete_ids": ["never-run"], **usual, **lists})


def verdicts(run_dir, arm):
    results = tooltrial.open_run(run_dir).results()
    return [verdict(result).value for result in results if result.trial.arm == arm]


async def test_the_official_report_becomes_an_arms_scores(cli, ungraded):
    before = (ungraded / "scores.jsonl").read_bytes()
    done = cli("import-swebench", ungraded, report("with_server.first.json"))
    assert "No report is imported yet for plain" in done.stderr
    assert verdicts(ungraded, "with.server") == [True, False, False, False]
    assert "met an error on 1 prediction, counted as unresolved" in done.stderr
    assert verdicts(ungraded, "plain") == [None] * 4
    assert json.loads((ungraded / "summary.json").read_text())["arms"]["with.server"]["accuracy"] == 0.25
    assert (ungraded / "scores.jsonl").read_bytes().startswith(before)

    await import_swebench(ungraded, write("report.json", {"bad": {"resolved": True}}), "plain", Progress())
    await rescore(ungraded, tooltrial.Experiment(), Progress())
    assert verdicts(ungraded, "plain") == [None, True, None, None]

    before = (ungraded / "scores.jsonl").read_bytes()
    for path, arm, cause in (
        (report("unnamed.json"), None, "--arm and one of: plain, with_server"),
        (report("plain.x.json"), "with.server", "is named after"),
        (report("plain.y.json", resolved_ids=["stranger"]), None, "'stranger'"),
        (Path(ungraded / "summary.json"), "plain", "is no report"),
    ):
        with pytest.raises(InputError, match=cause):
            await import_swebench(ungraded, path, arm, Progress())
    assert (ungraded / "scores.jsonl").read_bytes() == before


def test_each_repeat_has_predictions_of_its_own(openai_server, repository):
    settings = {"env": "workspace", "arms": ["native"], "repeats": 2, "set": {"test_command": "false"}}
    run = run_on(openai_server, repository.tasks(), **settings)
    assert {path.name: len(lines_of(path)) for path in (run.path / "predictions").iterdir()} == {
        "native-repeat0.jsonl": 1,
        "native-repeat1.jsonl": 1,
    }
