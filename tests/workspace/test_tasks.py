import re
import shutil

import pytest

from tests.support.fixtures import ROOT
from tests.support.runs import write
from tests.workspace.support import findings_of, git, play, shell, task, verdict
from tooltrial.envs.workspace.env import WorkspaceEnv
from tooltrial.system.errors import InputError

pytestmark = pytest.mark.anyio


@pytest.mark.parametrize(("path", "count"), [(None, 24), (ROOT / "examples/stateful_server/tasks.yaml", 3)])
async def test_every_task_of_ours_fails_untouched_and_passes_with_its_gold(path, count):
    (finding,) = await findings_of(WorkspaceEnv({}).load_tasks(path))
    assert finding.message == f"{count} of {count} fail untouched and pass with their gold solution."


def test_the_file_operations_come_first():
    assert [loaded.group for loaded in WorkspaceEnv({}).load_tasks(None)] == ["files"] * 12 + ["bugs"] * 12


async def test_unsound_tasks_are_found():
    tasks = {
        "passes untouched": task("a", check="true", solution="true"),
        "fails with its gold": task("b", solution="touch other"),
        "no 'patch' or 'solution'": task("c"),
        "patch does not apply": task("d", patch="nonsense"),
        "setup exited with status 1": task("e", setup="false"),
    }
    *findings, note = await findings_of(list(tasks.values()))
    assert [finding.level for finding in findings] == ["error", "error", "warning", "error", "error"]
    assert all(words in finding.message for words, finding in zip(tasks, findings, strict=True))
    assert note.message.startswith("0 of 5")


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"files": {"../x": ""}}, "relative path"),
        ({"check_files": {"/x": ""}}, "relative path"),
        ({"files": {".git/config": ""}}, "relative path"),
        ({"files": {"a": "", "a/b": ""}}, "inside another file"),
        ({"files": {"a": "", "./a": ""}}, "name one file"),
        ({"files": {"a": 1.10}}, "files.a must be text"),
        ({"repo": "x"}, "go together"),
        ({"repo": "x", "base_commit": "--option"}, "base_commit"),
        ({"FAIL_TO_PASS": "['a']"}, "not JSON"),
        ({"pass_to_pass": ["a"]}, "as 'PASS_TO_PASS'"),
    ],
)
def test_a_bad_task_is_refused_at_load(fields, cause):
    path = write("tasks.json", [{"id": "t", "question": "q", "check": "true", **fields}])
    with pytest.raises(InputError, match=f"Task 't'.*{re.escape(cause)}"):
        WorkspaceEnv({}).load_tasks(path)


@pytest.mark.parametrize(
    "settings", [{"sandbox": "off"}, {"wrapper": " "}, {"wrapper": "a 'b"}, {"wrapper": "a", "sandbox": "bubblewrap"}]
)
def test_a_bad_sandbox_setting_is_refused(settings):
    with pytest.raises(InputError, match="Bad setting"):
        WorkspaceEnv(settings)


def test_the_agent_has_the_history_up_to_the_base_commit_and_no_more(openai_server, repository):
    result = play(
        openai_server,
        task(repo=str(repository.path), base_commit=repository.base),
        shell("git log --all --format=%s; git tag; git status --short; git remote"),
        shell(f"git cat-file --batch-all-objects --batch; grep -r cache .git; cat {repository.path}/calc.py"),
    )
    history, everything = (made.result for made in result.trial.calls)
    assert history == "Add sums\nStart\nv1\n[exit status 0]"
    assert "a - b" in everything
    assert not re.search(r"a \+ b|later fix|test_add\(|repositories", everything)
    assert result.trial.evidence["diff"] == ""


def test_a_repository_is_fetched_once_and_again_only_for_a_name(openai_server, repository):
    def is_fixed(revision):
        in_repository = task(check="grep -F 'a + b' calc.py", repo=repository.path.as_uri(), base_commit=revision)
        return verdict(play(openai_server, in_repository)).value

    assert is_fixed("HEAD")
    git(repository.path, "reset", "--hard", repository.base)
    assert not is_fixed("HEAD")
    with pytest.raises(InputError, match="has no commit 'v3'"):
        is_fixed("v3")
    shutil.rmtree(repository.path)
    assert is_fixed(repository.fix)
    with pytest.raises(InputError, match="Cannot fetch the repository"):
        is_fixed("HEAD")
