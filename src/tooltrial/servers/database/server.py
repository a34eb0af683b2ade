"""The server's tools and resources."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any
from urllib.parse import unquote

from mcp.server.fastmcp import FastMCP
from mcp.server.fastmcp.tools import Tool
from mcp.types import ToolAnnotations

from tooltrial.servers.database.database import Database
from tooltrial.servers.database.guard import is_query
from tooltrial.servers.database.plain_language import Translator
from tooltrial.servers.database.results import cut, render
from tooltrial.servers.database.schema import Schema
from tooltrial.servers.database.settings import DatabaseSettings
from tooltrial.servers.signals import Complete, report_evidence
from tooltrial.system.concurrency import in_thread
from tooltrial.system.errors import InputError

_READ_ONLY = ToolAnnotations(readOnlyHint=True, destructiveHint=False, idempotentHint=True, openWorldHint=False)


def build(settings: Mapping[str, str], complete: Complete | None = None) -> FastMCP[Any]:
    options = DatabaseSettings.parse(settings)
    database = Database(options.url, options.query_timeout)
    database.verify()
    sql, engine = _SqlTools(database, options), database.driver.title
    if options.interface == "sql":
        tools = [
            _tool(sql.list_tables, "List the tables with their columns."),
            _tool(sql.describe_table, "Show a table's column types, keys, comments and sample values."),
            _tool(sql.execute_sql, f"Run one read-only SQL query on the {engine} database."),
        ]
    elif complete is None:
        raise InputError("The nl interface needs a model: add --set model=ID.")
    else:
        translator = Translator(engine, sql.schema, sql.execute_sql, complete, options)

        async def get_data(query: str) -> str:
            return await translator.answer(query)

        tools = [_tool(get_data, "Get data from the database. The query is the whole question, in plain language.")]
    server = FastMCP("database", tools=tools, log_level="WARNING")
    _add_resources(server, sql)
    return server


class _SqlTools:
    """Each call tells the harness which query for data it ran, if any."""

    def __init__(self, database: Database, options: DatabaseSettings) -> None:
        self.schema = Schema(database)
        self._database = database
        self._options = options

    def list_tables(self) -> str:
        report_evidence(sql=None)
        tables, room = self.schema.tables(), self._options.max_bytes
        outlines = "\n".join(table.outline for table in tables) or "(no tables)"
        return outlines if len(outlines.encode()) <= room else cut(", ".join(table.name for table in tables), room)

    def describe_table(self, table: str) -> str:
        report_evidence(sql=None)
        return cut(self.schema.describe(self.schema.find(table)), self._options.max_bytes)

    def execute_sql(self, query: str) -> str:
        with self._database.query(query) as rows:
            text = render(rows, self._options.max_rows, self._options.max_bytes)
        report_evidence(sql=query if is_query(query, self._database.driver.dialect) else None)
        return text


def _tool(function: Callable[..., Any], description: str) -> Tool:
    """Without the schema's titles: a model pays for every token on every turn."""
    tool = Tool.from_function(function, description=description, annotations=_READ_ONLY, structured_output=False)
    for schema in (tool.parameters, *tool.parameters["properties"].values()):
        del schema["title"]
    return tool


def _add_resources(server: FastMCP[Any], sql: _SqlTools) -> None:
    @server.resource("database://schema", description="Every table, with its columns.", mime_type="text/plain")
    async def schema() -> str:
        return await in_thread(sql.list_tables)

    @server.resource("database://schema/{table}", description="One table, in full.", mime_type="text/plain")
    async def table_schema(table: str) -> str:
        return await in_thread(partial(sql.describe_table, unquote(table)))
