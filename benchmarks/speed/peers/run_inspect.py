"""Inspect AI on one shared session; by default it would start a server for each sample."""

import asyncio
import os
from typing import Any

from inspect_ai import Task, eval_async
from inspect_ai.dataset import Sample
from inspect_ai.scorer import exact
from inspect_ai.solver import generate, use_tools
from inspect_ai.tool import ToolDef, ToolParams
from job import CONCURRENCY, SERVER, TASKS
from mcp import ClientSession, StdioServerParameters, stdio_client


def as_tool(session, tool):
    async def execute(**kwargs: Any) -> str:
        return (await session.call_tool(tool.name, kwargs)).content[0].text

    parameters = ToolParams.model_validate(tool.model_dump(by_alias=True)["inputSchema"])
    for name, parameter in parameters.properties.items():
        parameter.description = parameter.description or name
    return ToolDef(execute, name=tool.name, description=tool.description, parameters=parameters).as_tool()


async def main():
    async with stdio_client(StdioServerParameters(**SERVER)) as streams, ClientSession(*streams) as session:
        await session.initialize()
        tools = [as_tool(session, tool) for tool in (await session.list_tools()).tools]
        samples = [Sample(input=task["question"], target=str(task["expected"])) for task in TASKS]
        task = Task(dataset=samples, solver=[use_tools(tools), generate()], scorer=exact())
        limits = {"max_connections": CONCURRENCY, "max_samples": CONCURRENCY}
        (log,) = await eval_async(task, model="openai/gpt-4o-mini", model_args={"responses_api": False}, **limits)
    print(round(log.results.scores[0].metrics["mean"].value * log.results.completed_samples))


os.environ["INSPECT_DISPLAY"] = "none"
asyncio.run(main())
