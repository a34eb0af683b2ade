from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.database.grading import grade, observed, sent
from tests.database.test_plain_language import WRITES
from tooltrial.envs.database import execution
from tooltrial.envs.database.checks import check_task
from tooltrial.envs.database.golds import gold_queries
from tooltrial.eval_functions.base import ScoringContext
from tooltrial.eval_functions.sql.match import asks_for_order, sql_match
from tooltrial.eval_functions.sql.results import comparable, holds_gold
from tooltrial.records.task import Task
from tooltrial.records.trial import ToolCall
from tooltrial.system.errors import InputError

SORTED = "Sort them."


def task(sql, question="Which?", **fields):
    return Task(id="t", question=question, sql=sql, **fields)


@pytest.fixture
def database(server, shop, connect):
    return connect(server.url(shop))


@pytest.fixture
def sqlite(servers, shop_on, connect):
    return connect(servers("sqlite").url(shop_on("sqlite")))


THIRDS = "SELECT id, id * 1.00000 / 3, id * 1.00000 / 7 FROM orders"
CASES = [
    (task(THIRDS), "SELECT id, ROUND(id * 1.00000 / 3, 2), ROUND(id * 1.00000 / 7, 1) FROM orders", True),
    (task(THIRDS), "SELECT id, ROUND(id * 1.00000 / 3, 2), id * 1.00000 / 7 FROM orders", True),
    (task(THIRDS), "SELECT id, ROUND(id * 1.00000 / 3, 2) + 0.01, ROUND(id * 1.00000 / 7, 2) FROM orders", False),
    (task("SELECT 0.125 + 0"), "SELECT ROUND(0.125, 2)", True),
    (task("SELECT 3.4 + 0"), "SELECT ROUND(3, 2)", False),
    (task("SELECT 3.4 + 0"), "SELECT 3", False),
    (task("SELECT 3.456 + 0", tolerance=0.005), "SELECT ROUND(3.456, 1)", False),
    (task("SELECT ROUND(3.456, 2)"), "SELECT ROUND(3.456, 1)", False),
    (task("SELECT DISTINCT item FROM orders"), "SELECT item FROM orders", False),
    (
        task("SELECT DISTINCT item FROM orders ORDER BY item", SORTED),
        "SELECT DISTINCT item FROM orders ORDER BY 1 DESC",
        False,
    ),
    (task("SELECT DISTINCT item FROM orders ORDER BY item"), "SELECT DISTINCT item FROM orders ORDER BY 1 DESC", True),
    (task("SELECT id, item FROM orders"), "SELECT price, item AS a, id AS a FROM orders", True),
    (task("SELECT id, item FROM orders"), "SELECT item FROM orders", False),
    (task("SELECT id, item FROM orders"), "SELECT 4 - id, item FROM orders", False),
    (
        task("SELECT id, price FROM orders ORDER BY price, 1 + 1", SORTED),
        "SELECT id, price FROM orders ORDER BY price, id DESC",
        True,
    ),
    (task("SELECT id FROM orders ORDER BY price", SORTED), "SELECT id FROM orders ORDER BY price, id DESC", True),
    (task("SELECT id FROM orders ORDER BY price", SORTED), "SELECT id FROM orders ORDER BY id DESC", False),
    (task("SELECT AVG(price) FROM orders"), "SELECT 2.0833333", True),
    (task("SELECT AVG(price) FROM orders"), "SELECT 2.08", False),
    (task("SELECT AVG(price) FROM orders", tolerance=0.005), "SELECT 2.08", True),
    (task("SELECT 9007199254740993"), "SELECT 9007199254740992", False),
    (task("SELECT 0"), "SELECT NULL", False),
    (task("SELECT 1; SELECT {id, item} FROM orders"), "SELECT item FROM orders", True),
    (task("SELECT 'delete; it'"), "SELECT 'delete; it'", True),
    (task("SELECT nothing FROM orders"), "SELECT 1", None),
]


def test_results_are_compared_by_the_rules(database):
    assert [(each.sql, sql) for each, sql, verdict in CASES if grade(database, each, sql).value is not verdict] == []


def test_the_grader_never_writes(server, shop, database):
    for sql in WRITES:
        assert grade(database, task("SELECT 1"), sql).value is False
    for sql in WRITES[:2]:
        assert grade(database, task(sql), "SELECT 1").value is None
    assert [finding.level for finding in check_task(database, task(WRITES[2]))] == ["error"]
    assert server.run(shop, "SELECT COUNT(*) FROM orders") == [(3,)]


def test_rows_past_the_servers_cap_count(sqlite):
    numbers = "WITH RECURSIVE c(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM c WHERE n < 5000) SELECT {} FROM c"
    assert grade(sqlite, task(numbers.format("n")), numbers.format("n + 0")).value is True
    assert grade(sqlite, task(numbers.format("n")), numbers.format("MIN(n, 4999)")).value is False


def test_an_endless_result_is_wrong_and_an_endless_gold_is_unscored(sqlite, monkeypatch):
    monkeypatch.setattr(execution, "MAX_RESULT_BYTES", 1 << 20)
    endless = "WITH RECURSIVE c(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM c) SELECT n FROM c"
    assert grade(sqlite, task("SELECT 1"), endless).value is False
    assert grade(sqlite, task(endless), "SELECT 1").reason == "The gold query fails: Its result takes more than 1 MB."


