"""Files written after the layouts of Spider, BIRD, GAIA, promptfoo and `qa_pair` XML."""

import json
from xml.sax.saxutils import escape

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tooltrial.envs.base import Env
from tooltrial.envs.task_files import append_tasks, read_tasks
from tooltrial.envs.task_files.stored import as_in_run_of
from tooltrial.envs.task_files.xml_pairs import rows_of_pairs
from tooltrial.eval_functions.answers.assertions import assertions
from tooltrial.eval_functions.base import ScoringContext
from tooltrial.records.task import Task
from tooltrial.records.trial import Trial
from tooltrial.runner.planning.task_fit import unused_field_warnings
from tooltrial.system.errors import InputError

SAID = [{"role": "user", "content": "I am in Lyon."}, {"role": "assistant", "content": "Noted."}]
ASKED = {"role": "user", "content": "Where am I?"}


def read_one(save, **fields):
    (task,) = read_tasks(save("t.json", json.dumps(fields)))
    return task


def warnings_for(*tasks):
    return "\n".join(unused_field_warnings(tasks, Env({})))


@pytest.mark.parametrize(
    ("cells", "fields"),
    [
        ("equals: 42,", {"expected": "42"}),
        ("Equals :007,", {"expected": "007"}),
        ("42,", {"expected": "42"}),
        (",42", {"expected": "42"}),
        ("Note: none,", {"expected": "Note: none"}),
        ("equals: cost: 5,", {"expected": "cost: 5"}),
        ("icontains: lyon,", {"assertions": ["icontains: lyon"]}),
        ("not-contains:sorry,equals: 42", {"expected": "42", "assertions": ["not-contains: sorry"]}),
        ('"a, b",', {"expected": "a, b", "assertions": ["equals-list: a, b"]}),
    ],
)
def test_promptfoos_assertions(save, caplog, cells, fields):
    tasks = read_tasks(save("t.csv", f"question,__expected,__expected2\nQ?,{cells}\n"))
    assert (tasks, caplog.text) == ([Task(id="1", question="Q?", **fields)], "")


@pytest.mark.parametrize(
    ("cells", "cause"),
    [
        *((f"{kind}: x,", f"lacks the assertion '{kind}'") for kind in ("llm-rubric", "regex", "fn", "not-equals")),
        ("42,similar(0.8):x", "row 2: .*'similar' in '__expected2'"),
        ("is-json,", "'is-json'"),
        ("file://check.py,", "'file'"),
        ("contain: x,", "'contain'"),
        ("contains:,", "needs its value"),
        ("contains: {{city}},", "needs its value"),
        ("equals: 1,equals: 2", "second answer"),
    ],
)
def test_an_assertion_that_we_lack_is_refused_by_name(save, cells, cause):
    with pytest.raises(InputError, match=cause):
        read_tasks(save("t.csv", f"question,__expected,__expected2\nQ?,{cells}\n"))


@pytest.mark.parametrize(
    ("text", "warning"),
    [
        ("question,language,__expected\nQ?,French,42\n", "no other variable (language)"),
        ("question,expected\nQ?,equals: 42\n", "'equals: 42' is taken as the answer itself"),
        ("question,expected\nQ?,4\nTotal,4\n", "row 3: this looks like a row of totals"),
        ("Question,Final answer\nQ?,?\n", "'Final answer' grades nothing"),
    ],
)
def test_what_cannot_be_used_as_meant_is_warned_of(save, caplog, text, warning):
    read_tasks(save("t.csv", text))
    assert warning in caplog.text


@pytest.mark.parametrize(
    ("assertion", "right", "wrong"),
    [
        ("icontains: lyon", ["It lies near LYON.\nAnswer: 42"], ["Paris", "<think>Lyon?</think>Paris"]),
        ("contains: Lyon", ["Lyonnais"], ["lyon"]),
        ("not-icontains: answer", ["Answer: 42"], ["No answer."]),
        ("not-icontains: sorry", ["42"], ["Sorry.", ""]),
        ('contains-any: "1,000", ten,', ["1,000", "ten"], ["1"]),
        ("icontains-all: a1, b2", ["B2 A1"], ["a1"]),
        ("starts-with: Yes", ["Yes, it is.", "I looked.\nAnswer: Yes"], ["No. Yes."]),
        (
            "equals-list: beet, chard, kale, leek",
            ["Well, I looked.\nAnswer: Beet,chard,kale,leek", "They are beet, chard, kale and leek."],
            ["beet, chard, kale", "beet, chard, kale, leek and yam", "kale, beet, chard, leek"],
        ),
        ("equals-list: 3/4,30/5", ["3/4, 30/5."], ["3/4, 30/6"]),
    ],
)
def test_assertions_grade_as_their_authors_mean(assertion, right, wrong):
    task = Task(id="1", question="Q?", assertions=[assertion])
    trials = [Trial(task_id="1", arm="a", model="m", answer=answer) for answer in right + wrong]
    found = [assertions.grade(task, trial, ScoringContext()).value for trial in trials]
    assert found == [True] * len(right) + [False] * len(wrong)


@pytest.mark.parametrize(("label", "is_list"), [("b; e", True), ("$1,200.50", False), ("March 5, 1990", False)])
def test_gaia(save, label, is_list):
    task = read_one(save, task_id="a1", Question="Q?", Level=1, file_name="", **{"Final answer": label})
    assert (task.id, task.expected, task.assertions is not None, warnings_for(task)) == ("a1", label, is_list, "")


