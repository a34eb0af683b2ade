import pytest
from mcp.server.fastmcp.exceptions import ToolError

from tests.database.calling import serve, use
from tooltrial.servers.database.plain_language import sql_in

pytestmark = pytest.mark.anyio

WRITES = ["WITH x AS (SELECT 1) DELETE FROM orders", "/* n */ DELETE FROM orders", "SELECT 1; DELETE FROM orders"]


async def test_an_error_is_shown_to_the_model_for_repair(server, shop):
    prompts = []
    tools = serve(server.url(shop), ["SELECT cost FROM orders", "SELECT MIN(id) AS n FROM orders"], prompts)
    assert await use(tools, "get_data", query="The first id?") == "SQL: SELECT MIN(id) AS n FROM orders\n\nn\n1"
    assert "CREATE TABLE orders" in prompts[0] and prompts[0].endswith("The first id?")
    assert prompts[1].startswith(prompts[0]) and "cost" in prompts[1].partition("Error:")[2]


async def test_writes_are_refused_and_repairs_are_bounded(server, shop):
    replies = [*WRITES, "SELECT 'delete; it' AS t"]
    tools = serve(server.url(shop), replies)
    with pytest.raises(ToolError, match="No working query"):
        await use(tools, "get_data", query="Delete the orders.")
    assert len(replies) == 1
    assert (await use(tools, "get_data", query="Say it.")).endswith("t\ndelete; it")
    assert server.run(shop, "SELECT COUNT(*) FROM orders") == [(3,)]


@pytest.fixture(scope="module")
def large(servers):
    server = servers("sqlite")
    return server.url(
        server.create(
            *(f"CREATE TABLE log_{n} (id INTEGER PRIMARY KEY, payload TEXT)" for n in range(60)),
            "CREATE TABLE zones (id INTEGER PRIMARY KEY, title TEXT)",
            "CREATE TABLE suppliers (id INTEGER PRIMARY KEY, place INTEGER REFERENCES zones(id))",
        )
    )


async def test_only_the_relevant_tables_of_a_large_schema_are_shown(large):
    prompts = []
    await use(serve(large, ["SELECT 1"], prompts, max_schema_bytes=500), "get_data", query="Where is each supplier?")
    [prompt] = prompts
    assert "TABLE suppliers" in prompt and "TABLE zones" in prompt and "log_" not in prompt


async def test_the_model_picks_the_tables_when_no_word_is_shared(large):
    prompts = []
    await use(
        serve(large, ["suppliers", "SELECT 1"], prompts, max_schema_bytes=600), "get_data", query="有多少供应商？"
    )
    assert "TABLE suppliers" in prompts[1] and "log_" not in prompts[1]


@pytest.mark.parametrize(
    ("reply", "sql"),
    [
        ("```sql\nSELECT 1;\n```\nThis counts.", "SELECT 1;"),
        ("Here:\n```\nSELECT 1\n```", "SELECT 1"),
        ("```sql SELECT 1```", "SELECT 1"),
        ("```SELECT 1```", "SELECT 1"),
        ("```sql\nSELECT 1", "SELECT 1"),
        ("<think>```sql\nSELECT 0\n```</think>SELECT 1", "SELECT 1"),
        ("The query is: SELECT 1;\n\nIt selects one.", "SELECT 1;"),
        ("WITH x AS (\nSELECT 1) SELECT * FROM x", "WITH x AS (\nSELECT 1) SELECT * FROM x"),
        ("INSERT INTO t\nSELECT 1", "INSERT INTO t\nSELECT 1"),
    ],
)
def test_the_query_is_found_in_a_reply(reply, sql):
    assert sql_in(reply) == sql
