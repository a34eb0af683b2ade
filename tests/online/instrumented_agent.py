"""Asks the example's agent each question, under a public instrumentation package: PACKAGE FOLDER QUESTION..."""

import asyncio
import sys
from contextlib import suppress
from importlib import import_module

from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor

package, folder, *questions = sys.argv[1:]
provider = TracerProvider()
provider.add_span_processor(SimpleSpanProcessor(OTLPSpanExporter()))
if package == "openinference":
    from openinference.instrumentation.langchain import LangChainInstrumentor as Instrumentor
else:
    from opentelemetry.instrumentation.langchain import LangchainInstrumentor as Instrumentor
Instrumentor().instrument(tracer_provider=provider)

sys.path.append(folder)
graph = import_module("shop_agent").graph


async def ask_all():
    for question in questions:
        with suppress(RecursionError):
            await asyncio.create_task(graph.ainvoke({"messages": [("user", question)]}, {"recursion_limit": 4}))


asyncio.run(ask_all())
