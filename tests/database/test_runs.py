"""Whole runs on a loopback model."""

import csv
import json
import sys
from pathlib import Path

import pytest

import tooltrial
from tests.support.databases import PASSWORD
from tests.support.scripts import by_question, call, say, steps
from tooltrial.envs.database.env import DatabaseEnv
from tooltrial.records.run_folder import RunFolder
from tooltrial.records.task import Task
from tooltrial.system.errors import InputError

COUNT = "SELECT COUNT(*) FROM orders"


def run(**settings):
    tooltrial.run(tooltrial.Experiment(env="database", model_id="gpt-4o-mini", run_dir="run", **settings))
    return {(result.task.id, result.trial.arm): result for result in RunFolder("run").results()}


def verdicts(results, scorer="sql_match"):
    return {key: result.scores[scorer].value for key, result in results.items()}


def knowing(golds):
    """A model that knows each question's SQL, as the agent and inside the server."""

    def script(request):
        question = next((each for each in golds if request.question.endswith(each)), None)
        if request.question.startswith("A "):
            return say(f"```sql\n{golds[question]}\n```", usage=(700, 30))
        if request.turn or not request.tools:
            return request.tool_results[-1].splitlines()[-1] if request.turn else "I cannot tell."
        return (
            call("get_data", query=question)
            if "get_data" in request.tools
            else call("execute_sql", query=golds[question])
        )

    return script


def test_the_four_arms_run_the_bundled_tasks_with_inner_tokens_counted(cli, openai_server):
    openai_server.script = knowing({task.question: task.sql for task in DatabaseEnv({}).load_tasks(None)})
    cli("--benchmark", "--env", "database", "--model-id", "gpt-4o-mini", "--limit", 6, "--run-dir", "run")
    rows = list(csv.DictReader(Path("run/results.csv").read_text(encoding="utf-8-sig").splitlines()))
    assert len(rows) == 24
    assert {(row["arm"], row["correct_ans"], row["sql_match"]) for row in rows} == {
        ("native", "True", "True"),
        ("mcp", "True", "True"),
        ("nl", "True", "True"),
        ("none", "False", ""),
    }
    for result in RunFolder("run").results():
        inner = result.trial.inner_usage
        assert (inner and (inner.input_tokens, inner.output_tokens)) == (
            (700, 30) if result.trial.arm == "nl" else None
        )
        assert not any("700" in each.result.split() for each in result.trial.calls)


def test_a_silent_model_is_never_right(openai_server):
    openai_server.script = by_question({"Query": steps(call("execute_sql", query=COUNT), "")}, default="")
    tasks = [
        *DatabaseEnv({}).load_tasks(None)[:6],
        Task(id="empty", question="Who?", sql="SELECT 1 WHERE 1 = 0"),
        Task(id="mute", question="Query, then say nothing.", sql=COUNT),
    ]
    assert set(verdicts(run(tasks=tasks, arms="native"), "correct_ans").values()) == {False}


def test_db_is_filled_from_each_task_and_the_password_reaches_no_file(servers, openai_server):
    server = servers("postgresql")
    names = [
        server.create("CREATE TABLE orders (id INT)", f"INSERT INTO orders SELECT generate_series(1, {n})")
        for n in (3, 5)
    ]
    Path("tasks.csv").write_text(
        "question,query,db_name,query_category,instructions\n"
        f"How many?,{COUNT},{names[0]},ratio,Count rows.\nAnd here?,{COUNT},{names[1]},ratio,\n"
    )
    openai_server.script = knowing({"How many?\n\nCount rows.": COUNT, "And here?": COUNT})
    results = run(tasks="tasks.csv", set={"url": server.url("{db}", "reader")})
    assert {arm for _, arm in results} == {"native", "mcp", "nl"}
    assert {(task, result.trial.answer) for (task, _), result in results.items()} == {("1", "3"), ("2", "5")}
    assert set(verdicts(results, "correct_ans").values()) == {True}
    assert not [path for path in Path("run").rglob("*") if path.is_file() and PASSWORD.encode() in path.read_bytes()]


@pytest.mark.parametrize(
    ("url", "name", "message"),
    [
        (None, "shop", "Add --set url=URL"),
        ("sqlite:///{db}.sqlite", "../shop", "needs a db_name"),
        ("sqlite:///{db}.sqlite", "", "needs a db_name"),
        ("sqlite:///{db}.sqlite", "absent", "Cannot open sqlite:///absent.sqlite"),
    ],
)
def test_a_database_that_cannot_be_found_refuses_the_run(openai_server, url, name, message):
    task = Task(id="1", question="How many?", sql=COUNT, metadata={"db_name": name})
    with pytest.raises(InputError, match=message):
        run(tasks=[task], set={"url": url} if url else {})
    assert not list(Path().glob("*.sqlite"))


def other_server(mode, url):
    command = {"command": sys.executable, "args": [str(Path(__file__).with_name("other_server.py")), mode, url]}
    Path("mcp.json").write_text(json.dumps({"mcpServers": {"other": command}}))
    return {"mcp_config": "mcp.json", "set": {"url": url}}


def test_another_sql_server_is_graded_by_its_last_query_that_worked(servers, shop_on, openai_server):
    scripts = {
        "right": steps(call("query", sql="SELECT 9"), call("query", sql="SELECT COUNT(id) FROM orders"), "3"),
        "then an error as text": steps(call("query", sql=COUNT), call("query", sql="SELECT no FROM orders"), "3"),
        "then another": steps(call("query", sql=COUNT), call("query", sql="SELECT 9"), "3"),
        "no SQL": steps(call("query", sql="count the orders"), "3"),
    }
    openai_server.script = by_question(scripts)
    tasks = [Task(id=name, question=name, sql=COUNT) for name in scripts]
    results = run(tasks=tasks, **other_server("sql", servers("sqlite").url(shop_on("sqlite"))))
    assert list(verdicts(results).values()) == [True, True, False, False]
    assert {arm for _, arm in results} == {"mcp"}


def test_a_server_that_hides_its_sql_is_unscored(servers, shop_on, openai_server):
    scripts = {"asks": steps(call("get_data", query="Select orders from orders"), "3"), "guesses": "3"}
    openai_server.script = by_question(scripts)
    tasks = [Task(id=name, question=name, sql=COUNT) for name in scripts]
    results = run(tasks=tasks, **other_server("nl", servers("sqlite").url(shop_on("sqlite"))))
    assert verdicts(results) == {("asks", "mcp"): None, ("guesses", "mcp"): False}


def test_a_run_is_regraded_without_its_database(cli, servers, openai_server):
    server = servers("sqlite")
    name = server.create("CREATE TABLE orders (id INT)", "INSERT INTO orders VALUES (1)")
    openai_server.script = knowing({"How many?": COUNT})
    run(tasks=[Task(id="1", question="How many?", sql=COUNT)], arms="native", set={"url": server.url(name)})
    (server.folder / f"{name}.sqlite").unlink()
    cli("score", "run")
    assert [result.scores["correct_ans"].value for result in RunFolder("run").results()] == [True]
