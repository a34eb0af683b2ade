"""The database server's memory on ten million rows, its time limit, and its time for a small query.

Run it from the project's root: python -m benchmarks.database_limits
"""

import asyncio
import resource
import statistics
import sys
import time

from mcp.server.fastmcp.exceptions import ToolError

from tests.support.databases import Absent, database_server
from tooltrial.servers.registry import load_registry

ROWS = 3163
"""A table of this many rows, joined with itself, has just over ten million."""
TIME_LIMIT = 2
TEN_MILLION = "SELECT * FROM notes a, notes b"
ENDLESS = "SELECT SUM(a.id + b.id + c.id + d.id) FROM notes a, notes b, notes c, notes d"


def peak_megabytes():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (1 << (20 if sys.platform == "darwin" else 10))


async def timed(tools, sql):
    started = time.perf_counter()
    try:
        [block] = await tools.call_tool("execute_sql", {"query": sql})
        text = block.text
    except ToolError as error:
        text = str(error)
    return time.perf_counter() - started, text


async def measure(server):
    values = ", ".join(f"({number}, 'note {number:020}')" for number in range(ROWS))
    name = server.create("CREATE TABLE notes (id INTEGER PRIMARY KEY, body TEXT)", f"INSERT INTO notes VALUES {values}")
    settings = {"url": server.url(name, "reader"), "query_timeout": str(TIME_LIMIT)}
    tools = load_registry("tooltrial.servers.database.server:build", settings, None)

    small = [(await timed(tools, f"SELECT body FROM notes WHERE id = {number}"))[0] for number in range(300)]
    before = peak_megabytes()
    capped, text = await timed(tools, TEN_MILLION)
    growth = peak_megabytes() - before
    assert "[cut at 100 rows" in text, text
    stopped, text = await timed(tools, ENDLESS)
    assert "time limit" in text, text
    print(
        f"| {server.name} | {statistics.median(small) * 1000:.1f} ms | {capped * 1000:.0f} ms "
        f"| {growth:.1f} MB | {stopped:.2f} s |"
    )


def main():
    print(f"| engine | one row, median | ten million rows | growth of peak memory | endless, limit {TIME_LIMIT} s |")
    print("|---|---|---|---|---|")
    for engine in ("sqlite", "postgresql", "mysql"):
        try:
            with database_server(engine) as server:
                asyncio.run(measure(server))
        except Absent as absent:
            print(f"{engine} is left out: {absent}", file=sys.stderr)


if __name__ == "__main__":
    main()
