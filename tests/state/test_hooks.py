"""`--hooks`: set-up, checks and teardown in the user's own code."""

import asyncio
import signal
import subprocess
from pathlib import Path

import pytest

import tooltrial
from tests.state.agents import BANK, PAY, at_the_bank, does, reasons, verdicts
from tests.support.fixtures import TOOLTRIAL
from tests.support.runs import run_on, tasks_of, wait_until, write
from tests.support.scripts import by_question, http_error, say
from tooltrial import Experiment, InputError, Task
from tooltrial.records.run_folder import RunFolder
from tooltrial.report.changes.runs import compare_runs
from tooltrial.runner.grading.rescore import rescore
from tooltrial.runner.progress import Progress

HOOKS = """
    import json, sqlite3, time
    from pathlib import Path

    db, book = sqlite3.connect(":memory:"), Path("bank.json")

    def note(text):
        with open("hooks.log", "a") as log:
            print(text, file=log)

    {kind}def setup(task):
        note("setup")
        db.execute("select 1")
        book.write_text("{{}}")
        if task.id == "setup raises":
            raise OSError("no disk")

    async def check(task, trial):
        assert task.id != "asserts", "no ticket"
        if task.id == "check raises":
            raise OSError("no API")
        return None if task.id.startswith("silent") else json.loads(book.read_text()) == {{"Ann": 1}}

    {kind}def teardown(task):
        time.sleep(0.01)
        note("teardown")
        book.unlink()
        if task.id == "teardown raises":
            raise OSError("busy")
"""
WANTED = {
    "works": True,
    "lies": False,
    "asserts": False,
    "silent": None,
    "silent, with a label": True,
    "wrong answer": False,
    "setup raises": "harness_error",
    "check raises": "harness_error",
    "teardown raises": True,
    "refused": "model_error",
    "slow": "timeout",
}


def test_hooks_surround_every_trial_however_it_ends(openai_server):
    labels = {"silent, with a label": {"expected_calls": [PAY]}, "wrong answer": {"expected": 42}}
    tasks = [Task(id=name, question=name, **labels.get(name, {})) for name in WANTED]
    slow = PAY | {"args": PAY["args"] | {"seconds": 1.7}}
    script = by_question({"lies": "Done.", "refused": http_error(400), "slow": does(slow)}, does(PAY))
    hooks = write("hooks.py", HOOKS.format(kind=""))
    run = at_the_bank(
        openai_server, tasks, {"arm": script}, hooks=hooks, timeout=1.5, fresh_servers=True, run_dir="run"
    )

    assert verdicts(run) == {"arm": list(WANTED.values())}
    assert Path("hooks.log").read_text().split() == ["setup", "teardown"] * len(WANTED)
    assert not Path("bank.json").exists()
    said = dict(zip(WANTED, reasons(run), strict=True))
    assert "no ticket" in said["asserts"]
    assert "hooks.py, line 16) raised OSError: no disk" in said["setup raises"]
    assert any("A teardown failed" in text and "busy" in text for text in run.summary.warnings)

    hooks.write_text(hooks.read_text() + "\n")
    with pytest.raises(InputError, match="the --hooks file changed"):
        tooltrial.run(Experiment(resume=True, run_dir="run"))
    with pytest.raises(InputError, match="not recorded with these --hooks"):
        tooltrial.run(Experiment(replay="run", hooks=hooks))
    hooks.unlink()
    for again in (tooltrial.run(Experiment(replay="run")), asyncio.run(rescore(Path("run"), Experiment(), Progress()))):
        assert verdicts(again) == {"arm": list(WANTED.values())}
        assert again.summary.arms["arm"].graded_trials == len(WANTED)


def test_a_state_that_is_left_alone_does_not_stand_in_for_calls_that_only_read(openai_server):
    look = {"tool": "statement", "args": {}}
    asked = {"question": "Look.", "expected_calls": [look]}
    guard = {"check_calls": [look | {"absent": "Eve"}]}
    tasks = [Task(id="hook", **asked), Task(id="calls", **asked, **guard), Task(id="talk", turns=[asked], **guard)]
    hooks = write("hooks.py", "def check(task, trial):\n    return True\n")
    scripts = {"reader": does(look), "liar": "Done.", "none": "Done."}
    run = at_the_bank(openai_server, tasks, scripts, hooks=hooks, run_dir="run")
    assert verdicts(run) == {"reader": [True] * 3, "liar": [False] * 3, "none": [False] * 3}

    at_the_bank(openai_server, tasks[:1], scripts, run_dir="plain")
    assert any("different --hooks" in note for note in compare_runs(RunFolder("plain"), RunFolder("run")).notes())


def test_teardown_runs_after_ctrl_c(openai_server):
    openai_server.script = say("Done.", delay=60)
    write("hooks.py", HOOKS.format(kind="async "))
    write("tasks.json", [{"question": "one"}, {"question": "two"}])
    options = ["--hooks", "hooks.py", "--tasks", "tasks.json", "--arms", "none", "--model-id", openai_server.model_id]
    with subprocess.Popen([*TOOLTRIAL, "--benchmark", *options], stderr=subprocess.PIPE, text=True) as process:
        wait_until(lambda: openai_server.requests or process.poll() is not None, "the model is asked")
        process.send_signal(signal.SIGINT)
        assert "they share whatever --hooks sets up" in process.communicate()[1]
    assert (process.returncode, Path("hooks.log").read_text().split()) == (130, ["setup", "teardown"])


@pytest.mark.parametrize(
    ("code", "settings", "message"),
    [
        ("def prepare(task): ...", {}, "defines none of"),
        ("def setup(task): ...\ndef tear_down(task): ...", {}, "Name it 'teardown'"),
        ("def check(task): ...", {}, r"must be a function check\(task, trial\)"),
        ("def setup(task): yield", {}, "without yield"),
        ("def check(task, trial): assert trial.calls", {}, "End it with `return True`"),
        ("1 / 0", {}, "line 1 failed to load"),
        ("def setup(task): ...", {"ray": "local"}, "Leave out --ray"),
    ],
)
def test_hooks_that_would_not_run_are_refused(openai_server, code, settings, message):
    with pytest.raises(InputError, match=message):
        run_on(openai_server, tasks_of("Why?"), tools=BANK, hooks=write("hooks.py", code), **settings)
