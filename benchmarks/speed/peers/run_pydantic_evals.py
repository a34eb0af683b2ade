"""pydantic-evals with a Pydantic AI agent on one lasting session."""

import asyncio

from job import CONCURRENCY, SERVER, TASKS
from pydantic_ai import Agent
from pydantic_ai.mcp import MCPToolset, StdioTransport
from pydantic_evals import Case, Dataset
from pydantic_evals.evaluators import EqualsExpected


async def main():
    agent = Agent("openai-chat:gpt-4o-mini", toolsets=[MCPToolset(StdioTransport(**SERVER))])
    cases = [Case(name=task["id"], inputs=task["question"], expected_output=str(task["expected"])) for task in TASKS]

    async def answer(question):
        return (await agent.run(question)).output

    async with agent:
        dataset = Dataset(name="sums", cases=cases, evaluators=[EqualsExpected()])
        report = await dataset.evaluate(answer, max_concurrency=CONCURRENCY, progress=False)
    print(sum(case.assertions["EqualsExpected"].value for case in report.cases))


asyncio.run(main())
