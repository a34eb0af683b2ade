"""The bundled database, its tasks and its examples."""

import json
from collections import Counter

import pytest

from tests.database.calling import serve, use
from tooltrial.envs.database.env import DatabaseEnv
from tooltrial.envs.database.execution import read_gold
from tooltrial.envs.database.golds import gold_queries
from tooltrial.eval_functions.answers.matching import match_answer
from tooltrial.servers.database.sample.load import bundled_url, load_sample
from tooltrial.servers.database.settings import parse_url
from tooltrial.system.errors import InputError

TASKS = DatabaseEnv({}).load_tasks(None)


def test_every_expected_answer_is_what_the_gold_returns(server, cars, connect):
    database = connect(server.url(cars))
    for task in TASKS:
        [sql] = gold_queries(task, server.name)
        [[value]] = read_gold(database, sql).columns
        assert match_answer(task, f"The answer is {value}.").value, (task.id, value)


def test_no_top_answer_rests_on_a_tie(connect):
    database = connect(None)
    for task in (task for task in TASKS if task.sql.endswith(" LIMIT 1")):
        firsts = [task.sql.replace(" LIMIT 1", f", 1 {way} LIMIT 1") for way in ("ASC", "DESC")]
        assert [read_gold(database, sql).columns for sql in firsts] == [[[task.expected]]] * 2, task.id


def test_the_first_thirty_are_an_even_mix_and_no_label_favours_an_arm():
    assert len(TASKS) >= 100
    assert list(Counter(task.group for task in TASKS[:30]).values()) == [5] * 6
    assert all(task.tool is None and task.expected_calls is None for task in TASKS)


def test_repeating_the_question_is_never_right():
    assert [task.id for task in TASKS if match_answer(task, task.question).value] == []


@pytest.mark.anyio
async def test_the_examples_are_true_and_give_no_answer_away():
    for example in json.loads(DatabaseEnv.few_shot_file.read_text()):
        assert not any(match_answer(task, example["answer"]).value for task in TASKS)
        for [step] in example["steps"]:
            sql = step["result"].removeprefix("SQL: ").partition("\n")[0]
            tools = serve(bundled_url(), [sql] if step["tool"] == "get_data" else None)
            assert await use(tools, step["tool"], **step["args"]) == step["result"]


def test_a_table_of_the_users_is_never_dropped(server, shop):
    with pytest.raises(InputError, match="'orders' of its own"):
        load_sample(parse_url(server.url(shop)), replace=True)
    assert server.run(shop, "SELECT COUNT(*) FROM orders") == [(3,)]


def test_a_second_load_needs_replace(server):
    name = server.create("CREATE TABLE regions (id INTEGER, name VARCHAR(9), tax_pct INTEGER)")
    with pytest.raises(InputError, match="add --replace"):
        load_sample(parse_url(server.url(name)))
    load_sample(parse_url(server.url(name)), replace=True)
    assert server.run(name, "SELECT COUNT(*) FROM regions") == [(6,)]


def test_the_load_command(cli):
    assert "orders (60,000 rows)" in cli("load-database", "sqlite:///cars.sqlite").stdout
    assert "--replace" in cli("load-database", "sqlite:///cars.sqlite", status=2).stderr
