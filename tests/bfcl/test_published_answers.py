"""The scorer against all 1,240 published tasks."""

from collections import Counter

import pytest

from tests.bfcl.golds import SIZES, gold_answer, grade
from tooltrial.envs.bfcl.env import BfclEnv


def test_every_task_loads(all_tasks):
    assert Counter(task.group for task in all_tasks) == SIZES


@pytest.mark.parametrize(
    "choice",
    [{}, {"optional": False}, {"pick": lambda options: options[-1]}],
    ids=["first values", "required only", "last values"],
)
def test_the_gold_answers_are_right(all_tasks, choice):
    assert [task.id for task in all_tasks if not grade(task, gold_answer(task, **choice)).value] == []


def test_order_matters_only_where_two_gold_calls_accept_the_same_call(call_tasks):
    assert [task.id for task in call_tasks if not grade(task, gold_answer(task)[::-1]).value] == ["parallel_178"]


def changed(value):
    if isinstance(value, bool) or value is None:
        return "changed"
    if isinstance(value, dict):
        return {**value, "changed": 1}
    if isinstance(value, list):
        return [*value, *value[:1]] if value else ["changed"]
    return value + "changed" if isinstance(value, str) else abs(value) * 7 + 12345


def retyped(value):
    if isinstance(value, bool):
        return int(value)
    return [value] if isinstance(value, str) else str(value)


def mutations(task):
    answer = gold_answer(task)
    functions = {function["name"]: function["parameters"] for function in task.metadata["function"]}
    yield [*answer, answer[0]]
    for index, (name, args) in enumerate(answer):
        others = answer[:index] + answer[index + 1 :]
        yield others
        yield [*others, (name + "_x", args)]
        yield [*others, (name, {**args, "invented": 1})]
        for key, value in args.items():
            yield [*others, (name, {**args, key: changed(value)})]
            yield [*others, (name, {**args, key: retyped(value)})]
        for key in functions[name]["required"]:
            yield [*others, (name, {other: value for other, value in args.items() if other != key})]


def test_every_mutation_of_a_gold_answer_is_wrong(call_tasks):
    graded = [(task.id, calls, grade(task, calls).value) for task in call_tasks for calls in mutations(task)]
    assert len(graded) > 15_000
    assert [row for row in graded if row[2] is not False] == []


def test_any_call_fails_an_irrelevance_task(all_tasks):
    tasks = [task for task in all_tasks if task.group == "irrelevance"]
    assert {grade(task, [(task.metadata["function"][0]["name"], {})]).value for task in tasks} == {False}


def test_a_model_that_says_nothing_is_never_right(all_tasks):
    assert {grade(task, [], answer="").value for task in all_tasks} == {False}


@pytest.mark.anyio
async def test_no_published_answer_contradicts_its_schema(all_tasks):
    assert await BfclEnv({}).check_tasks(all_tasks) == []
