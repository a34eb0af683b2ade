import csv
import io
import json
import re
from contextlib import suppress
from pathlib import Path

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from tooltrial.backends.mcp_config import read_mcp_config
from tooltrial.envs.task_files import append_tasks, read_tasks
from tooltrial.records.run_writer import as_line
from tooltrial.records.task import ExpectedCall, Task
from tooltrial.system.errors import InputError
from tooltrial.system.text_files.json_text import parse_json
from tooltrial.system.text_files.yaml_text import parse_yaml

FORMATS = ["json", "jsonl", "yaml", "csv", "tsv"]
TRICKY = [*"\"',;\t|\n#:[]{}/*\\ -=.01é北😀", "\r\n", "\u2028", "no", "null", "1e3", "007", "1,200", "2,4", "####"]

tricky = st.lists(st.sampled_from(TRICKY), max_size=6).map("".join)
texts = tricky | st.text(max_size=12)
# Behind the apostrophe that guards a cell, a word such as -x' would look quoted; a table refuses to take it.
words = tricky.map(str.strip).filter(lambda text: text and not re.match(r"'*[-=]\S*'", text))
numbers = st.integers() | st.floats(allow_nan=False, allow_infinity=False)
scalars = st.none() | st.booleans() | numbers | texts
values = st.recursive(scalars, lambda inner: st.lists(inner) | st.dictionaries(texts, inner), max_leaves=6)
objects = st.dictionaries(texts, values, max_size=2)


def tasks(text):
    label = st.booleans() | numbers | text
    return st.builds(
        Task,
        id=st.just("1"),
        question=text,
        expected=st.none() | label | st.lists(label, min_size=1, max_size=2),
        tolerance=st.none() | st.floats(0, 10),
        expected_calls=st.none() | st.lists(st.builds(ExpectedCall, tool=text, args=st.none() | objects), max_size=2),
        group=st.none() | text,
        metadata=objects,
    )


@given(tasks(texts.filter(bool)))
def test_a_runs_own_tasks_read_back_equal(save, task):
    (found,) = read_tasks(save("tasks.jsonl", as_line(task)))
    assert found.model_dump_json() == task.model_dump_json()


@given(values, st.sampled_from([None, 1]))
def test_comments_never_change_a_json_value(value, indent):
    text = json.dumps([value], indent=indent, ensure_ascii=False)
    assert parse_json(f'/* " */ {text[:-1]}, // ]"\n]', "text") == [value]


@given(values)
def test_yaml_with_quoted_text_reads_as_the_reference_parser_reads_it(value):
    text = yaml.safe_dump([value], default_style='"')
    assert parse_yaml(text, "text") == yaml.safe_load(text)


@given(
    st.lists(
        st.tuples(words.map("Q{}".format), st.from_regex(r"-?[0-9]{1,4}(\.[0-9]{1,2})?", fullmatch=True)), min_size=1
    ),
    st.sampled_from(",;\t|"),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    st.sampled_from([[], [["My tasks"], []]]),
    st.booleans(),
)
def test_a_table_reads_the_same_however_it_is_saved(save, rows, delimiter, encoding, quoting, title, decimal_commas):
    mark = "," if decimal_commas and delimiter in ";\t" else "."
    file = io.StringIO()
    cells = [(question, label.replace(".", mark)) for question, label in rows]
    csv.writer(file, delimiter=delimiter, quoting=quoting).writerows([*title, ["Question", "EXPECTED"], *cells])
    assert [(task.question, task.expected) for task in read_tasks(save("t.csv", file.getvalue(), encoding))] == rows


@pytest.mark.parametrize("suffix", FORMATS)
@settings(max_examples=40)
@given(st.lists(tasks(words), min_size=1, max_size=3, unique_by=lambda task: " ".join(task.question.split())))
def test_added_tasks_read_back(suffix, added):
    path = Path(f"t.{suffix}")
    path.unlink(missing_ok=True)
    assert [append_tasks(path, [task]) for task in added] == [1] * len(added)
    for number, (found, task) in enumerate(zip(read_tasks(path), added, strict=True), 1):
        assert list(map(str, found.accepted_answers)) == list(map(str, task.accepted_answers))
        assert found == task.model_copy(update={"id": str(number), "expected": found.expected})


@pytest.mark.parametrize(
    ("name", "sample"),
    [
        ("t.json", '{"tasks": [{"id": 1, "question": "a", "expected": [1.10], "expected_calls": [{"tool": "t"}]}]}'),
        ("t.yaml", "tasks:\n- &a {id: 1, question: a, expected: [1.10]}\n- <<: *a\n  id: 2\n  tool: t\n"),
        ("t.csv", 'Title\nid;question;expected;expected_calls\n1;"a";2,4;[{"tool": "t"}]\n2;b;3;\n'),
    ],
)
@given(st.integers(0, 100), st.integers(0, 5), tricky.map(str.encode) | st.binary(max_size=3))
def test_a_damaged_file_is_read_or_refused_and_never_crashes(save, name, sample, position, cut, inserted):
    path = save(name, sample.encode()[:position] + inserted + sample.encode()[position + cut :])
    with suppress(InputError):
        held = read_tasks(path)
        append_tasks(path, [Task(id="1", question="New?", expected=1)])
        assert read_tasks(path)[:-1] == held


@settings(max_examples=200)
@given(
    st.sampled_from([{"command": "x"}, {"url": "http://h/"}, {}]),
    st.dictionaries(
        st.sampled_from(
            ["command", "args", "env", "cwd", "url", "headers", "type", "transport", "run_config", "fresh"]
        ),
        values,
        max_size=2,
    ),
)
def test_any_server_entry_is_read_or_refused_and_never_crashes(save, base, entry):
    with suppress(InputError):
        (server,) = read_mcp_config(save("mcp.json", json.dumps({"mcpServers": {"s": base | entry}})))
        assert bool(server.command) != bool(server.url)
