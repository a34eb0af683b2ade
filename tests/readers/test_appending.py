import csv
import json
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import yaml

from tooltrial.envs.task_files import append_tasks, read_tasks
from tooltrial.records.task import ExpectedCall, Task
from tooltrial.system.errors import InputError
from tooltrial.system.redaction import remember_secret

NEW = Task(
    id="7",
    question='Two lines,\nwith "quotes": é #1',
    expected="1.10",
    tool=["add", "sum"],
    expected_calls=[ExpectedCall(tool="add", args={"a": 1, "text": "1e3"})],
    metadata={"trace": "abc", "score": 0.5},
)


def is_subsequence(old, new):
    rest = iter(new)
    return all(byte in rest for byte in old)


@pytest.mark.parametrize(
    ("name", "parse"),
    [
        ("t.json", json.loads),
        ("t.jsonl", lambda text: [json.loads(line) for line in text.splitlines()]),
        ("t.yaml", yaml.safe_load),
        ("t.csv", lambda text: list(csv.DictReader(text.splitlines(True)))),
        ("t.tsv", lambda text: list(csv.DictReader(text.splitlines(True), delimiter="\t"))),
    ],
)
def test_a_new_file_is_one_that_other_programs_read(name, parse):
    path = Path("new", name)
    assert append_tasks(path, [Task(id="7", question="First?")]) == 1
    assert append_tasks(path, [NEW, NEW, Task(id="8", question=" First? ")]) == 1
    assert read_tasks(path) == [Task(id="1", question="First?"), NEW.model_copy(update={"id": "2"})]
    assert [row["question"] for row in parse(path.read_text())] == ["First?", NEW.question]
    assert list(path.parent.iterdir()) == [path]


@pytest.mark.parametrize(
    ("name", "text", "encoding"),
    [
        ("t.json", '[\n  {"id": 7, "question": "a]", "expected": 1.10} // why\n]\n', "utf-8"),
        ("t.json", '{"tags": {"tasks": []}, "tasks": [{"id": 7, "question": "a"}, /* b, */], "z": [1]}', "utf-16"),
        ("t.json", '{"id": 7, "question": "a"}', "utf-8"),
        ("t.json", '{"id": 6, "question": "a"}\r\n{"id": 7, "question": "b"}', "utf-8-sig"),
        ("t.jsonl", '{"unique_id": 7, "Prompt": "a", "Answer": "b"}', "utf-8"),
        ("t.yaml", "# mine é😀\r\n- id: 7  # why\r\n  question: a\r\n  expected: NO", "utf-8"),
        ("t.yaml", "tasks:\n    - id: 7\n      question: |\n        a\n\n# who\nowner: me\n", "utf-8"),
        ("t.yaml", "---\ntasks:\n- id: 7\n  question: a\nowner: me\n...\n", "utf-8"),
        ("t.yaml", "id: 7\nquestion: a\n", "utf-8"),
        ("t.csv", 'Title\r\n\r\nID;Question;Answer;trace;\r\n6;"Café\nau lait";2,4;x;\r\n;;;;\r\n7;b', "cp1252"),
        ("t.tsv", "id\tinput\texpected_tools\n7\ta\tadd\n", "utf-16"),
    ],
)
def test_nothing_that_the_file_held_is_lost(save, name, text, encoding):
    path = save(name, text, encoding)
    held = read_tasks(path)
    assert append_tasks(path, [NEW]) == 1
    *old, new = read_tasks(path)
    assert old == held
    assert (new.id, new.question, new.accepted_answers) == ("8", NEW.question, ["1.10"])
    assert (new.tool, new.expected_calls, new.metadata) == (NEW.tool, NEW.expected_calls, NEW.metadata)
    assert is_subsequence(text, path.read_bytes().decode(encoding))


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("t.json", '{"tasks": []}'),
        ("t.yaml", "[]"),
        ("t.yaml", "tasks: []  # none yet\nowner: me\n"),
        ("t.yaml", "# none yet"),
        ("t.csv", "Prompt,Answer"),
    ],
)
def test_a_file_without_tasks_takes_its_first(save, name, text):
    path = save(name, text)
    append_tasks(path, [NEW])
    assert read_tasks(path) == [NEW.model_copy(update={"id": "1"})]


def test_a_small_number_keeps_its_digits_in_yaml():
    append_tasks(Path("t.yaml"), [Task(id="1", question="How small?", expected=1e-12)])
    assert "expected: 1e-12\n" in Path("t.yaml").read_text()


def test_goldens_keep_their_field_names(save):
    path = save("t.json", '[{"input": "a", "expected_output": "b", "expected_tools": null}]')
    append_tasks(path, [NEW])
    added = json.loads(path.read_text())[1]
    assert (added["input"], added["expected_output"]) == (NEW.question, "1.10")
    assert added["expected_tools"] == [{"name": "add", "input_parameters": {"a": 1, "text": "1e3"}}]


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("t.xlsx", b"PK\x03\x04", "must end in"),
        ("t.json", b'[{"question": "a"},, ]x', "not valid JSON"),
        ("t.json", b'{"mcpServers": {}}', "no question"),
        ("t.yaml", b"[{question: a}]", "written in brackets"),
        ("t.csv", "question\nCafé\n".encode("cp1252"), "its encoding has no"),
        ("t.tsv", b'question\texpected\n"a" b\t1\n', "unchanged"),
    ],
)
def test_a_refusal_leaves_the_file_as_it_was(save, name, content, cause):
    path = save(name, content)
    with pytest.raises(InputError, match=cause):
        append_tasks(path, [Task(id="1", question="北京\t?\nWhere?", expected="x")])
    assert path.read_bytes() == content
    assert list(Path().iterdir()) == [path]


def test_text_that_a_table_would_change_is_refused():
    with pytest.raises(InputError, match="cannot keep a task's 'expected'"):
        append_tasks(Path("t.csv"), [Task(id="1", question="Q?", expected="-x'")])
    assert not Path("t.csv").exists()


def test_no_formula_and_no_secret_is_written():
    remember_secret("sk-0123456789")
    path = Path("t.csv")
    append_tasks(path, [Task(id="1", question="=HYPERLINK(sk-0123456789)", expected=-5, group="@home")])
    assert path.read_text().splitlines()[1] == "1,'=HYPERLINK(***),-5,'@home"
    assert read_tasks(path) == [Task(id="1", question="=HYPERLINK(***)", expected="-5", group="@home")]


def test_a_link_and_permissions_stay(save):
    real, link = save("data/t.jsonl", ""), Path("t.jsonl")
    real.chmod(0o600)
    link.symlink_to(real)
    append_tasks(link, [NEW])
    assert (link.is_symlink(), real.stat().st_mode & 0o777, len(read_tasks(real))) == (True, 0o600, 1)


def test_writers_at_once_lose_nothing():
    path = Path("t.json").absolute()
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda number: append_tasks(path, [Task(id="1", question=str(number))]), range(24)))
    assert sorted(int(task.question) for task in read_tasks(path)) == list(range(24))
