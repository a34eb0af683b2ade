import json
import sys
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from mcp import ClientSession, StdioServerParameters, stdio_client
from mcp.server.fastmcp.exceptions import ToolError

from tests.database.calling import serve, use
from tests.support.databases import PASSWORD
from tooltrial.servers.database.database import Rows
from tooltrial.servers.database.errors import Unreachable
from tooltrial.servers.database.results import render, show_cell
from tooltrial.system.errors import InputError, RunError

pytestmark = pytest.mark.anyio

DIGITS = "WITH d AS (" + " UNION ALL ".join(f"SELECT {n} AS n" for n in range(10)) + ")"


def product_of(count, what):
    return f"{DIGITS} SELECT {what} FROM " + ", ".join(f"d d{n}" for n in range(count))


async def test_cells_are_readable_and_lossless(server):
    blob, literal = ("BYTEA", r"'\x00ff'") if server.name == "postgresql" else ("BLOB", "x'00ff'")
    name = server.create(
        f"CREATE TABLE t (price DECIMAL(8, 2), day DATE, gap INTEGER, data {blob}, big BIGINT, note VARCHAR(20))",
        f"INSERT INTO t VALUES (12.30, '2024-02-29', NULL, {literal}, 9007199254740993, 'NULL')",
    )
    price = "12.3" if server.name == "sqlite" else "12.30"  # SQLite stores a float
    assert await use(serve(server.url(name)), "execute_sql", query="SELECT t.*, 'a|b' AS note FROM t") == (
        "price | day | gap | data | big | note | note\n"
        f"""{price} | 2024-02-29 | NULL | x'00ff' | 9007199254740993 | "NULL" | "a|b\""""
    )


@pytest.mark.parametrize(
    ("engine", "cells", "shown"),
    [
        (
            "postgresql",
            """interval '1 month', 'infinity'::date, '{"a": 0.10000000000000000001}'::json, ARRAY[1.50], 1e-9, true""",
            '1 mon | infinity | {"a": 0.10000000000000000001} | {1.50} | 0.000000001 | true',
        ),
        (
            "mysql",
            "TIME '26:00:00', 18446744073709551615, TIMESTAMP '2024-01-02 03:04:05'",
            "26:00:00 | 18446744073709551615 | 2024-01-02 03:04:05",
        ),
    ],
)
async def test_types_that_python_would_change_stay_as_the_engine_wrote_them(servers, shop_on, engine, cells, shown):
    text = await use(serve(servers(engine).url(shop_on(engine))), "execute_sql", query=f"SELECT {cells}")
    assert text.splitlines()[1] == shown


async def test_a_result_too_large_to_read_is_cut_and_the_next_query_works(server, shop):
    tools = serve(server.url(shop), max_rows=5)
    many = product_of(5, "DISTINCT d0.n + 10 * d1.n + 100 * d2.n + 1000 * d3.n + 10000 * d4.n AS n")
    lines = (await use(tools, "execute_sql", query=f"WITH m AS ({many}) SELECT a.n FROM m a, m b")).splitlines()
    assert (len(lines), lines[-1]) == (7, "[cut at 5 rows: there are more rows than these 5]")
    assert await use(tools, "execute_sql", query="SELECT id FROM orders WHERE id > 9") == "id\n(no rows)"


async def test_an_endless_query_is_stopped(server, shop):
    with pytest.raises(ToolError, match=r"time limit of 0\.3 s"):
        await use(serve(server.url(shop), query_timeout=0.3), "execute_sql", query=product_of(14, "SUM(d0.n + d13.n)"))


@pytest.mark.parametrize("engine", ["postgresql", "mysql"])
def test_a_query_cannot_lift_its_own_time_limit(servers, shop_on, connect, engine):
    sql = {"postgresql": "SELECT pg_sleep(600)", "mysql": "SELECT /*+ MAX_EXECUTION_TIME(900000) */ SLEEP(600)"}[engine]
    database = connect(servers(engine).url(shop_on(engine)), seconds=0.3)
    with pytest.raises(Exception, match="time limit"), database.query_unparsed(sql) as rows:
        list(rows.values)


@pytest.mark.parametrize("engine", ["postgresql", "mysql"])
async def test_a_connection_is_kept_and_a_dropped_one_is_replaced(servers, shop_on, engine):
    server = servers(engine)
    tools = serve(server.url(shop_on(engine)))
    own_id, end = {
        "postgresql": ("SELECT pg_backend_pid()", "SELECT pg_terminate_backend({}, 60000)"),
        "mysql": ("SELECT CONNECTION_ID()", "KILL {}"),
    }[engine]
    first = await use(tools, "execute_sql", query=own_id)
    assert await use(tools, "execute_sql", query=own_id) == first
    server.run(None, end.format(first.split()[-1]))
    assert await use(tools, "execute_sql", query=own_id) != first


