"""Scripted agents, told apart by their system prompts, and short ways to run them."""

from pathlib import Path

import tooltrial
from tests.support.runs import run_on
from tests.support.scripts import call, steps

BANK = Path(__file__).with_name("bank.py")
RESET = {"tool": "reset", "args": {"balances": {"Ann": 10, "Bob": 5}}}
PAY = {"tool": "deposit", "args": {"name": "Ann", "amount": 1}}
PAID = {"tool": "balance", "args": {"name": "Ann"}, "expected": 11}


def does(*made, answer="Done."):
    return steps(*(call(one["tool"], **one["args"]) for one in made), answer)


def paying(task_id="pay", **fields):
    labels = {"setup_calls": [RESET], "expected_calls": [PAY], "check_calls": [PAID], **fields}
    return tooltrial.Task(id=task_id, question=f"Pay Ann: {task_id}", **labels)


def arms_of(server, like, **scripts):
    server.script = lambda request: scripts[request.system]
    return {name: {"like": "none" if name == "none" else like, "system_prompt": name} for name in scripts}


def at_the_bank(server, tasks, scripts, **settings):
    return run_on(server, tasks, tools=BANK, arms=arms_of(server, "native", **scripts), **settings)


def verdicts(run):
    """By arm, in the order of the tasks; the trial's end where it gave no answer."""
    found = {}
    for result in run.results():
        verdict = result.scores["correct_ans"].value if result.trial.end == "answered" else result.trial.end
        found.setdefault(result.trial.arm, []).append(verdict)
    return found


def reasons(run):
    return [result.trial.error or result.scores["correct_ans"].reason for result in run.results()]
