"""Whole tunings of examples/tune, on a scripted model."""

import asyncio
import shutil
from collections import Counter
from pathlib import Path

import pytest

import tooltrial
from tests.support.runs import write
from tests.support.scripts import call, http_error, say
from tests.tuning.support import (
    EXAMPLE,
    GOOD,
    TASKS,
    Notes,
    agent,
    descriptions,
    finish,
    good_writer,
    is_for_writer,
    model,
    resumed,
    tuning_on,
)
from tooltrial.authoring.tuning.split import split_tasks
from tooltrial.runner.planning.overrides_file import read_overrides

SPLIT = split_tasks(list(TASKS.values())[:24], 0)
HELD_OUT = {task.question for task in SPLIT.held_out}


def written(path="tuning/overrides.yaml"):
    return {name: texts.description for name, texts in read_overrides(path).tools.items()}


def mark(path="tuning/overrides.yaml"):
    return Path(path).read_text().partition(":")[0]


def held_out_trials(server):
    return Counter(request.question for request in server.requests if request.question in HELD_OUT and not request.turn)


def test_the_command_mends_spoiled_descriptions_and_proves_it_on_tasks_used_once(cli, openai_server):
    openai_server.script = model()
    options = ["--config", EXAMPLE / "experiment.yaml", "--limit", 24, "--model-id", openai_server.model_id]
    done = cli("tune", *options, "--writer-model-id", "openai:writer", "--output", "new.yaml", "--run-dir", "tuning")

    assert done.stdout.startswith("Of 24 tasks, 6 are to learn from, 6 to choose by, and 12 are held out")
    assert "more for 20 points" in done.stdout
    assert "@@ bravo @@\n-Looks up a parcel.\n+Gives the fee.\n" in done.stdout
    assert "@@ bravo @@" in Path("tuning/changes.diff").read_text()
    for text in (done.stdout, Path("new.yaml").read_text()):
        assert "PROVEN: these texts raised" in text and "UNPROVEN" not in text and "tokens" in text
        assert "tuned is better than original in accuracy: 100.0% against 25.0% on 12 tasks" in text
        assert "original has the texts of spoiled.yaml" in text
    assert written("new.yaml") == GOOD | {"alpha": "Looks up a parcel."}
    assert Path("tuning/held-out/report.html").is_file()

    requests = openai_server.requests
    assert held_out_trials(openai_server) == dict.fromkeys(HELD_OUT, 2)
    first = next(number for number, request in enumerate(requests) if request.question in HELD_OUT)
    assert all(request.question in HELD_OUT for request in requests[first:])
    asked = [request for request in requests if is_for_writer(request)]
    assert [request.body["model"] for request in asked] == ["writer"] * 3
    shown = {question for question in TASKS for request in asked if question in request.question}
    assert shown and shown <= {task.question for task in SPLIT.learn}


def test_an_interrupt_and_a_budget_lose_nothing_and_no_resume_searches_after_the_verdict(openai_server):
    async def interrupted():
        class Interrupting(Notes):
            def notice(self, text):
                if "To learn from" in text:
                    loop.call_soon_threadsafe(task.cancel)

        loop, task = asyncio.get_running_loop(), asyncio.current_task()
        await tuning_on(openai_server, concurrency=1).run(Interrupting(), Notes())

    def dear_verdict(request):
        return agent(request).but(usage=(100_000, 0)) if request.question in HELD_OUT else agent

    openai_server.script = model(dear_verdict)
    with pytest.raises(asyncio.CancelledError):
        asyncio.run(interrupted())
    assert mark() == "# UNPROVEN" and not held_out_trials(openai_server)
    with pytest.raises(tooltrial.InputError, match="--seed was 0 and is now 1"):
        finish(resumed(seed=1))

    with pytest.raises(tooltrial.RunError, match="reached --max-tokens"):
        finish(resumed(max_tokens=1_000_000))
    assert mark() == "# UNPROVEN" and written()["bravo"] == GOOD["bravo"]
    assert held_out_trials(openai_server).total() == 5
    with pytest.raises(tooltrial.InputError, match=r"held-out tasks .* have been used"):
        finish(resumed(rounds=5))

    finish(resumed(max_tokens=10_000_000))
    assert mark() == "# PROVEN" and held_out_trials(openai_server) == dict.fromkeys(HELD_OUT, 2)
    assert sum(map(is_for_writer, openai_server.requests)) == 3
    assert sum(not request.turn for request in openai_server.requests) <= 3 + 4 * 6 + 24 + 1  # one was cut short

    shutil.copy("tuning/overrides.yaml", "kept.yaml")
    Path("tuning/journal.jsonl").unlink()
    with pytest.raises(tooltrial.InputError, match="have been used"):
        finish(resumed())
    assert Path("tuning/overrides.yaml").read_text() == Path("kept.yaml").read_text()


def test_the_search_leaves_enough_of_the_budget_for_the_verdict(openai_server):
    openai_server.script = model()
    prices = {openai_server.model_id: {"input": 1000, "output": 0}}  # ten cents a request
    with pytest.raises(tooltrial.RunError, match="the verdict needs what is left"):
        finish(tuning_on(openai_server, prices=prices, max_cost=9))
    assert len(openai_server.requests) == 2 * 12 + 3 and mark() == "# UNPROVEN"