def test_a_database_that_goes_away_is_an_outage(servers, connect):
    server = servers("postgresql")
    name = server.create()
    database = connect(server.url(name))
    database.verify()
    server.run(None, f"DROP DATABASE {name} WITH (FORCE)")
    with pytest.raises(Unreachable), database.query("SELECT 1"):
        pass


async def test_tables_are_described_with_keys_comments_and_samples(server):
    quote = "`" if server.name == "mysql" else '"'
    odd = f"{quote}Order 100%{quote}"
    remark = {"sqlite": "/* as on the sign */", "mysql": "COMMENT 'as on the sign'", "postgresql": ""}[server.name]
    name = server.create(
        f"CREATE TABLE shops (\nid INTEGER PRIMARY KEY,\nname VARCHAR(9) {remark}\n)",
        *(["COMMENT ON COLUMN shops.name IS 'as on the sign'"] if server.name == "postgresql" else []),
        f"CREATE TABLE {odd} (shop INTEGER, n INTEGER, FOREIGN KEY (shop) REFERENCES shops(id))",
        "CREATE VIEW names AS SELECT name FROM shops",
        "INSERT INTO shops VALUES (1, 'Al''s')",
        f"INSERT INTO {odd} VALUES (1, 7)",
    )
    tools = serve(server.url(name))
    assert await use(tools, "list_tables") == f"{odd}(shop, n)\nnames(name)\nshops(id, name)"
    assert await use(tools, "describe_table", table="SHOPS") == (
        "CREATE TABLE shops (id INTEGER PRIMARY KEY, name VARCHAR /* as on the sign; e.g. 'Al''s' */);"
    )
    assert await use(tools, "describe_table", table="Order 100%") == (
        f"CREATE TABLE {odd} (shop INTEGER REFERENCES shops(id), n INTEGER /* e.g. 7 */);"
    )
    with pytest.raises(ToolError, match="Did you mean 'shops'"):
        await use(tools, "describe_table", table="shops; --")


async def test_tables_of_other_schemas_are_listed(servers):
    server = servers("postgresql")
    tools = serve(server.url(server.create("CREATE SCHEMA hr", "CREATE TABLE hr.staff (id INT)")))
    assert await use(tools, "list_tables") == "hr.staff(id)"
    assert await use(tools, "describe_table", table="staff") == "CREATE TABLE hr.staff (id INTEGER);"


async def test_serve_offers_the_bundled_database_and_its_schemas(own_cache):
    command = StdioServerParameters(
        command=sys.executable,
        args=["-m", "tooltrial", "serve", "database"],
        env={"TOOLTRIAL_CACHE_DIR": str(own_cache)},
    )
    async with stdio_client(command, sys.__stderr__) as streams, ClientSession(*streams) as session:
        await session.initialize()
        counted = await session.call_tool("execute_sql", {"query": "SELECT COUNT(*) AS n FROM orders"})
        [listed] = (await session.list_resources()).resources
        whole = await session.read_resource(listed.uri)
        one = await session.read_resource("database://schema/stock")
    assert counted.content[0].text == "n\n60000"
    assert "regions(id, name, tax_pct)" in whole.contents[0].text
    assert "PRIMARY KEY (dealer_id, model_id)" in one.contents[0].text


@pytest.mark.parametrize(
    "url",
    [
        "postgres:/ann:hunter2@host",
        "oracle://ann:hunter2@127.0.0.1/x",
        "mysql://ann:a@hunter2@127.0.0.1/x",
        "mysql://ann:hunter2/a@127.0.0.1/x",
        "sqlite://",
        "sqlite:///text",
    ],
)
def test_a_bad_url_is_refused_without_its_password(url):
    Path("text").write_text("This is no database. " * 20)
    with pytest.raises(InputError) as raised:
        serve(url)
    assert "hunter2" not in str(raised.value)


@pytest.mark.parametrize("engine", ["postgresql", "mysql"])
def test_a_refused_password_is_not_shown(servers, shop_on, engine):
    with pytest.raises(RunError, match="Cannot open") as raised:
        serve(servers(engine).url(shop_on(engine)).replace(PASSWORD, "hunter2"))
    assert "hunter2" not in str(raised.value)


@given(st.lists(st.lists(st.text() | st.text().map(lambda text: text * 300), min_size=3, max_size=3), max_size=8))
def test_a_result_keeps_to_its_bytes_and_marks_every_cut(rows):
    whole = render(Rows(["a", "b", "c"], iter(rows)), 100, 10**9)
    text = render(Rows(["a", "b", "c"], iter(rows)), 100, 500)
    assert len(text.encode()) <= 500
    assert text == whole or "[cut" in text
    assert len(whole.splitlines()) == 1 + max(1, len(rows))


@given(st.text() | st.sampled_from(["NULL", "x'00'", '"a"', " a", "a | b"]))
def test_text_can_be_read_back(text):
    shown = show_cell(text)
    assert (json.loads(shown) if shown.startswith('"') else shown) == text
    assert shown not in (show_cell(None), show_cell(b"\0"))
