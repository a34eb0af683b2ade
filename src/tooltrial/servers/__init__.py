"""The bundled MCP servers. They import neither LangChain nor a model."""
