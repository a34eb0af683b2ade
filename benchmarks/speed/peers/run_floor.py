"""The floor: a bare asyncio loop that records nothing."""

import asyncio
import json
import os

import aiohttp
from job import CONCURRENCY, SERVER, TASKS
from mcp import ClientSession, StdioServerParameters, stdio_client


async def main():
    async with (
        stdio_client(StdioServerParameters(**SERVER)) as streams,
        ClientSession(*streams) as session,
        aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0)) as http,
    ):
        await session.initialize()
        tools = [
            {
                "type": "function",
                "function": {"name": t.name, "description": t.description, "parameters": t.inputSchema},
            }
            for t in (await session.list_tools()).tools
        ]

        async def answer(question):
            messages = [{"role": "user", "content": question}]
            while True:
                body = {"model": "gpt-4o-mini", "messages": messages, "tools": tools}
                async with http.post(os.environ["OPENAI_BASE_URL"] + "/chat/completions", json=body) as reply:
                    messages.append(message := (await reply.json())["choices"][0]["message"])
                if not message.get("tool_calls"):
                    return message["content"]
                for call in message["tool_calls"]:
                    result = await session.call_tool(
                        call["function"]["name"], json.loads(call["function"]["arguments"])
                    )
                    messages.append({"role": "tool", "tool_call_id": call["id"], "content": result.content[0].text})

        async def work(tasks):
            return sum([await answer(task["question"]) == str(task["expected"]) for task in tasks])

        tasks = iter(TASKS)
        print(sum(await asyncio.gather(*(work(tasks) for _ in range(CONCURRENCY)))))


asyncio.run(main())
