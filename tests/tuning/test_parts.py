"""The split, the refusals, the blame and the claim."""

import random
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.tuning import NO_DIFFERENCE, REAL_GAIN, simulate
from tests.report.runs import call, make_run, paired, tool
from tooltrial import Arm, ServerInfo, Task, Trial
from tooltrial.authoring.tuning.blame import suspects
from tooltrial.authoring.tuning.leaks import Leaks
from tooltrial.authoring.tuning.outcome import Claim, claim_of, write_overrides
from tooltrial.authoring.tuning.split import BROKEN_SHARE, provable_gain, split_tasks
from tooltrial.authoring.tuning.wording import Wording
from tooltrial.eval_functions.statistics.significance import sign_flip
from tooltrial.records.arm import ArmInfo
from tooltrial.records.run_folder import Result
from tooltrial.report.summary.build import summarise
from tooltrial.runner.planning.overrides_file import read_overrides

TOOLS = [tool("add", "Adds up to 100 numbers.", a={"type": "number"}, b={"type": "number"}), tool("sub")]


def wording(*servers):
    infos = [ServerInfo(name=name, instructions="") for name in ("math", *servers)]
    return Wording(ArmInfo(arm=Arm(name="mcp"), servers=infos, tools=TOOLS))


@settings(max_examples=30)
@given(st.lists(st.none() | st.integers(0, 9), min_size=4, max_size=40), st.integers(0, 99))
def test_the_split_keeps_clusters_whole_whatever_the_order(clusters, seed):
    clusters = [*clusters, None, None, None]
    tasks = [Task(id=n, question="?", tool="abc"[n % 3], cluster=cluster) for n, cluster in enumerate(clusters)]
    split = split_tasks(tasks, seed)
    parts = split.learn, split.choose, split.held_out
    assert sorted(task.id for part in parts for task in part) == sorted(task.id for task in tasks)
    units = [{task.cluster or f"t{task.id}" for task in part} for part in parts]
    total = len(set.union(*units))
    assert sum(map(len, units)) == total and split.held_out_units == len(units[2])
    assert all(abs(len(part) - total * share) < 1 for part, share in zip(units, (0.25, 0.25, 0.5), strict=True))
    assert split_tasks(reversed(tasks), seed) == split


@pytest.mark.parametrize("units", [25, 50, 200])
def test_the_stated_gain_is_proven_about_four_times_in_five(units):
    gain, chance = provable_gain(units), random.Random(0)
    weights = gain + BROKEN_SHARE, BROKEN_SHARE, 1 - gain - 2 * BROKEN_SHARE
    proven = sum(sign_flip(chance.choices((1, -1, 0), weights, k=units)) < 0.05 for _ in range(400))
    assert 0.74 < proven / 400 < 0.9


def test_the_tasks_that_it_says_to_draft_are_enough():
    def sentences(number):
        return list(split_tasks([Task(id=n, question="?") for n in range(number)], 0).sentences())

    assert "too few" in sentences(12)[1]
    assert "about 90 more for 20 points, or 300 more for 10 points" in sentences(50)[2]
    assert provable_gain(70) <= 0.2 and provable_gain(175) <= 0.1


@pytest.mark.parametrize(
    ("fields", "text", "leak"),
    [
        ({"expected": 1250.5}, "Such as 1,250.50.", "answer"),
        ({"expected": 42}, "Up to 42kg.", "answer"),
        ({"expected": 42}, "Up to 420, or 4.2.", None),
        ({"expected": 100}, "Adds 100 numbers at most.", None),
        ({"expected": ["Le Havre", "Lyon"]}, "For LE-HAVRE.", "answer"),
        ({"expected": "東京"}, "例えば東京です", "answer"),
        ({"expected": "no"}, "Takes no text.", None),
        ({"assertions": ["icontains-any: Oslo, Bern"]}, "For Bern.", "answer"),
        ({"check_calls": [{"tool": "add", "expected": ["Bern"]}]}, "For Bern.", "answer"),
        ({}, "Says how many red kettles were sold.", "wording"),
        ({}, "Says how many kettles there are.", None),
        ({"question": "Who signed it?"}, "Tells who signed it.", "wording"),
        ({"question": "Hi", "turns": [{"question": "Hi"}, {"question": "So?", "expected": 77}]}, "Or 77.", "answer"),
    ],
)
def test_leaks(fields, text, leak):
    task = Task(**{"id": "1", "question": "How many red kettles were sold in May?", **fields})
    assert Leaks([task], wording()).in_text("add", text) == leak


ADD = {"expected_calls": [{"tool": "add", "args": {"a": 1, "b": 2}}]}


@pytest.mark.parametrize(
    ("labels", "calls", "blamed"),
    [
        (ADD, [call("sub")], ["add", "sub"]),
        (ADD, [call("add", args={"a": 1, "b": "two"})], ["add(b)", "add"]),
        (ADD, [call("add", args={"a": 1, "b": 2})], ["add"]),
        ({"expected_calls": []}, [call("sub")], ["sub"]),
        ({}, [call("sub", status="error")], ["sub(a)", "sub"]),
        ({}, [], []),
    ],
)
def test_a_failure_points_to_the_likeliest_text_and_never_shows_the_answer(labels, calls, blamed):
    task = Task(id="1", question="Sum?", expected=98765, **labels)
    result = Result(task, Trial(task_id="1", arm="mcp", model="m", end="answered", answer="4", calls=calls), {})
    found = suspects(result, wording())
    assert [wording().label(suspect.place) for suspect in found] == [*blamed, "server instructions"]
    assert not any("98765" in suspect.case for suspect in found)


@pytest.mark.parametrize("text", ["no", "007", "a: b #5", "two\n\nlines ", '"é" ${HOME}', ""])
def test_any_text_comes_back_from_the_file_as_it_was(text):
    overrides = wording("other").overrides({"math.add": text, "math.add(b)": "B.", "instructions of other": "Hi."})
    write_overrides(Path("out.yaml"), overrides, Claim("why\ntools: 1"))
    assert read_overrides("out.yaml").model_dump() == {
        "instructions": {"other": "Hi."},
        "tools": {"math.add": {"description": text, "parameters": {"b": "B."}}},
    }


@pytest.mark.parametrize(
    ("tuned", "original", "headline"),
    [
        (*paired(2, 8, 0, 2), "PROVEN"),
        (*paired(2, 5, 0, 2), "UNPROVEN: the held-out tasks do not show"),
        (*paired(2, 0, 8, 2), "UNPROVEN: these texts did harm"),
        ("R" * 10, "O" * 8 + "RR", "UNPROVEN"),
        ("R" * 7 + "OOOO", "W" * 7 + "RRRR", "UNPROVEN"),
        ("R" * 20 + ".", "W" * 21, "UNPROVEN: the held-out run did not finish"),
    ],
)
def test_only_a_whole_run_that_is_better_whatever_was_lost_is_proof(tuned, original, headline):
    run = make_run({"original": original, "tuned": tuned}, baseline="original")
    assert claim_of(summarise(run)).headline.startswith(headline)


def test_wording_that_makes_no_difference_is_seldom_proven_and_a_real_gain_is():
    found = [simulate(scenario, runs=10, seed=seed) for seed, scenario in enumerate(NO_DIFFERENCE.values())]
    assert sum(outcomes["proven"] for outcomes in found) <= 0.05 * 40
    assert sum(outcomes["unproven"] for outcomes in found) >= 20
    assert simulate(*REAL_GAIN.values(), runs=5)["proven"] >= 3
