"""Someone else's database server: it returns errors as ordinary text, or takes questions and hides its SQL."""

import sqlite3
import sys

from mcp.server.fastmcp import FastMCP


def query(sql: str) -> str:
    """Run a statement."""
    try:
        return str(sqlite3.connect(sys.argv[2].removeprefix("sqlite:///")).execute(sql).fetchall())
    except sqlite3.Error as error:
        return f"That did not work: {error}"


def get_data(query: str) -> str:
    """Answer a question in natural language."""
    return "3"


if __name__ == "__main__":
    server = FastMCP("other", log_level="ERROR")
    server.add_tool(query if sys.argv[1] == "sql" else get_data)
    server.run()
