"""The search server: one tool, `web_search`, over any of several providers."""