def test_texts_with_an_answer_or_a_question_are_refused_and_held_out_ones_only_afterwards(openai_server):
    def leaking(request):
        leaks = {"bravo": SPLIT.learn[0].question, "charlie": SPLIT.choose[0].expected}
        name = request.question.split()[1].partition("(")[0]
        if name == "delta":
            return f"{GOOD[name]} Such as {SPLIT.held_out[0].expected}."
        return good_writer if "no example" in request.question and name == "bravo" else f"{GOOD[name]} {leaks[name]}"

    openai_server.script = model(writer=leaking)
    notes = finish(tuning_on(openai_server, rounds=1))
    assert "Refused a text for bravo: it holds a task's wording." in notes
    assert notes.count("Refused a text for charlie: it holds a task's answer.") == 2
    assert "Refused the best text for delta: it holds a held-out task's answer." in notes
    assert written() == dict.fromkeys(GOOD, "Looks up a parcel.") | {"bravo": GOOD["bravo"]}
    tried = {descriptions(request)["delta"] for request in openai_server.requests if request.question in TASKS}
    assert any("Such as" in text for text in tried)
    assert mark() == "# UNPROVEN"


def test_lost_trials_are_neither_wrong_nor_proof(openai_server, monkeypatch):
    monkeypatch.setattr("tooltrial.models.gateway._FIRST_BACKOFF_SECONDS", 0)

    def flaky(request):
        is_original = descriptions(request)["delta"] != GOOD["delta"]
        task = TASKS[request.question]
        is_down = task.tool == "bravo" or (is_original and task.tool == "charlie" and task.question in HELD_OUT)
        return http_error(503) if is_down else agent

    openai_server.script = model(flaky)
    tuning = tuning_on(openai_server, rounds=1)
    notes = finish(tuning)
    assert "Trying new texts for: charlie, delta." in notes or "Trying new texts for: delta, charlie." in notes
    assert not tuning.claim.is_proven and "6 tasks left out as lost" in tuning.claim.figures[0]

    openai_server.script = model()
    finish(resumed())
    assert mark() == "# PROVEN" and written()["bravo"] == "Looks up a parcel."


def test_where_nothing_helps_the_held_out_tasks_stay_unused_and_the_search_can_go_on(openai_server):
    openai_server.script = model(writer=say("Does a thing."))
    finish(tuning_on(openai_server, rounds=1, limit=8))
    assert "# UNPROVEN: the search found no texts" in Path("tuning/overrides.yaml").read_text()
    assert written() == dict.fromkeys(GOOD, "Looks up a parcel.") and not Path("tuning/held-out").exists()
    before = len(openai_server.requests)
    finish(resumed(rounds=3))
    assert any(request.question.startswith("A server has the tools") for request in openai_server.requests[before:])
    with pytest.raises(tooltrial.InputError, match="already holds a tuning"):
        tuning_on(openai_server)


def test_conversations_with_checks_teach_a_parameter(openai_server):
    def forgetful(request):
        if request.turn:
            return agent
        is_told = "description" in request.body["tools"][0]["function"]["parameters"]["properties"]["parcel"]
        return call("alpha", parcel=int(request.question.split()[-1]) + (not is_told))

    def task(number):
        weigh, grams = {"tool": "alpha", "args": {"parcel": number}}, 200 + number * 37 % 190
        turn = {"question": f"Weigh {number}", "expected": grams, "expected_calls": [weigh]}
        return tooltrial.Task(id=number, turns=[turn, turn], check_calls=[{**weigh, "expected": [grams]}])

    openai_server.script = model(forgetful, say("As printed."))
    tuning = tuning_on(openai_server, rounds=1, tasks=[task(number) for number in range(4)])
    assert "Trying new texts for: alpha(parcel)." in finish(tuning)
    assert read_overrides("tuning/overrides.yaml").tools["alpha"].parameters == {"parcel": "As printed."}
    assert "100.0% against 0.0% on 2 tasks" in tuning.claim.figures[0] and not tuning.claim.is_proven
    assert "It should have been" in next(filter(is_for_writer, openai_server.requests)).question


def test_a_task_that_only_checks_state_counts_and_one_outside_accuracy_is_said_not_to(openai_server):
    labels = [{"check_calls": [{"tool": "alpha", "expected": [1]}]}] * 4 + [{"tool": "alpha"}]
    tasks = [tooltrial.Task(id=number, question="Do.", **label) for number, label in enumerate(labels)]
    first, second, *_ = tuning_on(openai_server, tasks=tasks).statement()
    assert "1 task without an answer will not run" in first and second.startswith("Of 4 tasks")


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"limit": 3}, "at least 4 tasks"),
        ({"arms": "native,mcp"}, "one arm"),
        ({"arms": "none", "tool_overrides": None}, "nothing to tune"),
        ({"tools": [f"old={EXAMPLE}/parcels.py", f"new={EXAMPLE}/parcels.py"]}, "one version"),
        ({"arms": "tool_search", "retriever": "bm25"}, "no strategy"),
        ({"until_decided": True}, "until_decided"),
        ({"output": "mine.yaml"}, "tune did not write it"),
        ({"output": "results.csv"}, "must end in .yaml"),
        ({"output": "mine.yaml", "tool_overrides": "mine.yaml"}, "starts from"),
        ({"resume": True, "run_dir": None}, "needs the tuning's folder"),
    ],
)
def test_what_cannot_work_is_refused_before_anything_starts(openai_server, settings, message):
    write("mine.yaml", "tools: {}")
    with pytest.raises(tooltrial.InputError, match=message):
        tuning_on(openai_server, **settings)
    assert not Path("tuning").exists()
