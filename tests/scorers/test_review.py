import os
import pty
import re
import subprocess

import pytest

import tooltrial
from tests.support.fixtures import TOOLTRIAL
from tests.support.runs import run_on
from tests.support.scripts import say

# For each question, its label and what is answered with tools and without.
ANSWERS = {
    "Where is the supplier based?": ("United Kingdom", "In the UK.", "United Kingdom"),
    "Who signed?": ("Robert Tannick", "Robert Tannick", "Tom Tannick signed it."),
    "Who paid?": ("Ann Lee", "Bo Lee did it.", "Cy Lee did it."),
}


@pytest.fixture
def run(openai_server):
    openai_server.script = lambda request: say(ANSWERS[request.question][1 if request.tools else 2])
    tasks = [tooltrial.Task(id=text[:9], question=text, expected=label) for text, (label, *_) in ANSWERS.items()]
    return run_on(openai_server, tasks, arms=["native", "none"], repeats=2)


def decisions(run):
    scores = ((result.trial.answer, result.scores["correct_ans"]) for result in tooltrial.open_run(run.path).results())
    return [(answer, score.value, score.doubtful) for answer, score in scores if score.reviewed]


def shown(output):
    return re.findall(r"Given: +(.*)", output)


def test_decisions_are_blind_stored_final_and_feed_calibrate(cli, run):
    first = cli("review", run.path, input="s\ns\n").stdout
    assert sorted(shown(first)) == ["In the UK.", "Tom Tannick signed it."]
    assert not re.search("native|none", first.partition("Decided 0 of 2")[0])
    before = (run.path / "summary.json").read_text()
    cli("review", run.path, input="".join("Y\r\n" if "UK" in answer else "no\n" for answer in shown(first)))
    decided = [("In the UK.", True, False)] * 2 + [("Tom Tannick signed it.", False, False)] * 2
    assert decisions(run) == decided
    assert (run.path / "summary.json").read_text() != before
    assert "changed in 0" in cli("score", run.path).stderr
    cli("--benchmark", "--resume", "--run-dir", run.path)
    assert decisions(run) == decided
    assert "2 answers to 2 questions; people say that 1 are right" in cli("calibrate", run.path).stdout
    assert len(shown(cli("review", run.path, "--all", "--redo", input="s\n" * 4).stdout)) == 4


def test_a_bad_reply_in_a_pipe_stops_it_and_keeps_what_was_decided(cli, run):
    assert "no decisions yet" in cli("calibrate", run.path, status=2).stderr
    assert "'maybe' is none of" in cli("review", run.path, input="y\nmaybe\ny\n", status=2).stderr
    assert len(decisions(run)) == 2


def test_a_terminal_is_asked_again_after_a_bad_reply(run):
    keyboard, terminal = pty.openpty()
    os.write(keyboard, b"maybe\ny\nq\n")
    done = subprocess.run([*TOOLTRIAL, "review", run.path], stdin=terminal, capture_output=True, text=True, check=True)
    os.close(keyboard), os.close(terminal)
    assert "Decided 1 of 2" in done.stdout
    assert len(decisions(run)) == 2
