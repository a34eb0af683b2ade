"""`setup_calls` and `check_calls` in task files."""

import csv
import json
from pathlib import Path

import pytest
import yaml
from openpyxl import Workbook

from tests.state.agents import BANK, PAID, RESET, verdicts
from tests.support.runs import run_on, write
from tooltrial import Task
from tooltrial.envs.catalog import ENVS
from tooltrial.envs.task_files import read_tasks
from tooltrial.envs.task_files.appending import append_tasks
from tooltrial.envs.task_files.stored import as_in_run_of
from tooltrial.runner.planning.task_fit import unused_field_warnings

TASK = Task(id="1", question="Pay Ann", setup_calls=[RESET], check_calls=[PAID | {"absent": ["x", {"a": 1}]}])
WISHES = {"Expected": 11, "absent": ["x", {"a": 1}]}
ROW = TASK.model_dump(exclude_defaults=True)


def test_every_format_gives_the_same_task():
    header = ["Question", "Setup Calls", "checkCalls"]
    cells = [
        TASK.question,
        json.dumps(RESET),
        json.dumps([{"Name": "balance", "arguments": '{"name": "Ann"}', **WISHES}]),
    ]
    with Path("a.csv").open("w", newline="") as file:
        csv.writer(file, delimiter=";").writerows([header, cells])
    book = Workbook()
    book.active.append(header)
    book.active.append(cells)
    book.save("a.xlsx")
    files = [write("a.json", [ROW]), write("a.yaml", yaml.dump([ROW])), write("a.jsonl", TASK.model_dump_json())]
    for suffix in ("json", "yaml", "tsv"):
        append_tasks(Path(f"new.{suffix}"), [TASK])
    for path in (*files, Path("a.csv"), Path("a.xlsx"), *Path().glob("new.*")):
        assert read_tasks(path) == [TASK], path


@pytest.mark.parametrize(
    ("value", "cause"),
    [
        ([{"tool": "balance", "expect": 1}], "did you mean 'expected'"),
        ([{"tool": "balance"}], "give 'expected', 'absent' or both"),
        ([{"tool": "balance", "absent": " "}], "no value may be empty"),
        (3, "a list of calls"),
    ],
)
def test_a_column_without_the_shape_stays_metadata(openai_server, value, cause):
    tasks = write("tasks.json", [{"question": "Why?", "expected": 42, "check_calls": value}])
    run = run_on(openai_server, tasks, tools=BANK, arms="none")
    assert verdicts(run) == {"none": [True]}
    assert any("'check_calls' stays metadata" in text and cause in text for text in run.summary.warnings)


def test_a_near_miss_of_their_names_is_told():
    row = {"question": "?", "Setup": [RESET], "check_call": PAID, "teardown": [RESET]}
    tasks = read_tasks(write("t.json", [row, {"question": "?", "setup": "pip install ."}]))
    assert ["is not run" in text for text in unused_field_warnings(tasks, ENVS.get("math")({}))] == [True] * 3


def test_a_run_that_stored_them_as_metadata_goes_on_that_way():
    old = Task(id="1", question="Why?", expected=1, history=None, metadata={"setup_calls": [RESET]})
    (today,) = read_tasks(write("tasks.json", [{"question": "Why?", "expected": 1, "setup_calls": [RESET]}]))
    assert today.setup_calls
    assert as_in_run_of(old, today) == old
    assert "setup_calls" not in old.model_dump()
