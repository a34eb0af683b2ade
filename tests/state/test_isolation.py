"""One trial's writes must not decide another's verdict."""

import logging
import threading
from itertools import pairwise

import pytest

import tooltrial
from tests.state.agents import BANK, PAID, PAY, RESET, at_the_bank, does, paying, reasons, verdicts
from tests.support.runs import run_on, tasks_of, trials_of, write
from tests.support.scripts import by_question, say
from tooltrial import Experiment
from tooltrial.records.arm import Arm
from tooltrial.records.tools import ServerSpec


def order_warnings(run):
    return [text for text in run.summary.warnings if "order of trials" in text or "passed the check_calls" in text]


def test_stateful_trials_take_turns_across_arms_and_the_wait_is_nobodys_time(openai_server, caplog):
    caplog.set_level(logging.INFO, "tooltrial")
    scripts = {"worker": does(PAY, answer=say("Done.", delay=0.15)), "liar": say("Done.", delay=0.15)}
    run = at_the_bank(openai_server, [paying(str(n)) for n in range(6)], scripts, concurrency=12, timeout=1.7)

    assert (verdicts(run), openai_server.peak) == ({"worker": [True] * 6, "liar": [False] * 6}, 1)
    trials = sorted(trials_of(run), key=lambda trial: trial.started_at)
    for trial, following in pairwise(trials):
        assert trial.timing.latency <= (following.started_at - trial.started_at).total_seconds()
    assert "take turns, across arms too, so this run is slower: they share the server 'bank'" in caplog.text
    assert order_warnings(run) == []


def test_plain_trials_run_together_but_never_beside_a_stateful_one(openai_server):
    meeting = threading.Barrier(2, timeout=20)

    def plain(request):
        if not request.turn:
            meeting.wait()
        return does(PAY, answer="42")

    first, second, third, fourth = tasks_of(*["plain"] * 4)
    script = by_question({"plain": plain}, does(PAY))
    run = at_the_bank(openai_server, [first, second, paying(), third, fourth], {"worker": script})

    assert verdicts(run) == {"worker": [True] * 5}
    (warning,) = order_warnings(run)
    assert "(deposit) were called on a lasting server" in warning


@pytest.mark.parametrize(("limit", "first"), [("tool_timeout", True), ("timeout", "timeout")])
def test_a_write_that_was_given_up_lands_before_the_checks_and_the_next_trial(openai_server, limit, first):
    slow = PAY | {"args": PAY["args"] | {"seconds": 1.4}}
    lingers = [RESET, *[{"tool": "statement", "args": {"seconds": 0.3}}] * 2]
    tasks, script = [paying("slow"), paying("idle", setup_calls=lingers)], by_question({"slow": does(slow)}, "Done.")
    run = at_the_bank(openai_server, tasks, {"arm": script}, **{limit: 1})

    assert verdicts(run) == {"arm": [first, False]}
    assert trials_of(run)[0].calls[0].status == ("timeout" if first is True else "unfinished")


def test_state_that_survives_from_an_earlier_trial_makes_no_liar_right(openai_server):
    task = paying(setup_calls=None, check_calls=[PAID | {"expected": 1}])
    run = at_the_bank(openai_server, [task], {"arm": in_turn(does(PAY), "Done.")}, repeats=2, run_dir="run")
    assert verdicts(run) == {"arm": [True, "harness_error"]}
    assert "its set-up does not undo what trials do" in reasons(run)[1]

    assert verdicts(tooltrial.run(Experiment(resume=True, run_dir="run"))) == {"arm": [True, "harness_error"]}

    (warning,) = order_warnings(at_the_bank(openai_server, [task], {"liar": "Done."}))
    assert warning.startswith("1 trial passed the check_calls without a call that could write")


@pytest.mark.parametrize("order", [0, 1])
def test_a_version_that_spoils_the_set_up_is_wrong_whichever_runs_first(openai_server, order):
    spoiled = write("spoiled.py", BANK.read_text().replace("dumps(balances)", "dumps({'Ann': 10})"))
    tools = dict([("old", BANK), ("new", spoiled)][:: 1 - 2 * order])
    task = paying(check_calls=[{"tool": "statement", "expected": [{"Ann": 11}, {"Bob": 5}]}])
    openai_server.script = does(PAY)
    assert verdicts(run_on(openai_server, [task], tools=tools, arms="native")) == {
        "native:old": [True],
        "native:new": [False],
    }


def test_what_one_arm_leaves_does_not_make_another_right(openai_server):
    task = paying(setup_calls=None, check_calls=[{"tool": "statement", "expected": "Ann"}])
    run = at_the_bank(openai_server, [task], {"one": does(PAY), "other": does(PAY)})
    assert {verdict for (verdict,) in verdicts(run).values()} == {True, "harness_error"}


def test_fresh_native_tools_take_turns_and_an_idle_pass_is_told(openai_server):
    tasks = [paying(str(n), check_calls=[PAID | {"expected": 10}]) for n in range(3)]
    run = at_the_bank(openai_server, tasks, {"liar": say("Done.", delay=0.1)}, fresh_servers=True)
    assert openai_server.peak == 1
    assert order_warnings(run)[0].startswith("3 trials passed the check_calls without a call")


def in_turn(*scripts):
    """One script for each trial; the last repeats."""
    started = []

    def script(request):
        started.extend([request] * (request.turn == 0))
        return scripts[min(len(started), len(scripts)) - 1]

    return script


def test_a_new_session_does_not_make_a_remote_server_new():
    servers = [
        ServerSpec(name="remote", url="http://127.0.0.1:1/mcp", transport="http", fresh=True),
        ServerSpec(name="local", command="server", fresh=True),
    ]
    assert Arm(name="mcp", servers=servers).lasting_servers == servers[:1]
