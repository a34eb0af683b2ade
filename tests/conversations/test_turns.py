"""Scripted conversations with our own agent."""

import asyncio
import csv
import json
from pathlib import Path

import pytest

import tooltrial
from tests.support.runs import lines_of, run_on, then_repeats, write
from tests.support.scripts import by_question, call, steps
from tooltrial.envs.task_files import read_tasks
from tooltrial.records.experiment import Experiment
from tooltrial.runner.checking.check import check
from tooltrial.runner.checking.estimate import estimate
from tooltrial.runner.grading.rescore import rescore
from tooltrial.runner.grading.review import review
from tooltrial.runner.planning.plan import make_plan
from tooltrial.runner.progress import Progress

PRODUCT = {"question": "6 times 7?", "expected": 42, "tool": "multiply"}
SUM = {"question": "Add 8.", "expected": 50, "expected_calls": [{"tool": "add", "args": {"a": 42, "b": 8}}]}
SCRIPT = by_question(
    {
        "6 times 7?": then_repeats(call("multiply", a=6, b=7)),
        "Add 8.": then_repeats(call("add", a=42, b=8)),
        "Loop.": call("add", a=1, b=1),
    },
    default="Noted.",
)
CASES = {
    "right": ({"turns": [PRODUCT, "Hello.", SUM]}, ""),
    "whole": ({"turns": ["6 times 7?", "Add 8."], "expected": 50, "expected_calls": ["multiply", "add"]}, ""),
    "no call after one": ({"turns": [PRODUCT, {"question": "Hello.", "expected_calls": []}]}, ""),
    "later answer": ({"turns": [{"question": "Hello.", "expected": 42}, PRODUCT]}, "1"),
    "earlier answer": ({"turns": [PRODUCT, {"question": "Hello.", "expected": 42}, SUM]}, "2"),
    "earlier call": ({"turns": [PRODUCT, {"question": "Hello.", "expected_calls": ["multiply"]}]}, "2"),
    "wrong whole": ({"turns": [PRODUCT, SUM], "expected": 42}, "end"),
    "breaks off": ({"turns": [PRODUCT, "Loop.", SUM]}, "2"),
    "breaks off last": ({"turns": [PRODUCT, "Loop."]}, "2"),
    "near enough": ({"turns": [PRODUCT | {"expected": 43}], "tolerance": 1}, ""),
    "wrong before that": ({"turns": [PRODUCT | {"expected": 1}, "Loop."]}, "1"),
}
NATIVE = {"arms": "native", "few_shot": "none"}


def rows_of(run):
    with (run.path / "results.csv").open(newline="") as file:
        return {row["id"]: row for row in csv.DictReader(file)}


def outcomes(run):
    return {name: (row["correct_ans"], row["failed_turn"]) for name, row in rows_of(run).items()}


def test_each_turn_is_graded_alone_through_run_resume_replay_and_regrading(openai_server):
    openai_server.script = SCRIPT
    tasks = write("t.json", [{"id": name, **task} for name, (task, _) in CASES.items()])
    wanted = {name: (str(not turn), turn) for name, (_, turn) in CASES.items()}
    run = run_on(openai_server, tasks, run_dir="run", recursions=3, **NATIVE)  # the steps of one turn
    assert outcomes(run) == wanted
    rows, arm = rows_of(run), run.summary.arms["native"]
    assert (arm.failed_turns, arm.failures["wrong_turn"]) == ({"1": 2, "2": 4, "end": 1}, 3)
    assert [(one.expected, one.chosen) for one in arm.confusions] == [("multiply", None)]
    right = [rows["right"][name] for name in ("turns", "tool_calls", "total_tokens", "tool_selection_accuracy")]
    assert (right, rows["right"]["expected"]) == (["5", "2", "600", "True"], "turn 1: 42; turn 3: 50")
    assert rows["breaks off last"]["reason"] == "Turn 2: The trial ended as step_limit."
    assert rows["earlier answer"]["reason"].startswith("Turn 2: ")
    asked = next(one for one in openai_server.requests if one.user_messages == ["6 times 7?", "Hello.", "Add 8."])
    roles = [message["role"] for message in asked.body["messages"][1:]]
    assert roles == ["user", "assistant", "tool", "assistant", "user", "assistant", "user"]

    Path("run/trials.jsonl").write_text("".join(json.dumps(one) + "\n" for one in lines_of("run/trials.jsonl")[:6]))
    assert outcomes(tooltrial.run(Experiment(run_dir="run", resume=True))) == wanted
    sent = len(openai_server.requests)
    assert outcomes(tooltrial.run(Experiment(replay="run"))) == wanted
    assert outcomes(asyncio.run(rescore(Path("run"), Experiment(), Progress()))) == wanted
    assert len(openai_server.requests) == sent
    with pytest.raises(tooltrial.RunError, match="with other turns"):
        tooltrial.run(Experiment(replay="run", tasks=write("t.json", [{"id": "right", "turns": [PRODUCT]}])))


def test_a_judge_gets_each_turn_alone_and_a_rubric_the_whole(openai_server):
    def judge(request):
        return '{"verdict": "correct", "score": 4}' if request.body["model"] == "gpt-4o" else SCRIPT

    openai_server.script = judge
    tasks = write("t.json", [{"turns": [PRODUCT, SUM]}])
    run = run_on(openai_server, tasks, judge_model_id="gpt-4o", metrics="task_completion", **NATIVE)
    rubric, *answers = [one.question for one in openai_server.requests if one.body["model"] == "gpt-4o"]
    assert r"user: 6 times 7?\nassistant: 42\nuser: Add 8." in rubric and '"multiply"' in rubric
    assert answers == [
        'Question: "6 times 7?"\nGold: "42"\nAnswer: "42"',
        'Question: "Add 8."\nGold: "50"\nAnswer: "50"',
    ]
    assert (run.summary.arms["native"].right, run.summary.spend.judge.requests) == (1, 3)


