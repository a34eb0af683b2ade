"""The meeting with LangChain: its messages, its callbacks, and any of its chat models."""
