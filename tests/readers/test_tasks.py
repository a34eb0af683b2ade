import json

import pytest

from tooltrial.envs.task_files import read_rows, read_tasks
from tooltrial.records.task import ExpectedCall, Task
from tooltrial.system.errors import InputError

ONE, TWO = '{"question": "One?", "expected": "007"}', '{"question": "Two?", "expected": 1.10}'


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("t.json", f"[{ONE}, {TWO}]"),
        ("t.json", f'{{"version": 2, "tags": ["a"], "authors": [{{"name": "x"}}], "data": [{ONE}, {TWO}]}}'),
        ("t.json", f'{{"prompt": "Be brief.", "tasks": [{ONE}, // first\n {TWO},]}}'),
        ("t.json", f"{ONE}\n\n{TWO}"),
        ("t.JSONL", f"{ONE}\r\n\ufeff{TWO}\r\n"),
        ("t.jsonl", f"[{ONE}, {TWO}]"),
        ("t.csv", f"{ONE}\n{TWO}\n"),
        ("t.yaml", f"{ONE}\n{TWO}\n"),
        ("t.yaml", "- question: One?\n  expected: 007\n- question: |\n    Two?\n  expected: 1.10\n"),
        ("t.yml", "question: One?\nexpected: 007\n---\nquestion: Two?\nexpected: 1.10\n---\n"),
        ("tasks", "# mine\ntasks:\n- {Question: 'One?', Expected: 007}\n- {Question: 'Two?', Expected: 1.10}"),
        ("t.txt", "question\texpected\nOne?\t007\nTwo?\t1.10\n"),
    ],
)
def test_every_layout_gives_the_same_tasks(save, name, text):
    assert read_tasks(save(name, text)) == [
        Task(id="1", question="One?", expected="007"),
        Task(id="2", question="Two?", expected="1.10"),
    ]


def read_one(save, **fields):
    (task,) = read_tasks(save("t.json", json.dumps(fields)))
    return task


def test_labels_keep_their_types_and_digits(save):
    labels = '[0, false, 2.4, 5.0, 2.50, 0.12345678901234567890123, 123456789012345678901234567890, "no"]'
    (task,) = read_tasks(save("t.json", f'{{"id": 1.10, "question": 42, "expected": {labels}}}'))
    assert (task.id, task.question) == ("1.10", "42")
    assert json.dumps(task.expected) == labels.replace("2.50", '"2.50"').replace("0.12", '"0.12').replace("3,", '3",')


@pytest.mark.parametrize("nothing", [None, "", " ", [], float("nan")])
def test_a_task_without_a_label_is_left_to_the_runner(save, nothing):
    assert read_one(save, question="Q?", expected=nothing) == Task(id="1", question="Q?")


def test_other_fields_become_metadata(save):
    task = read_one(save, question="Q?", expected=1, answer="given", query="cats", metadata={"a": 1}, Note=None)
    assert (task.expected, task.sql) == (1, None)
    assert task.metadata == {"answer": "given", "query": "cats", "Note": None, "a": 1}


def test_deepeval_goldens(save):
    tools = [{"name": "add", "description": None, "output": None, "input_parameters": {"a": 1}}, {"name": "log"}]
    task = read_one(save, input="Q?", actual_output="3", expected_output="2", context=None, expected_tools=tools)
    assert (task.question, task.expected) == ("Q?", "2")
    assert task.expected_calls == [ExpectedCall(tool="add", args={"a": 1}), ExpectedCall(tool="log")]
    assert task.metadata == {"actual_output": "3", "context": None}


def test_no_expected_calls_means_call_nothing(save):
    assert read_one(save, question="Q?", expected_calls=[]).expected_calls == []


