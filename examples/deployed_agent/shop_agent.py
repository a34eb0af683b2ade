"""A support agent as a team might write it. It knows nothing of tooltrial."""

import os

from langchain_core.messages import SystemMessage
from langchain_openai import ChatOpenAI
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition
from shop import TOOLS

PROMPT = SystemMessage("You answer a shop's customers. Look things up, and answer in one sentence.")


def build_graph(tools):
    model = ChatOpenAI(model=os.getenv("SHOP_MODEL", "gpt-6-luna")).bind_tools(tools)

    async def think(state: MessagesState):
        return {"messages": [await model.ainvoke([PROMPT, *state["messages"]])]}

    builder = StateGraph(MessagesState)
    builder.add_node("model", think)
    builder.add_node("tools", ToolNode(tools))
    builder.add_edge(START, "model")
    builder.add_conditional_edges("model", tools_condition)
    builder.add_edge("tools", "model")
    return builder.compile()


graph = build_graph(TOOLS)