def test_a_turn_has_its_own_checks_and_the_tasks_come_last(openai_server, reference_server):
    def holds(**values):
        return [{"tool": "read_graph", **values}]

    def create(name):
        return steps(call("create_entities", entities=[{"name": name, "entityType": "x", "observations": []}]), "Ok.")

    def talk(first, last):
        turns = [{"question": first, "check_calls": holds(absent="Ada")}, {"question": last}]
        turns[1]["expected_calls"] = ["read_graph", "create_entities"]  # only one way to the state
        return {"id": f"{first} {last}", "turns": turns, "check_calls": holds(expected="Ada")}

    openai_server.script = by_question({"add": create("Ada")}, default="Ok.")
    config = {"mcpServers": {"memory": reference_server("memory", env={"MEMORY_FILE_PATH": "{scratch}/m.jsonl"})}}
    tasks = write("t.json", [talk("wait", "add"), talk("add", "wait"), talk("wait", "wait")])
    run = run_on(openai_server, tasks, mcp_config=write("mcp.json", config), arms="mcp", run_dir="run")
    wanted = {"wait add": ("True", ""), "add wait": ("False", "1"), "wait wait": ("False", "end")}
    assert outcomes(run) == outcomes(tooltrial.run(Experiment(replay="run"))) == wanted


def test_a_check_hook_comes_last_and_may_leave_the_verdict_to_the_turns(openai_server):
    hooks = write("hooks.py", "def check(task, trial):\n    return {'no': False, 'yes': True}.get(task.id)\n")
    labels = {"no": 42, "yes": 7, "silent": 42}
    tasks = [{"id": name, "turns": [{"question": "a", "expected": label}, "b"]} for name, label in labels.items()]
    run = run_on(openai_server, write("t.json", tasks), hooks=hooks, **NATIVE)
    assert outcomes(run) == {"no": ("False", "end"), "yes": ("False", "1"), "silent": ("True", "")}


def test_the_tagged_agent_keeps_its_searches_apart_from_the_users_turns(openai_server):
    Path("notes").mkdir()
    write("notes/a.md", "The mill was built by Ann Lee.")
    openai_server.script = by_question({"Who": "<WebSearch>mill</WebSearch>", "<SearchResults>": "Ann Lee"}, "1850")
    turns = [{"question": "Who built it?", "expected": "Ann Lee"}, {"question": "When?", "expected_calls": []}]
    settings = {"env": "search", "set": {"provider": "local", "corpus": "notes"}, "arms": "tagged", "few_shot": "none"}
    run = run_on(openai_server, write("t.json", [{"turns": turns}]), run_dir="run", **settings)
    assert outcomes(run) == outcomes(tooltrial.run(Experiment(replay="run"))) == {"1": ("True", "")}
    assert len(openai_server.requests[-1].user_messages) == 3


def test_a_reviewer_sees_every_turn_unless_one_is_surely_wrong(openai_server):
    openai_server.script = by_question({"Is it?": "The sky is blue."}, default="7")
    hedge, sure = {"question": "Is it?", "expected": True}, {"question": "Sure.", "expected": 7}
    tasks = write("t.json", [{"turns": [hedge, sure]}, {"turns": [hedge, sure | {"expected": 8}]}])
    run_on(openai_server, tasks, arms="none", run_dir="run")
    shown = []

    def decide(cases):
        shown.extend(cases)
        return ((case, True) for case in cases)

    assert outcomes(review(Path("run"), decide, every_doubt=True)) == {"1": ("True", ""), "2": ("False", "1")}
    (case,) = shown
    assert "Agent: The sky is blue.\n  Expected: True\n  User: Sure." in case.answer


def test_check_and_a_dry_run_read_every_turn(openai_server):
    def experiment(*turns):
        return Experiment(tasks=[tooltrial.Task(id="1", turns=list(turns))], model_id=openai_server.model_id, **NATIVE)

    wrong = {"question": "q", "tool": "mutiply", "expected_calls": [{"tool": "sqrt", "args": {"x": 4}, "result": 3}]}
    findings = asyncio.run(check(experiment(PRODUCT, wrong), None, Progress())).findings
    label, result = [finding.message for finding in findings if finding.level == "error"]
    assert "'mutiply' names no tool" in label and "not 3" in result
    one, two = (asyncio.run(estimate(make_plan(experiment(*[SUM] * size)), Progress()))["native"] for size in (1, 2))
    assert two.usage.output_tokens == 2 * one.usage.output_tokens
    assert two.usage.input_tokens > 2 * one.usage.input_tokens


def test_save_in_the_repl_writes_a_conversation_that_runs(cli, openai_server):
    openai_server.script = SCRIPT
    lines = ["6 times 7?", "/save t.yaml 42", "Hello.", "Add 8.", "/save t.yaml", "/clear", "Hi.", "/save t.yaml"]
    model = ["--model-id", openai_server.model_id, "--arms", "native", "--few-shot", "none"]
    assert "one task of 3 turns" in cli(*model, input="\n".join(lines)).stdout
    single, talk, after = read_tasks(Path("t.yaml"))
    assert (single.turns, after.turns, after.question) == (None, None, "Hi.")
    assert [(turn.expected, turn.tool) for turn in talk.turns] == [("42", "multiply"), (None, None), ("50", "add")]
    assert run_on(openai_server, "t.yaml", **NATIVE).summary.arms["native"].accuracy == 1
