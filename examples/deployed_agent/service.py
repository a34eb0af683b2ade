"""The agent as a web service, with its tools over MCP: python service.py [PORT]"""

import os
import socket
import sys
from contextlib import asynccontextmanager
from pathlib import Path

import uvicorn
from langchain_mcp_adapters.client import MultiServerMCPClient
from langchain_mcp_adapters.tools import load_mcp_tools
from shop_agent import build_graph
from starlette.applications import Starlette
from starlette.responses import JSONResponse
from starlette.routing import Route

SHOP = {"transport": "stdio", "command": sys.executable, "args": [str(Path(__file__).with_name("shop.py"))]}


async def ask(request):
    question = (await request.json())["input"]
    messages = (await request.state.graph.ainvoke({"messages": [("user", question)]}))["messages"]
    results = {message.tool_call_id: message.text for message in messages if message.type == "tool"}
    calls = [
        {"name": call["name"], "arguments": call["args"], "output": results[call["id"]]}
        for message in messages
        if message.type == "ai"
        for call in message.tool_calls
    ]
    return JSONResponse({"output": messages[-1].text, "tools_called": calls})


@asynccontextmanager
async def lifespan(app):
    async with MultiServerMCPClient({"shop": SHOP}).session("shop") as session:
        yield {"graph": build_graph(await load_mcp_tools(session))}


def send_traces():
    """Needs the package openinference-instrumentation-langchain."""
    from openinference.instrumentation.langchain import LangChainInstrumentor
    from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
    from opentelemetry.sdk.trace import TracerProvider
    from opentelemetry.sdk.trace.export import BatchSpanProcessor

    provider = TracerProvider()
    provider.add_span_processor(BatchSpanProcessor(OTLPSpanExporter()))
    LangChainInstrumentor().instrument(tracer_provider=provider)


if __name__ == "__main__":
    if os.getenv("OTEL_EXPORTER_OTLP_ENDPOINT"):
        send_traces()
    listener = socket.create_server(("127.0.0.1", int(sys.argv[1]) if sys.argv[1:] else 8000))
    print(f"http://127.0.0.1:{listener.getsockname()[1]}/ask", flush=True)
    app = Starlette(routes=[Route("/ask", ask, methods=["POST"])], lifespan=lifespan)
    uvicorn.Server(uvicorn.Config(app, log_level="warning")).run([listener])
