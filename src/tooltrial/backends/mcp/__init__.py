"""All use of the MCP client and langchain-mcp-adapters, kept together so that either can be swapped."""
