"""Heavy grading is done in other processes, where it is no trial's time."""

import asyncio
import os
import signal
import subprocess
import sys
from contextlib import aclosing
from pathlib import Path
from types import ModuleType

import pytest

from tests.support.fixtures import TOOLTRIAL
from tests.support.runs import is_running, run_on, tasks_of, wait_until, write
from tests.support.scripts import call, say, steps
from tooltrial import Task
from tooltrial.eval_functions import apart, user_scorers
from tooltrial.system import redaction, worker

SCORERS = """
import os, re, sys, time
from pathlib import Path
from tooltrial import Score

def where(task, trial):
    print("a line, and half of one", end="")
    return Score(value=True, reason=str(os.getpid()))

async def where_async(task, trial):
    return where(task, trial)

def fails(task, trial):
    if task.question == "crash":
        while not Path("bystander").exists():
            time.sleep(0.01)
        os._exit(7)
    if task.question == "bystander" and not Path("bystander").exists():
        Path("bystander").touch()
        time.sleep(100)
    if task.question == "exit":
        sys.exit(1)
    return {"bystander": True}[task.question]

def hangs(task, trial):
    Path("scratch").write_text(str(os.getpid()))
    Path("scratch").rename("pid")
    re.fullmatch("(a+)+", "a" * 60 + "b")  # never lets go of the GIL
"""


@pytest.fixture
def model(openai_server, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    write("mine.py", SCORERS)
    openai_server.script = steps(say("42"))
    return openai_server


@pytest.fixture
def started(monkeypatch):
    """The command of each worker that starts."""
    commands, start = [], worker.child_process
    monkeypatch.setattr(
        worker, "child_process", lambda command, **how: commands.append(command) or start(command, **how)
    )
    return commands


def scores_of(run, name):
    return {result.task.question: result.scores[name] for result in run.results()}


def test_users_scorers_share_one_other_process_that_ends_with_the_run(model):
    run = run_on(model, tasks_of("a", "b"), arms=["none"], metrics=["mine.py:where", "mine.py:where_async"])
    (pid,) = {int(score.reason) for name in ("where", "where_async") for score in scores_of(run, name).values()}
    assert pid != os.getpid()
    assert not is_running(pid)


def test_a_crash_leaves_only_its_own_trial_unscored(model):
    run = run_on(model, tasks_of("crash", "bystander", "exit", "raise"), arms=["none"], metrics=["mine.py:fails"])
    scores = scores_of(run, "fails")
    assert [question for question, score in scores.items() if score.value is not None] == ["bystander"]
    assert scores["crash"].reason == "fails ended its process (status 7)."
    assert "SystemExit" in scores["exit"].reason
    assert scores["raise"].reason == "fails raised KeyError: 'raise'."
    assert all(score.value for score in scores_of(run, "correct_ans").values())


def test_a_scorer_that_holds_the_gil_for_ever_is_unscored(model, monkeypatch):
    monkeypatch.setattr(user_scorers, "TIMEOUT", 1.5)
    run = run_on(model, tasks_of("a"), arms=["none"], metrics=["mine.py:hangs"])
    assert scores_of(run, "hangs")["a"].reason == "hangs took more than 1.5 s."
    assert scores_of(run, "correct_ans")["a"].value is True


def test_ctrl_c_ends_a_scorer_that_hangs(model):
    flags = ["--model-id", model.model_id, "--arms", "none", "--limit", "1", "--metrics", "mine.py:hangs"]
    with subprocess.Popen([*TOOLTRIAL, "--benchmark", *flags]) as command:
        try:
            wait_until(Path("pid").exists, "the scorer has started")
        finally:
            command.send_signal(signal.SIGINT)
    assert command.returncode == 130
    assert not is_running(int(Path("pid").read_text()))


def test_a_scorer_that_needs_this_process_stays_in_it(model, monkeypatch, caplog):
    live = ModuleType("live")
    live.set_up_here = lambda task, trial: True
    monkeypatch.setitem(sys.modules, "live", live)
    write("needy.py", "import live\n\ndef needy(task, trial):\n    return live.set_up_here(task, trial)\n")
    run = run_on(model, tasks_of("a", "b"), arms=["none"], metrics=["live:set_up_here", "needy.py:needy"])
    for name in ("set_up_here", "needy"):
        assert [score.value for score in scores_of(run, name).values()] == [True, True]
        assert caplog.text.count(f"The scorer '{name}' runs beside the trials") == 1


@pytest.mark.parametrize(("padding", "processes"), [(0, 0), (apart.LONG_TEXT, 1)])
def test_only_a_long_answer_is_matched_in_another_process(model, started, padding, processes):
    model.script = steps(say(f"{'Hm. ' * padding}\nAnswer: 42"))
    tasks = [Task(id=str(label), question=str(label), expected=label) for label in (42, 43)]
    scores = scores_of(run_on(model, tasks, arms=["none"]), "correct_ans")
    assert (scores["42"].value, scores["43"].value, len(started)) == (True, False, processes)


@pytest.mark.parametrize(("rows", "processes"), [(3, 0), (3000, 1)])
def test_only_a_large_sql_result_is_compared_in_another_process(model, started, caplog, rows, processes):
    sql = f"WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < {rows}) SELECT i FROM n"
    model.script = steps(call("execute_sql", query=sql), say("Done."))
    golds = {"same": sql, "other": f"{sql} WHERE i > 1", "broken": f"SELECT absent_{rows} FROM orders"}
    tasks = [Task(id=name, question=name, sql=gold) for name, gold in golds.items()]
    scores = scores_of(run_on(model, tasks, env="database", arms=["native"]), "sql_match")
    assert ([scores[name].value for name in golds], len(started)) == ([True, False, None], processes)
    assert "The gold query of task 'broken' fails" in caplog.text


def test_a_worker_knows_the_secrets(monkeypatch):
    async def masked():
        async with aclosing(worker.Worker()) as other:
            return await other.call(redaction.redact, "It is correct-horse-battery.")

    monkeypatch.setenv("SOME_TOKEN", "correct-horse-battery")
    redaction.remember_environment()
    assert asyncio.run(masked()) == "It is ***."
