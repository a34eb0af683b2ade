"""tooltrial against other harnesses, on one scripted model and one MCP server."""
