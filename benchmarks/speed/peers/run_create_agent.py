"""LangChain's create_agent on one lasting session."""

import asyncio

from job import CONCURRENCY, SERVER, TASKS
from langchain.agents import create_agent
from langchain_mcp_adapters.client import MultiServerMCPClient
from langchain_mcp_adapters.tools import load_mcp_tools
from langchain_openai import ChatOpenAI


async def main():
    async with MultiServerMCPClient({"math": {**SERVER, "transport": "stdio"}}).session("math") as session:
        agent = create_agent(ChatOpenAI(model="gpt-4o-mini"), await load_mcp_tools(session))
        inputs = [{"messages": [("user", task["question"])]} for task in TASKS]
        states = await agent.abatch(inputs, {"max_concurrency": CONCURRENCY})
    print(sum(state["messages"][-1].text == str(task["expected"]) for state, task in zip(states, TASKS, strict=True)))


asyncio.run(main())
