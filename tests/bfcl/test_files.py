import json
from pathlib import Path

import pytest

from tooltrial.envs.base import UserServers
from tooltrial.envs.bfcl.env import BfclEnv
from tooltrial.records.tools import ServerSpec
from tooltrial.system.errors import InputError

ENV = BfclEnv({})
FUNCTION = {"name": "m.f", "parameters": {"type": "dict", "properties": {"x": {"type": "float"}}, "required": ["x"]}}
USER = {"role": "user", "content": "Call it."}
QUESTION = {"id": "live_simple_3-1-0", "question": [[USER]], "function": [FUNCTION]}
ANSWER = {"id": "live_simple_3-1-0", "ground_truth": [{"m.f": {"x": [5.0]}}]}


def write(questions, answers=(ANSWER,)):
    path = Path("tasks.json")
    Path("possible_answer").mkdir(exist_ok=True)
    for target, rows in ((path, questions), ("possible_answer" / path, answers)):
        if rows is not None:
            target.write_text("\r\n".join(row if isinstance(row, str) else json.dumps(row) for row in rows))
    return path


def test_a_task_keeps_its_system_message_and_its_number_types():
    turn = [{"role": "system", "content": "Be brief."}, USER]
    (task,) = ENV.load_tasks(write([{**QUESTION, "question": [turn]}, ""]))
    assert (task.question, task.group, task.tool) == ("Be brief.\n\nCall it.", "live_simple", "m.f")
    assert repr(task.metadata["ground_truth"]) == "[{'m.f': {'x': [5.0]}}]"


def test_irrelevance_needs_no_answers():
    (task,) = ENV.load_tasks(write([{**QUESTION, "id": "irrelevance_0"}], None))
    assert task.expected_calls == []


@pytest.mark.parametrize(
    ("questions", "answers", "message"),
    [
        ([QUESTION], None, "answers to tasks.json are missing.*possible_answer/tasks.json"),
        ([QUESTION], [], "no answer to 'live_simple_3-1-0'"),
        ([], [], "has no tasks"),
        ([QUESTION, QUESTION], [ANSWER], "^tasks.json has the id .* 2 times"),
        ([QUESTION], [ANSWER, ANSWER], "^possible_answer/tasks.json has the id .* 2 times"),
        ([QUESTION, '{"id": '], [ANSWER], "line 2 is not JSON"),
        (['{"id": NaN}'], [], "NaN is no number"),
        (["[" * 100_000], [], "line 1 is not JSON"),
        ([[QUESTION]], [ANSWER], "is no JSON object"),
        ([ANSWER], None, "is an answer"),
        ([{"id": "1", "question": "What is 2 + 2?"}], None, "not in BFCL's format: .*question must be a list"),
        ([{**QUESTION, "question": [[USER], [USER]]}], [ANSWER], "question must have at most 1 item"),
        ([{**QUESTION, "id": "multi_turn_base_0"}], None, "'multi_turn_base' by other rules"),
        ([{**QUESTION, "id": "simple_java_0"}], None, "by other rules"),
        ([{**QUESTION, "id": "live_relevance_0-0-0"}], None, "by other rules"),
        ([{**QUESTION, "function": [{"name": "f", "parameters": {"type": "HashMap"}}]}], None, "type: must be one of"),
        ([{**QUESTION, "function": [FUNCTION, FUNCTION]}], [ANSWER], "offers the function 'm.f' 2 times"),
        ([QUESTION], [{**ANSWER, "ground_truth": [{"g": {}}]}], "calls 'g', which the task does not offer"),
        ([QUESTION], [{**ANSWER, "ground_truth": [{"m.f": {"x": 5}}]}], "line 1 is not in BFCL's format"),
    ],
)
def test_a_bad_file_is_refused_with_its_cause(questions, answers, message):
    with pytest.raises(InputError, match=message):
        ENV.load_tasks(write(questions, answers))


def test_it_needs_a_file_and_takes_no_other_tools():
    with pytest.raises(InputError, match="--tasks"):
        ENV.load_tasks(None)
    with pytest.raises(InputError, match="its own functions"):
        ENV.arms(UserServers(from_mcp_config=[ServerSpec(name="mine", command="mine")]))


@pytest.mark.anyio
async def test_check_warns_of_an_answer_that_no_call_can_match():
    tasks = ENV.load_tasks(write([QUESTION], [{**ANSWER, "ground_truth": [{"m.f": {"y": [1]}}]}]))
    findings = await ENV.check_tasks(tasks)
    assert [(finding.level, finding.message[-4:]) for finding in findings] == [("warning", "'x'."), ("warning", "'y'.")]