def test_swe_bench_fields_stay_untouched_however_large(save):
    rest = {
        "repo": "a/b",
        "patch": " context\r\n+" + "x" * 3_000_000 + "\n",
        "FAIL_TO_PASS": '["t"]',
        "version": "1.10",
    }
    cells = ",".join('"' + value.replace('"', '""') + '"' for value in rest.values())
    table = save("t.csv", f"instance_id,problem_statement,{','.join(rest)}\na__b-1,It fails,{cells}\n")
    wanted = Task(id="a__b-1", question="It fails", metadata=rest)
    assert read_tasks(table) == [wanted]
    assert read_one(save, instance_id="a__b-1", problem_statement="It fails", **rest) == wanted


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{"id": 7, "question": "a"}\n\n{"id": "7", "question": "b"}', r"line 3: the id '7' .* at t.json, line 1\.$"),
        ('[{"id": 2, "question": "a"}, {"question": "b"}]', "item 2: .*item 1.*numbered by its position"),
        ('[{"question": "a", "expcted": 1}]', "item 1: .*'expcted'.*Did you mean 'expected'"),
        ('[{"qeustion": "a"}]', "Is 'qeustion' meant to be 'question'"),
        ('[{"question": " "}]', "'question' is empty"),
        ('[{"question": [{"role": "user"}]}]', "'question' must be text"),
        ('[{"prompt": "a", "input": "b"}]', "both 'prompt' and 'input'"),
        ('[{"question": "a", "expected": 1, "Expected": 2}]', "both 'expected' and 'Expected'"),
        ('[{"question": "a", "expected": {"x": 1}}]', "'expected' must be a value or a list"),
        ('[{"question": "a", "expected": ["x", ""]}]', "none of them empty"),
        ('[{"question": "a", "tolerance": -1}]', "tolerance"),
        ('[{"question": "a", "tolerance": "5%"}]', "'tolerance' must be a number"),
        ('[{"question": "a", "expected_calls": [{"tool": "t", "arg": {}}]}]', "the key 'arg'"),
        ('[{"question": "a", "expected_calls": [{"args": {}}]}]', "item 1: tool is missing"),
        ('[{"question": "a", "x": 1, "metadata": {"x": 2}}]', "'x' is given twice"),
        ('[{"question": "\\ud83d"}]', "item 1: question"),
        ('{"train": [{"question": "a"}], "test": [{"question": "b"}]}', r"several lists \(train, test\)"),
        ('[{"question": "a"}, 3]', "item 2: expected an object"),
        ('{"question": "a"}\n{"question": "b", "exp', "line 2"),
        ("[]", "holds no tasks"),
        ("<!DOCTYPE html><html>", "web page"),
    ],
)
def test_a_refusal_names_the_place_and_the_cause(save, text, cause):
    with pytest.raises(InputError, match=cause):
        read_tasks(save("t.json", text))


@pytest.mark.parametrize(
    ("text", "warning"),
    [
        ("question,ground_truth\na,1\nb,2\n", "'ground_truth' is kept as metadata"),
        ("question,expected,tools\na,1,add\nb,2,add\n", "Did you mean 'tool'"),
        ("question,group\na,easy\nb,Easy.\n", "'easy' and 'Easy.' count as two groups"),
    ],
)
def test_a_likely_slip_is_warned_of_once(save, caplog, text, warning):
    assert len(read_tasks(save("t.csv", text))) == 2
    assert caplog.text.count(warning) == 1


def test_rows_keep_the_files_own_names(save):
    (row,) = read_rows(save("t.csv", "Verdicts\n\nModel answer;Acceptable?;Note\n1,5;Yes;\n"))
    assert (row.fields, row.place) == ({"Model answer": "1,5", "Acceptable?": "Yes"}, "t.csv, row 4")
    assert row.get("note", "model_answer") == "1,5"


def test_mcpbench_loads_unchanged(shared_data):
    search = read_tasks(shared_data / "mcpbench/websearch_300.jsonl")
    database = read_tasks(shared_data / "mcpbench/car_bi.jsonl")
    assert (len(search), len(database)) == (300, 72)
    assert (search[1].id, search[1].expected, database[1].expected) == ("537", "Crimson Tide", "30")


def test_gsm8k_labels_are_the_final_numbers(shared_data):
    tasks = read_tasks(shared_data / "gsm8k/test.jsonl")
    labels = [int(task.expected) for task in tasks]
    assert (len(labels), labels[:3], sum(label < 0 for label in labels)) == (1319, [18, 3, 70000], 2)


@pytest.mark.parametrize("dialect", ["postgres", "mysql", "sqlite"])
def test_sql_eval_loads_unchanged(shared_data, dialect):
    tasks = read_tasks(shared_data / f"sql-eval/questions_gen_{dialect}.csv")
    assert len(tasks) == 210
    assert all(task.sql and task.group and task.metadata["db_name"] for task in tasks)
    assert any("instructions" in task.metadata for task in tasks)
    assert 'in inventory" if' in tasks[208].question  # one file has these quotes undoubled
