"""Defog's sql-eval questions, on their databases in PostgreSQL."""

from collections import Counter
from decimal import Decimal
from random import Random

import pytest
from mcp import types
from sqlglot import exp, parse_one

from tests.database.calling import serve
from tests.database.grading import grade, observed
from tooltrial.envs.database.env import DatabaseEnv
from tooltrial.envs.database.golds import gold_queries
from tooltrial.eval_functions.base import ScoringContext
from tooltrial.eval_functions.sql.match import asks_for_order, sql_match
from tooltrial.records.trial import ToolCall
from tooltrial.servers.database.database import Database
from tooltrial.servers.database.guard import refuse_writes
from tooltrial.servers.signals import META_KEY

_WRONG_AGGREGATE = {exp.Sum: exp.Avg, exp.Avg: exp.Sum, exp.Min: exp.Max, exp.Max: exp.Min}


@pytest.fixture(scope="module")
def postgres(servers, shared_data):
    server = servers("postgresql")
    for dump in (shared_data / "defog-data").glob("*.sql"):
        server.create(dump.read_text(), name=dump.stem)
    return server


@pytest.fixture(scope="module")
def tasks(postgres, shared_data):
    """Each task with its database."""
    loaded = DatabaseEnv({}).load_tasks(shared_data / "sql-eval" / "questions_gen_postgres.csv")
    names = {task.metadata["db_name"] for task in loaded}
    databases = {name: Database(postgres.url(name, "reader"), 60) for name in names}
    yield [(task, databases[task.metadata["db_name"]]) for task in loaded]
    for database in databases.values():
        database.close()


@pytest.mark.anyio
async def test_every_gold_is_right_with_its_columns_renamed_and_permuted(postgres, tasks):
    servers = {name: serve(postgres.url(name, "reader")) for name in {task.metadata["db_name"] for task, _ in tasks}}
    shuffler, wrong = Random(0), []
    for task, database in tasks:
        for gold in gold_queries(task, "postgresql"):
            with database.query(gold) as rows:
                names = [f"c{n}" for n in range(len(rows.columns))]
            sql = (
                f"SELECT {', '.join(shuffler.sample(names, len(names))[::-1])} FROM ({gold}\n) AS q({', '.join(names)})"
            )
            request = types.CallToolRequest(params={"name": "execute_sql", "arguments": {"query": sql}})
            reply = await servers[task.metadata["db_name"]]._mcp_server.request_handlers[types.CallToolRequest](request)
            call = ToolCall(tool="execute_sql", status="ok", evidence=reply.root.meta[META_KEY]["evidence"])
            score = sql_match.grade(task, observed(database, task, call), ScoringContext())
            wrong += [] if score.value else [(task.id, score.reason)]
    assert (len(tasks), wrong) == (210, [])


def variants(gold, ordered):
    for kind in ("filter", "aggregate", "order"):
        query = parse_one(gold, dialect="postgres")
        if kind == "filter" and (where := query.find(exp.Where)):
            where.pop()
        elif kind == "aggregate" and (function := query.find(*_WRONG_AGGREGATE)):
            function.replace(_WRONG_AGGREGATE[type(function)](this=function.this))
        elif kind == "order" and query.args.get("order") and (ordered or query.args.get("limit")):
            for term in query.args["order"].expressions:
                term.set("desc", not term.args.get("desc"))
        else:
            continue
        yield kind, query.sql("postgres")


def plain_columns(connection, sql):
    """Each column's cells, read without the code under test."""

    def plain(cell):
        return f"{float(cell):.6g}" if isinstance(cell, int | float | Decimal) else str(cell)

    cursor = connection.execute(sql)
    rows = cursor.fetchall()
    return [[plain(row[at]) for row in rows] for at in range(len(cursor.description))]


def test_subtly_wrong_queries_whose_results_differ_are_wrong(postgres, tasks):
    import psycopg

    tried, passed = Counter(), []
    for task, database in tasks:
        golds = gold_queries(task, "postgresql")
        arranged = list if asks_for_order(task) else sorted
        with postgres.connect(task.metadata["db_name"]) as connection:
            accepted = [[*map(arranged, plain_columns(connection, gold))] for gold in golds]
            for kind, sql in variants(golds[0], asks_for_order(task)):
                try:
                    columns = [*map(arranged, plain_columns(connection, sql))]
                except psycopg.Error:
                    continue
                if all(any(column not in columns for column in gold) for gold in accepted):
                    tried[kind] += 1
                    passed += [] if grade(database, task, sql).value is False else [(task.id, kind, sql)]
    assert passed == []
    assert min(tried[kind] for kind in ("filter", "aggregate", "order")) >= 30


@pytest.mark.parametrize("engine", ["mysql", "sqlite"])
def test_the_parser_refuses_no_gold_of_the_other_dialects(shared_data, engine):
    loaded = DatabaseEnv({}).load_tasks(shared_data / "sql-eval" / f"questions_gen_{engine}.csv")
    for task in loaded:
        for gold in gold_queries(task, engine):
            refuse_writes(gold, engine)
    assert len(loaded) == 210
