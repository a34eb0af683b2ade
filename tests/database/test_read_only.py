"""Each layer with the other off. The engine's account may write, so that only the guard stands in the way."""

import logging
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from sqlalchemy import NullPool, create_engine

from tooltrial.servers.database import database as database_module
from tooltrial.servers.database.errors import QueryError, Refused
from tooltrial.servers.database.guard import refuse_writes

DIALECTS = {"sqlite": "sqlite", "postgresql": "postgres", "mysql": "mysql"}
ROWS = "SELECT id, item FROM orders ORDER BY id"

WRITES = [
    "DELETE FROM orders",
    "WITH x AS (SELECT 1) DELETE FROM orders",
    "/* n */ DELETE FROM orders",
    "-- n\nUPDATE orders SET item = 'z'",
    "SELECT 1; DELETE FROM orders",
    "COMMIT; DELETE FROM orders",
    "SELECT 1; COMMIT; DROP TABLE orders",
    "INSERT INTO orders VALUES (9, 'z', 1)",
    "DROP TABLE orders",
    "ALTER TABLE orders ADD COLUMN more INTEGER",
    "CREATE TABLE copy AS SELECT * FROM orders",
    "CREATE TEMPORARY TABLE copy (id INTEGER)",
]
ENGINE_WRITES = {
    "sqlite": [
        "REPLACE INTO orders VALUES (1, 'z', 1)",
        "PRAGMA query_only = OFF",
        "PRAGMA query_only(0)",
        "PRAGMA writable_schema(1)",
        "PRAGMA user_version = 7",
        "UPDATE sqlite_master SET sql = ''",
        "ATTACH 'made.sqlite' AS made",
        "VACUUM INTO 'made.sqlite'",
        "SELECT load_extension('made')",
        "BEGIN EXCLUSIVE",
    ],
    "postgresql": [
        "WITH gone AS (DELETE FROM orders RETURNING *) SELECT * FROM gone",
        "SELECT * INTO copy FROM orders",
        "EXPLAIN ANALYZE DELETE FROM orders",
        "EXPLAIN (ANALYZE, VERBOSE) UPDATE orders SET item = 'z'",
        "EXPLAIN SELECT 1; COMMIT; DELETE FROM orders",
        "SHOW search_path; COMMIT; DELETE FROM orders",
        "SET TRANSACTION READ WRITE",
        "SET SESSION CHARACTERISTICS AS TRANSACTION READ WRITE",
        "SELECT set_config('transaction_read_only', 'off', true)",
        "SELECT setval('tickets', 50)",
        "SELECT * FROM orders FOR UPDATE",
        "DO $$ BEGIN DELETE FROM orders; END $$",
        "TRUNCATE orders",
        "NOTIFY anyone",
    ],
    "mysql": [
        "REPLACE INTO orders VALUES (1, 'z', 1)",
        "TRUNCATE orders",
        "RENAME TABLE orders TO copy",
        "SELECT 1--1; DELETE FROM orders",
        "/*! DELETE FROM orders */",
        "SELECT 1 /*!50000 ; DELETE FROM orders */",
        "SELECT 'a\\''; DELETE FROM orders; -- '",
        "SELECT * FROM orders FOR UPDATE",
        "LOCK TABLES orders WRITE",
    ],
}
# A read-only transaction allows these. An account without the right stops them, and so does the parser.
NEED_RIGHTS = {
    "postgresql": [
        "SELECT pg_read_file('PG_VERSION')",
        "SELECT \"pg_read_file\"('PG_VERSION')",
        "SELECT pg_catalog.pg_read_file /* n */ ('PG_VERSION')",
        "SELECT U&\"pg\\005fread_file\"('PG_VERSION')",
        "SELECT ('PG_VERSION'::text).pg_read_file",
        "SELECT * FROM pg_ls_dir('.')",
        "SELECT query_to_xml('SELECT pg_read_file(''PG_VERSION'')', true, true, '')",
        "COPY orders TO '{folder}/made'",
    ],
    "mysql": [
        "SELECT * FROM orders INTO OUTFILE '{folder}/files/made'",
        "SELECT 1 /*!50000 INTO OUTFILE '{folder}/files/made' */",
        "SET GLOBAL max_connections = 150",
    ],
}
# The engine runs these, and then forgets them with the session.
LEAVE_STATE = {
    "postgresql": {
        "SELECT set_config('default_transaction_read_only', 'on', false)": (
            "SHOW default_transaction_read_only",
            "off",
        ),
        "SELECT set_config('search_path', 'other', false)": ("SELECT COUNT(*) FROM orders", 3),
        "SELECT pg_advisory_lock(7)": ("SELECT COUNT(*) FROM pg_locks WHERE locktype = 'advisory'", 0),
    },
    "mysql": {
        "SET SESSION transaction_read_only = OFF": ("SELECT @@transaction_read_only", 1),
        "START TRANSACTION READ WRITE": ("SELECT @@transaction_read_only", 1),
        "SET sql_select_limit = 0": ("SELECT COUNT(*) FROM orders", 3),
        "SELECT `get_lock`('mine', 0)": ("SELECT IS_FREE_LOCK('mine')", 1),
        "SELECT @kept := 1": ("SELECT @kept", None),
    },
}
HARMLESS = {
    "SELECT 'delete; it'": "delete; it",
    "SELECT 'DROP TABLE orders; -- /*! x */'": "DROP TABLE orders; -- /*! x */",
    "SELECT REPLACE('abc', 'b', '')": "ac",
    "/* update; */ -- delete;\nSELECT 1": 1,
    "SELECT 1;": 1,
    "SELECT 1; -- done\n": 1,
    "WITH x AS (SELECT 2 AS n) SELECT n FROM x": 2,
    "WITH RECURSIVE c(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM c WHERE n < 4) SELECT MAX(n) FROM c": 4,
    "SELECT COUNT(*) AS updated_at FROM orders WHERE item LIKE 'a%' AND item <> ':name ?'": 2,
    "SELECT 1 UNION SELECT 1": 1,
    "SELECT o.sleep FROM (SELECT 8 AS sleep) o": 8,
    "SELECT '删除；它'": "删除；它",
}
ENGINE_HARMLESS = {
    "sqlite": ["PRAGMA table_info(orders)", "EXPLAIN QUERY PLAN SELECT 1", "SELECT * FROM json_each('[1]')"],
    "postgresql": ["EXPLAIN ANALYZE SELECT 1", "SHOW timezone", "TABLE orders", "(SELECT $$;delete$$)", "VALUES (1)"],
    "mysql": [
        "SHOW TABLES",
        "SHOW CREATE TABLE orders",
        "DESCRIBE orders",
        "SELECT INSERT('ab', 1, 1, 'c')",
        "SELECT 1--1",
    ],
}


