"""Agents: LangGraph graphs, and agents that live in another process."""
