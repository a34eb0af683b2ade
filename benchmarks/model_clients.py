"""CPU time of one request with 32 tools: tooltrial's hosted models against LangChain's stock clients.

Run from the repository's root: python -m benchmarks.model_clients
"""

import asyncio
import json
import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from statistics import median

from botocore.config import Config
from langchain_aws import ChatBedrockConverse
from langchain_openai import ChatOpenAI
from openai import DefaultAsyncHttpxClient

from tooltrial.models.base import ModelSettings, Prefix
from tooltrial.models.catalog import create_model
from tooltrial.models.langchain.messages import for_provider, system_messages
from tooltrial.models.openai.completions import write_tool
from tooltrial.records.messages import CallRequest, Message
from tooltrial.records.tools import ToolDefinition

REQUESTS, ROUNDS = 256, 3
NUMBERS = {"type": "object", "properties": {"a": {"type": "number"}, "b": {"type": "number"}}, "required": ["a", "b"]}
TOOLS = [ToolDefinition(name=f"tool{n}", description="Adds two numbers.", input_schema=NUMBERS) for n in range(32)]
MESSAGES = [
    Message(role="user", text="What is 40 + 2?"),
    Message(role="assistant", calls=[CallRequest(id="one", name="tool0", args={"a": 40, "b": 2})]),
    Message(role="tool", call_id="one", text="42"),
]
SERVER = """
import json, sys
from tests.support.model_fixtures import BedrockServer, OpenAIServer
from tests.support.scripts import say
with {kind}Server(say("42", delay={delay}), record=False, strict=False) as server:
    print(json.dumps([server.model_id, server.env]), flush=True)
    sys.stdin.read()
"""


@contextmanager
def serving(kind, delay):
    """In a process of its own, so that its CPU time is not counted."""
    command = [sys.executable, "-c", SERVER.format(kind=kind, delay=delay)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as server:
        model_id, env = json.loads(server.stdout.readline())
        os.environ.update(env)
        yield model_id


async def cpu_ms(ask, at_once):
    async def keep_asking():
        for _ in range(REQUESTS // at_once):
            assert await ask() == "42"

    started = time.process_time()
    await asyncio.gather(*(keep_asking() for _ in range(at_once)))
    return (time.process_time() - started) * 1000 / REQUESTS


async def compare(kind, model_id, at_once):
    model, prefix = create_model(model_id, ModelSettings(concurrency=at_once)), Prefix("Be brief.", tools=TOOLS)
    await model.open()
    asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(at_once))
    if kind == "OpenAI":
        chat = ChatOpenAI(model=model.name, http_async_client=DefaultAsyncHttpxClient())
    else:
        chat = ChatBedrockConverse(model=model.name, config=Config(max_pool_connections=at_once))
    bound = chat.bind_tools([write_tool(tool) for tool in TOOLS])
    messages = system_messages(prefix.system) + [for_provider(message) for message in MESSAGES]

    async def ours():
        return (await model.reply(prefix, MESSAGES)).message.text

    async def stock():
        return (await bound.ainvoke(messages)).text

    rounds = [(await cpu_ms(ours, at_once), await cpu_ms(stock, at_once)) for _ in range(ROUNDS)]
    await model.close()
    return map(median, zip(*rounds, strict=True))


def main():
    print("| provider | in flight | tooltrial, CPU ms | stock client, CPU ms |\n|---|---|---|---|")
    for kind in ("OpenAI", "Bedrock"):
        for at_once, delay in ((16, 0), (128, 0.2)):
            with serving(kind, delay) as model_id:
                ours, stock = asyncio.run(compare(kind, model_id, at_once))
            print(f"| {kind} | {at_once} | {ours:.1f} | {stock:.1f} |", flush=True)


if __name__ == "__main__":
    main()