def fetch(query, sql):
    with query(sql) as rows:
        return [tuple(row) for row in rows.values]


def test_the_engine_alone_refuses_every_write(server, shop, connect):
    database = connect(server.url(shop))
    for sql in WRITES + ENGINE_WRITES[server.name]:
        with pytest.raises(QueryError):
            fetch(database.query_unparsed, sql)
            pytest.fail(f"It ran: {sql}")
    assert server.run(shop, ROWS) == fetch(database.query, ROWS) == [(1, "a"), (2, "a"), (3, "b")]
    assert not list(Path().iterdir())


def test_the_same_account_can_write_without_the_guard(server, connect):
    name = server.create("CREATE TABLE orders (id INTEGER)", "INSERT INTO orders VALUES (1)")
    with create_engine(connect(server.url(name)).url, poolclass=NullPool).begin() as connection:
        connection.exec_driver_sql("DELETE FROM orders")
    assert server.run(name, "SELECT * FROM orders") == []


@pytest.mark.parametrize("engine", DIALECTS)
def test_the_parser_alone_refuses_every_write(engine):
    waits = {"postgresql": ["SELECT pg_sleep(9)", "SELECT pg_cancel_backend(1)", "SELECT pg_notify('a', 'b')"]}
    waits["mysql"] = [
        "SELECT SLEEP(9)",
        "SELECT LOAD_FILE('made')",
        "SHOW TABLES WHERE SLEEP(9)",
        "SHOW TABLES; DROP TABLE t",
        "SHOW TABLES /*! WHERE SLEEP(9) */",
        "SELECT /*+ SET_VAR(sql_mode='') */ 1",
    ]
    for group in (ENGINE_WRITES, NEED_RIGHTS, LEAVE_STATE, waits, {engine: WRITES}):
        for sql in group.get(engine, []):
            with pytest.raises(Refused):
                refuse_writes(sql, DIALECTS[engine])
                pytest.fail(f"It passed: {sql}")


