import json
import re
from decimal import ROUND_HALF_UP, Decimal
from fractions import Fraction

import pytest

from tests.math_env.calling import SERVER, call
from tests.math_env.workings import ANSWERS, ROUTES
from tooltrial.envs.math.env import MathEnv
from tooltrial.records.task import Task

pytestmark = pytest.mark.anyio

TASKS = [Task.model_validate(row) for row in json.loads(MathEnv.tasks_file.read_text(encoding="utf-8"))]
TOOL_TASKS = [task for task in TASKS if task.group != "no_tool"]
EXAMPLES = json.loads(MathEnv.few_shot_file.read_text(encoding="utf-8"))
GROUPS = {"single", "chain", "parallel", "synonym", "hard", "no_tool"}


def as_asked(task, value):
    """The value with the decimal places that the question asks for; without any, it must be whole."""
    exact = Fraction(value)
    if places := re.search(r"to (\d) decimal place", task.question):
        step = Decimal(10) ** -int(places[1])
        return str((Decimal(exact.numerator) / exact.denominator).quantize(step, ROUND_HALF_UP))
    return str(exact)


def route(task):
    return ROUTES[task.id] if task.expected_calls is None else [(c.tool, c.args) for c in task.expected_calls]


def numbers_in(text):
    return set(re.findall(r"\d+(?:\.\d+)?", text))


@pytest.mark.parametrize("task", TASKS, ids=lambda task: task.id)
def test_the_label_is_right_without_the_server(task):
    worked = ANSWERS[task.id]
    assert str(task.accepted_answers[0]) == (worked if isinstance(worked, str) else as_asked(task, worked))


@pytest.mark.parametrize("task", TOOL_TASKS, ids=lambda task: task.id)
async def test_the_calls_give_the_label_through_the_server(task):
    known, results = numbers_in(task.question), []
    for tool, args in route(task):
        implied = {str(args[name]) for name in ("exponent", "a") if args.get(name) in (1, 2, 3)}  # "cubed", "x^2"
        assert numbers_in(json.dumps(list(args.values()))) <= known | implied
        results.append(await call(tool, args))
        known |= numbers_in(results[-1])
    candidates = results if re.search("larger|smaller|higher", task.question) else results[-1:]
    assert str(task.expected) in [as_asked(task, result) for result in candidates]
    assert route(task)[0][0] in task.accepted_tools


async def test_every_tool_is_some_tasks_first_choice_and_every_label_is_a_tool():
    names = {tool.name for tool in await SERVER.list_tools()}
    assert {task.accepted_tools[0] for task in TOOL_TASKS} == names
    assert {label for task in TASKS for label in task.accepted_tools} == names


async def test_the_labels_of_mcp_bench_name_our_tools(shared_data):
    labels = {row["tool"] for row in json.loads((shared_data / "mcp-bench" / "tasks.json").read_text())}
    assert len(labels) == 22
    assert labels <= {tool.name for tool in await SERVER.list_tools()}


def test_tasks_are_distinct_and_any_stretch_mixes_the_groups():
    assert len({task.id for task in TASKS}) == len({task.question for task in TASKS}) == len(TASKS) >= 100
    assert {task.group for task in TASKS[:7]} == GROUPS
    for start in range(len(TASKS) - 20):
        assert {task.group for task in TASKS[start : start + 20]} == GROUPS


def test_only_no_tool_tasks_ask_for_no_call():
    for task in TASKS:
        assert (task.expected_calls == []) == (task.tool is None) == (task.group == "no_tool")


async def test_the_examples_show_the_servers_own_results():
    steps = [step for example in EXAMPLES for turn in example["steps"] for step in turn]
    assert steps
    for step in steps:
        assert await call(step["tool"], step["args"]) == step["result"]


def test_no_example_gives_away_a_task():
    labels = {str(label).lower() for task in TASKS for label in task.accepted_answers}
    routes = [step for task in TOOL_TASKS for step in route(task)]
    for example in EXAMPLES:
        steps = [step for turn in example["steps"] for step in turn]
        shown = " ".join([example["answer"], *(step["result"] for step in steps)]).lower()
        assert example["question"] not in [task.question for task in TASKS]
        assert not labels & set(re.findall(r"-?\d+(?:\.\d+)?|[a-z]+", shown))
        assert not [step for step in steps if (step["tool"], step["args"]) in routes]