@pytest.mark.parametrize("name", ["file_name", "Evidence", "context", "turns", "user", "__prefix", "assertions"])
def test_a_field_that_changes_the_task_is_named(save, name):
    task = read_one(save, question="Q?", expected=1, threshold=3, **{name: "data.xlsx"})
    assert warnings_for(task, task).startswith(f"In task '1' and 1 more, '{name}' ")
    assert "threshold" not in warnings_for(task)


def test_a_file_that_the_question_names_is_still_not_given(save):
    assert "not given" in warnings_for(read_one(save, question="Sum a.xlsx", expected=1, file_name="a.xlsx"))


def test_a_spreadsheets_headers_still_name_the_database_and_the_evidence(save):
    (task,) = read_tasks(save("t.csv", "DB ID,Question,Evidence,Query,SQL\nshop,Q?,E.,SELECT 1,{'from': 1}\n"))
    assert (task.sql, task.metadata["db_name"], task.metadata["instructions"]) == ("SELECT 1", "shop", "E.")


PAIR = "<qa_pair><question>One?</question><answer>007</answer></qa_pair>"


@pytest.mark.parametrize(
    "text",
    [
        f'<?xml version="1.0" encoding="UTF-8"?>\r\n<!-- mine -->\r\n<evaluation>\r\n{PAIR}\r\n</evaluation>\r\n',
        f'\ufeff\n<e xmlns="urn:x"><set>{PAIR}</set></e>',
        "<QA-Pair>\n <Question>\n  <![CDATA[One?]]>\n </Question>\n <Answer> 007 </Answer>\n</QA-Pair>",
    ],
)
def test_qa_pairs(save, text):
    assert read_tasks(save("t.xml", text)) == [Task(id="1", question="One?", expected="007")]


@settings(max_examples=50)
@given(st.text("ab <>&\"'];é北", min_size=1).map(str.strip))
def test_any_escaped_text_comes_back(text):
    (row,) = rows_of_pairs(PAIR.replace("007", escape(text)), "t.xml")
    assert row.fields == {"question": "One?", "answer": text}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("<e>\n" + PAIR.replace("One", "R&D") + "</e>", "line 2: not valid XML"),
        (f"<e>{PAIR}", "not valid XML"),
        (f'<!DOCTYPE e [<!ENTITY a "b">]><e>{PAIR}</e>', "DOCTYPE"),
        (PAIR.replace("One", "Is <b>one</b>"), "qa_pair 1: <question> holds the tag <b>"),
        (PAIR.replace("</qa", "<answer>7</answer></qa"), "<answer> is given twice"),
        (PAIR.replace("</question>", "</question>In euros."), "text outside"),
        (PAIR + PAIR.replace("qa_pair", "qa_piar"), "'One\\?' stands outside any <qa_pair>"),
        ("<tasks><task/></tasks>", "XML without <qa_pair>"),
    ],
)
def test_xml_that_would_lose_text_is_refused(save, text, cause):
    with pytest.raises(InputError, match=cause):
        read_tasks(save("t.xml", text))


@pytest.mark.parametrize(
    "fields",
    [
        {"question": "Where am I?", "history": SAID},
        {"question": "Where am I?", "History": json.dumps(SAID)},
        {"question": "Where am I?", "messages": [*SAID, ASKED]},
        {"messages": [{**SAID[0], "role": "Human", "name": None}, SAID[1], ASKED]},
    ],
)
def test_earlier_messages(save, fields):
    assert read_one(save, **fields) == Task(id="1", question="Where am I?", history=SAID)


@pytest.mark.parametrize(
    "fields",
    [
        {"history": "Edited in May"},
        {"messages": 3},
        {"history": [{"role": "tool", "content": "3"}]},
        {"history": [{"role": "assistant", "content": "Wait.", "tool_calls": [{}]}]},
        {"messages": [ASKED, {"role": "assistant", "content": "In Lyon."}]},
    ],
)
def test_a_column_without_the_shape_stays_metadata(save, fields):
    task = read_one(save, question="Where am I?", **fields)
    assert (task.history, task.metadata) == (None, fields)
    assert "is not sent to the model" in warnings_for(task)


def test_an_empty_question_is_not_taken_from_the_history(save):
    with pytest.raises(InputError, match="'question' is empty"):
        read_one(save, question="", history=[ASKED])


@pytest.mark.parametrize("name", ["t.csv", "t.yaml", "t.jsonl"])
def test_the_new_fields_survive_appending(save, name):
    task = Task(id="1", question="Q?", history=SAID, assertions=["icontains: lyon"])
    other = Task(id="2", question="Q?", history=SAID[:1])
    append_tasks(path := save(name, ""), [task, other])
    assert read_tasks(path) == [task, other]


@pytest.mark.parametrize(
    ("row", "stored"),
    [
        ({"expected": 1, "history": SAID}, {"expected": 1, "metadata": {"history": SAID}}),
        ({"__expected": "icontains: Lyon"}, {"expected": "icontains: Lyon"}),
        ({"tool": "add", "Final answer": "Lyon"}, {"tool": "add", "metadata": {"Final answer": "Lyon"}}),
        (
            {"SQL": "SELECT 1", "db_id": "a", "evidence": "Lyon", "cluster": "c"},
            {"sql": "SELECT 1", "metadata": {"db_id": "a", "evidence": "Lyon", "cluster": "c"}},
        ),
    ],
)
def test_an_earlier_run_keeps_its_task_unless_the_row_has_changed(save, row, stored):
    stored = Task(id="1", question="Q?", **stored)
    same, edited = (
        read_one(save, question="Q?", **json.loads(json.dumps(row).replace("Lyon", city))) for city in ("Lyon", "Nice")
    )
    assert as_in_run_of(stored, same) == stored != same
    assert as_in_run_of(stored, edited) != stored
