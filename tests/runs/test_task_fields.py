"""Whole runs of other programs' task files, and of tasks with earlier messages."""

import json
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

import tooltrial
from tests.support.runs import lines_of, run_on, then_repeats, write
from tests.support.scripts import by_question, call
from tooltrial.records.run_folder import RunFolder
from tooltrial.runner.planning.plan import make_plan

SAID = [{"role": "user", "content": "I have 40."}, {"role": "assistant", "content": "Noted."}]
FOLLOW_UP = {
    "question": "Add 2 to that.",
    "expected": 42,
    "history": [{"role": "system", "content": "Be kind."}, *SAID],
}


def verdicts(run):
    return [result.scores["correct_ans"].value for result in run.results()]


def rewrite(path, records):
    Path(path).write_text("".join(json.dumps(record) + "\n" for record in records))


def test_earlier_messages_reach_the_model_through_run_resume_and_replay(provider):
    provider.script = then_repeats(call("add", a=40, b=2))
    tasks = write("t.json", [FOLLOW_UP])
    run_on(provider, tasks, arms="native", few_shot="none", run_dir="run", repeats=2)
    rewrite("run/trials.jsonl", lines_of("run/trials.jsonl")[:1])
    assert verdicts(tooltrial.run(tooltrial.Experiment(run_dir="run", resume=True))) == [True, True]
    assert verdicts(tooltrial.run(tooltrial.Experiment(replay="run"))) == [True, True]
    assert len(provider.requests) == 6
    for request in provider.requests:
        assert request.user_messages == ["I have 40.", "Add 2 to that."]
        assert request.system.endswith("Be kind.") and b"Noted." in request.raw

    write("t.json", [FOLLOW_UP | {"history": SAID}])
    with pytest.raises(tooltrial.InputError, match="the tasks differ"):
        tooltrial.run(tooltrial.Experiment(run_dir="run", resume=True))
    with pytest.raises(tooltrial.RunError, match="did not record request 1"):
        tooltrial.run(tooltrial.Experiment(replay="run", tasks=tasks))


def test_a_run_that_stored_them_as_metadata_goes_on_without(openai_server):
    old = {"question": "Add 2 to that.", "expected": 42, "metadata": {"history": SAID}}
    run_on(openai_server, write("t.json", [old]), arms="none", run_dir="run", repeats=2)
    (task,) = lines_of("run/tasks.jsonl")
    rewrite("run/tasks.jsonl", [{name: task[name] for name in task if name not in ("history", "assertions")}])
    rewrite("run/trials.jsonl", lines_of("run/trials.jsonl")[:1])
    tasks = write("t.json", [FOLLOW_UP | {"history": SAID}])
    assert verdicts(tooltrial.run(tooltrial.Experiment(run_dir="run", resume=True))) == [True, True]
    assert verdicts(tooltrial.run(tooltrial.Experiment(replay="run", tasks=tasks))) == [True, True]
    assert [b"Noted." in request.raw for request in openai_server.requests] == [False] * 3


def test_a_rubric_is_judged_with_the_earlier_messages_in_view(openai_server):
    openai_server.script = by_question({"Request:": '{"reason": "It did.", "score": 4}'})
    judged = {"judge_model_id": openai_server.model_id, "metrics": "task_completion"}
    run_on(openai_server, write("t.json", [FOLLOW_UP]), arms="none", **judged)
    (asked,) = [request.question for request in openai_server.requests if "Request:" in request.question]
    assert "user: I have 40." in asked


def test_a_function_of_the_question_alone_is_refused_a_task_with_earlier_messages():
    agent = write("mine.py", "def answer(question):\n    return '42'\n")
    with pytest.raises(tooltrial.InputError, match=r"Task '1'.* the arm 'agent' cannot be given its 'history'"):
        tooltrial.run(tooltrial.Experiment(tasks=write("t.json", [FOLLOW_UP]), agent=f"{agent}:answer"))


def test_spider_and_bird_ask_each_question_of_its_own_database(openai_server):
    for name, colours in {"farm": ["red"], "zoo": ["red", "red", "grey"]}.items():
        Path("database", name).mkdir(parents=True)
        with closing(sqlite3.connect(f"database/{name}/{name}.sqlite")) as database, database:
            database.execute("CREATE TABLE animals (`coat colour` TEXT)")
            database.executemany("INSERT INTO animals VALUES (?)", zip(colours))
    gold = 'SELECT count(*) FROM animals WHERE `coat colour`  =  "red";'
    rows = [
        {"db_id": "farm", "question": "How many are red?", "query": gold, "sql": {"from": {"conds": []}}},
        {"question_id": 7, "db_id": "zoo", "question": "How many foxes?", "evidence": "A fox is red.", "SQL": gold},
        {"question_id": 7, "db_id": "zoo", "question": "How many robins?", "evidence": "", "SQL": gold},
    ]
    everything = then_repeats(call("execute_sql", query="SELECT count(*) FROM animals"))
    openai_server.script = by_question({"red": then_repeats(call("execute_sql", query=gold))}, default=everything)
    settings = {"env": "database", "arms": "native"}
    url = "sqlite:///database/{db}/{db}.sqlite"
    run = run_on(openai_server, write("dev.json", rows), set={"url": url}, **settings)
    assert (verdicts(run), RunFolder(run.path).info.warnings) == ([True, True, False], [])
    assert [result.trial.answer.split()[-1] for result in run.results()] == ["1", "2", "3"]
    with pytest.raises(tooltrial.InputError, match=r"name their databases \(farm, zoo\)"):
        run_on(openai_server, "dev.json", set={"url": url.replace("{db}", "zoo")}, **settings)


def test_assertions_decide_beside_the_label_and_a_missing_file_is_in_the_report(openai_server):
    table = """\
        question,__expected,__expected2,file_name
        a,equals: 42,,
        b,icontains: lyon,,map.png
        c,equals: 42,not-icontains: lyon,
        d,equals: 7,icontains: lyon,
    """
    openai_server.script = "I asked in Lyon.\nAnswer: 42"
    run = run_on(openai_server, write("t.csv", table), arms="none")
    assert verdicts(run) == [True, True, False, False]
    assert "In task '2', 'file_name' names a file that the model is not given." in run.summary.warnings


@pytest.mark.parametrize("env", ["math", "database", "search"])
def test_an_env_s_own_tasks_get_no_warning(env):
    assert make_plan(tooltrial.Experiment(env=env, model_id="openai:gpt-6-luna")).warnings == ()