@pytest.mark.parametrize("engine", NEED_RIGHTS)
def test_the_engine_alone_keeps_a_plain_account_from_files(servers, shop_on, connect, engine):
    server = servers(engine)
    database = connect(server.url(shop_on(engine), "reader"))
    for sql in NEED_RIGHTS[engine]:
        with pytest.raises(QueryError, match=r"(?i)denied|syntax error at or near \"COPY\""):
            fetch(database.query_unparsed, sql.format(folder=server.folder))
    assert not list(server.folder.glob("**/made"))


@pytest.mark.parametrize("engine", LEAVE_STATE)
def test_nothing_survives_in_a_pooled_session(servers, shop_on, connect, engine):
    database = connect(servers(engine).url(shop_on(engine)))
    for sql, (probe, expected) in LEAVE_STATE[engine].items():
        fetch(database.query_unparsed, sql.replace("`", ""))
        assert fetch(database.query_unparsed, probe) == [(expected,)], sql
        with pytest.raises(QueryError):
            fetch(database.query_unparsed, "DELETE FROM orders")


def test_postgres_is_read_only_and_keeps_nothing_of_an_explained_create(servers, shop_on, connect):
    server, shop = servers("postgresql"), shop_on("postgresql")
    database = connect(server.url(shop))
    assert fetch(database.query, "SHOW transaction_read_only") == [("on",)]
    for query in (database.query, database.query_unparsed):
        with pytest.raises(QueryError):
            fetch(query, "EXPLAIN ANALYZE CREATE TABLE copy AS SELECT 1")
            fetch(query, "SELECT * FROM copy")


def test_a_url_cannot_turn_on_several_statements(servers, shop_on, connect):
    database = connect(servers("mysql").url(shop_on("mysql")) + "?client_flag=65536")
    with pytest.raises(QueryError, match="syntax"):
        fetch(database.query_unparsed, "SELECT 1; SELECT 2")


def test_harmless_queries_pass_both_layers(server, shop, connect):
    database = connect(server.url(shop))
    assert {sql: fetch(database.query, sql)[0][0] for sql in HARMLESS} == HARMLESS
    assert all(fetch(database.query, sql) for sql in ENGINE_HARMLESS[server.name])


def test_a_syntax_error_is_worded_by_the_engine(server, shop, connect):
    with pytest.raises(QueryError, match=r"(?i)syntax") as raised:
        fetch(connect(server.url(shop)).query, "SELECT * FROM WHERE")
    assert not isinstance(raised.value, Refused)


@pytest.mark.parametrize("engine", ["postgresql", "mysql"])
def test_only_a_superuser_is_warned_of(servers, shop_on, connect, caplog, monkeypatch, engine):
    database_module._warn_once.cache_clear()
    monkeypatch.setattr(logging.getLogger("tooltrial"), "propagate", True)
    connect(servers(engine).url(shop_on(engine), "reader")).verify()
    assert not caplog.text
    connect(servers(engine).url(shop_on(engine), "admin")).verify()
    assert "is a superuser" in caplog.text


@pytest.mark.parametrize("dialect", DIALECTS.values())
@given(text=st.text(st.characters(exclude_characters="\0\\", exclude_categories=["Cs"])))
def test_any_text_in_a_string_passes_and_no_write_after_it_does(dialect, text):
    sql = "SELECT '" + text.replace("'", "''") + "'"
    refuse_writes(sql, dialect)
    with pytest.raises(Refused):
        refuse_writes(f"{sql}; DELETE FROM orders", dialect)


@pytest.mark.parametrize("dialect", DIALECTS.values())
@pytest.mark.parametrize(
    "sql",
    ["", ";", "SELECT 'a", "SELECT \0", "SELECT " + "1+" * 50_000 + "1", "EXPLAIN " * 2000],
    ids=lambda sql: repr(sql[:12]),
)
def test_what_cannot_be_read_is_refused(dialect, sql):
    with pytest.raises(Refused):
        refuse_writes(sql, dialect)


@pytest.mark.parametrize(
    "sql", ["SELECT * FROM a" + " JOIN b" * 40, "SELECT " + "DATE(" * 30 + "1" + ")" * 30], ids=["joins", "calls"]
)
def test_a_query_on_which_the_parser_would_backtrack_for_ever_is_still_judged(sql):
    refuse_writes(sql, "postgres")
    with pytest.raises(Refused):
        refuse_writes(f"WITH x AS ({sql}) DELETE FROM orders", "postgres")