def test_a_look_at_the_schema_or_a_failed_call_is_not_the_last_query(sqlite):
    later = [
        ToolCall(tool="describe_table", args={"table": "order items"}, status="ok", evidence={"sql": None}),
        sent("PRAGMA table_info(orders)"),
        sent("SELECT 2").model_copy(update={"status": "error"}),
    ]
    trial = observed(sqlite, task("SELECT 1"), sent("SELECT 1"), *later)
    assert sql_match.grade(task("SELECT 1"), trial, ScoringContext()).value is True


@pytest.mark.parametrize(
    ("result", "verdict"), [("```sql\nSELECT 1\n```", True), ('{"sql": "SELECT 2"}', False), ("1", None)]
)
def test_sql_that_a_server_shows_in_its_result_is_graded(sqlite, result, verdict):
    asked = ToolCall(tool="ask", args={"question": "How many?"}, status="ok", result=result)
    assert (
        sql_match.grade(task("SELECT 1"), observed(sqlite, task("SELECT 1"), asked), ScoringContext()).value is verdict
    )


def test_a_changed_gold_is_not_graded_by_old_evidence(sqlite):
    trial = observed(sqlite, task("SELECT 1"), sent("SELECT 1"))
    assert sql_match.grade(task("SELECT 2"), trial, ScoringContext()).value is None


@pytest.mark.parametrize(
    ("flawed", "words"),
    [
        (task("SELECT id FROM orders WHERE id > 9"), "returns no rows"),
        (task("SELECT SUM(id) FROM orders WHERE id > 9"), "only NULL"),
        (task("SELECT id FROM orders", SORTED), "no ORDER BY"),
        (task("SELECT COUNT(*) FROM orders", expected=4), "expects 4, but its gold query returns 3"),
    ],
)
def test_a_flawed_task_is_flagged(sqlite, flawed, words):
    [finding] = check_task(sqlite, flawed)
    assert words in finding.message


def test_the_check_command_flags_a_gold_without_rows(cli, servers, shop_on, tmp_path):
    (tmp_path / "tasks.csv").write_text("question,sql\nWho?,SELECT id FROM orders WHERE id > 9\n")
    url = servers("sqlite").url(shop_on("sqlite"))
    done = cli("check", "--env", "database", "--tasks", "tasks.csv", "--set", f"url={url}", "--arms", "native")
    assert "returns no rows" in done.stdout


def test_alternatives_and_braces_are_expanded_outside_strings():
    sql = "SELECT {a, f(b, c)}, '{x;y}' FROM t GROUP BY {}; -- or; {z}\nSELECT 1;"
    assert gold_queries(task(sql), "postgresql") == [
        *(f"SELECT {some}, '{{x;y}}' FROM t GROUP BY {some}" for some in ("a", "f(b, c)", "a, f(b, c)")),
        "-- or; {z}\nSELECT 1",
    ]
    with pytest.raises(InputError, match="1 to 255"):
        gold_queries(task("SELECT {" + ",".join(f"c{n}" for n in range(60)) + "}"), "sqlite")


@pytest.mark.parametrize(
    ("question", "fields", "verdict"),
    [
        ("List the cities, ordered by size.", {}, True),
        ("按销量排序列出车型。", {}, True),
        ("What is the average order value of each sort of car?", {}, False),
        ("The top three?", {"group": "order_by"}, True),
        ("Which cars were ordered by firms?", {"metadata": {"ordered": False}}, False),
    ],
)
def test_order_counts_only_when_asked_for(question, fields, verdict):
    assert asks_for_order(task("SELECT 1", question, **fields)) is verdict


def test_a_type_alone_makes_no_difference():
    assert len({comparable(value) for value in (2024, 2024.0, Decimal("2024.00"), "2024")}) == 1
    assert comparable("2024-03-01 00:00:00+00") == "2024-03-01" != comparable("2024-03-01 00:00:01")
    assert comparable("007") != 7
    assert comparable(float("nan")) == comparable(Decimal("NaN"))


def test_nearly_equal_numbers_pair_up_however_they_sort():
    gold = [[0.5, 0.5000000001], [1.5, 2.5]]
    assert holds_gold([[0.5000000001, 0.5], [1.5, 2.5]], gold)
    assert not holds_gold([[0.5, 0.6], [1.5, 2.5]], [[0.6, 0.5], [1.5, 2.5]])


CELLS = st.none() | st.integers(0, 2) | st.sampled_from(["a", "b", 0.1, 2.7])
TABLES = st.integers(1, 4).flatmap(lambda width: st.lists(st.tuples(*[CELLS] * width), min_size=1, max_size=8))


@given(TABLES, st.data())
def test_shuffling_noise_and_extra_columns_pass_and_a_changed_cell_or_extra_row_does_not(rows, data):
    gold = list(zip(*rows, strict=True))
    noisy = [[cell * (1 + 1e-9) if isinstance(cell, float) else cell for cell in row] for row in rows]
    columns = [
        list(column)
        for column in data.draw(st.permutations(list(zip(*data.draw(st.permutations(noisy)), strict=True))))
    ]
    assert holds_gold([[0] * len(rows), *columns], gold)
    assert not holds_gold([[*column, column[0]] for column in columns], gold)
    columns[0][0] = "other"
    assert not holds_gold(columns, gold)
